package scalar

import (
	"math/big"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/record"
)

var plainNumberPattern = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// parseRat returns the value of a plain number, and nil for any other text.
func parseRat(text string) *big.Rat {
	if !plainNumberPattern.MatchString(text) {
		return nil
	}
	r, _ := new(big.Rat).SetString(text)
	return r
}

// A localized number preserves the digits of its text, and a plain number preserves its value.
func FuzzNumber(f *testing.F) {
	for _, text := range []string{"-1.5e3", "1.234,56 €", "($1,234.00)", "12'345.5", "5%", "1 000,5-", "١٢"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, plain := ParseNumber([]byte(text)); plain != plainNumberPattern.MatchString(text) && len(text) < 10 {
			t.Fatalf("ParseNumber reports %v", plain)
		}
		n, ok := ParseLocalized([]byte(text))
		if !ok {
			return
		}
		if expected := parseRat(text); expected != nil && expected.Cmp(parseRat(n.String())) != 0 {
			t.Fatalf("it is read as %v", n)
		}
		digits := func(s string) string {
			return strings.Trim(strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r < '0' || r > '9' }), ""), "0")
		}
		if !strings.ContainsAny(text, "eE") && digits(string(ascii.NormalizeDigits([]byte(text)))) != digits(n.String()) {
			t.Fatalf("it is read as %v", n)
		}
	})
}

// A parsed date is unchanged by a round trip through ISO 8601.
func FuzzDate(f *testing.F) {
	f.Add("DD/MM/YYYY HH24:MI:SS", "31/01/2024 10:20:30 +01:00")
	f.Add(`Month DD "of" YY HH12 AM`, "February 29 of 24 12 PM")
	f.Add("YYYY-MM-DD", "2024-01-31T10:20:30.123456789-05:30")
	f.Add("J", "2451545")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		check := func(date time.Time, ok bool) {
			date = date.UTC()
			if !ok || date.Year() < 1 || date.Year() > 9999 {
				return
			}
			if roundTripped, ok := record.ParseISODate(record.AppendISODate(nil, date)); !ok || !roundTripped.Equal(date) {
				t.Fatalf("%v is read back as %v", date, roundTripped)
			}
		}
		check(ParseLocalizedDate([]byte(text)))
		iso, ok := record.ParseISODate([]byte(text))
		check(iso, ok)
		if expected, err := time.Parse(time.RFC3339Nano, text); ok && err == nil && !iso.Equal(expected) {
			t.Fatalf("got %v, expected %v", iso, expected)
		}
		if outputFormat, err := record.ParseOutputDateFormat(pattern); err == nil {
			outputFormat.Append(nil, iso)
		}
		if format, err := record.ParseDateFormat(pattern); err == nil {
			check(format.Parse([]byte(text)))
		}
	})
}
