package sortkey

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/internal/recordtest"
	"github.com/ffkit/ffkit/internal/testutil"
	"github.com/ffkit/ffkit/record"
)

// sortRecords sorts the |-separated records of sample followed by later. Formats are inferred from sample only.
func sortRecords(spec string, delimiter byte, sample, later string) (string, error) {
	l := record.Layout{Delimiter: delimiter}
	table := record.NewTable(l, []byte("v\n"))
	toLines := func(text string) string { return strings.ReplaceAll(text+"|", "|", "\n") }
	table.Sample = *recordtest.NewBlock(l, toLines(sample))
	b := recordtest.NewBlock(l, toLines(sample+later))
	keys, err := record.ParseKeys(spec)
	if err != nil {
		return "", err
	}
	encoded, err := encodeKeys(table, keys, b)
	if err != nil {
		return "", err
	}
	keyByRecord := make(map[string][]byte)
	records := strings.Split(sample+later, "|")
	for i, record := range records {
		keyByRecord[record] = encoded[i]
	}
	slices.SortStableFunc(records, func(a, b string) int { return bytes.Compare(keyByRecord[a], keyByRecord[b]) })
	return strings.Join(records, "|"), nil
}

func TestFormatIsInferredFromSample(t *testing.T) {
	for _, c := range []struct {
		spec      string
		delimiter byte
		expected  string
	}{
		{"v", ',', `-1|007|7|7.0|1e1|N/A|abc|""`},
		{"v", ',', `999|"1,200"|"10,000.5"`},
		{"v", '\t', "999|1,234.50|12,000"},
		{"v", ';', "-0,5|9,75|12,5|1.000|1.234,5"},
		{"v", ';', "9,5|1 000,5|2\u00a0000"},
		{"v", ';', "999|1'000.5"},
		{"v:decimal-comma", ';', "1,234|2|1.000"},
		{"v:decimal-point", ';', "2|1,234"},
		{"v:num", ';', "9,5|10"},
		{"v", ',', `"(1,200.50)"|9.00-|(7.25)|` + "\u22123|-2|5.00|6+"},
		{"v", ';', "1.200,50-|7,25-|5"},
		{"v", ',', `($20)|-$9|$-3|0|$9.50|$10|"$1,000"`},
		{"v", ';', "9,5 \u20ac|10 \u20ac"},
		{"v:num", ',', "-5%|9%|10%"},
		{"v", ',', "31/12/2023|01/02/2024|1/2/2024 9:00|01/02/2024 10:00|unknown"},
		{"v", ',', "12/31/2023|01/02/2024 11:00 AM|01/02/2024 1:00 PM"},
		{"v", ',', "31 Jan 2024|1 Feb 2024|1 April 2024"},
		{"v", ',', `"Jan 31, 2024"|"Feb 1, 2024"`},
		{"v", ',', "31-DEC-99|01-JAN-00"},
		{"v", ',', "2024-9-30|2024-10-01"},
		{"v", ',', "2023-12-31|2024-01-01|2024-01-01T10:00:00Z"},
		{"v", ',', "2024-10-27T02:30:00+02:00|2024-10-27T02:10:00+01:00|2024-10-27T01:20:00Z"},
		{"v:nocase", ',', "2024/9/30T10:00:00Z|2024/10/1T09:00:00Z"},
		{"v:nocase:date=YYYY-MM-DD", ',', "2024-01-01T12:00:00+05:00|2024-01-01T10:00:00Z|2024-01-01 11:00 UTC"},
		{"v:date=MM/DD/YYYY", ',', "01/02/2024|02/01/2024"},
		{"v:text", ',', "01/02/2024|02/01/2023"},
		{"v", ',', "1.10.2|1.2.10|1.2.9"},
		{"v", ';', "5|1,5|a|b|c"},
		{"v:natural", ',', "a01|a1|a2|a10|b"},
		{"@2-3", ',', "z 9|y10a|x"},
	} {
		reversed := strings.Split(c.expected, "|")
		slices.Reverse(reversed)
		if actual, err := sortRecords(c.spec, c.delimiter, strings.Join(reversed, "|"), ""); actual != c.expected {
			t.Errorf("by %s: got %s, expected %s (%v)", c.spec, actual, c.expected, err)
		}
	}
}

func TestFormatMismatchIsRejected(t *testing.T) {
	for _, c := range []struct{ spec, sample, later, expected string }{
		{"v", "01/02/2024|03/04/2024", "", "are DD/MM/YYYY or MM/DD/YYYY"},
		{"v", "1,234|5", "", "in:1: cannot tell what the comma means"},
		{"v", "1.5|2", "|2,5", `in:3: "2,5" in column "v" has another decimal mark`},
		{"v", "1,5|2", "|2.5", "v:decimal-point"},
		{"v", "31/01/2024", "|01/31/2024", "in:2: \"01/31/2024\" in column \"v\" is a date in another format"},
		{"v", "2024-01-31", "|31/01/2024", "v:date="},
		{"v", "31/01/2024", "|2024-01-31", "another format"},
		{"v", "$5|$6", "|\u00a37", "in:3: \"\u00a37\" in column \"v\" has another currency sign"},
		{"v", "0.5|0.7", "|60%", "another currency sign or percent"},
		{"v", "50%", "|0.7", "another currency sign or percent"},
		{"v", "open", "|31/01/2024", "v:date="},
		{"v:num", "1", "|N/A", "is not a number"},
		{"v:date=DD/MM/YYYY", "30/02/2024", "", "is not a date of the form DD/MM/YYYY"},
		{"v:dsc", "1", "", `"dsc" is not a modifier`},
		{"@0-3", "1", "", "counts from 1"},
	} {
		_, err := sortRecords(c.spec, ';', c.sample, c.later)
		testutil.AssertErrorContains(t, err, c.expected)
	}
}
