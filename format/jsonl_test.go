package format_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/record"
)

func TestJSONLinesPreserveValues(t *testing.T) {
	canonical := regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)
	texts := rapid.StringOfN(rapid.SampledFrom([]rune("aaa1 ,\"\\/\n\r\t\x00\x1f\x7fé\u2028😀")), 0, 70, -1)
	numbers := rapid.StringMatching(`([-+]?[0-9]{1,17}(\.[0-9]{0,3})?(e1)?)?`)
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.SampledFrom([]*rapid.Generator[string]{texts, numbers, rapid.OneOf(texts, numbers)}).Draw(t, "values")
		rows := drawTable(t, value)
		rows[0][1] = "b \"é\"\\"
		lines := strings.SplitAfter(mustConvert(t, formatCSV(rows), csvSource, format.Shape{Kind: format.JSONL}), "\n")
		if len(lines) != len(rows) {
			t.Fatalf("got %d lines of %d records", len(lines)-1, len(rows)-1)
		}
		for n, row := range rows[1:] {
			var members map[string]json.RawMessage
			if err := json.Unmarshal([]byte(lines[n]), &members); err != nil || len(members) != len(row) {
				t.Fatalf("%q: %v", lines[n], err)
			}
			for i, expected := range row {
				raw := string(members[rows[0][i]])
				var text string
				switch {
				case expected == "":
					assertEqualText(t, "null", raw, "null")
				case json.Unmarshal([]byte(raw), &text) == nil:
					assertEqualText(t, "string", text, expected)
				case raw != expected || !canonical.MatchString(raw) || len(strings.NewReplacer("-", "", ".", "").Replace(raw)) > 15:
					t.Fatalf("%q became the number %s", expected, raw)
				}
			}
		}
	})
}

// A null token that no field contains changes no value, but forces the slow path for every field.
func TestJSONFastPathMatchesSlowPath(t *testing.T) {
	field := rapid.SampledFrom([]string{"", "a", "1", "007", "é", " a", `""`, `"a"`, `"1"`, `" a "`, `"a,b"`, `"a""b"`, `"a"b"`, `"\"`, "\"a\nb\"", `"é"`, "caf\xe9", "\"\xe9\""})
	rapid.Check(t, func(t *rapid.T) {
		table := "a,b,c\n"
		for range rapid.IntRange(1, 4).Draw(t, "rows") {
			table += strings.Join(rapid.SliceOfN(field, 3, 3).Draw(t, "fields"), ",") + rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "eol")
		}
		slowPathOptions := csvSource
		slowPathOptions.Schema = &record.Schema{Nulls: []string{"never"}}
		actual, err := convertText(table, csvSource, format.Shape{Kind: format.JSONL})
		expected, expectedErr := convertText(table, slowPathOptions, format.Shape{Kind: format.JSONL})
		assertEqualText(t, "written", fmt.Sprint(actual, err), fmt.Sprint(expected, expectedErr))
		if (err != nil) == utf8.ValidString(table) {
			t.Fatalf("%q gives the error %v", table, err)
		}
	})
}
