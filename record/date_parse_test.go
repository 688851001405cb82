package record

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestDateParseMatchesTimePackage(t *testing.T) {
	for _, c := range [][2]string{
		{"YYYY-MM-DD", "2006-01-02"},
		{"YYYY-MM-DD", time.RFC3339Nano},
		{"YYYY-MM-DDTHH24:MI:SS.US", "2006-01-02T15:04:05.000000-0700"},
		{"YYYYMMDD", "20060102"},
		{"YYYYMMDDHH24MISS", "20060102150405"},
		{"dd/mm/yyyy", "2.1.2006 15:04"},
		{"MM/DD/YYYY", "1/2/2006 3:04:05 PM"},
		{"MM/DD/YYYY HH12:MI AM", "01/02/2006 03:04pm"},
		{"DDMONYYYY", "02Jan2006:15:04:05"},
		{"DAY, MONTH DD, YYYY", "Monday, January 2, 2006"},
		{"DY, DD MON YYYY", time.RFC1123Z},
		{"YYYYDDD", "2006002"},
	} {
		format, err := ParseDateFormat(c[0])
		if err != nil {
			t.Fatal(err)
		}
		rapid.Check(t, func(t *rapid.T) {
			date := time.Unix(rapid.Int64Range(-62e9, 253e9).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanoseconds"))
			text := date.In(time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "zone"))).Format(c[1])
			expected, err := time.Parse(c[1], text)
			if actual, ok := format.Parse([]byte(text)); err != nil || !ok || !actual.Equal(expected) {
				t.Fatalf("%v reads %q as %v, %v; expected %v (%v)", format, text, actual, ok, expected, err)
			}
		})
	}
}

func TestDateParseEdgeCases(t *testing.T) {
	for _, c := range []struct{ format, text, expected string }{
		{"DD/MM/YY", "31/12/49", "2049-12-31"},
		{"DD/MM/YY", "1/1/50", "1950-01-01"},
		{"DD MON YYYY", "1 sept 2024", "2024-09-01"},
		{"DD/MM/YYYY", "29/02/2024", "2024-02-29"},
		{"DD/MM/YYYY", "29/02/2023", ""},
		{"DD/MM/YYYY", "00/01/2024", ""},
		{"DD/MM/YYYY", "01/13/2024", ""},
		{"DD/MM/YYYY", "01/01/24", ""},
		{"DD/MM/YYYY", "01/01/20245", ""},
		{"DD/MM/YYYY", "01/01/2024 24:00", ""},
		{"DD/MM/YYYY", "01/01/2024 10:60", ""},
		{"DD/MM/YYYY", "01/01/2024 13:00 PM", ""},
		{"DD/MM/YYYY", "01/01/2024 or so", ""},
		{"DD MON YYYY", "1 Ju 2024", ""},
		{"YYYYDDD", "2023366", ""},
		{"YYYYDDD", "2023000", ""},
		{"J", "2451545", "2000-01-01"},
		{"J YYYY", "2451545 2001", ""},
		{`YYYY-"Q"Q`, "2024-q3", "2024-07-01"},
		{`YYYY-"Q"Q`, "2024-Q5", ""},
		{`YYYY-"Q"Q`, "2024-3", ""},
		{"YYYY-MM Q", "2024-05 1", ""},
		{"D YYYY-MM-DD", "4 2024-01-31", "2024-01-31"},
		{"D YYYY-MM-DD", "5 2024-01-31", ""},
		{"D", "1", "2000-01-02"},
		{"D", "8", ""},
		{`YYYY-MM-DD"T"HH24:MI`, "2024-01-31 10:20", "2024-01-31"},
	} {
		format, err := ParseDateFormat(c.format)
		if err != nil {
			t.Fatal(err)
		}
		if actual, ok := format.Parse([]byte(c.text)); ok != (c.expected != "") || ok && actual.Format(time.DateOnly) != c.expected {
			t.Errorf("%s reads %q as %v, %v; expected %q", c.format, c.text, actual, ok, c.expected)
		}
	}
}
