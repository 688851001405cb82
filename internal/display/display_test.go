package display_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/display"
	"github.com/ffkit/ffkit/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func TestEscape(t *testing.T) {
	for text, expected := range map[string]string{
		"a\x1b[2J\r\n\t\x7f": `a\x1b[2J\r\n\t\x7f`,
		"\u009b\u202e\ufeff": `\u009b\u202e\ufeff`,
		"M\xfcller \x9b":     `M\xfcller \x9b`,
		`"é" 日本 \`:           `"é" 日本 \`,
	} {
		if actual := display.Escape(text); actual != expected {
			t.Errorf("%q is escaped as %s, expected %s", text, actual, expected)
		}
	}
}

func TestTableAlignsByCellsAndTruncatesWidestColumnFirst(t *testing.T) {
	columns := []display.Column{{Title: "name"}, {Title: "n", AlignRight: true}, {Title: "text"}, {Title: "omitted"}}
	rows := [][]string{{"日本語", "1", "a rather long remark", "x"}, {"e\u0301", "100", "", "y"}}
	expected := "name      n  text\n------  ---  -------------\n日本語    1  a rather lon…\ne\u0301       100\n"
	if actual, omitted := display.FormatTable(columns, rows, 26); actual != expected || omitted != 1 {
		t.Errorf("%d columns omitted from\n%sexpected 1 from\n%s", omitted, actual, expected)
	}
}

func TestTableFitsWidthAndHasNoControlCharacters(t *testing.T) {
	cell := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }), rapid.StringMatching(`[a日]{0,30}`))
	rapid.Check(t, func(t *rapid.T) {
		var columns []display.Column
		for _, title := range rapid.SliceOfN(cell, 1, 6).Draw(t, "titles") {
			columns = append(columns, display.Column{Title: title, AlignRight: len(title)%2 == 0})
		}
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, len(columns), len(columns)), 0, 3).Draw(t, "rows")
		width := rapid.IntRange(1, 90).Draw(t, "width")
		text, _ := display.FormatTable(columns, rows, width)
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		for _, line := range lines {
			if len(lines) != len(rows)+2 || displaywidth.String(line) > width || strings.ContainsFunc(line, display.IsNonGraphic) || !utf8.ValidString(line) {
				t.Fatalf("line %q of %d", line, len(lines))
			}
		}
	})
}
