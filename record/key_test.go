package record

import (
	"reflect"
	"testing"

	"github.com/ffkit/ffkit/internal/testutil"
)

func TestParseKeys(t *testing.T) {
	date := func(text string) *DateFormat {
		f, _ := ParseDateFormat(text)
		return f
	}
	for spec, expected := range map[string][]Key{
		"a,2:desc,@5-14":       {{Column: "a"}, {Column: "2", Order: Descending}, {Column: "@5-14"}},
		"a:NUM:asc:nulls-low":  {{Column: "a", Type: Numeric, Order: Ascending, NullsLow: true}},
		"a:text:nocase:text":   {{Column: "a", Type: Text, NoCase: true}},
		"a:natural, b : desc":  {{Column: "a", Type: Natural}, {Column: "b", Order: Descending}},
		"a:decimal-comma":      {{Column: "a", Decimal: DecimalComma}},
		"dc:title:desc":        {{Column: "dc:title", Order: Descending}},
		`"a,b":desc,"c:desc"`:  {{Column: "a,b", Order: Descending}, {Column: "c:desc"}},
		"d:date=HH24:MI:desc":  {{Column: "d", Type: Date, Format: date("HH24:MI"), Order: Descending}},
		"d:date=MON DD, YY,id": {{Column: "d", Type: Date, Format: date("MON DD, YY")}, {Column: "id"}},
	} {
		if actual, err := ParseKeys(spec); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s: got %+v, %v", spec, actual, err)
		}
	}
	for spec, expected := range map[string]string{
		"": "names no column", "a,": "names no column", ":desc": "names no column",
		"a:asc:desc": "contradict", "a:num:text": "contradict",
		"d:num:date=YYYY": "contradict", "d:date=YYYY:num": "contradict", "d:date=YYYY:asc:desc": "contradict",
		"d:date=": "it is empty", "d:date=HH:MM DD/MM": "minutes are MI", "d:date=%Y": "cannot read",
	} {
		_, err := ParseKeys(spec)
		testutil.AssertErrorContains(t, err, expected)
	}
}
