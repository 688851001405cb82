package sortkey

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ffkit/ffkit/internal/recordtest"
	"github.com/ffkit/ffkit/record"
)

func newTwoColumnTable(delimiter byte, values ...string) *record.Table {
	table := record.NewTable(record.Layout{Delimiter: delimiter}, []byte{'k', delimiter, 'v', '\n'})
	for _, value := range values {
		table.Sample.Append(append(record.AppendQuoted(nil, []byte(value)), delimiter, 'x', '\n'))
	}
	return table
}

// For any keys and values, encoding either fails with a record.Error or gives keys of which none is a proper prefix of another.
func FuzzKeys(f *testing.F) {
	f.Add("k:desc:nocase,2", "1.234,5 €", "(12,00 €)", "-3", true)
	f.Add(`"k":date=DD/MM/YYYY HH24:MI,@1-3`, "31/01/2024 10:20", "1.2.2024", "", false)
	f.Add("k", "Jan 5, 2024", "2024-01-31T10:20:30Z", "12 kg", false)
	f.Add("k:num:nulls-low", "1,234", "1e3", "5%", true)
	f.Fuzz(func(t *testing.T, spec, a, b, later string, semicolons bool) {
		keys, err := record.ParseKeys(spec)
		if err != nil {
			return
		}
		delimiter := byte(',')
		if semicolons {
			delimiter = ';'
		}
		encodedKeys, err := encodeKeys(newTwoColumnTable(delimiter, a, b), keys, &newTwoColumnTable(delimiter, a, b, later, a).Sample)
		recordtest.AssertRecordError(t, err)
		if err != nil {
			return
		}
		for _, x := range encodedKeys {
			for _, y := range encodedKeys {
				if len(x) < len(y) && bytes.HasPrefix(y, x) || !bytes.Equal(encodedKeys[0], encodedKeys[3]) {
					t.Fatalf("the keys are %q", encodedKeys)
				}
			}
		}
	})
}

func FuzzKeyOrder(f *testing.F) {
	f.Add("-1.50", "-15e-1", uint8(0))
	f.Add("file10", "File9", uint8(6))
	f.Add("99999999.5", "100000000", uint8(1))
	f.Fuzz(func(t *testing.T, a, b string, kind uint8) {
		key := record.Key{Column: "k", Type: []record.KeyType{record.Text, record.Numeric, record.Natural, record.Numeric}[kind&3], NoCase: kind&4 != 0, NullsLow: kind&8 != 0}
		if kind&16 != 0 {
			key.Order = record.Descending
		}
		for _, value := range []string{a, b} {
			_, exponent, _ := strings.Cut(strings.ToLower(value), "e")
			if !utf8.ValidString(value) || key.Type == record.Numeric && (len(exponent) > 4 || value != "" && parseRat(value) == nil) {
				return // compareReference does not support this value
			}
		}
		table := newTwoColumnTable(',', a, b)
		encodedKeys, err := encodeKeys(table, []record.Key{key}, &table.Sample)
		if expected := compareReference(key, a, b); err != nil || bytes.Compare(encodedKeys[0], encodedKeys[1]) != expected {
			t.Fatalf("%+v gives %q (%v), expected the order %d", key, encodedKeys, err, expected)
		}
	})
}

// Date keys have the order of their dates.
func FuzzDateKey(f *testing.F) {
	f.Add("DD/MM/YYYY HH24:MI:SS", "31/01/2024 10:20:30 +01:00", "2024-01-31T10:20:30.123456789-05:30")
	f.Add("J", "1721060", "0000-01-01")
	f.Add("J", "0", "9999-12-31")
	f.Fuzz(func(t *testing.T, pattern, text, isoText string) {
		format, err := record.ParseDateFormat(pattern)
		if err != nil {
			return
		}
		date, ok := format.Parse([]byte(text))
		isoDate, _ := record.ParseISODate([]byte(isoText))
		if order := bytes.Compare(AppendDateKey(nil, date), AppendDateKey(nil, isoDate)); ok && order != date.Compare(isoDate) {
			t.Fatalf("the keys of %v and %v have the order %d", date, isoDate, order)
		}
	})
}
