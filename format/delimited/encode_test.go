package delimited

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/record"
)

func TestFastPathMatchesSlowPath(t *testing.T) {
	plain := rapid.SampledFrom([]string{"", "a", "1", "-5", "=a", "@", "!", "a b", "é", "N", "NA", strings.Repeat("x", 32), strings.Repeat("y", 33)})
	specialField := rapid.SampledFrom([]string{" a", "a ", " ", "a\t", `a"b`, `"a"b"`, "a|", "a~", "a'b", `\N`, `""`, `" a"`, `"a ""b"""`, `"a,b"`, "\"a\nb\"", ` "a"`})
	field := rapid.OneOf(plain, plain, plain, rapid.Map(plain, func(v string) string { return `"` + v + `"` }), specialField)
	fastPathCount := 0
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			e := fieldEncoder{
				delimiter:       []byte(rapid.SampledFrom([]string{",", "|", "\t", "~|~"}).Draw(t, "delimiter")),
				quote:           rapid.SampledFrom([]byte{'"', '"', '\'', 0}).Draw(t, "quote"),
				escape:          rapid.SampledFrom([]byte{0, 0, '\\'}).Draw(t, "escape"),
				quoting:         rapid.SampledFrom([]format.Quoting{"", format.QuoteAll, format.QuoteNeeded}).Draw(t, "quoting"),
				nullToken:       rapid.SampledFrom([][]byte{nil, {}, []byte("NULL")}).Draw(t, "null token"),
				escapesFormulas: rapid.Bool().Draw(t, "formulas"),
				table: &record.Table{
					Delimiter: rapid.SampledFrom([]byte{',', ',', 0}).Draw(t, "source's delimiter"), KeepSpaces: rapid.Bool().Draw(t, "keep spaces"),
					Nulls: rapid.SampledFrom([][]string{nil, {"NA", "1"}}).Draw(t, "nulls"),
				},
			}
			eol := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "eol")
			text := []byte(strings.Join(rapid.SliceOfN(field, 1, 4).Draw(t, "fields"), ",") + eol)
			offsets, _ := e.table.ScanFields([]uint32{0}, text)
			e.specialBytes = e.newSpecialByteSet()
			e.specialMask, _ = e.specialBytes.BuildBitmap(nil, text)
			actual, ok := e.appendPlainRecord(nil, record.WithPadding(text), offsets, len(eol))
			if !ok {
				continue
			}
			fastPathCount++
			if expected, badField := e.appendRecord(nil, text, offsets, len(eol)); string(actual) != string(expected) || badField >= 0 {
				t.Fatalf("%q became %q, expected %q and bad field %d", text, actual, expected, badField)
			}
		}
	})
	if fastPathCount == 0 {
		t.Error("no record took the fast path")
	}
}
