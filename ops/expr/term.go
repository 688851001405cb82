package expr

import (
	"bytes"
	"fmt"
	"time"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A kind is the data type of a term.
type kind uint8

const (
	nullKind    kind = iota // NULL, ERROR and ABORT, which are compatible with every kind
	untypedKind             // a column or parameter, whose type is inferred from its context
	textKind
	numberKind
	dateKind
	boolKind
)

// String returns the name of k in error messages. It is also stored, as part of [Match.Description].
func (k kind) String() string {
	return [...]string{"null", "a value", "a text", "a number", "a date", "a condition"}[k]
}

// A typeInfo is the static type of a term.
type typeInfo struct {
	kind kind
	// isRaw is set if the term's values are unparsed input strings, regardless of kind.
	isRaw bool
	// column gives the number and date formats of raw values. If it is nil, the values must be unambiguous.
	column *columnInfo
}

// A columnInfo holds the properties inferred from a column's sample.
type columnInfo struct {
	name       string
	parser     scalar.ColumnParser
	columnType record.ColumnType
}

func (s typeInfo) isStoredAsText() bool { return s.isRaw || s.kind == textKind }

// A term is a type-checked node. It has the evalFunc for its kind, or text if it is raw. It may be consumed
// only once, because an evalFunc owns its result buffer.
type term struct {
	typeInfo
	node     *Node
	constant bool

	text    evalFunc[[]byte]
	number  evalFunc[exact.Number]
	date    evalFunc[time.Time]
	boolean evalFunc[bool]
	// uncheckedText, if not nil, is text without the UTF-8 check.
	uncheckedText evalFunc[[]byte]
	// materialize, if not nil, replaces the evalFuncs. It returns the term with an evalFunc for the requested kind.
	materialize func(kind) term
}

func newTextTerm(s evalFunc[[]byte]) term         { return term{kind: textKind, text: s} }
func newNumberTerm(s evalFunc[exact.Number]) term { return term{kind: numberKind, number: s} }
func newDateTerm(s evalFunc[time.Time]) term      { return term{kind: dateKind, date: s} }
func newBoolTerm(s evalFunc[bool]) term           { return term{kind: boolKind, boolean: s} }

// newIntegerTerm returns a number term for the integers of s.
func (b *binder) newIntegerTerm(s evalFunc[int]) term {
	return newNumberTerm(apply(b.frame, s, func(n int) (exact.Number, bool) { return exact.New(int64(n), 0), true }))
}

func repeatNull[T scalarValue](f *frame) evalFunc[T] {
	var zero T
	return repeatValue(f, zero, true)
}

// failTypeMismatch reports that t cannot be converted to the expected kind. A null is not an error.
func (b *binder) failTypeMismatch(t term, expected kind) {
	hint := ""
	switch {
	case t.kind == dateKind && expected == numberKind:
		hint = "use ADD_TO_DATE, DATE_DIFF or GET_DATE_PART"
	case expected == dateKind:
		hint = "write a date in quotes, as in '2024-01-31', or use TO_DATE(value, format)"
	case expected == boolKind:
		hint = "compare it with something"
	}
	if t.kind != nullKind {
		b.fail(t.node.newError(fmt.Sprintf("expected %v here, and this is %v", expected, t.kind), hint))
	}
}

// canRaise reports whether t has no value but must still be evaluated, as for ERROR and ABORT.
func (t term) canRaise() bool { return t.kind == nullKind && t.materialize != nil }

func (t term) materializeAs(k kind) term {
	if t.materialize == nil {
		return t
	}
	result := t.materialize(k)
	result.node = t.node
	return result
}

// asText returns the values of t formatted for output.
func (b *binder) asText(t term) evalFunc[[]byte] { return b.formatText(t, b.decimalSeparator) }

// formatText is like asText, with the given decimal separator.
func (b *binder) formatText(t term, separator record.DecimalSeparator) evalFunc[[]byte] {
	if t.isStoredAsText() || t.canRaise() {
		return t.materializeAs(textKind).text
	}
	f := b.frame
	switch t.kind {
	case numberKind, boolKind:
		return apply(f, b.asNumber(t), func(n exact.Number) ([]byte, bool) {
			return f.commitText(scalar.AppendLocalizedNumber(separator, f.arena, n))
		})
	case dateKind:
		return apply(f, b.asDate(t), func(d time.Time) ([]byte, bool) { return f.commitText(record.AppendISODate(f.arena, d)) })
	}
	return repeatNull[[]byte](f)
}

func (b *binder) asNumber(t term) evalFunc[exact.Number] {
	if t.kind == dateKind || t.kind == nullKind && !t.canRaise() {
		b.failTypeMismatch(t, numberKind)
		return repeatNull[exact.Number](b.frame)
	}
	t = t.materializeAs(numberKind)
	switch {
	case t.number != nil:
		return t.number
	case t.boolean != nil:
		return apply(b.frame, t.boolean, func(value bool) (exact.Number, bool) { return exact.New(int64(boolToInt(value)), 0), true })
	}
	if t.column != nil && t.column.parser.DecimalSeparator() == record.DecimalComma {
		b.program.readsDecimalCommas = true
	}
	f, parser, buffer := b.frame, b.newValueParser(t.typeInfo), newBuffer[exact.Number](b.frame)
	plain := parser.HasPlainNumbers()
	return foldConversion(b, t, func(rows []int32) Vector[exact.Number] {
		x, out := t.text(rows), buffer.resize(len(rows))
		values, nulls := out.Values[:len(x.Values)], out.Nulls[:len(x.Values)]
		for i, text := range x.Values {
			if coef, scale, ok := exact.ParseShort(text); ok && plain {
				values[i], nulls[i] = exact.New(coef, scale), false
			} else if len(text) == 0 {
				// Only an unassigned variable and IIF without an else branch are untyped and empty.
				values[i], nulls[i] = exact.Number{}, x.Nulls[i] || t.kind == textKind
			} else if values[i], ok = parser.parseNumber(text); ok || parser.failNotNumber(f, text) {
				nulls[i] = false
			} else if out.setNull(f, i) {
				break
			}
		}
		return out
	})
}

func (b *binder) asDate(t term) evalFunc[time.Time] {
	if t.kind == numberKind || t.kind == boolKind || t.kind == nullKind && !t.canRaise() {
		b.failTypeMismatch(t, dateKind)
		return repeatNull[time.Time](b.frame)
	}
	t = t.materializeAs(dateKind)
	if t.date != nil {
		return t.date
	}
	f, parser := b.frame, b.newValueParser(t.typeInfo)
	return foldConversion(b, t, apply(f, t.text, func(text []byte) (time.Time, bool) {
		d, ok := parser.parseDate(text)
		return d, ok || len(text) > 0 && f.failRow(func() (string, string) { return parser.ExplainInvalidDate(text) })
	}))
}

func (b *binder) asBool(t term) evalFunc[bool] {
	f := b.frame
	switch {
	case t.kind == boolKind || t.canRaise():
		return t.materializeAs(boolKind).boolean
	case t.kind == numberKind:
		return apply(f, b.asNumber(t), func(n exact.Number) (bool, bool) { return n.Sign() != 0, true })
	case t.kind == untypedKind:
		parser := b.newValueParser(t.typeInfo)
		return apply(f, b.asText(t), func(text []byte) (bool, bool) {
			if value := bytes.EqualFold(text, []byte("true")); value || len(text) == 0 || bytes.EqualFold(text, []byte("false")) {
				return value, true
			}
			n, ok := parser.parseNumber(text)
			return n.Sign() != 0, ok || f.failRow(func() (string, string) {
				return record.QuoteExcerpt(text) + " is not a condition: it is neither a number, true nor false", "compare it with something"
			})
		})
	}
	b.failTypeMismatch(t, boolKind)
	return repeatNull[bool](f)
}

// maxIntegerArg is the magnitude at which a count or position saturates.
const maxIntegerArg = 1 << 40

// asInteger returns t as a count or position, rounded to an integer and clamped to ±maxIntegerArg.
func (b *binder) asInteger(t term) evalFunc[int] {
	return foldConversion(b, t, apply(b.frame, b.asNumber(t), func(n exact.Number) (int, bool) {
		integer, fits := n.Round(0).Int64()
		if !fits {
			return n.Sign() * maxIntegerArg, true
		}
		return int(min(max(integer, -maxIntegerArg), maxIntegerArg)), true
	}))
}

// foldConversion returns s, a conversion of t. If t is constant, it evaluates s immediately, and a failure
// is a compile error.
func foldConversion[T scalarValue](b *binder, t term, s evalFunc[T]) evalFunc[T] {
	if !t.constant {
		return s
	}
	value, null, err := evalOnce(b.frame, s)
	if err != nil {
		b.fail(t.node.newError(err.Cause, ""))
	}
	return repeatValue(b.frame, value, null)
}

// evalOnce evaluates s, which must read no row. A computed string uses its own arena, so it stays valid.
func evalOnce[T scalarValue](f *frame, s evalFunc[T]) (value T, null bool, err *record.Error) {
	f.rowCount, f.arena = 1, nil
	v := s([]int32{0})
	err = f.getRowError()
	f.err, f.arena = nil, nil
	return v.Values[0], v.Nulls[0], err
}
