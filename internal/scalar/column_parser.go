package scalar

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// A ColumnParser parses the numbers and dates of one column by the same rules as its sort keys. The zero value
// parses plain numbers and ISO dates. Each goroutine needs its own copy, made before the first use.
type ColumnParser struct {
	column string
	ValueFormat
	ambiguityErr error // set if the date format is ambiguous
	digits       []byte

	rejectsUnits bool // see WithoutUnit
}

// NewColumnParser returns the parser for column, based on its declared type and on the sample.
func NewColumnParser(t *record.Table, column int) ColumnParser {
	name := t.Columns[column]
	if t.GetSource() != nil && t.Sample.Len() == 0 {
		if i := slices.Index(t.GetSource().Columns, name); i >= 0 {
			return NewColumnParser(t.GetSource(), i)
		}
	}
	r := ColumnParser{column: name}
	r.ValueFormat, r.ambiguityErr = InferValueFormat(t, name, t.SampleValues(column))
	r.IsTextColumn = false
	if t.Decimal != 0 {
		r.SetSeparator(t.Decimal)
	}
	if declared := t.DeclaredColumns[name]; declared.Type == record.DateColumn {
		r.DateLayout, r.ambiguityErr = declared.Format, nil
	}
	if t.DeclaredColumns[name].Type != "" {
		r.hasDurations, r.Hexadecimal = false, false
	}
	return r
}

// IsPointDecimalSeparator reports whether 1.234 in a column is known to be a fraction.
func IsPointDecimalSeparator(t *record.Table, column int) bool {
	return inferAssumedSeparators(t, classifyColumnSample(t, column).numbers).withPoint == record.DecimalPoint
}

// HasPlainNumbers reports whether [exact.ParseShort] gives the correct value for any text that it accepts.
func (r *ColumnParser) HasPlainNumbers() bool { return r.hasPlainFormat() && !r.AmbiguousPoint }

func (r *ColumnParser) hasPlainFormat() bool {
	return r.Separator != record.DecimalComma && r.Unit == Unit{}
}

// DecimalSeparator returns the column's decimal separator.
func (r *ColumnParser) DecimalSeparator() record.DecimalSeparator {
	return cmp.Or(r.Separator, record.DecimalPoint)
}

// DateFormat returns the column's date format, or nil if it is ISO 8601 or unknown.
func (r *ColumnParser) DateFormat() *record.DateFormat { return r.DateLayout }

// ParseNumber parses value as a number. It rejects a suffix that changes the value, such as K, % or DR.
func (r *ColumnParser) ParseNumber(value []byte) (exact.Number, bool) {
	n, ok := r.ParseMagnitude(value)
	if ok && r.Unit.changesValue() && n.Sign() != 0 {
		return exact.Number{}, false
	}
	return n, ok
}

// WithoutUnit returns a parser that rejects every currency and unit, as the numeric types of a schema do.
func (r ColumnParser) WithoutUnit() ColumnParser {
	r.Unit, r.rejectsUnits = Unit{}, true
	return r
}

// HasUnit reports whether the numbers of the column's sample have a currency, a unit or a suffix.
func (r *ColumnParser) HasUnit() bool { return r.Unit != Unit{} }

// HasSameUnit reports whether the numbers of two columns have the same unit, or both have none.
func (r *ColumnParser) HasSameUnit(other *ColumnParser) bool { return r.Unit == other.Unit }

// DescribeUnitConflict returns why the numbers of two columns cannot be compared or added, or "" if they can.
// Numbers with no unit are compatible with a currency or a unit of measure.
func (r *ColumnParser) DescribeUnitConflict(other *ColumnParser) string {
	if r.Unit == other.Unit || (!r.HasUnit() || !other.HasUnit()) && !r.Unit.changesValue() && !other.Unit.changesValue() {
		return ""
	}
	return fmt.Sprintf("columns %q and %q have different units: %s and %s",
		r.column, other.column, cmp.Or(r.Unit.String(), "none"), cmp.Or(other.Unit.String(), "none"))
}

// HasAmbiguousDates reports whether the column's dates match two formats or end in a zone name.
func (r *ColumnParser) HasAmbiguousDates() bool { return r.ambiguityErr != nil || r.Zone != "" }

// ParseMagnitude is like ParseNumber, but ignores the column's multiplier: 10K is 10. Only values
// of the same unit may be compared by the result.
func (r *ColumnParser) ParseMagnitude(value []byte) (exact.Number, bool) {
	if r.hasPlainFormat() && (!r.AmbiguousPoint || !HasThreeDecimals(value)) {
		if n, ok := exact.Parse(value); ok {
			return n, true
		}
	}
	r.Separator, r.digits = r.DecimalSeparator(), r.digits[:0]
	if _, ok := r.ParseQuantity(value, &r.digits); !ok || r.rejectsUnits && ParseUnit(value) != (Unit{}) {
		return exact.Number{}, false
	}
	if len(r.digits) > 0 {
		value = r.digits
	}
	return exact.Parse(value)
}

