package format_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// checkRecordError reports whether err is not nil, and fails the test unless it is then a *record.Error.
func checkRecordError(t *testing.T, err error) bool {
	t.Helper()
	if _, isRecordError := errors.AsType[*record.Error](err); err != nil && !isRecordError {
		t.Fatalf("%v is a %T", err, err)
	}
	return err != nil
}

// Every schema is rejected or round-trips through MarshalSchema, and reads or rejects every text.
func FuzzSchema(f *testing.F) {
	f.Add("delimiter: tab\nheader: true\neol: crlf\nnull: [NA, '\\N']\ndecimal-mark: comma\nencoding: latin1", "a\tb\n1,5\tNA\n")
	f.Add("columns:\n- {name: a, width: 4, pad: zero, implied-decimals: 2, sign: overpunch}\n- {name: b, width: 8, format: YYYYMMDD}", "012J20240131\n")
	f.Add("{line-length: 6, allow-short: true, eol: none, columns: [{name: a, start: 3, width: 2, align: auto, type: integer}]}", "  12    34  ")
	f.Add("column,start,length\nid,1,2\nname,3,4\n", "01abcd\n")
	f.Fuzz(func(t *testing.T, definition, text string) {
		s, err := format.ParseSchema("s", []byte(definition))
		if checkRecordError(t, err) {
			return
		}
		formatted := format.MarshalSchema(s, format.Comments{})
		if reencoded, err := format.ParseSchema("s", formatted); err != nil || !reflect.DeepEqual(reencoded, s) {
			t.Fatalf("%s\nis read as %+v (%v), expected %+v", formatted, reencoded, err, s)
		}
		_, err = convertText(text, reader.Options{Schema: s}, format.Shape{})
		checkRecordError(t, err)
	})
}

// Every text is read or rejected in a dialect, and round-trips as a value.
func FuzzDialect(f *testing.F) {
	f.Add("a~|~'b\\'c'\n1~|~2\n", uint8(0), true, true)
	f.Add("x||\"y\r\n\"|||z\r\n", uint8(1), false, false)
	f.Fuzz(func(t *testing.T, text string, delimiter uint8, usesApostrophe, escape bool) {
		delimiters := []string{"~|~", "||", "¦", " | ", ",", "-=-", "\x00"}
		s := &record.Schema{Delimiter: delimiters[int(delimiter)%len(delimiters)], Header: record.HasHeader}
		if usesApostrophe {
			s.Quote = '\''
		}
		if escape {
			s.Escape = '\\'
		}
		from := reader.Options{Schema: s, Hints: record.Hints{NoTitle: true}}
		_, err := convertText("x"+text, from, plainCSV)
		checkRecordError(t, err)
		table := formatCSV([][]string{{"x", "y", "z"}, {text, "1", text}})
		file := mustConvert(t, table, csvSource, format.Shape{Schema: s})
		assertEqualText(t, "read back from "+file, mustConvert(t, file, from, plainCSV), table)
	})
}

// Fixed-width records are rejected or round-trip unchanged.
func FuzzFixed(f *testing.F) {
	f.Add("a:3,b:5:right,c:2", "ab   12 ,\"x  y      ")
	f.Add("2,2", "é é ")
	f.Fuzz(func(t *testing.T, widths, text string) {
		columns, err := format.ParseWidths(widths)
		if err != nil || strings.ContainsAny(text, "\r\n") {
			return
		}
		s := &record.Schema{Columns: columns, Header: record.NoHeader}
		length := s.RecordLength()
		if length > 200 {
			return
		}
		file := strings.Repeat("x", length) + "\n"
		for ; len(text) >= length; text = text[length:] {
			file += text[:length] + "\n"
		}
		if actual, err := convertText(file, reader.Options{Schema: s, KeepEmpty: true}, format.Shape{}); !checkRecordError(t, err) {
			assertEqualText(t, "written back", actual, file)
		}
	})
}
