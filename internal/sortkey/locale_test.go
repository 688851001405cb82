package sortkey

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/recordtest"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/internal/testutil"
	"github.com/ffkit/ffkit/record"
)

func TestLocalizedColumnsSortByValue(t *testing.T) {
	for _, expected := range []string{
		"-3 kg|0|9 kg|12.5kg|100 KG|N/A",
		"(EUR 20)|-EUR 9|EUR -3|EUR 9|12 EUR",
		"R$ 9|R$12",
		"Rs. 999|Rs. 99,999.50|Rs. 1,00,000|Rs. 12,34,56,789",
		"1 day|2 days|10 days",
		"-5°C|9 ℃|12°C",
		"90g|500g",
		"7|12|12g|7m",
		"12A|12D|9G",
		"Room 12|Room 9",
		"12 Elm|9 Elm",
		"－３|9|１２．５|٤٢|100",
		"\u20137|- 5|3|12\u00a0",
		"9|1\u2019200|10\u2009000",
		"-20,50|9,-|12,-",
		"0|1.200|12.000|100.000",
		"8:05|9:30:15|10:15|late",
		"9:30 AM|12:15 PM|1:15 PM",
		"Dec 2023|Feb 2024|April 2024",
		"12/2023|01/2024",
		"31-Jan|01-Feb",
		"2nd Jan 2024|31st Jan 2024|1st Feb 2024",
		"January 22nd, 2024|February 3rd, 2024",
		"Wed, 31 Jan 2024 10:00:00 GMT|Thu, 1 Feb 2024 09:00:00 GMT",
		"Wed Jan 31 10:00:00 2024|Thu Feb  1 10:00:00 2024",
		"31JAN2024|01FEB2024",
		"2024-Jan-31|2024-Feb-01",
		"2024年9月30日|2024年10月1日",
		"31/12/2023|３１/０１/２０２４|01/02/2024|00/00/0000",
		"15.12.23|31.1.24|1.2.24",
		"2024-01-31 9:00|2024-01-31 10:00",
		"2024-01-31 10:00 AM|2024-01-31 01:00 PM",
		"2024-01-31T09:00|2024-01-31 10:00",
		"2024-01-31T09:00:00Z|2024-01-31T09:00:00.5Z",
		"31/12/2023|01/02/2024|open|open|open",
	} {
		reversed := strings.Split(expected, "|")
		slices.Reverse(reversed)
		for _, spec := range []string{"v", "v:nocase"} {
			if actual, err := sortRecords(spec, ';', strings.Join(reversed, "|"), ""); actual != expected {
				t.Errorf("by %s: got %s, expected %s (%v)", spec, actual, expected, err)
			}
		}
	}
}

func TestISODatesAfterSampleSortChronologically(t *testing.T) {
	actual, err := sortRecords("v", ',', "2024-01-31T08:00:00|2024-01-31T14:00:00",
		"|2024-01-31 13:00|2024-01-31T9:00|2024-01-31T15:00+05:00|2024-01-31 03:00 PM")
	expected := "2024-01-31T08:00:00|2024-01-31T9:00|2024-01-31T15:00+05:00|2024-01-31 13:00|2024-01-31T14:00:00|2024-01-31 03:00 PM"
	if actual != expected {
		t.Errorf("got %s, expected %s (%v)", actual, expected, err)
	}
}

func TestAmbiguousValueIsRejected(t *testing.T) {
	for _, c := range []struct{ spec, sample, later, expected string }{
		{"v", "80|1.200", "", `in:2: cannot tell what the point means in "1.200"`},
		{"v", "80 €|1.200 €", "", "what the point means"},
		{"v", "80|950", "|1.200", "in:3: cannot tell what the point means"},
		{"v", "2.400|1.200", "|950", `the numbers before "950"`},
		{"v:num", "2.400|1.200", "", "what the point means"},
		{"v", "1 kg|900 g", "", `in:2: "900 g" in column "v" has another unit`},
		{"v", "1kg|900g", "", "another unit"},
		{"v", "5 MW|900 mW", "", "another unit"},
		{"v", "EUR 5", "|USD 7", "another unit"},
		{"v", "5|6", "|7 kg", "another unit"},
		{"v", "31/01/2024|30/02/2024", "", `in:2: "30/02/2024" in column "v" is an impossible date`},
		{"v", "31/01/24", "|30/02/24", "impossible date"},
		{"v", "31. Okt 2024|1. Dez 2024", "", "names its month or zone"},
		{"v", "31/01/2024 10:00 CET", "", "names its month or zone"},
		{"v", "Jan-24|Feb-23", "", "are MON YY or MON DD"},
	} {
		_, err := sortRecords(c.spec, ';', c.sample, c.later)
		testutil.AssertErrorContains(t, err, c.expected)
	}
}

func TestMixedUnitsSortAsTextWithoutExplicitKey(t *testing.T) {
	table := record.NewTable(record.Layout{Delimiter: ','}, []byte("item,size\n"))
	table.Sample = *recordtest.NewBlock(table.Layout, "tea,500 g\ntea,1 kg\n")
	keys, err := encodeKeys(table, ForAllColumns(table, record.Key{}), &table.Sample)
	if err != nil || bytes.Compare(keys[0], keys[1]) <= 0 {
		t.Errorf("got %x, %v; expected the order of the bytes", keys, err)
	}
}

func TestDistinctValuesHaveDistinctKeys(t *testing.T) {
	value := testutil.GenerateConcatenation(6, "1", "00", "200", "2024-01-31", ",", ".", "-", "(", ")", " ", ":", "$", "€", "R", "kg", "g", "EUR", "１", "th", "Jan", "T", "\xff")
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfNDistinct(value, 1, 5, rapid.ID).Draw(t, "values")
		l := record.Layout{Delimiter: ';'}
		var text []byte
		for _, v := range values {
			text = append(record.AppendQuoted(text, []byte(v)), '\n')
		}
		table := record.NewHeaderless(l, 1)
		table.Sample = *recordtest.NewBlock(l, string(text))
		keys, err := encodeKeys(table, []record.Key{{Column: "1"}}, &table.Sample)
		if err == nil && scalar.CountDistinct(keys) != len(values) {
			t.Fatalf("%q have the keys %x", values, keys)
		}
	})
}
