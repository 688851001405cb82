package expr

import (
	"bytes"
	"fmt"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/record"
)

// A valueType is the type inferred from the sample of an untyped column, or from the value of a parameter.
type valueType uint8

const (
	unknownType valueType = iota
	textType
	paddedIntegerType // integers of which some have leading zeros
	numberType
	dateType
	durationType
	hexType
)

func (c *columnInfo) inferType() valueType {
	switch {
	case c.parser.IsHexadecimal():
		return hexType
	case c.parser.HasDurations():
		return durationType
	case c.columnType.IsNumeric() && c.parser.HasLeadingZeros():
		return paddedIntegerType
	case c.columnType.IsNumeric():
		return numberType
	case c.columnType == record.DateColumn:
		return dateType
	case c.columnType == record.TextColumn:
		return textType
	}
	return unknownType
}

func (b *binder) inferType(t term) valueType {
	if t.column != nil {
		return t.column.inferType()
	}
	text, isConstant := evalConstant(b, t, b.asText)
	_, isNumber := b.newValueParser(t.typeInfo).parseNumber(text)
	_, isDuration := new(scalar.ColumnParser).ParseDuration(text)
	switch {
	case !isConstant || len(text) == 0:
		return unknownType
	case isNumber && scalar.MayBeIdentifier(text):
		return paddedIntegerType
	case isNumber:
		return numberType
	case isDuration:
		return durationType
	case scalar.IsDate(text):
		return dateType
	}
	return textType
}

// chooseComparisonType returns the type as which all values of two untyped operands are compared.
// ordered is false for = and !=.
func chooseComparisonType(x, y valueType, ordered bool) valueType {
	isEither := func(t valueType) bool { return x == t || y == t }
	switch {
	case ordered && isEither(hexType):
		return hexType
	case !ordered && (isEither(paddedIntegerType) || isEither(hexType)):
		return textType
	case x == y || x == unknownType || y == unknownType:
		return max(x, y)
	case !ordered:
		return textType
	case isEither(paddedIntegerType):
		return paddedIntegerType
	case isEither(dateType):
		return dateType
	}
	return max(x, y)
}

// A comparator returns the order of two non-null values. It returns false after failing the row.
type comparator func(x, y []byte) (int, bool)

func compareBytes(x, y []byte) (int, bool) { return bytes.Compare(x, y), true }

// newComparator returns the comparator of two untyped terms.
func (b *binder) newComparator(x, y term, ordered bool) comparator {
	f, left, right := b.frame, b.newValueParser(x.typeInfo), b.newValueParser(y.typeInfo)
	switch common := chooseComparisonType(b.inferType(x), b.inferType(y), ordered); common {
	case textType:
		return compareBytes
	case numberType, paddedIntegerType:
		left.ignoresMultiplier = x.column != nil && y.column != nil && left.HasSameUnit(&right.ColumnParser)
		right.ignoresMultiplier = left.ignoresMultiplier
		b.requireSameUnit(x, y)
		return newNumberComparator(f, left, right, ordered, common == paddedIntegerType)
	case dateType:
		if !ordered && (left.HasAmbiguousDates() && right.HasAmbiguousDates()) {
			return compareBytes
		}
		return newDateComparator(f, left, right)
	case durationType:
		left.AllowDurationUnits()
		right.AllowDurationUnits()
		return func(x, y []byte) (int, bool) {
			m, leftOK := left.requireDuration(f, x)
			n, rightOK := right.requireDuration(f, y)
			return m.Cmp(n), leftOK && rightOK
		}
	case hexType:
		hex := right
		if left.IsHexadecimal() {
			hex = left
		}
		var leftKey, rightKey []byte
		return func(x, y []byte) (int, bool) {
			leftKey, rightKey = sortkey.AppendHexKey(&hex.ColumnParser, leftKey[:0], x), sortkey.AppendHexKey(&hex.ColumnParser, rightKey[:0], y)
			return bytes.Compare(leftKey, rightKey), true
		}
	}
	return newUnknownTypeComparator(f, left, right, ordered)
}

