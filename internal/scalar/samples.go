package scalar

import (
	"slices"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/record"
)

// minTextSamples is the number of text values that prove that a column with no number or date is text.
const minTextSamples = 10

// SamplesByType contains the non-null values of a column's sample, grouped by type.
type SamplesByType struct{ numbers, dates, texts [][]byte }

// ClassifySamples groups values by type.
func ClassifySamples(values [][]byte) (c SamplesByType) {
	var codes [][]byte // values like 12g, which are numbers only if the column has their unit
	for _, v := range values {
		switch kind := ClassifyValue(v); {
		case kind == NullKind:
		case !MayHaveDigit(v):
			c.texts = append(c.texts, v)
		case kind == NumberKind, IsMeasure(v):
			c.numbers = append(c.numbers, v)
		case kind == DateKind, MatchesDatePattern(v):
			c.dates = append(c.dates, v)
		case hasLetterSuffix(v) && IsQuantity(v):
			codes = append(codes, v)
		default:
			c.texts = append(c.texts, v)
		}
	}
	hasSingleUnit := len(c.numbers)+len(c.texts) == 0 && !slices.ContainsFunc(codes, func(v []byte) bool { return ParseUnit(v) != ParseUnit(codes[0]) })
	hasMultipliers := slices.ContainsFunc(codes, hasMultiplierLetter) && !slices.ContainsFunc(c.texts, ascii.HasDigit)
	if hasSingleUnit || hasMultipliers || slices.ContainsFunc(c.numbers, IsMeasure) {
		c.numbers = append(c.numbers, codes...)
	} else {
		c.texts = append(c.texts, codes...)
	}
	// Alone, 1.2.24 is a version number. It is a date in a column with 15.12.23, if every text with a digit parses as a date.
	if len(c.dates) > 0 && !slices.ContainsFunc(c.texts, func(v []byte) bool { return ascii.HasDigit(v) && !CanParseAsDate(v) }) {
		for _, v := range c.texts {
			if ascii.HasDigit(v) {
				c.dates = append(c.dates, v)
			}
		}
		c.texts = slices.DeleteFunc(c.texts, ascii.HasDigit)
	}
	return c
}

// isMostlyText reports whether the column should be treated as text.
func (c SamplesByType) isMostlyText() bool {
	typedCount := len(c.numbers) + len(c.dates)
	switch {
	case len(c.texts) <= typedCount:
		return false
	case typedCount == 0:
		// A few words do not prove that a column is text, because the first file may be short. Dates
		// in later rows are then rejected instead of being sorted as text.
		return len(c.texts) >= minTextSamples
	}
	// Count distinct values, because a placeholder such as "open" may replace many dates or amounts.
	localized := slices.DeleteFunc(slices.Concat(c.numbers, c.dates), func(v []byte) bool {
		_, plain := ParseNumber(v)
		return plain || HasISODatePrefix(v)
	})
	return CountDistinct(c.texts) >= CountDistinct(localized)
}

// CountDistinct returns the number of distinct values.
func CountDistinct(values [][]byte) int {
	seen := map[string]bool{}
	for _, v := range values {
		seen[string(v)] = true
	}
	return len(seen)
}

// HasOnlyAmbiguousPoints reports whether the column has nonzero numbers, and all of them are like 1.200.
func (c SamplesByType) HasOnlyAmbiguousPoints() bool {
	return slices.ContainsFunc(c.numbers, isNonzero) &&
		!slices.ContainsFunc(c.numbers, func(v []byte) bool { return isNonzero(v) && !hasAmbiguousSeparator(v, record.DecimalPoint) })
}

// HasMixedUnitWords reports whether the numbers have different unit words, as 500 g and 1 kg do.
func (c SamplesByType) HasMixedUnitWords() bool {
	return slices.ContainsFunc(c.numbers, func(v []byte) bool { return ParseUnit(v).word != ParseUnit(c.numbers[0]).word })
}
