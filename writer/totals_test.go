package writer_test

import (
	"context"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

// copyText copies text to target, and returns the target's resulting content.
func copyText(text, target string, from reader.Options, to writer.Options) (string, error) {
	ctx := context.Background()
	from.Stdin = strings.NewReader(text)
	src, err := reader.OpenNamed(ctx, "in", from)
	if err != nil {
		return "", err
	}
	defer src.Close()
	dst, err := writer.Create(ctx, target, to)
	if err != nil {
		return "", err
	}
	defer dst.Discard()
	_, err = (ops.Copy{}).Run(ctx, src, dst)
	if err == nil {
		err = writer.Commit(dst)
	}
	content, _ := os.ReadFile(target)
	return string(content), err
}

// parseOptions returns the options for a YAML schema and header and footer templates, any of which may be empty.
func parseOptions(t rapid.TB, schema, header, footer string) (o writer.Options) {
	var err error
	if schema != "" {
		o.Schema, err = format.ParseSchema("s.yaml", []byte(schema))
	}
	if header != "" && err == nil {
		o.HeaderText, err = writer.ParseText(header)
	}
	if footer != "" && err == nil {
		o.FooterText, err = writer.ParseText(footer)
	}
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestTotalsMatchWrittenRecords(t *testing.T) {
	target := filepath.Join(t.TempDir(), "out")
	rapid.Check(t, func(t *rapid.T) {
		var in, body string
		var count, sum int64
		for _, cents := range rapid.SliceOfN(rapid.Int64Range(-1e6, 1e6), 1, 20).Draw(t, "amounts") {
			amount, note := big.NewRat(cents, 100).FloatString(2), rapid.SampledFrom([]string{"a", "a", "too wide"}).Draw(t, "note")
			in += note + "," + amount + "\n"
			if note == "a" {
				body, count, sum = body+fmt.Sprintf("a%08d\n", cents), count+1, sum+cents
			}
		}
		repeatCount := 1
		if rapid.IntRange(0, 19).Draw(t, "large if 7") == 7 {
			repeatCount += record.BlockSize / len(in)
		}
		from := reader.Options{Hints: record.Hints{Delimiter: ',', Header: record.HasHeader}, Rejects: record.Discard{}}
		to := parseOptions(t, "columns: [{name: note, width: 1}, {name: amount, width: 8, pad: zero, implied-decimals: 2}]", "{{{count:7}}}", "T{count},{sum:amount:014}")
		actual, err := copyText("note,amount\n"+strings.Repeat(in, repeatCount), target, from, to)
		count, sum = count*int64(repeatCount), sum*int64(repeatCount)
		if expected := fmt.Sprintf("{%7d}\n%sT%d,%014d\n", count, strings.Repeat(body, repeatCount), count, sum); err != nil || actual != expected {
			t.Fatalf("got %v and %.300q, expected %.300q", err, actual, expected)
		}
	})
}

func TestFooterTextFollowsTargetFormat(t *testing.T) {
	const noEOLSchema = "{record-length: 5, columns: [{name: k, width: 1}, {name: n, width: 4}]}"
	for _, c := range []struct{ schema, footer, expected, expectedErr string }{
		{footer: "T,{sum:n}", expected: "k,n\na,1.5\nb,\nT,1.5\n"},
		{schema: "last-eol: false", footer: "T", expected: "k,n\na,1.5\nb,\nT"},
		{schema: "{delimiter: ';', decimal-mark: comma, columns: [k, {name: n, type: decimal}]}", footer: "T;{sum:n}", expected: "k;n\na;1,5\nb;\nT;1,5\n"},
		{schema: noEOLSchema, footer: "T{count}", expected: "a1.5 b    T2   "},
		{schema: noEOLSchema, footer: "T{count:05}", expectedErr: "takes 6 bytes, and a record has 5"},
		{footer: "{sum:n:2}", expectedErr: "the total 1.5 is wider than its 2 places"},
		{footer: "{sum:k}", expectedErr: `in:2: "a" in column "k" is not a number`},
		{schema: "encoding: latin1", footer: "€", expectedErr: "which latin1 lacks"},
	} {
		actual, err := copyText("k,n\na,1.5\nb,\n", filepath.Join(t.TempDir(), "out"), reader.Options{}, parseOptions(t, c.schema, "", c.footer))
		if actual != c.expected || (err != nil) != (c.expectedErr != "") || !strings.Contains(fmt.Sprint(err), c.expectedErr) {
			t.Errorf("%+v: got %q and %v", c, actual, err)
		}
	}
	for _, text := range []string{"{", "{total}", "{sum}", "{sum:}", "{count:}", "{count:x}", "{count:1000}"} {
		if _, err := writer.ParseText(text); err == nil {
			t.Errorf("ParseText(%q) succeeded, expected an error", text)
		}
	}
}
