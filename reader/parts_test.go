package reader

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
)

func openTexts(t *rapid.T, dir string, options Options, texts ...string) *Reader {
	var paths []string
	for i, text := range texts {
		paths = append(paths, filepath.Join(dir, fmt.Sprint(i)))
		if err := os.WriteFile(paths[i], []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	r, err := Open(context.Background(), paths, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// readNumberedRecords returns each record, prefixed with its line number.
func readNumberedRecords(t *rapid.T, src record.Source) (all []string) {
	for b := new(record.Block); ; {
		if err := src.Next(b); err == io.EOF {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		b.StoreLineNumbers()
		for i := range b.Len() {
			all = append(all, fmt.Sprintf("%d:%s", b.Line(i), b.Record(i)))
		}
	}
}

func TestSplitBySizePreservesQuotedRecords(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		text, n := drawCSV(t), rapid.SampledFrom([]int{1, 2, 7, 300}).Draw(t, "slices")
		options := Options{Hints: csvWithHeader, Schema: trustedQuotes, blockSize: rapid.SampledFrom([]int{16, 500, 1 << 17}).Draw(t, "block size")}
		expected := readNumberedRecords(t, openTexts(t, dir, options, text))
		parts, err := openTexts(t, dir, options, text).SplitBySize(n)
		if err != nil || parts.Len() != n {
			t.Fatal(parts, err)
		}
		var actual []string
		for i := range n {
			src, closePart, err := parts.Open(i)
			if err != nil {
				t.Fatal(err)
			}
			actual = append(actual, readNumberedRecords(t, src)...)
			closePart()
		}
		if !slices.Equal(actual, expected) {
			t.Fatalf("got %d records, expected %d; the last are\n%q\n%q", len(actual), len(expected), actual[len(actual)-1], expected[len(expected)-1])
		}
	})
}

// A textSink collects the bytes that a target would write.
type textSink struct{ text []byte }

func (s *textSink) Begin(t *record.Table) error {
	if !t.HasGeneratedNames() {
		s.text = append(s.text, t.Header...)
	}
	return nil
}

func (s *textSink) Write(b *record.Block) error {
	s.text = append(s.text, b.Data...)
	return nil
}

func TestRoutedSectionsMatchReference(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var header, body, footer textSink
		route := ops.Route{
			Threads: rapid.IntRange(1, 4).Draw(t, "threads"), Verbatim: true, Odd: &body,
			Header: ops.Section{To: &header, Rows: 1}, Footer: ops.Section{To: &footer, Rows: rapid.IntRange(1, 3).Draw(t, "footer rows")},
		}
		preamble := rapid.SampledFrom([]string{"HDR,2027010#\n", "id,name,n\n", "Report #\n\nid,name,n\n", "#,x,1\n"}).Draw(t, "top")
		if strings.HasPrefix(preamble, "Report") {
			route.Header.Rows = 2
		} else if preamble[0] != '#' && rapid.Bool().Draw(t, "header by pattern") {
			route.Header.Match = regexp.MustCompile("^(HDR|id),")
		}
		end := "\n"
		if rapid.Bool().Draw(t, "footer by pattern") {
			route.Footer.Match, end = regexp.MustCompile("^TRL,"), ""
		}
		var texts []string
		var expected [3]string
		for i := range rapid.IntRange(1, 4).Draw(t, "files") {
			rows := rapid.SliceOfN(rapid.SampledFrom([]string{"1,a,2\n", "3,\"b\nTRL,\",4\n", "5,c,6\n\n"}), 0, 12).Draw(t, "rows")
			filler := strings.Repeat("7,filler,8\n", rapid.SampledFrom([]int{8, record.SampleSize/11 - 5}).Draw(t, "filler"))
			sections := [3]string{
				strings.ReplaceAll(preamble, "#", fmt.Sprint(i)), filler + strings.Join(rows, ""),
				strings.Repeat(fmt.Sprintf("TRL,%d\n", i)+end, route.Footer.Rows),
			}
			texts = append(texts, strings.Join(sections[:], ""))
			for j, section := range sections {
				expected[j] += section
			}
		}
		src := openTexts(t, dir, Options{Hints: record.Hints{Delimiter: ','}, Verbatim: true, blockSize: rapid.SampledFrom([]int{1, 20, 1 << 17}).Draw(t, "block size")}, texts...)
		if _, err := route.Run(context.Background(), src); err != nil {
			t.Fatal(err)
		}
		for j, actual := range []textSink{header, body, footer} {
			if string(actual.text) != expected[j] {
				t.Fatalf("section %d has %d bytes, expected %d:\n%.200q\n%.200q", j, len(actual.text), len(expected[j]), actual.text, expected[j])
			}
		}
	})
}
