package detect

import (
	"bytes"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/internal/recordtest"
	"github.com/ffkit/ffkit/record"
)

// The detected header and offset are within the text, and passing the result as hints reproduces it.
func FuzzInferTable(f *testing.F) {
	for _, text := range []string{"id,amount\n1,2.50\n2,3\n", "Report\n\na;b;c\r\n1,5;01.02.2024;x\r\n", "sep=|\na|b\n", "one line", "\"a\nb\"\tc\r1\t2\r"} {
		f.Add(text, uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, kind uint8) {
		name := []string{"in", "in.csv", "in.tsv"}[kind%3]
		d, err := InferTable(name, []byte(text), record.Hints{})
		recordtest.AssertRecordError(t, err)
		if err != nil || d.Table.IsEmpty() {
			return
		}
		if d.Start < 0 || d.Start > len(text) || !strings.Contains(text+d.Table.EOL.String(), strings.TrimRight(string(d.Table.Header), "\r\n")) {
			t.Fatalf("the records start at %d, under the header %q", d.Start, d.Table.Header)
		}
		if d.TitleRowCount > 0 || d.Table.IsPlainLines() || strings.Contains(text, "sep=") {
			return
		}
		hints := record.Hints{Delimiter: d.Table.Delimiter, Header: record.NoHeader, NoTitle: true}
		if d.Table.Header != nil {
			hints.Header = record.HasHeader
		}
		if redetected, err := InferTable(name, []byte(text), hints); err != nil || redetected.Start != d.Start || redetected.Table.Layout != d.Table.Layout || !bytes.Equal(redetected.Table.Header, d.Table.Header) {
			t.Fatalf("found %+v %+v, and with that as hints %+v (%v)", d, d.Table, redetected, err)
		}
	})
}
