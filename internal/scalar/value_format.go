package scalar

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/record"
)

// A ValueFormat is the number and date format of one column.
type ValueFormat struct {
	Separator record.DecimalSeparator
	// ambiguousComma is set if the sample does not determine whether the comma in 1,234 is a decimal or a group
	// separator. AmbiguousPoint is the same for 1.234.
	ambiguousComma, AmbiguousPoint bool
	// AllHavePoint is set if AmbiguousPoint is, but every number is like 1.234, so both interpretations give the
	// same order. A number without a point then cannot be ordered.
	AllHavePoint bool

	Unit          Unit               // the unit of every nonzero number
	DateLayout    *record.DateFormat // nil unless the column contains dates that do not sort as text
	dateExample   []byte             // one of those dates
	TimeSeparator TimeSeparator
	IsDateColumn  bool   // the column is mostly dates
	Zone          string // the zone name of the first ISO date, if it has one
	// IsTextColumn is set if the column is mostly text, so only plain numbers are treated as numbers.
	IsTextColumn bool

	hasDurations      bool // the column contains values like 9:30 or 100:15:00
	durationPartCount int  // the part count of the first duration that is not a time of day, or zero
	Hexadecimal       bool // the column contains hexadecimal identifiers
	HexLiterals       bool // the identifiers have the prefix 0x
	hasCodes          bool // the sample has text with digits, such as 12A, so 3K is a code too
	hasLeadingZeros   bool // the sample has an integer like 007
}

// InferValueFormat infers the format of the named column from its sample values. It returns an error if the dates match several formats.
func InferValueFormat(t *record.Table, column string, values [][]byte) (ValueFormat, error) {
	c := ClassifySamples(values)
	s := ValueFormat{Separator: record.DecimalPoint}
	s.hasLeadingZeros = slices.ContainsFunc(c.numbers, hasLeadingZero)
	s.hasCodes = slices.ContainsFunc(c.texts, ascii.HasDigit)
	s.inferDuration(c)
	s.inferHexadecimal(values)
	if s.Hexadecimal {
		s.IsTextColumn = true
		return s, nil
	}
	var candidates []*record.DateFormat
	dates := c.dates
	if len(c.numbers)+len(c.dates) == 0 {
		dates = slices.DeleteFunc(slices.Clone(c.texts), func(v []byte) bool { return !ascii.HasDigit(v) })
		candidates = MatchRareDateFormats(dates)
		if 2*len(dates) <= len(c.texts) {
			candidates = nil
		}
	}
	s.IsTextColumn = len(candidates) == 0 && !s.hasDurations && !slices.ContainsFunc(values, hasZoneName) && c.isMostlyText()
	if s.IsTextColumn {
		return s, nil
	}
	if i := slices.IndexFunc(values, HasISODatePrefix); i >= 0 {
		s.Zone = string(FindZoneName(values[i]))
	}
	s.inferNumberFormat(t, c.numbers)
	s.IsDateColumn = len(c.dates) > len(c.numbers)
	if s.IsDateColumn {
		var sortsAsText bool
		s.TimeSeparator, sortsAsText = inferTimeSeparator(dates)
		if !sortsAsText && slices.ContainsFunc(dates, IsCommonDate) {
			candidates = matchCommonDateFormats(dates)
		}
	}
	if len(candidates) > 1 {
		return s, &record.Error{
			File:  t.Name,
			Cause: fmt.Sprintf("cannot tell whether the dates in column %q, such as %s, are %v or %v", column, record.QuoteExcerpt(dates[0]), candidates[0], candidates[1]),
			Hint:  fmt.Sprintf("name the format, as in %s:date=%v, or compare bytes with %[1]s:text", column, candidates[0]),
		}
	}
	if len(candidates) == 1 {
		s.DateLayout, s.dateExample = candidates[0], dates[0]
	}
	return s, nil
}

func (s *ValueFormat) inferNumberFormat(t *record.Table, numbers [][]byte) {
	for _, v := range numbers {
		s.Unit = ParseUnit(v)
		if s.Unit != (Unit{}) || isNonzero(v) {
			break
		}
	}
	// The first unambiguous value determines the separator. A later value with the other separator is a bad row.
	if separator := findFirstSeparator(numbers); separator != 0 {
		s.Separator = separator
		return
	}
	delimiter := t.SourceDelimiter()
	if delimiter == ',' {
		// With a comma delimiter, 1,234 is 1234 unless the file's other numbers have decimal commas.
		s.ambiguousComma = slices.ContainsFunc(numbers, func(v []byte) bool { return hasAmbiguousSeparator(v, record.DecimalComma) }) && t.SplitSample().GetSharedSeparator(findSharedSeparator) == record.DecimalComma
		return
	}
	// Spreadsheets use semicolons in locales with a decimal comma, so with that delimiter a point is ambiguous too.
	s.ambiguousComma, s.AmbiguousPoint = true, delimiter == ';' && t.Sample.Len() > 0
	if !s.AmbiguousPoint && !slices.ContainsFunc(numbers, func(v []byte) bool {
		return hasAmbiguousSeparator(v, record.DecimalPoint) || hasAmbiguousSeparator(v, record.DecimalComma)
	}) {
		return
	}
	switch separator := t.SplitSample().GetSharedSeparator(findSharedSeparator); {
	case separator == record.DecimalPoint, separator == record.DecimalComma && delimiter == ';' && slices.ContainsFunc(numbers, hasPointOrComma):
		s.SetSeparator(separator)
	case separator == record.DecimalComma:
		s.AmbiguousPoint = true
	}
}

