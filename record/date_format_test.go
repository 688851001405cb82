package record

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func drawTime(t *rapid.T) time.Time {
	date := time.Unix(rapid.Int64Range(-62e9, 253e9).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanoseconds"))
	return date.UTC().Truncate(rapid.SampledFrom([]time.Duration{1, time.Millisecond, time.Second, 24 * time.Hour}).Draw(t, "unit"))
}

func TestDateAppendMatchesTimePackage(t *testing.T) {
	for text, layout := range map[string]string{
		`YYYY-MM-DD"T"HH24:MI:SS.NS"Z"`:    "2006-01-02T15:04:05.000000000Z",
		`(yy RR ddd) ss.MS ss.US.`:         "(06 06 002) 05.000 05.000000.",
		`Day, Month DD "at" HH:MI am`:      "Monday, January 02 at 03:04 pm",
		`Dy Mon HH12 PM, yyyymmddthh24 é"`: `Mon Jan 03 PM, 20060102t15 é"`,
	} {
		format, err := ParseOutputDateFormat(text)
		if err != nil {
			t.Fatal(err)
		}
		rapid.Check(t, func(t *rapid.T) {
			date := drawTime(t).In(time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "zone")))
			if actual, expected := string(format.Append([]byte("x"), date)), "x"+date.Format(layout); actual != expected {
				t.Fatalf("%v: got %s, expected %s", format, actual, expected)
			}
		})
	}
}

func TestDateAppendNamesAndDerivedUnits(t *testing.T) {
	format, err := ParseOutputDateFormat(`MON mon MONTH DAY dy AM D "Q"Q J`)
	if err != nil {
		t.Fatal(err)
	}
	actual := format.Append(nil, time.Date(1999, 12, 31, 23, 59, 59, 0, time.FixedZone("", -5*3600)))
	if expected := "DEC dec DECEMBER FRIDAY fri PM 6 Q4 2451544"; string(actual) != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestDateFormatRoundTrip(t *testing.T) {
	for _, text := range []string{"JHH24MISSNS", `"day "DDD "of" YYYY, J D Q HH"h"MI"m"SS.NS AM`, `Q/D/YYYY"年"MM"月"DD"日" HH24:MI:SS.NS`} {
		format, err := ParseDateFormat(text)
		if err != nil {
			t.Fatal(err)
		}
		rapid.Check(t, func(t *rapid.T) {
			date := drawTime(t)
			if actual, ok := format.Parse(format.Append(nil, date)); !ok || !actual.Equal(date) {
				t.Fatalf("%v reads %s as %v, %v", format, format.Append(nil, date), actual, ok)
			}
		})
	}
}

func TestParseDateFormatRejectsInvalidPatterns(t *testing.T) {
	for text, expected := range map[string]string{
		"": "empty", `"x"`: "empty", "YYYY-MM-DD HH:MM": "MM repeats", "D/MM/YYYY": "day of the week", `YYYY"x`: `cannot read "X"`,
	} {
		if _, err := ParseDateFormat(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %s", text, err, expected)
		}
	}
}

func TestISODateMatchesTimePackage(t *testing.T) {
	layouts := []string{time.DateOnly, time.DateTime, time.RFC3339Nano, "2006-01-02T15:04", "2006-01-02 15:04Z0700", "2006-01-02 15:04:05.000-07"}
	rapid.Check(t, func(t *rapid.T) {
		date := drawTime(t)
		expected := strings.TrimSuffix(date.Format("2006-01-02 15:04:05.999999999"), " 00:00:00")
		if actual := AppendISODate([]byte("x"), date); string(actual) != "x"+expected {
			t.Fatalf("got %s, expected x%s", actual, expected)
		}
		date = date.In(time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "zone")))
		for _, layout := range layouts {
			text := date.Format(layout)
			expected, err := time.Parse(layout, text)
			if actual, ok := ParseISODate([]byte(text)); err != nil || !ok || actual != expected.UTC() {
				t.Fatalf("%s: got %v, %v; expected %v (%v)", text, actual, ok, expected, err)
			}
		}
	})
}

func TestISOCalendar(t *testing.T) {
	for _, year := range []int{0, 1, 1900, 1969, 2000, 2023, 2024, 2100, 9999} {
		for i := range 14 * 33 {
			text := fmt.Sprintf("%04d-%02d-%02d", year, i/33, i%33)
			expected, err := time.Parse(time.DateOnly, text)
			if actual, ok := ParseISODate([]byte(text)); ok != (err == nil) || !actual.Equal(expected) {
				t.Errorf("%s: got %v, %v", text, actual, ok)
			}
		}
	}
}

func TestMalformedISODates(t *testing.T) {
	const valid = "2024-01-31T10:20:30.5+01:00"
	complete := regexp.MustCompile(`(31|20|30|5|\+01|:00)$`)
	for i := range len(valid) {
		if _, ok := ParseISODate([]byte(valid[:i])); ok != (i >= 10 && complete.MatchString(valid[:i])) {
			t.Errorf("%s: %v", valid[:i], ok)
		}
		if _, ok := ParseISODate([]byte(valid[:i] + "x" + valid[i+1:])); ok {
			t.Errorf("x at byte %d was read", i)
		}
	}
	for _, timeOfDay := range []string{" 24:00", " 10:60", " 10:20:60", " 10:20.5", "-05"} {
		if _, ok := ParseISODate([]byte("2024-01-31" + timeOfDay)); ok {
			t.Errorf("%q was read", timeOfDay)
		}
	}
}
