package expr

import (
	"bytes"
	"slices"

	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// chooseDecimalSeparator returns the decimal separator of computed numbers. The next stage interprets 1.125
// and 1,125 by the delimiter and the adjacent columns, so those take precedence over the input columns.
func (p *Program) chooseDecimalSeparator() record.DecimalSeparator {
	t := p.table
	if t.Decimal != 0 {
		return t.Decimal
	}
	if t.SourceDelimiter() != ';' && (t.Delimiter == ',' || t.IsPlainLines() || !p.readsDecimalCommas) {
		return record.DecimalPoint
	}
	if separator := p.getSampleSeparator(); separator != 0 {
		return separator
	}
	if p.readsDecimalCommas {
		return record.DecimalComma
	}
	return record.DecimalPoint
}

// findSampleSeparator returns the decimal separator of p.AdjacentColumns or, failing that in a
// semicolon-delimited table, of all columns. It returns zero if the sample is inconclusive.
func (p *Program) findSampleSeparator() record.DecimalSeparator {
	if separator := inferDecimalSeparator(p.table, p.AdjacentColumns); separator != 0 || p.table.SourceDelimiter() != ';' {
		return separator
	}
	all := make([]int, len(p.table.Columns))
	for i := range all {
		all[i] = i
	}
	return inferDecimalSeparator(p.table, all)
}

// maxInspectedColumns is the number of columns from which a reader infers a file's decimal separator.
const maxInspectedColumns = 100

// inferDecimalSeparator returns the decimal separator in the sample of columns, or zero if it has neither or both.
func inferDecimalSeparator(t *record.Table, columns []int) (separator record.DecimalSeparator) {
	for _, column := range columns[:min(len(columns), maxInspectedColumns)] {
		values := slices.DeleteFunc(t.SampleValues(column), func(v []byte) bool { return !bytes.ContainsAny(v, ".,") })
		if len(values) == 0 || !scalar.InferColumnType(t, column).IsNumeric() {
			continue
		}
		parser := scalar.NewColumnParser(t, column)
		if !slices.ContainsFunc(values, func(v []byte) bool { _, ok := parser.ParseMagnitude(v); return ok }) {
			continue
		}
		if separator != 0 && separator != parser.DecimalSeparator() {
			return 0
		}
		separator = parser.DecimalSeparator()
	}
	return separator
}
