package format_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

func TestMain(m *testing.M) { seeded.Main(m) }

var (
	csvSource = reader.Options{Hints: record.Hints{Delimiter: ',', Header: record.HasHeader, NoTitle: true}}
	plainCSV  = format.Shape{Kind: format.CSV, Quoting: format.QuoteNeeded, Schema: &record.Schema{Header: record.HasHeader, EOL: "\n"}}
)

// convertText copies text to a target, as ffdst does. The source is named "in".
func convertText(text string, from reader.Options, to format.Shape) (string, error) {
	ctx, out := context.Background(), new(bytes.Buffer)
	from.Stdin, from.RepeatedHeader = strings.NewReader(text), reader.KeepRepeatedHeader
	src, err := reader.OpenNamed(ctx, "in", from)
	if err != nil {
		return "", err
	}
	defer src.Close()
	dst, err := writer.Create(ctx, "-", writer.Options{Stdout: out, Shape: to, AllowEmpty: true})
	if err != nil {
		return "", err
	}
	defer dst.Discard()
	_, err = (ops.Copy{}).Run(ctx, src, dst)
	if err == nil {
		err = writer.Commit(dst)
	}
	return out.String(), err
}

func mustConvert(t rapid.TB, text string, from reader.Options, to format.Shape) string {
	t.Helper()
	out, err := convertText(text, from, to)
	if err != nil {
		t.Fatalf("converting %.500q: %v", text, err)
	}
	return out
}

func mustParseSchema(t rapid.TB, text string) *record.Schema {
	t.Helper()
	s, err := format.ParseSchema("s.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return s
}

func assertEqualText(t rapid.TB, label, actual, expected string) {
	t.Helper()
	if actual == expected {
		return
	}
	offset := 0
	for offset < min(len(actual), len(expected)) && actual[offset] == expected[offset] {
		offset++
	}
	offset = max(offset-60, 0)
	t.Fatalf("%s, from byte %d:\n  actual %.200q\nexpected %.200q", label, offset, actual[offset:], expected[offset:])
}

func assertErrorContains(t rapid.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, expected one with %q", err, text)
	}
}

// formatCSV quotes every value with special bytes or outer spaces, and the first value of an all-empty row.
func formatCSV(rows [][]string) string {
	var text strings.Builder
	for _, row := range rows {
		fields := slices.Clone(row)
		for i, value := range row {
			if strings.ContainsAny(value, ",\"\r\n") || strings.Trim(value, " ") != value || i == 0 && strings.Join(row, "") == "" {
				fields[i] = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
			}
		}
		text.WriteString(strings.Join(fields, ",") + "\n")
	}
	return text.String()
}

func parseCSV(t rapid.TB, text string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatalf("%v in %.500q", err, text)
	}
	return rows
}

// drawTable returns a header row followed by 1 to 12 rows drawn from value.
func drawTable(t *rapid.T, value *rapid.Generator[string]) [][]string {
	width := rapid.IntRange(2, 4).Draw(t, "width")
	rows := rapid.SliceOfN(rapid.SliceOfN(value, width, width), 1, 12).Draw(t, "rows")
	return append([][]string{[]string{"a", "b", "c", "d"}[:width]}, rows...)
}

// drawRepeatCount returns 1 or, in about 1 of 20 draws, enough copies of size bytes to span several blocks.
func drawRepeatCount(t *rapid.T, size int) int {
	if rapid.IntRange(0, 19).Draw(t, "large if 7") != 7 {
		return 1
	}
	return 2*record.BlockSize/size + 1
}

// A rejectRecorder records the line numbers of rejected rows.
type rejectRecorder struct {
	mu    sync.Mutex
	lines []int64
}

func (b *rejectRecorder) Reject(bad record.BadRow) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lines = append(b.lines, bad.Line)
	return nil
}
