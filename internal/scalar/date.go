package scalar

import (
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/record"
)

// getCommonDateFormats returns a shared slice, which must not be modified.
var getCommonDateFormats = sync.OnceValue(record.CommonDateFormats)

// IsDate reports whether text is a date in a common format, or an ISO date with a zone name.
func IsDate(text []byte) bool { return IsCommonDate(text) || hasZoneName(text) }

// IsCommonDate reports whether text plausibly matches one of [record.CommonDateFormats].
func IsCommonDate(text []byte) bool {
	text = ascii.NormalizeDigits(text)
	return ascii.HasDigit(text) && slices.ContainsFunc(getCommonDateFormats(), func(f *record.DateFormat) bool { return f.IsPlausibleMatch(text) })
}

// CanParseAsDate reports whether text parses in a common format, even if the match is implausible, as for 1.2.24.
func CanParseAsDate(text []byte) bool {
	return slices.ContainsFunc(getCommonDateFormats(), func(f *record.DateFormat) bool {
		_, ok := f.Parse(text)
		return ok
	})
}

// ParseLocalizedDate parses a date without column context. It succeeds if every common format that matches
// text gives the same date.
func ParseLocalizedDate(text []byte) (date time.Time, found bool) {
	for _, format := range getCommonDateFormats() {
		if format.IsPlausibleMatch(text) {
			candidate, _ := format.Parse(text)
			if found && !candidate.Equal(date) {
				return time.Time{}, false
			}
			date, found = candidate, true
		}
	}
	return date, found
}

var getDatePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[0-3]?\d([-/.][0-3]?\d[-/.]|\.?[- ](de )?\pL{3,10}\.?[- ](de )?)(19|20)\d\d( \d\d?:[\d:.]+( ?\pL{1,5}){0,2})?$`)
})

// MatchesDatePattern reports whether text has the syntax of a date, even if no format parses it because it is
// out of range, has a month name in another language, or has a zone name.
func MatchesDatePattern(text []byte) bool {
	return len(text) >= len("1/1/2024") && ascii.IsDigit(text[0]) && getDatePattern().Match(text)
}

// matchCommonDateFormats returns the common formats that match dates. It skips a value that matches none of the
// remaining candidates, so that the value is rejected later with its line number.
func matchCommonDateFormats(dates [][]byte) []*record.DateFormat {
	candidates := record.CommonDateFormats()
	for _, date := range dates {
		date = ascii.NormalizeDigits(date)
		isMatch := func(f *record.DateFormat) bool { return f.IsPlausibleMatch(date) }
		if slices.ContainsFunc(candidates, isMatch) {
			candidates = slices.DeleteFunc(candidates, func(f *record.DateFormat) bool { return !isMatch(f) })
		}
	}
	return candidates
}

// MatchRareDateFormats is like [record.MatchRareDateFormats], but returns nil for times of day that already
// sort correctly as text.
func MatchRareDateFormats(dates [][]byte) []*record.DateFormat {
	if !slices.ContainsFunc(dates, func(date []byte) bool { return !isPadded24HourTime(date) }) {
		return nil
	}
	return record.MatchRareDateFormats(dates)
}
