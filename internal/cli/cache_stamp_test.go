package cli

import (
	"reflect"
	"testing"

	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// A change to any expected text makes users' lookup caches stale.
func TestCacheStampTextIsStable(t *testing.T) {
	dateFormat, err := record.ParseDateFormat("DD/MM/YYYY")
	if err != nil {
		t.Fatal(err)
	}
	schema := &record.Schema{
		Name: "t.schema", Delimiter: "~|", Quote: '\'', NoQuote: true, Escape: '\\', Header: record.HasHeader, Encoding: "IBM037",
		Nulls: []string{"NULL", "n/a"}, Decimal: record.DecimalComma, EOL: "\r\n", NoEOL: true, LastEOL: record.No,
		Length: 24, Ragged: true, HeaderLine: "id day",
		Columns: []record.Column{
			{Name: "id", Type: record.DecimalColumn, Required: true, Start: 1, Width: 4, Align: record.AlignRight, Pad: '0', Implied: 2, Sign: record.SignTrailing, Plus: true},
			{Name: "day", Type: record.DateColumn, Format: dateFormat},
		},
	}
	const noHints = "{Delimiter:0 Lines:false Header:0 NoTitle:false} "
	for _, test := range []struct {
		options  reader.Options
		expected string
	}{
		{reader.Options{}, noHints + "<nil>"},
		{reader.Options{RepeatedHeader: reader.KeepRepeatedHeader}, noHints + "<nil> RepeatedHeader:keep"},
		{
			reader.Options{Hints: record.Hints{Delimiter: ';', Lines: true, Header: record.NoHeader, NoTitle: true}},
			"{Delimiter:59 Lines:true Header:2 NoTitle:true} <nil>",
		},
		{
			reader.Options{Schema: new(record.Schema)},
			noHints + "&{Name: Delimiter: Quote:0 NoQuote:false Escape:0 Header:0 Encoding: Nulls:[] Decimal:0 " +
				"EOL: NoEOL:false LastEOL:0 Length:0 Ragged:false HeaderLine: Columns:[]}",
		},
		{
			reader.Options{Schema: schema},
			noHints + "&{Name:t.schema Delimiter:~| Quote:39 NoQuote:true Escape:92 Header:1 Encoding:IBM037 Nulls:[NULL n/a] Decimal:44 " +
				"EOL:\r\n NoEOL:true LastEOL:2 Length:24 Ragged:true HeaderLine:id day Columns:[" +
				"{Name:id Type:decimal Format:<nil> Required:true Start:1 Width:4 Align:right Pad:48 Implied:2 Sign:trailing Plus:true} " +
				"{Name:day Type:date Format:DD/MM/YYYY Required:false Start:0 Width:0 Align: Pad:0 Implied:0 Sign: Plus:false}]}",
		},
	} {
		if actual := formatCacheStamp(test.options); actual != test.expected {
			t.Errorf("stamp is\n%q, expected\n%q", actual, test.expected)
		}
	}
}

func TestCacheStampCoversEveryField(t *testing.T) {
	for structType, expected := range map[reflect.Type]int{
		reflect.TypeFor[record.Hints]():  4,
		reflect.TypeFor[record.Schema](): 16,
		reflect.TypeFor[record.Column](): 11,
	} {
		if actual := structType.NumField(); actual != expected {
			t.Errorf("%v has %d fields, and the stamp covers %d; make formatCacheStamp print a new field when it is not zero", structType, actual, expected)
		}
	}
}
