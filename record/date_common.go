package record

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"github.com/ffkit/ffkit/internal/ascii"
)

func parseBuiltinDateFormats(patterns ...string) (formats []*DateFormat) {
	for _, pattern := range patterns {
		f, _ := ParseDateFormat(pattern)
		formats = append(formats, f)
	}
	return formats
}

var getCommonDateFormats = sync.OnceValue(func() []*DateFormat {
	return parseBuiltinDateFormats("YYYY-MM-DD", "DD/MM/YYYY", "MM/DD/YYYY", "DD MON YYYY", "MON DD YYYY",
		"DD/MM/YY", "MM/DD/YY", "DD MON YY", "YY-MM-DD")
})

// getRareDateFormats returns the formats that are inferred only if a whole column matches, because a
// single name or code can look the same.
var getRareDateFormats = sync.OnceValue(func() []*DateFormat {
	formats := parseBuiltinDateFormats("HH24:MI:SS.US AM", "YYYY MON DD", "DDMONYYYY", "DDMONYY", "DY DD MON YYYY", "DY MON DD YYYY",
		"DY MON DD HH24:MI:SS YYYY", `YYYY"年"MM"月"DD"日"`, `YYYY"년"MM"월"DD"일"`, "MON YYYY", "MM/YYYY", "MON YY", "MON DD", "DD MON")
	formats[0].requiredPartCount = 2 // a time of day requires only the hour and the minute
	return formats
})

// CommonDateFormats returns a new slice of the formats that are recognized without being specified. YYYY-MM-DD is the first.
func CommonDateFormats() []*DateFormat { return slices.Clone(getCommonDateFormats()) }

// MatchRareDateFormats returns the uncommon formats, such as DDMONYYYY, that parse every one of dates.
func MatchRareDateFormats(dates [][]byte) []*DateFormat {
	return slices.DeleteFunc(slices.Clone(getRareDateFormats()), func(f *DateFormat) bool {
		return slices.ContainsFunc(dates, func(date []byte) bool {
			_, ok := f.Parse(date)
			return !ok || f.parts[0].unit == unitHour && !slices.Contains(date, ':')
		})
	})
}

// IsPlausibleMatch reports whether text parses in f and is likely to be a date. Use it for inferred formats:
// 1.2.10 is a version number, and a leading two-digit year must be followed by a dash.
func (f *DateFormat) IsPlausibleMatch(text []byte) bool {
	if len(text) < 6 || len(text) > 40 || len(text) < 8 && bytes.IndexByte(text, '/') < 0 ||
		!ascii.IsDigit(text[0]) && f.parts[0].minDigits > 0 || f.parts[0].name == "YY" && text[2] != '-' {
		return false
	}
	_, ok := f.Parse(text)
	return ok
}

// ParsePlausible is like Parse, but fails unless [DateFormat.IsPlausibleMatch] accepts text.
func (f *DateFormat) ParsePlausible(text []byte) (time.Time, bool) {
	if !f.IsPlausibleMatch(text) {
		return time.Time{}, false
	}
	return f.Parse(text)
}

// WithSeparatorsOf returns f, one of [CommonDateFormats], with the separators of date, so that it formats
// 31.12.2026 and not 31/12/2026. It returns f itself if date does not match or no such format exists.
func (f *DateFormat) WithSeparatorsOf(date []byte) *DateFormat {
	var pattern []byte
	var v [dateUnitCount]int
	rest := date
	for i := range f.parts[:f.requiredPartCount] {
		part, input := &f.parts[i], rest
		var ok bool
		rest, ok = part.parse(input, &v)
		if !ok {
			return f
		}
		for ; i > 0 && part.isSeparator(input[0]); input = input[1:] {
			pattern = append(pattern, input[0])
		}
		pattern = append(pattern, part.token...)
	}
	adapted, err := ParseDateFormat(string(pattern))
	if err != nil || adapted.pattern == f.pattern || !adapted.IsPlausibleMatch(date) {
		return f
	}
	return adapted
}
