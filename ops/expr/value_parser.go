package expr

import (
	"bytes"
	"strings"
	"time"
	"unicode"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A valueParser parses the strings of one term as numbers and dates.
type valueParser struct {
	scalar.ColumnParser
	hasNoColumn bool // the strings do not come from a column, so they have no inferred format
	// For such strings, the comma in 1,234 may be known to be a thousands separator or a decimal separator.
	thousandsComma, decimalComma bool
	// ignoresMultiplier is set if the values are only compared with others of the same unit.
	ignoresMultiplier bool
}

func (b *binder) newValueParser(s typeInfo) *valueParser {
	if s.column != nil {
		return &valueParser{ColumnParser: s.column.parser}
	}
	decimalComma := b.decimalSeparator == record.DecimalComma
	return &valueParser{hasNoColumn: true, thousandsComma: b.table.SourceDelimiter() == ',' && !decimalComma, decimalComma: decimalComma}
}

func (r *valueParser) parseNumber(text []byte) (exact.Number, bool) {
	text = bytes.Trim(text, " ")
	if r.ignoresMultiplier && !r.hasNoColumn {
		return r.ParseMagnitude(text)
	}
	if !r.hasNoColumn {
		return r.ParseNumber(text)
	}
	n, ok := exact.Parse(text)
	if ok || hasUnit(text) {
		return n, ok
	}
	n, ok = scalar.ParseLocalized(text)
	switch {
	case !ok && r.thousandsComma:
		return r.ParseNumber(text)
	case !ok && r.decimalComma:
		return exact.Parse(bytes.Replace(text, []byte(","), []byte("."), 1))
	}
	return n, ok
}

// hasUnit reports whether text has a unit or currency, as in 10K, 5% and $5. Such text is a number only
// in a column of that format.
func hasUnit(text []byte) bool {
	return bytes.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsDigit(r) && !unicode.IsSpace(r) && !strings.ContainsRune("+-\u2212.,'\u2019()", r)
	})
}

func (r *valueParser) failNotNumber(f *frame, text []byte) bool {
	return f.failRow(func() (string, string) {
		if _, plain := scalar.ParseNumber(text); r.hasNoColumn && !plain && hasUnit(text) && isEmptyOrHasDigit(text) {
			return record.QuoteExcerpt(text) + " is not a number", "remove the other characters with REPLACECHR, or test it with IS_NUMBER"
		} else if r.hasNoColumn && !plain && scalar.IsNumber(text) {
			return "cannot tell what the comma means in " + record.QuoteExcerpt(text), "remove it, or replace it with a point, with REPLACECHR"
		}
		return r.ExplainInvalidNumber(text)
	})
}

func (r *valueParser) parseDate(text []byte) (time.Time, bool) {
	d, ok := r.ParseDate(bytes.Trim(text, " "))
	if !ok && r.hasNoColumn {
		return scalar.ParseLocalizedDate(text)
	}
	return d, ok
}
