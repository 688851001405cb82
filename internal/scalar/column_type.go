package scalar

import (
	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/record"
)

// InferColumnType returns the declared type of column, or else infers [record.DecimalColumn], [record.DateColumn] or
// [record.TextColumn] from the sample. It returns "" if the sample is inconclusive. Repeated text values count once.
func InferColumnType(t *record.Table, column int) record.ColumnType {
	if declared := t.DeclaredColumns[t.Columns[column]].Type; declared != "" {
		return declared
	}
	parser := NewColumnParser(t, column)
	if parser.Hexadecimal || parser.hasDurations && parser.DateLayout == nil {
		return record.TextColumn
	}
	var numbers, dates int
	words := map[string]bool{}
	for _, value := range t.SampleValues(column) {
		if len(value) == 0 || IsMissingMarker(value) {
			continue
		}
		if _, ok := parser.ParseDate(value); ok || parser.HasFormattedDates() && IsDate(value) || hasZoneName(value) {
			dates++
		} else if _, ok := parser.ParseNumber(value); ok || IsNumber(value) || parser.IsNumberLike(value) {
			numbers++
		} else {
			words[string(value)] = true
		}
	}
	switch {
	case numbers > 0 && numbers >= max(dates, len(words)):
		return record.DecimalColumn
	case dates > 0 && dates >= len(words):
		return record.DateColumn
	case len(words) > 1:
		return record.TextColumn
	}
	return ""
}

// FindFormatExample returns a sample value from which alone the column's decimal comma, unit or date format
// can be inferred, or nil if the column has none of them.
func FindFormatExample(t *record.Table, column int) []byte {
	parser := NewColumnParser(t, column)
	if parser.DecimalSeparator() != record.DecimalComma && parser.DateLayout == nil && !parser.HasUnit() {
		return nil
	}
	emptyTable := record.Table{Layout: t.Layout, ValueOptions: record.ValueOptions{Schema: t.Schema}}
	for _, value := range t.SampleValues(column) {
		s, err := InferValueFormat(&emptyTable, parser.column, [][]byte{value})
		determinesSeparator := parser.DecimalSeparator() != record.DecimalComma || s.Separator == record.DecimalComma && !s.ambiguousComma
		if err == nil && !s.IsTextColumn && s.DateLayout == parser.DateLayout && (s.DateLayout != nil || determinesSeparator && s.Unit == parser.Unit) {
			return value
		}
	}
	return nil
}

// FindTextColumns reports for each column whether it is declared as text or, if untyped, has text in the sample.
func FindTextColumns(t *record.Table) []bool {
	texts := make([]bool, len(t.Columns))
	if t.GetSource() != nil && t.Sample.Len() == 0 {
		sourceTexts := FindTextColumns(t.GetSource())
		for i, column := range record.AlignColumns(t.Columns, t.GetSource().Columns) {
			texts[i] = column >= 0 && sourceTexts[column]
		}
	}
	var scratch []byte
	sample := t.SplitSample()
	for i, name := range t.Columns {
		for row := 0; row < sample.RowCount && !texts[i]; row++ {
			value := t.DecodeField(sample.Raw(row, i), &scratch)
			_, isNumber := ParseNumber(value)
			texts[i] = len(value) > 0 && (!isNumber || len(value) > 1 && value[0] == '0' && ascii.IsDigit(value[1]))
		}
		if declared := t.DeclaredColumns[name].Type; declared != "" {
			texts[i] = !declared.IsNumeric()
		}
	}
	return texts
}
