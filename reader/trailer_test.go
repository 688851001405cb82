package reader

import (
	"context"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/record"
)

// readText returns the records of text, read with the given block size.
func readText(text string, options Options, size int) (string, error) {
	options.Stdin, options.blockSize = strings.NewReader(text), size
	r, err := OpenNamed(context.Background(), "in", options)
	if err != nil {
		return "", err
	}
	defer r.Close()
	var records []byte
	b := new(record.Block)
	for err = r.Next(b); err == nil; err = r.Next(b) {
		records = append(records, b.Data...)
	}
	if err == io.EOF {
		err = nil
	}
	return string(records), err
}

// A feedFormat formats records of a note and an amount in cents, and their trailer.
type feedFormat struct {
	schema                   record.Schema
	header                   string
	formatRow, formatTrailer func(metadata string, cents int64) string
	countField, sumField     string
}

func formatCents(cents int64) string { return big.NewRat(cents, 100).FloatString(2) }

func newDelimitedFeed(delimiter string) feedFormat {
	row := func(metadata string, cents int64) string { return metadata + delimiter + formatCents(cents) + "\n" }
	return feedFormat{
		schema: record.Schema{Delimiter: delimiter, Header: record.HasHeader, Columns: []record.Column{{Name: "note", Required: true}, {Name: "amount"}}},
		header: "note" + delimiter + "amount\n", formatRow: row, countField: "2", sumField: "3",
		formatTrailer: func(count string, cents int64) string { return row("T"+delimiter+count, cents) },
	}
}

func newFixedWidthFeed(eol string) feedFormat {
	row := func(metadata string, cents int64) string { return fmt.Sprintf("%-50s%012d%s", metadata, cents, eol) }
	columns := []record.Column{
		{Name: "note", Width: 50, Required: true, Align: record.AlignLeft},
		{Name: "amount", Start: 50, Width: 12, Type: record.DecimalColumn, Implied: 2, Pad: '0', Align: record.AlignRight},
	}
	return feedFormat{
		schema: record.Schema{Columns: columns, NoEOL: eol == "", Length: 62}, formatRow: row, countField: "@2-9", sumField: "@51-62",
		formatTrailer: func(count string, cents int64) string { return row("T"+count, cents) },
	}
}

func TestTrailerTotalsIncludeRejectedRows(t *testing.T) {
	feeds := []feedFormat{newDelimitedFeed(","), newDelimitedFeed("~|~"), newFixedWidthFeed("\r\n"), newFixedWidthFeed("")}
	rapid.Check(t, func(t *rapid.T) {
		f := feeds[rapid.IntRange(0, len(feeds)-1).Draw(t, "feed")]
		// The sample takes a single read, so only the rows that follow it are split into small blocks.
		metadata := strings.Repeat("f", 50)
		count := rapid.SampledFrom([]int{0, record.SampleSize/len(f.formatRow(metadata, 1)) - 3}).Draw(t, "filler")
		text, expected, sum := f.header+strings.Repeat(f.formatRow(metadata, 1), count), strings.Repeat(metadata+",0.01\n", count), int64(count)
		for _, cents := range rapid.SliceOfN(rapid.Int64Range(-1e6, 1e6), 0, 30).Draw(t, "amounts") {
			metadata := rapid.SampledFrom([]string{"a", "b", ""}).Draw(t, "note")
			text += f.formatRow(metadata, cents)
			count++
			sum += cents
			if metadata != "" {
				expected += metadata + "," + formatCents(cents) + "\n"
			}
		}
		options := Options{Schema: &f.schema, Rejects: record.Discard{}, Trailer: Trailer{Count: f.countField, Sums: []TrailerSum{{"amount", f.sumField}}}}
		if rapid.Bool().Draw(t, "by pattern") {
			options.Trailer.Match = regexp.MustCompile("^T")
		}
		expectedError := rapid.SampledFrom([]string{"", "", "the count of records is", `the sum of column "amount" is`, "trailer"}).Draw(t, "expectedError")
		switch expectedError {
		case "":
			text += f.formatTrailer(fmt.Sprint(count), sum)
		case "the count of records is":
			text += f.formatTrailer(fmt.Sprint(count+1), sum)
		case `the sum of column "amount" is`:
			text += f.formatTrailer(fmt.Sprint(count), sum-1)
		}
		text += rapid.SampledFrom([]string{"", "\n", "\x1a"}).Draw(t, "end")
		actual, err := readText(text, options, rapid.IntRange(1, 300).Draw(t, "block size"))
		actual = strings.ReplaceAll(actual, "\r", "")
		switch {
		case expectedError == "" && (err != nil || actual != expected):
			t.Fatalf("got %v and ...%q, expected ...%q", err, actual[max(len(actual)-200, 0):], expected[max(len(expected)-200, 0):])
		case expectedError != "" && (err == nil || !strings.Contains(err.Error(), expectedError)):
			t.Fatalf("got the error %v, expected one with %q", err, expectedError)
		}
	})
}

func TestFootersAreSkippedAtAnyBlockSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		filler := strings.Repeat("f,"+strings.Repeat("f", 61)+"\n", rapid.SampledFrom([]int{0, record.SampleSize/64 - 1}).Draw(t, "filler"))
		rows := rapid.SliceOfN(rapid.SampledFrom([]string{"a,b\n", "\"a\nb\",c\r\n", "T\n"}), 4, 60).Draw(t, "rows")
		text, n := "x,y\n"+filler, rapid.IntRange(1, 4).Draw(t, "footer")
		for _, row := range rows {
			text += row + rapid.SampledFrom([]string{"", "", "\n", ",\n"}).Draw(t, "blank")
		}
		actual, err := readText(text, Options{Hints: csvWithHeader, SkipFooter: n}, rapid.IntRange(1, 100).Draw(t, "block size"))
		if expected := strings.Join(rows[:len(rows)-n], ""); err != nil || actual != filler+expected {
			t.Fatalf("got %v and %q, expected %q", err, strings.TrimPrefix(actual, filler), expected)
		}
	})
}

func TestTrailerUsesColumnFormatAndEncoding(t *testing.T) {
	overpunchColumn := record.Column{Name: "n", Width: 3, Type: record.DecimalColumn, Implied: 2, Pad: '0', Sign: record.SignOverpunch, Align: record.AlignRight}
	options := Options{Schema: &record.Schema{Encoding: "latin1", Columns: []record.Column{overpunchColumn}}, Trailer: Trailer{Sums: []TrailerSum{{"n", "@3-7"}}}}
	for _, trailer := range []string{"T\xe90012L", "T\xe9-0123", "T\xe9-1.23"} {
		if actual, err := readText("12L\n"+trailer+"\n", options, 0); err != nil || actual != "-1.23\n" {
			t.Errorf("%q: got %q and %v", trailer, actual, err)
		}
	}
}
