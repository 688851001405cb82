package record

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/internal/testutil"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func drawLayout(t *rapid.T) Layout {
	return Layout{Delimiter: testutil.DrawChoice(t, "delimiter", []byte(Delimiters+" \x01~")...), EOL: testutil.DrawChoice(t, "eol", LF, CRLF, CR)}
}

func unquoteString(l Layout, raw []byte) string { return string(l.Unquote(raw, new([]byte))) }

// parseRows returns the values of the non-blank records in text.
func parseRows(l Layout, text string) (rows [][]string) {
	b := newBlock(l, text)
	b.DropBlankRows(l)
	for i := range b.Len() {
		var row []string
		for _, raw := range l.SplitRecord(b.Record(i)) {
			row = append(row, unquoteString(l, raw))
		}
		rows = append(rows, row)
	}
	return rows
}

// drawTable generates rows with equal field counts, and their encoding in layout l.
func drawTable(t *rapid.T, l Layout, values *rapid.Generator[string]) (rows [][]string, text string) {
	width := rapid.IntRange(1, 5).Draw(t, "width")
	rows = rapid.SliceOfN(rapid.SliceOfN(values, width, width), 1, 12).Draw(t, "rows")
	var data []byte
	for _, row := range rows {
		for i, value := range row {
			if i > 0 {
				data = append(data, l.Delimiter)
			}
			if i == 0 && strings.Join(row, "") == "" || rapid.Bool().Draw(t, "quoted") {
				data = AppendQuoted(data, []byte(value))
			} else {
				data = l.AppendValue(data, []byte(value))
			}
		}
		data = append(data, l.EOL.String()...)
	}
	return rows, string(data)
}

// newBlock returns a block of the complete records in text.
func newBlock(l Layout, text string) *Block {
	b := &Block{Origin: Origin{Name: "in", Line: 1}}
	b.Ends, _ = l.ScanRecords(nil, []byte(text))
	b.Data = []byte(text[:b.Start(b.Len())])
	return b
}