func hasPointOrComma(number []byte) bool {
	return bytes.ContainsAny(ascii.NormalizeDigits(number), ".,")
}

func isNonzero(number []byte) bool {
	return bytes.ContainsAny(ascii.NormalizeDigits(number), "123456789")
}

// SetSeparator sets the decimal separator and clears the ambiguity flags.
func (s *ValueFormat) SetSeparator(separator record.DecimalSeparator) {
	s.Separator, s.ambiguousComma, s.AmbiguousPoint = separator, false, false
}

// findFirstSeparator returns the decimal separator of the first unambiguous number, or zero.
func findFirstSeparator(numbers [][]byte) record.DecimalSeparator {
	for _, v := range numbers {
		if point := canParseWithSeparator(record.DecimalPoint, v); point != canParseWithSeparator(record.DecimalComma, v) {
			if point {
				return record.DecimalPoint
			}
			return record.DecimalComma
		}
	}
	return 0
}

// maxInferenceColumns is the maximum number of columns from which a file's decimal separator is inferred.
const maxInferenceColumns = 100

// findSharedSeparator returns the decimal separator of the sample's numeric columns, or zero if it is unknown or they disagree.
func findSharedSeparator(s *record.SplitSample) (shared record.DecimalSeparator) {
	for column := range min(s.Width(), maxInferenceColumns) {
		values := s.ColumnValues(min(s.RowCount, MaxInferenceRows), column)
		if !slices.ContainsFunc(values, hasPointOrComma) {
			continue
		}
		c := ClassifySamples(values)
		if separator := findFirstSeparator(c.numbers); separator != 0 && len(c.numbers) > len(c.texts)+len(c.dates) {
			if shared != 0 && shared != separator {
				return 0
			}
			shared = separator
		}
	}
	return shared
}

// ParseQuantity parses value as a number in the column's format. If value is not a plain number, it stores the
// plain equivalent in *digits.
func (s *ValueFormat) ParseQuantity(value []byte, digits *[]byte) (Number, bool) {
	n, u, ok := parseWithSeparator(s.Separator, value, digits)
	return n, ok && (u == s.Unit && u.Kind != LedgerSignUnit || n.DigitCount() == 0 && s.IsNumberLike(value)) && s.findAmbiguousSeparator(value) == ""
}

// IsNumberLike reports whether value appears to be a number, even if it is not in the column's format.
func (s *ValueFormat) IsNumberLike(value []byte) bool {
	return IsQuantity(value) && (s.Unit.word != "" || !hasLetterSuffix(value) || !s.hasCodes && hasMultiplierLetter(value))
}

// LooksLikeDate reports whether value appears to be a date, even if it is not in the column's format.
// An all-zero date means null, and does not count.
func (s *ValueFormat) LooksLikeDate(value []byte) bool {
	return IsCommonDate(value) || MatchesDatePattern(value) || HaveSamePattern(value, s.dateExample) && isNonzero(value)
}

// findAmbiguousSeparator returns "comma" or "point" if that separator makes the value or order of value ambiguous, and otherwise "".
func (s *ValueFormat) findAmbiguousSeparator(value []byte) string {
	switch {
	case s.ambiguousComma && hasAmbiguousSeparator(value, record.DecimalComma):
		return "comma"
	case s.AllHavePoint && !hasPointOrComma(value) && isNonzero(value), s.AmbiguousPoint && !s.AllHavePoint && hasAmbiguousSeparator(value, record.DecimalPoint):
		return "point"
	}
	return ""
}

// ExplainFormatMismatch returns why ParseQuantity rejected a numeric value, which subject describes, and whether its unit is the reason.
func (s *ValueFormat) ExplainFormatMismatch(value []byte, subject string) (cause string, isUnitMismatch bool) {
	switch u, separator := ParseUnit(value), s.findAmbiguousSeparator(value); {
	case u.Kind == LedgerSignUnit:
		return subject + " has a debit or credit suffix, whose sign depends on the account", true
	case u.word != s.Unit.word:
		return subject + " has another unit than the first rows have", true
	case u != s.Unit:
		return subject + " has another currency sign or percent than the first rows have", true
	case separator == "point" && s.AllHavePoint:
		return "cannot tell what the point means in the numbers before " + subject, false
	case separator != "":
		return "cannot tell what the " + separator + " means in " + subject, false
	}
	return subject + " has another decimal mark than the rest", false
}