// ExplainInvalidNumber returns the cause and hint for a value that ParseNumber rejected.
func (r *ColumnParser) ExplainInvalidNumber(value []byte) (cause, hint string) {
	subject := r.Describe(value)
	switch _, plain := ParseNumber(value); {
	case plain && r.hasPlainFormat() && r.findAmbiguousSeparator(value) == "":
		return fmt.Sprintf("%s has more than %d digits", subject, exact.MaxDigits), "fix the value"
	case !r.IsNumberLike(value):
		return subject + " is not a number", getFixOrNullHint()
	case r.rejectsUnits && ParseUnit(value) != Unit{}:
		return subject + " has a currency or a unit, which a numeric type does not allow", "remove it, or remove the column's type"
	case ParseUnit(value).Kind == multiplierUnit:
		return subject + " has a suffix that changes its value", "remove the suffix with REPLACESTR, and multiply by its factor"
	case ParseUnit(value).Kind == LedgerSignUnit:
		cause, _ = r.ExplainFormatMismatch(value, subject)
		return cause, "replace the suffix with REPLACESTR: a trailing minus makes a number negative"
	}
	cause, isUnitMismatch := r.ExplainFormatMismatch(value, subject)
	switch {
	case isUnitMismatch:
		return cause, "fix the value"
	case r.findAmbiguousSeparator(value) != "":
		return cause, "give " + describeSeparatorOptions()
	}
	return cause, "fix the value, or give " + describeSeparatorOptions()
}

func getFixOrNullHint() string {
	return "fix the value; if it means null, name it with " + option.Null.String()
}

func describeSeparatorOptions() string {
	return option.DecimalComma.String() + " or " + option.DecimalPoint.String()
}

// ParseDate parses value in the column's date format, or else as ISO 8601.
func (r *ColumnParser) ParseDate(value []byte) (time.Time, bool) {
	if r.DateLayout != nil {
		if t, ok := r.DateLayout.Parse(value); ok {
			return t, true
		}
	}
	return record.ParseISODate(value)
}

// HasFormattedDates reports whether the column's sample contains dates that do not sort as text.
func (r *ColumnParser) HasFormattedDates() bool { return r.DateLayout != nil || r.ambiguityErr != nil }

// AmbiguityError returns an error if the column's dates match two formats, and otherwise nil.
func (r *ColumnParser) AmbiguityError() error { return r.ambiguityErr }

// ExplainInvalidDate returns the cause and hint for a value that ParseDate rejected.
func (r *ColumnParser) ExplainInvalidDate(value []byte) (cause, hint string) {
	hint = "fix the value, name the format with TO_DATE or in a schema, or if it means null, name it with " + option.Null.String()
	switch {
	case hasZoneName(value):
		return r.Describe(value) + " names its zone, which is ambiguous", "write an offset such as -05:00, or compare texts with TO_CHAR"
	case r.ambiguityErr != nil:
		return "cannot tell the day from the month in " + r.Describe(value), hint
	case r.DateLayout != nil:
		return fmt.Sprintf("%s is not a date of the form %v", r.Describe(value), r.DateLayout), hint
	}
	return r.Describe(value) + " is not a date of the form YYYY-MM-DD", hint
}

// Describe returns a value and its column's name for an error message.
func (r *ColumnParser) Describe(value []byte) string {
	if r.column == "" {
		return record.QuoteExcerpt(value)
	}
	return fmt.Sprintf("%s in column %q", record.QuoteExcerpt(value), r.column)
}

// AppendLocalizedNumber appends n with the given decimal separator.
func AppendLocalizedNumber(decimal record.DecimalSeparator, dst []byte, n exact.Number) []byte {
	dst = n.Append(dst)
	if decimal == record.DecimalComma && n.Scale() > 0 {
		dst[len(dst)-n.Scale()-1] = ','
	}
	return dst
}

// ParseLocalized parses a number without column context. It succeeds if text parses with only one decimal
// separator, or has the same value with both.
func ParseLocalized(text []byte) (exact.Number, bool) {
	point := ColumnParser{Separator: record.DecimalPoint, Unit: ParseUnit(text)}
	comma := ColumnParser{Separator: record.DecimalComma, Unit: point.Unit}
	a, withPoint := point.ParseNumber(text)
	b, withComma := comma.ParseNumber(text)
	if withPoint {
		return a, !withComma || a.Cmp(b) == 0
	}
	return b, withComma
}

// HasSameFormat reports whether two columns have the same decimal separator, unit and date format.
func (r *ColumnParser) HasSameFormat(other *ColumnParser) bool {
	return r.DecimalSeparator() == other.DecimalSeparator() && r.Unit == other.Unit && r.DateLayout == other.DateLayout
}
