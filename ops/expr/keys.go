package expr

import (
	"fmt"
	"time"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/record"
)

// An ordering specifies how the values of an output are encoded as order-preserving keys.
type ordering struct {
	kind kind // untypedKind if the sample is inconclusive
	// numbersFirst orders numbers among text by value, as an untyped sort key does.
	numbersFirst bool
	// commonType is set for durations and hexadecimal identifiers, whose text keys are not in byte order, and for
	// the equality of numbers, which rejects a value that may be an identifier.
	commonType valueType
	// hex is the parser of the column that defines the keys for hexType.
	hex *scalar.ColumnParser
	// ignoresMultiplier is set if all values that are compared have the same unit.
	ignoresMultiplier bool
	// mixedTypes detects text among numbers in untyped values.
	mixedTypes scalar.MixedTypeDetector
}

// The codes with which stored totals record an ordering. The last three are for untypedKind.
const (
	textCode         = 't'
	numberCode       = 'n'
	dateCode         = 'd'
	untypedTextCode  = 'w'
	untypedValueCode = 'v' // numbers or dates
	emptyCode        = '?'
)

func (o *ordering) getCode() byte {
	switch {
	case o.kind == textKind:
		return textCode
	case o.kind == numberKind:
		return numberCode
	case o.kind == dateKind:
		return dateCode
	case o.mixedTypes.HasText():
		return untypedTextCode
	case o.mixedTypes.HasValue():
		return untypedValueCode
	}
	return emptyCode
}

// restore applies the code from an earlier run, so that mixed types are also detected across batches.
func (o *ordering) restore(code byte, value *Node) {
	switch {
	case code == textCode:
		o.kind = textKind
	case code == numberCode:
		o.kind = numberKind
	case code == dateCode:
		o.kind = dateKind
	case code == untypedValueCode && (o.kind == textKind || o.kind == untypedKind):
		o.kind = untypedKind
		o.mixedTypes.ObserveValue()
	case code == untypedTextCode && o.kind != textKind:
		o.kind = untypedKind
		o.mixedTypes.ObserveTextError(&record.Error{
			Cause: fmt.Sprintf("%v has numbers or dates in this input, and had text in an earlier one", value),
			Hint:  fmt.Sprintf("if that text means null, name it with %s, then %s and add the batches again", option.Null, option.Reset),
		})
	}
}

// chooseSortKind returns the kind as which values of type s are ordered.
func chooseSortKind(s typeInfo) kind {
	switch {
	case s.kind == boolKind:
		return numberKind
	case s.kind == untypedKind && s.column != nil:
		return convertColumnType(s.column.columnType)
	}
	return s.kind
}

// newExtremumOrdering returns the ordering of MIN or MAX over values of shape s.
func newExtremumOrdering(s typeInfo) *ordering {
	o := &ordering{kind: chooseSortKind(s), numbersFirst: s.kind == untypedKind, ignoresMultiplier: true}
	if s.kind == untypedKind && s.column != nil && o.kind == textKind {
		o.commonType, o.hex = s.column.inferType(), &s.column.parser
	}
	return o
}

// encodeOutput returns the values of t in the form of o, which must be one of the unexported forms.
func (b *binder) encodeOutput(o Output, t term) evalFunc[[]byte] {
	f := b.frame
	switch {
	case o.As == asSerialized:
		return b.formatText(t.withoutUTF8Check(), record.DecimalPoint)
	case o.As == asIdentity && t.kind != numberKind:
		return apply(f, b.asText(t), func(text []byte) ([]byte, bool) { return f.commitText(sortkey.AppendTextKey(f.arena, text)) })
	case o.As == asIdentity:
		o.ordering = &ordering{kind: numberKind}
	}
	appendKey, ranked := b.newKeyAppender(o.ordering, t.typeInfo), o.As == asRanked
	return apply(f, b.formatText(t, record.DecimalPoint), func(text []byte) ([]byte, bool) {
		if len(text) == 0 {
			return nil, false
		}
		dst, ok := appendKey(f.arena, text)
		if !ok {
			return nil, false
		}
		if ranked {
			dst = appendRankedText(dst, text)
		}
		return f.commitText(dst)
	})
}

// AppendRanked appends the ranked encoding of n that stored totals use. It orders by value and then by scale.
func AppendRanked(dst []byte, n exact.Number) []byte {
	var buffer [64]byte
	text := n.Append(buffer[:0])
	dst, _ = sortkey.AppendNumberKey(dst, text)
	return appendRankedText(dst, text)
}

