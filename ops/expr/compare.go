package expr

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// comparisonResults maps each comparison operator to its result for less, equal and greater.
var comparisonResults = map[string][3]bool{
	"=": {false, true, false}, "!=": {true, false, true},
	"<": {true, false, false}, "<=": {true, true, false}, ">": {false, false, true}, ">=": {false, true, true},
}

func (b *binder) bindComparison(sign string, x, y term) evalFunc[bool] {
	f, trueWhen := b.frame, comparisonResults[sign]
	ordered := trueWhen[0] != trueWhen[2]
	var order evalFunc[int]
	switch b.resolveComparisonKind(&x, &y, ordered) {
	case numberKind:
		b.requireSameUnit(x, y)
		order = apply2(f, b.asNumber(x), b.asNumber(y), func(x, y exact.Number) (int, bool) { return x.Cmp(y), true })
	case dateKind:
		order = apply2(f, b.asDate(x), b.asDate(y), func(x, y time.Time) (int, bool) { return x.Compare(y), true })
	case untypedKind:
		order = apply2(f, b.asText(x), b.asText(y), b.newComparator(x, y, ordered))
	default:
		if x.constant && !ordered {
			x, y = y, x
		}
		if isEqual := b.newISODateMatcher(x, y); isEqual != nil && !ordered {
			return apply(f, b.asText(x), func(text []byte) (bool, bool) { return isEqual(text) == trueWhen[1], true })
		}
		if text, ok := evalConstant(b, y, b.asText); ok && !ordered && len(text) <= 8 {
			return newShortEquality(f, b.asText(x), text, trueWhen[1])
		}
		order = apply2(f, b.asText(x), b.asText(y), func(x, y []byte) (int, bool) { return bytes.Compare(x, y), true })
	}
	buffer := newBuffer[bool](f)
	return func(rows []int32) Vector[bool] {
		o, out := order(rows), buffer.resize(len(rows))
		for i, sign := range o.Values {
			out.Values[i] = boolToInt(trueWhen[sign+1])&^boolToInt(o.Nulls[i]) != 0
		}
		return Vector[bool]{out.Values, o.Nulls}
	}
}

// newISODateMatcher returns a predicate that reports whether a value is the same instant as constant. It returns
// nil unless constant is an ISO date and column is an untyped date column. An invalid date is unequal.
func (b *binder) newISODateMatcher(column, constant term) func(value []byte) bool {
	if column.kind != untypedKind || column.column == nil || column.column.columnType != record.DateColumn {
		return nil
	}
	text, _ := evalConstant(b, constant, b.asText)
	constantDate, ok := record.ParseISODate(text)
	if !ok {
		return nil
	}
	return func(value []byte) bool {
		if len(value) == len(time.DateOnly) && len(text) == len(time.DateOnly) {
			return bytes.Equal(value, text)
		}
		d, ok := record.ParseISODate(value)
		return ok && d.Equal(constantDate)
	}
}

// newShortEquality compares values with text, which has at most 8 bytes, without data-dependent branches.
// The result for an equal value is resultIfEqual.
//
//go:noinline
func newShortEquality(f *frame, values evalFunc[[]byte], text []byte, resultIfEqual bool) evalFunc[bool] {
	var padded [8]byte
	copy(padded[:], text)
	word, mask := binary.LittleEndian.Uint64(padded[:]), uint64(1)<<(8*len(text))-1
	buffer := newBuffer[bool](f)
	return func(rows []int32) Vector[bool] {
		x, out := values(rows), buffer.resize(len(rows))
		for i, value := range x.Values {
			var isEqual bool
			if cap(value) >= 8 {
				isEqual = (binary.LittleEndian.Uint64(value[:8])^word)&mask|uint64(len(value)^len(text)) == 0
			} else {
				isEqual = bytes.Equal(value, text)
			}
			out.Values[i] = boolToInt(isEqual == resultIfEqual)&^boolToInt(x.Nulls[i]) != 0
		}
		return Vector[bool]{out.Values, x.Nulls}
	}
}

// resolveComparisonKind returns the kind as which x and y are compared. It may convert a constant operand
// by the format of the other operand's column.
func (b *binder) resolveComparisonKind(x, y *term, ordered bool) kind {
	isEither := func(k kind) bool { return x.kind == k || y.kind == k }
	switch {
	case isEither(dateKind):
		b.parseDateConstant(x, y)
		b.parseDateConstant(y, x)
		return dateKind
	case isEither(numberKind) || isEither(boolKind):
		return numberKind
	case isEither(nullKind):
		return textKind
	}
	if x.constant {
		x, y = y, x
	}
	if text, ok := evalConstant(b, *y, b.asText); ok && x.kind == untypedKind {
		_, isNumber := exact.Parse(text)
		isDate := x.column != nil && x.column.parser.HasFormattedDates()
		switch {
		case ordered && isNumber && y.kind == untypedKind:
			return numberKind
		case scalar.IsDate(text) && (ordered && (x.column == nil || x.column.columnType != record.TextColumn) || isDate && b.needsDateParsing(*x, text)):
			b.parseDateConstant(y, x)
			return dateKind
		case ordered && b.adoptColumnType(y, *x, text):
			return untypedKind
		}
	}
	if isEither(textKind) {
		return textKind
	}
	return untypedKind
}

// needsDateParsing reports whether an equality between a date column and text must parse both as dates.
// It is false if the column's format is ambiguous and text is not an ISO date.
func (b *binder) needsDateParsing(column term, text []byte) bool {
	_, iso := record.ParseISODate(text)
	return iso || column.column.parser.AmbiguityError() == nil
}

// parseDateConstant converts constant to a date if it is in the format of other's column.
func (b *binder) parseDateConstant(constant, other *term) {
	if other.column == nil || !constant.isStoredAsText() {
		return
	}
	if text, ok := evalConstant(b, *constant, b.asText); ok {
		if d, ok := other.column.parser.ParseDate(text); ok {
			constant.typeInfo = typeInfo{kind: dateKind}
			constant.materialize = nil
			constant.date = repeatValue(b.frame, d, false)
		}
	}
}

// isEmptyOrHasDigit reports whether text is empty or contains a digit, as every number and date does.
func isEmptyOrHasDigit(text []byte) bool {
	for _, c := range text {
		if c-'0' <= 9 {
			return true
		}
	}
	return len(text) == 0
}
