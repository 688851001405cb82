package reader

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/record"
)

func TestMain(m *testing.M) { seeded.Main(m) }

var csvWithHeader = record.Hints{Delimiter: ',', Header: record.HasHeader}

// trustedQuotes turns off the check for stray quotes, which random multi-line fields can trigger.
var trustedQuotes = &record.Schema{Quote: '"'}

// drawCSV returns a well-formed file. The sample takes a single read, so filler comes first, and
// the random rows start near the end of the sample.
func drawCSV(t *rapid.T) string {
	eol := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "eol")
	field := rapid.StringMatching(`[ab1é]{0,4}`)
	if rapid.Bool().Draw(t, "quotes") {
		field = rapid.OneOf(field, field, rapid.StringMatching(`"(a|,| |""|\n|\r\n){0,6}"`))
	}
	var text strings.Builder
	text.WriteString("x,y" + eol)
	firstField := rapid.SampledFrom([]string{"f", `"f` + eol + `"`}).Draw(t, "filler")
	fillerEnd := record.SampleSize - rapid.IntRange(0, 150).Draw(t, "gap")
	// Most filler rows are long, because a small block size costs a read per row.
	for _, filler := range []struct{ width, end int }{{1000, fillerEnd - 2000}, {50, fillerEnd}} {
		row := firstField + "," + strings.Repeat("f", filler.width) + eol
		text.WriteString(strings.Repeat(row, (filler.end-text.Len())/len(row)))
	}
	for _, row := range rapid.SliceOfN(rapid.SliceOfN(field, 0, 5), 20, 80).Draw(t, "rows") {
		text.WriteString(strings.Join(row, ",") + eol)
	}
	return text.String() + rapid.SampledFrom([]string{"", "z,z", "z,"}).Draw(t, "last row, with no line end")
}

type row struct {
	Line   int64
	Values []string
}

// parseWithEncodingCSV returns the records below the header, as encoding/csv reads them.
func parseWithEncodingCSV(t rapid.TB, text string) (rows []row) {
	r := csv.NewReader(strings.NewReader(text))
	r.FieldsPerRecord = -1
	physicalLines := strings.Split(text, "\n")
	for {
		values, err := r.Read()
		if err == io.EOF {
			return rows[1:]
		}
		if err != nil {
			t.Fatal(err)
		}
		if line, _ := r.FieldPos(0); strings.Trim(physicalLines[line-1], ",\r") != "" {
			rows = append(rows, row{int64(line), values})
		}
	}
}

// A shortReader returns at most maxBytes per read, as a pipe or a socket may.
type shortReader struct {
	io.Reader
	maxBytes int
}

func (s shortReader) Read(p []byte) (int, error) { return s.Reader.Read(p[:min(len(p), s.maxBytes)]) }