// appendRankedText appends the suffix of a ranked value: text, a zero byte and the length of text.
// [extractRankedText] parses it from the end.
func appendRankedText(dst, text []byte) []byte {
	n := len(text)
	dst = sortkey.AppendShort(dst, text)
	if n < 0xff {
		return append(dst, 0, byte(n))
	}
	return append(dst, 0, byte(n>>24), byte(n>>16), byte(n>>8), byte(n), 0xff)
}

// extractRankedText returns the text of a ranked value, or nil if value is corrupt.
func extractRankedText(value []byte) []byte {
	end := len(value) - 1
	n := int(value[end])
	if n == 0xff && end >= 4 {
		end -= 4
		n = int(value[end])<<24 | int(value[end+1])<<16 | int(value[end+2])<<8 | int(value[end+3])
	}
	if n >= end {
		return nil
	}
	return value[end-1-n : end-1]
}

// newKeyAppender returns a function that appends the sort key of a serialized value. That function fails
// the row if the value has no key.
func (b *binder) newKeyAppender(o *ordering, s typeInfo) func(dst, text []byte) ([]byte, bool) {
	f, r := b.frame, b.newValueParser(s)
	r.ignoresMultiplier = o.ignoresMultiplier
	plain := r.HasPlainNumbers()
	var digits []byte
	appendNumberKey := func(dst, text []byte) ([]byte, bool) {
		if plain {
			if key, ok := sortkey.AppendNumberKey(dst, text); ok {
				return key, true
			}
		}
		n, ok := r.parseNumber(text)
		digits = n.Append(digits[:0])
		key, _ := sortkey.AppendNumberKey(dst, digits)
		return key, ok
	}
	return func(dst, text []byte) ([]byte, bool) {
		switch o.kind {
		case numberKind:
			if o.commonType == numberType && scalar.MayBeIdentifier(text) {
				return nil, f.failRow(func() (string, string) { return r.Describe(text) + " may be a number or an identifier", conversionHint })
			}
			key, ok := appendNumberKey(dst, text)
			return key, ok || r.failNotNumber(f, text)
		case dateKind:
			d, ok := r.parseDate(text)
			return sortkey.AppendDateKey(dst, d), ok || f.failRow(func() (string, string) { return r.ExplainInvalidDate(text) })
		case textKind:
			switch o.commonType {
			case hexType:
				return sortkey.AppendHexKey(o.hex, dst, text), true
			case durationType:
				key, ok := sortkey.AppendDurationKey(&r.ColumnParser, dst, text)
				return key, ok || f.failRow(func() (string, string) { return r.ExplainInvalidDuration(text) })
			}
			if o.numbersFirst && text[0] <= '9' {
				if key, ok := sortkey.AppendNumberKey(dst, text); ok {
					return key, true
				}
			}
			return sortkey.AppendTextKey(dst, text), true
		}
		if key, ok := appendNumberKey(dst, text); ok {
			o.mixedTypes.ObserveValue()
			return key, true
		}
		if d, ok := r.parseDate(text); ok {
			o.mixedTypes.ObserveValue()
			return sortkey.AppendDateKey(dst, d), true
		}
		if key, ok := sortkey.AppendDurationKey(&r.ColumnParser, dst, text); ok {
			o.mixedTypes.ObserveValue()
			return key, true
		}
		if scalar.IsDate(text) {
			return nil, f.failRow(func() (string, string) { return r.ExplainInvalidDate(text) })
		}
		if !o.mixedTypes.HasText() {
			if f.rowCount > 1 {
				return nil, f.failRowWith("", "") // forces a retry in single-row batches, which identifies the row
			}
			o.mixedTypes.ObserveText(f.block, f.firstRow, text)
		}
		return sortkey.AppendTextKey(dst, text), true
	}
}

// deserialize returns the term for values that an output of type s produced in the form asSerialized.
func (b *binder) deserialize(s typeInfo, values evalFunc[[]byte]) term {
	f := b.frame
	switch {
	case s.isStoredAsText() || s.kind == nullKind:
		return b.withUTF8Check(term{typeInfo: s, text: values})
	case s.kind == dateKind:
		return newDateTerm(apply(f, values, func(text []byte) (time.Time, bool) { return record.ParseISODate(text) }))
	}
	return newNumberTerm(apply(f, values, func(text []byte) (exact.Number, bool) { return exact.Parse(text) }))
}
