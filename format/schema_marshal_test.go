package format_test

import (
	"reflect"
	"testing"

	"github.com/ffkit/ffkit/format"
)

func TestMarshalSchemaRoundTrip(t *testing.T) {
	for _, text := range []string{
		"delimiter: tab\nheader: true\neol: crlf\nlast-eol: false\nnull: [NA, '\\N', 'a, b']\ndecimal-mark: comma",
		`{delimiter: '\xfe''\\', quote: "'", escape: '\', encoding: windows-1252, eol: none}`,
		`{delimiter: '#', quote: none, columns: [{name: "null"}, {name: "a: b"}, {name: " #\e\u2028\""}, {name: 007}, {name: é}, {name: n, width: 3, pad: '*', align: right}]}`,
		`{line-length: 20, allow-short: true, eol: nel, columns: [{name: a, start: 3, width: 2, align: auto}]}`,
		`record-length: 60
columns:
  - {name: a, width: 9, pad: zero, implied-decimals: 2, sign: overpunch, nullable: false}
  - {name: b, width: 9, sign: overpunch, plus: false}
  - {name: c, width: 9, sign: trailing, plus: true}
  - {name: d, width: 9, type: integer, align: left}
  - {name: e, width: 4, type: text, pad: zero}
  - {name: f, width: 16, format: 'DD/MM/YYYY HH24:MI'}`,
	} {
		expected, err := format.ParseSchema("s", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		formatted := format.MarshalSchema(expected, format.Comments{Top: []string{"a: b"}, Keys: map[string]string{"eol": "why"}, Columns: []string{"one"}})
		if actual, err := format.ParseSchema("s", formatted); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s\nis read as %+v (%v), expected %+v", formatted, actual, err, expected)
		}
	}
}