func mustOpen(t rapid.TB, operands []string, options Options) *Reader {
	r, err := Open(context.Background(), operands, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// visitBlocks calls visit with each block, and returns the first error other than io.EOF.
func visitBlocks(src record.Source, visit func(*record.Block)) error {
	for b := new(record.Block); ; visit(b) {
		if err := src.Next(b); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func listRecords(b *record.Block) (records []string) {
	for i := range b.Len() {
		records = append(records, string(b.Record(i)))
	}
	return records
}

func TestRecordsAndLinesEqualEncodingCSV(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := drawCSV(t)
		var stdin io.Reader = shortReader{strings.NewReader(text), rapid.IntRange(1, 300).Draw(t, "read size")}
		if rapid.Bool().Draw(t, "end comes with the last bytes") {
			stdin = iotest.DataErrReader(stdin)
		}
		r := mustOpen(t, nil, Options{Hints: csvWithHeader, Schema: trustedQuotes, Stdin: stdin, blockSize: rapid.IntRange(1, 300).Draw(t, "block size")})
		var actual []row
		err := visitBlocks(r, func(b *record.Block) {
			b.StoreLineNumbers()
			for i := range b.Len() {
				next := row{Line: b.Line(i)}
				for _, raw := range r.Table().SplitRecord(b.Record(i)) {
					// encoding/csv rewrites a quoted CRLF.
					next.Values = append(next.Values, strings.ReplaceAll(string(r.Table().Unquote(raw, new([]byte))), "\r\n", "\n"))
				}
				actual = append(actual, next)
			}
		})
		expected := parseWithEncodingCSV(t, text)
		if err != nil || len(actual) != len(expected) || r.RecordCount() != int64(len(expected)) {
			t.Fatalf("read %d records and counted %d (%v), expected %d", len(actual), r.RecordCount(), err, len(expected))
		}
		for i := range expected {
			if !reflect.DeepEqual(actual[i], expected[i]) {
				t.Fatalf("record %d is %#v, expected %#v", i, actual[i], expected[i])
			}
		}
	})
}

func writeFile(t rapid.TB, path, text string) []string {
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return []string{path}
}

func TestBackwardMatchesReversedForwardRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in")
	rapid.Check(t, func(t *rapid.T) {
		// A file that ends within the sample has been read already, and is not read again.
		text := drawCSV(t) + "\n" + strings.Repeat("t,t\n", 700) + rapid.SampledFrom([]string{"", "z", "z\r", "\"open\nz\n"}).Draw(t, "tail")
		if rapid.IntRange(0, 4).Draw(t, "line ends") == 0 {
			text = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text)
		}
		operands := writeFile(t, path, rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "byte order mark")+text)
		options := Options{
			Hints:          rapid.SampledFrom([]record.Hints{csvWithHeader, {Lines: true}}).Draw(t, "hints"),
			Schema:         trustedQuotes,
			RepeatedHeader: rapid.SampledFrom([]RepeatedHeaderPolicy{KeepRepeatedHeader, DropRepeatedHeader}).Draw(t, "repeated header"),
			Skip:           rapid.IntRange(0, 2).Draw(t, "skip"), blockSize: rapid.IntRange(1, 400).Draw(t, "block size"),
		}
		forward, r := mustOpen(t, operands, options), mustOpen(t, operands, options)
		defer forward.Close()
		defer r.Close()
		var expected, actual []string
		expectedErr := visitBlocks(forward, func(b *record.Block) { expected = append(expected, listRecords(b)...) })
		backward := r.Backward()
		if backward == nil {
			t.Fatal("a plain file is not read backward")
		}
		err := visitBlocks(backward, func(b *record.Block) {
			records := listRecords(b)
			slices.Reverse(records)
			actual = append(actual, records...)
		})
		if slices.Reverse(expected); !reflect.DeepEqual(err, expectedErr) || err == nil && !slices.Equal(actual, expected) {
			t.Fatalf("read %d records (%v), expected %d (%v), or they differ", len(actual), err, len(expected), expectedErr)
		}
	})
}

func TestBackwardDetectsTruncation(t *testing.T) {
	operands := writeFile(t, filepath.Join(t.TempDir(), "in.csv"), "id,n\n"+strings.Repeat("1,a\n", record.SampleSize))
	r := mustOpen(t, operands, Options{})
	defer r.Close()
	writeFile(t, operands[0], "id,n\n")
	if err := r.Backward().Next(new(record.Block)); err == nil || !strings.Contains(err.Error(), "the file changed") {
		t.Errorf("got %v, expected an error that the file changed", err)
	}
}

// A read error or a truncation marker at any offset in a block must not be reported as io.EOF.
func TestTruncatedStreamFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, expected := drawCSV(t)+"\n", ErrTruncated
		var tail io.Reader = strings.NewReader(record.TruncationMarker + rapid.SampledFrom([]string{"", "\n"}).Draw(t, "added by grep"))
		if rapid.Bool().Draw(t, "read fails") {
			expected, tail = io.ErrUnexpectedEOF, iotest.ErrReader(io.ErrUnexpectedEOF)
		}
		r, err := Open(context.Background(), nil, Options{
			Hints: record.Hints{Lines: rapid.Bool().Draw(t, "lines")}, Stdin: io.MultiReader(strings.NewReader(text), tail),
			Schema: trustedQuotes, blockSize: rapid.IntRange(1, 300).Draw(t, "block size"),
		})
		if err == nil {
			err = visitBlocks(r, func(*record.Block) {})
		}
		if !errors.Is(err, expected) {
			t.Fatalf("got %v, expected %v", err, expected)
		}
	})
}
