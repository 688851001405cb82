package detect

import (
	"bytes"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// IsHeaderDistinctive reports whether a row that equals the header must be a repeated header and not a record:
// the names are generated, several are common column names, or one is above a column of numbers or dates.
func IsHeaderDistinctive(t *record.Table) bool {
	if t.IsPlainLines() || t.IsWrappedLines() {
		return false
	}
	d := detector{data: slices.Concat(t.Header, t.Sample.Data), eol: t.EOL}
	rows := d.splitSample(t.Delimiter).rows
	if t.HasGeneratedNames() || len(rows) == 0 || rows[0].countCommonNames() >= 2 {
		return true
	}
	for column, headerCell := range rows[0].cells {
		values := appendNonNullCells(nil, rows[1:min(len(rows), scalar.MaxInferenceRows+1)], column)
		if headerCell.kind() == scalar.TextKind && scoreText(headerCell, values) >= textOverSomeValues {
			return true
		}
	}
	return false
}

// HasColumnNames reports whether the table has a header of real names, as opposed to a generated one or a
// header record such as HDR,20270104.
func HasColumnNames(t *record.Table) bool {
	return t.Header != nil && !t.HasGeneratedNames() && !slices.ContainsFunc(t.Columns, func(name string) bool {
		c := cell{value: []byte(name)}
		return c.kind() > scalar.TextKind && !c.isYear()
	})
}

// AlignHeaderRow returns the index in row of each of names, or nil unless row contains exactly those names,
// ignoring order, quotes and letter case.
func AlignHeaderRow(layout record.Layout, row []byte, names []string) []int {
	row = bytes.TrimPrefix(bytes.TrimLeft(row, "\x1a"), []byte("\ufeff"))
	if len(row) == 0 {
		return nil
	}
	var scratch []byte
	first := layout.Unquote(layout.FirstField(row), &scratch)
	if !slices.ContainsFunc(names, func(name string) bool { return len(name) == len(first) && strings.EqualFold(name, string(first)) }) {
		return nil
	}
	values := record.NewTable(layout, row).Columns
	if order := record.AlignColumns(names, values); len(values) == len(names) && !slices.Contains(order, -1) {
		return order
	}
	return nil
}

// IsRepeatedHeader reports whether row equals headerText. It ignores the line end, and the bytes that concatenation
// leaves between two files: the DOS end-of-file byte and a byte order mark.
func IsRepeatedHeader(row, headerText []byte) bool {
	row = bytes.TrimPrefix(bytes.TrimLeft(row, "\x1a"), []byte("\ufeff"))
	eol, found := bytes.CutPrefix(row, headerText)
	return found && len(headerText) > 0 && len(bytes.Trim(eol, "\r\n")) == 0
}
