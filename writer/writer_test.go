package writer_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

func TestMain(m *testing.M) { seeded.Main(m) }

// plainValues need no quotes, and detection could classify them as either names or data.
var plainValues = []string{"a", "b", "name", "Total", "#", "1", "2", "-3.5", "2023", "2024", "2024-01-31", "E01", "E02"}

// ambiguousValues could also be detected as a title, another delimiter or another line ending.
var ambiguousValues = append([]string{"", "a,b", "a;b", "a|b", "a\tb", " a ", `a"b`, `"`, "a\nb", "a\r\nb", "a\rb"}, plainValues...)

// drawLayout returns a self-describing layout.
func drawLayout(t *rapid.T) record.Layout {
	return record.Layout{
		Delimiter: rapid.SampledFrom([]byte(record.Delimiters)).Draw(t, "delimiter"),
		EOL:       rapid.SampledFrom([]record.EOL{record.LF, record.CRLF, record.CR}).Draw(t, "eol"),
	}
}

// drawRow returns a row that is not blank.
func drawRow(t *rapid.T, layout record.Layout, width int, values []string) []byte {
	formatRow := func(fields []string) []byte {
		return (&record.Table{Layout: layout, Columns: fields}).FormatHeader(layout.AppendValue)
	}
	rows := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(values), width, width), formatRow)
	return rows.Filter(func(row []byte) bool { return !layout.IsBlank(row) }).Draw(t, "row")
}

func writeTable(w *writer.Writer, table *record.Table, b *record.Block) error {
	if err := w.Begin(table); err != nil {
		return err
	}
	return w.Write(b)
}

func mustWriteStream(t rapid.TB, out io.Writer, table *record.Table, b *record.Block) {
	w := writer.NewStream(out, writer.Options{})
	if err := errors.Join(writeTable(w, table, b), writer.Commit(w)); err != nil {
		t.Fatal(err)
	}
}

// assertRoundTrip reads stream with no hints, compares it with expected and records, and returns its table.
func assertRoundTrip(t rapid.TB, stream io.Reader, expected *record.Table, records *record.Block) *record.Table {
	r, err := reader.Open(context.Background(), nil, reader.Options{Stdin: stream, RepeatedHeader: reader.KeepRepeatedHeader})
	if err != nil {
		t.Fatal(err)
	}
	var b, all record.Block
	for err = r.Next(&b); err == nil; err = r.Next(&b) {
		all.AppendRange(&b, 0, b.Len())
	}
	actual := r.Table()
	// A single column has no delimiter to detect.
	if err != io.EOF || !slices.Equal(actual.Columns, expected.Columns) || (actual.Header == nil) != (expected.Header == nil) ||
		len(expected.Columns) > 1 && actual.Delimiter != expected.Delimiter || !bytes.Equal(all.Data, records.Data) || all.Len() != records.Len() {
		t.Fatalf("wrote %q then %q, split by %q\n read %q then %q, split by %q (%v)",
			expected.Header, records.Data, expected.Delimiter, actual.Header, all.Data, actual.Delimiter, err)
	}
	return actual
}

// Without pipe metadata, only its quotes identify a header, so at least one column below it must be unquoted.
func TestStreamWithHeaderRoundTripsWithoutMetadata(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout, width := drawLayout(t), rapid.IntRange(1, 4).Draw(t, "width")
		table, records := record.NewTable(layout, drawRow(t, layout, width, plainValues)), new(record.Block)
		for range rapid.IntRange(1, 5).Draw(t, "records") {
			row := drawRow(t, layout, 1, plainValues)
			if width > 1 {
				first, _ := layout.SplitEOL(row)
				row = slices.Concat(first, []byte{layout.Delimiter}, drawRow(t, layout, width-1, ambiguousValues))
			}
			records.Append(row)
		}
		var stream bytes.Buffer
		mustWriteStream(t, &stream, table, records)
		assertRoundTrip(t, &stream, table, records)
	})
}

func TestCommitIsAtomicAcrossTargets(t *testing.T) {
	dir := t.TempDir()
	create := func(name string, table *record.Table) *writer.Writer {
		w, err := writer.Create(t.Context(), filepath.Join(dir, name), writer.Options{})
		if err == nil {
			err = w.Begin(table)
		}
		if err != nil {
			t.Fatal(err)
		}
		return w
	}
	valid := create("good.csv", record.NewTable(record.Layout{Delimiter: ','}, []byte("id\n")))
	empty := create("empty.csv", &record.Table{})
	if err := writer.Commit(valid, empty); err == nil || !strings.Contains(err.Error(), "empty.csv: not written") {
		t.Errorf("got %v, expected an error for the empty target", err)
	}
	for _, w := range []*writer.Writer{valid, empty} {
		w.Discard()
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("the directory contains %v (%v), expected no entries", entries, err)
	}
}
