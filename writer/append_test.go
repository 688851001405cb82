package writer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/writer"
)

func TestAppendMatchesTargetOrFailsUnchanged(t *testing.T) {
	const (
		fixed       = "columns: [{name: k, width: 1}, {name: v, width: 2}]"
		noEOLSchema = "{eol: none, " + fixed + "}"
		utf16Header = "\xff\xfek\x00,\x00v\x00\n\x00"
		object      = `{"k":1,"v":"x"}` + "\n"
	)
	for name, c := range map[string]struct {
		file, input, schema, header     string
		kind                            format.Kind
		existing, appended, expectedErr string
	}{
		"empty":                          {appended: "k,v\n2,b\n"},
		"empty, with header text":        {header: "H", appended: "H\nk,v\n2,b\n"},
		"blank":                          {existing: "\n", appended: "k,v\n2,b\n"},
		"only a BOM":                     {existing: "\ufeff", schema: "encoding: utf-8-bom", appended: "k,v\n2,b\n"},
		"same layout":                    {existing: "k,v\n1,a\n", appended: "2,b\n"},
		"same layout, with header text":  {existing: "H\nk,v\n1,a\n", header: "H", appended: "2,b\n"},
		"no last line end":               {existing: "k,v\n1,a", appended: "\n2,b\n"},
		"another layout":                 {existing: "V;k\r\na;1\r\n", appended: "b;2\r\n"},
		"no header":                      {existing: "1,a\n", input: "2,b\n", appended: "2,b\n"},
		"long delimiter":                 {existing: "v||k\n", schema: "delimiter: '||'", appended: "b||2\n"},
		"UTF-16":                         {existing: utf16Header, schema: "encoding: utf-16", appended: "2\x00,\x00b\x00\n\x00"},
		"fixed":                          {existing: "1a \n", schema: fixed, appended: "2b \n"},
		"no line ends":                   {existing: "1a ", schema: noEOLSchema, appended: "2b "},
		"CSV with a fixed-width schema":  {existing: "k,v\n1,a\n", schema: fixed, kind: format.CSV, appended: "2,b\n"},
		"CSV with a fixed-length schema": {existing: "k,v\n1,a\n", schema: noEOLSchema, kind: format.CSV, appended: "2,b\n"},
		"JSON":                           {existing: object, kind: format.JSONL, appended: `{"k":2,"v":"b"}` + "\n"},
		"other columns":                  {existing: "k,w\n1,a\n", expectedErr: "has the columns k, w"},
		"more columns":                   {existing: "k,v,w\n", expectedErr: "has the columns k, v, w"},
		"other widths":                   {existing: "1a\n", schema: fixed, expectedErr: "has records of 2 bytes"},
		"part of a record":               {existing: "1a 2", schema: noEOLSchema, expectedErr: "is not a whole number of records"},
		"JSON to CSV":                    {existing: "k,v\n", kind: format.JSONL, expectedErr: "no JSON object"},
		"CSV to JSON":                    {existing: object, input: "2,b\n", expectedErr: "is JSON Lines"},
		"UTF-8 to UTF-16":                {existing: utf16Header, expectedErr: "add Shape.Schema.Encoding = utf-16"},
		"UTF-16 to UTF-8":                {existing: "k,v\n", schema: "encoding: utf-16", expectedErr: "does not start as utf-16 does"},
		"Latin-1 to UTF-8":               {existing: "\ufeffk,v\n", schema: "encoding: latin1", expectedErr: "is in utf-8"},
		"gzip to an uncompressed file":   {file: ".gz", existing: "k,v\n", expectedErr: "is not compressed as its name says"},
	} {
		t.Run(name, func(t *testing.T) {
			target := filepath.Join(t.TempDir(), "out"+c.file)
			if err := os.WriteFile(target, []byte(c.existing), 0o600); err != nil {
				t.Fatal(err)
			}
			to := parseOptions(t, c.schema, c.header, "")
			to.Append, to.Kind = true, c.kind
			if c.input == "" {
				c.input = "k,v\n2,b\n"
			}
			actual, err := copyText(c.input, target, reader.Options{}, to)
			if actual != c.existing+c.appended || (err != nil) != (c.expectedErr != "") || !strings.Contains(fmt.Sprint(err), c.expectedErr) {
				t.Errorf("got %q and %v", actual, err)
			}
		})
	}
}

func TestAppendToCompressedFile(t *testing.T) {
	for _, extension := range []string{".gz", ".zst", ".s2"} {
		dir := t.TempDir()
		var compressed string
		var err error
		for _, text := range []string{"k,v\n1,a\n", "v,k\nb,2\n"} {
			if compressed, err = copyText(text, filepath.Join(dir, "out"+extension), reader.Options{}, writer.Options{Append: true}); err != nil {
				t.Fatal(err)
			}
		}
		if actual, err := copyText(compressed, filepath.Join(dir, "plain"), reader.Options{}, writer.Options{}); err != nil || actual != "k,v\n1,a\n2,b\n" {
			t.Errorf("%s: got %q and %v", extension, actual, err)
		}
	}
}
