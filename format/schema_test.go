package format_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/record"
)

func TestInvalidSchemaErrorHasLineNumber(t *testing.T) {
	column := func(keys string) string { return "columns:\n- {name: a, width: 1}\n- {name: b, " + keys + "}" }
	for text, expected := range map[string]string{
		"":                                       "s.yaml:1: is not a schema",
		"- a":                                    "s.yaml:1: is not a schema",
		"header: true\ndelimiter: *":             "s.yaml:2: ",
		"header: true\ndelimter: ';'":            `s.yaml:2: unknown key "delimter"; did you mean delimiter?`,
		"zzz: 1":                                 `s.yaml:1: unknown key "zzz"`,
		"eol: lf\nEOL: lf":                       "s.yaml:2: eol is given twice",
		"eol: dos":                               `s.yaml:1: eol: expected one of cr, crlf, lf, nel, none, not "dos"`,
		"\nencoding: klingon":                    `s.yaml:2: no encoding "klingon"`,
		"delimiter: [a]":                         "s.yaml:1: delimiter: expected one value",
		"quote: ab":                              "s.yaml:1: quote: expected one ASCII character",
		"line-length: 4":                         "a record's length needs columns with widths",
		"columns: a":                             "s.yaml:1: columns: expected a list",
		"columns:\n- {width: 1}":                 "s.yaml:2: the column has no name",
		"columns:\n- a\n- {name: a, type: text}": `s.yaml:3: column "a" is named twice`,
		"columns:\n- {name: a, type: integer}\n- a":               `s.yaml:3: column "a" is named twice`,
		"record-length: 2\n" + column("width: 2"):                 `s.yaml:4: column "b" ends at byte 3 of a record of 2`,
		column("type: text"):                                      `s.yaml:3: column "b" has no width`,
		column("width: 0"):                                        "s.yaml:3: width: expected a whole number from 1 to 1048576",
		column("width: 1048576"):                                  `s.yaml:3: column "b" takes the record past the limit`,
		column("start: 2"):                                        `s.yaml:3: column "b" has a start or a pad, and no width`,
		column("width: 1, type: float"):                           "s.yaml:3: type: expected one of date, decimal, integer, text",
		column("width: 1, type: text, format: YYYYMMDD"):          "has a format, and is not a date",
		column("width: 1, type: integer, implied-decimals: 2"):    "is not a decimal",
		column("width: 1, type: date, pad: zero"):                 "is a date, which takes no pad",
		column("width: 1, type: integer, pad: zero, align: left"): "has zeros after a number",
		column("width: 1, type: integer, pad: '9'"):               "has a pad that could be read as part of a number",
		column("width: 1, pad: '*', align: auto"):                 "must be aligned left or right",
		"column,start,length\n":                                   "s.yaml:1: has no columns",
		"column,start,length\na,0,1\nb,x,1\n":                     `s.yaml:3: column "b": expected a whole number`,
		"column,start,length\na,1,1\nb,0,1\n":                     `s.yaml:3: column "b": starts at 0, and the first at 1`,
		"column,start,length\na,0,1\nb,1\n":                       "s.yaml:3: record has 2 fields",
		"column,start,length\na,0,1\n\"b,1,1\nc,2,1\n":            "s.yaml:3: a quote is never closed",
		"column,start,length\na,0,1\n,1,1\n":                      "s.yaml:3: the column has no name",
		"header: true\n---\ndelimiter: ';'":                       "s.yaml:2: a second document",
	} {
		t.Run(expected, func(t *testing.T) {
			_, err := format.ParseSchema("s.yaml", []byte(text))
			assertErrorContains(t, err, expected)
			if recordErr, ok := errors.AsType[*record.Error](err); !ok || !recordErr.Usage {
				t.Errorf("%v is no error of usage", err)
			}
		})
	}
}

func formatColumnRanges(columns []record.Column) (text string) {
	for _, c := range columns {
		text += fmt.Sprintf("%s@%d+%d%.1s ", c.Name, c.Start, c.Width, c.Align)
	}
	return text
}

func TestSchemaColumnOffsets(t *testing.T) {
	for text, expected := range map[string]string{
		"columns: [{name: a, width: 2}, {name: b, start: 5, width: 1, type: integer}, {name: c, width: 3}]": "a@0+2l b@4+1r c@5+3l ",
		"columns: [{name: f, width: 1}, {name: f, width: 1}, {name: f_2, width: 1}]":                        "f@0+1l f_3@1+1l f_2@2+1l ",
		"columns: [&x {name: f, width: 1}, *x]":                                                             "f@0+1l f_2@1+1l ",
		"column,start,length\na,0,2\nb,2,1\n":                                                               "a@0+2a b@2+1a ",
		"Length,Column,Start,Note\r\n2,a,1,x\r\n1,b,3,y":                                                    "a@0+2a b@2+1a ",
	} {
		assertEqualText(t, text, formatColumnRanges(mustParseSchema(t, text).Columns), expected)
	}
}

func TestParseWidths(t *testing.T) {
	for text, expected := range map[string]string{
		"id:4,name:10:right": "id@0+4 name@4+10r ", "2,3": "_1@0+2 _2@2+3 ", `"a,b:c:2"`: "a,b:c@0+2 ",
		"": "", "a": "", "a:0": "", "a:1,": "", "a:1:middle": "", `a:1,"b:2`: "", "a:1\nb:2": "", "a:1048576,b:1": "",
	} {
		if columns, err := format.ParseWidths(text); (err != nil) != (expected == "") || err == nil && formatColumnRanges(columns) != expected {
			t.Errorf("%q: got %q and %v, expected %q", text, formatColumnRanges(columns), err, expected)
		}
	}
}

func TestParseDelimiter(t *testing.T) {
	for text, expected := range map[string]string{
		";": ";", "tab": "\t", "TAB": "\t", `\t`: "\t", `\x1f`: "\x1f", `\x00`: "\x00", `\`: `\`, "~|~": "~|~", "¦": "¦", " ": " ", "<x>": "<x>",
		"": "", "comma": "", "7": "", `"`: "", `,"`: "", `\n`: "", "\r": "",
	} {
		if actual, err := format.ParseDelimiter(text); actual != expected || (err != nil) != (expected == "") {
			t.Errorf("%q: got %q and %v, expected %q", text, actual, err, expected)
		}
	}
}