// newNumberComparator compares by value. It fails a row whose result would differ if its values were identifiers.
func newNumberComparator(f *frame, left, right *valueParser, ordered, padded bool) comparator {
	return func(x, y []byte) (int, bool) {
		m, leftOK := left.requireNumber(f, x)
		n, rightOK := right.requireNumber(f, y)
		order := m.Cmp(n)
		if !leftOK || !rightOK {
			return 0, false
		}
		if (padded || !ordered && order == 0) && order != bytes.Compare(x, y) && (scalar.MayBeIdentifier(x) || scalar.MayBeIdentifier(y)) {
			return 0, f.failRow(func() (string, string) {
				return fmt.Sprintf("%s and %s compare differently as numbers and as identifiers", left.Describe(x), right.Describe(y)), conversionHint
			})
		}
		return order, true
	}
}

const conversionHint = "compare numbers with TO_DECIMAL, or text with TO_CHAR"

func newDateComparator(f *frame, left, right *valueParser) comparator {
	return func(x, y []byte) (int, bool) {
		if len(x) == 0 || len(y) == 0 {
			return bytes.Compare(x, y), true // an unassigned variable
		}
		d, leftOK := left.parseDate(x)
		e, rightOK := right.parseDate(y)
		switch {
		case !leftOK:
			return 0, f.failRow(func() (string, string) { return left.ExplainInvalidDate(x) })
		case !rightOK:
			return 0, f.failRow(func() (string, string) { return right.ExplainInvalidDate(y) })
		}
		return d.Compare(e), true
	}
}

// newUnknownTypeComparator returns the comparator for two operands without a sample. It never orders a
// number, a date or a duration against a value of another type.
func newUnknownTypeComparator(f *frame, left, right *valueParser, ordered bool) comparator {
	compareNumbers, compareDates := newNumberComparator(f, left, right, ordered, false), newDateComparator(f, left, right)
	return func(x, y []byte) (int, bool) {
		matchesType := func(hasType func([]byte) bool) bool {
			return selectIf(ordered, hasType(x) || hasType(y), hasType(x) && hasType(y))
		}
		m, isLeftDuration := left.ParseDuration(x)
		n, isRightDuration := right.ParseDuration(y)
		switch {
		case !ordered && bytes.Equal(x, y):
			return 0, true
		case isLeftDuration && isRightDuration:
			return m.Cmp(n), true
		case matchesType(scalar.IsNumber) || len(x) == 0 && scalar.IsNumber(y) || len(y) == 0 && scalar.IsNumber(x):
			return compareNumbers(x, y)
		case matchesType(scalar.IsDate):
			return compareDates(x, y)
		}
		return bytes.Compare(x, y), true
	}
}

// requireNumber parses text or fails the row. Empty text, from an unassigned variable, is zero.
func (r *valueParser) requireNumber(f *frame, text []byte) (exact.Number, bool) {
	if coefficient, scale, ok := exact.ParseShort(text); ok && r.HasPlainNumbers() {
		return exact.New(coefficient, scale), true
	}
	n, ok := r.parseNumber(text)
	return n, ok || len(text) == 0 || r.failNotNumber(f, text)
}

func (r *valueParser) requireDuration(f *frame, text []byte) (exact.Number, bool) {
	seconds, ok := r.ParseDuration(text)
	return seconds, ok || len(text) == 0 || f.failRow(func() (string, string) { return r.ExplainInvalidDuration(text) })
}

// requireSameUnit fails the expression if two columns that are added or compared have different units.
func (b *binder) requireSameUnit(x, y term) {
	if x.column == nil || y.column == nil {
		return
	}
	if cause := x.column.parser.DescribeUnitConflict(&y.column.parser); cause != "" {
		b.fail(y.node.newError(cause, unitHint))
	}
}

const unitHint = "convert one column first; TO_DECIMAL removes a currency or a unit of measure"

// adoptColumnType makes a text constant untyped if it is compared with a column of numbers or durations and
// has that column's type, so that amount > '100' and weight > '9 kg' do not compare bytes.
func (b *binder) adoptColumnType(constant *term, column term, text []byte) bool {
	if column.column == nil {
		return false
	}
	parser := column.column.parser
	switch column.column.inferType() {
	case numberType:
		if _, hasColumnFormat := parser.ParseMagnitude(text); hasColumnFormat && hasUnit(text) {
			constant.column = column.column
		} else if !scalar.IsQuantity(text) {
			return false
		}
	case durationType:
		if _, isDuration := parser.ParseDuration(text); !isDuration {
			return false
		}
	case hexType:
	default:
		return false
	}
	constant.kind, constant.isRaw = untypedKind, true
	return true
}
