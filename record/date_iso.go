package record

import (
	"bytes"
	"time"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/ascii"
)

const secondsPerDay = 24 * 60 * 60

func fromUnixDay(day int64) time.Time { return time.Unix(day*secondsPerDay, 0).UTC() }

var maxDaysInMonth = [12]uint32{31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// ParseISODate parses 2024-01-31, optionally followed by T or a space, HH:MM[:SS[.fraction]], and
// Z or an offset. The result is in UTC, truncated to nanoseconds.
func ParseISODate(text []byte) (time.Time, bool) {
	if len(text) < len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return time.Time{}, false
	}
	century, year := ascii.ParseTwoDigits(text[0], text[1]), ascii.ParseTwoDigits(text[2], text[3])
	month, day := ascii.ParseTwoDigits(text[5], text[6])-1, ascii.ParseTwoDigits(text[8], text[9])-1
	if century > 99 || year > 99 || month > 11 || day >= maxDaysInMonth[month] ||
		month<<8|day == 1<<8|28 && (year%4 != 0 || year == 0 && century%4 != 0) {
		return time.Time{}, false
	}
	// Count from 1 March of the year -400, so that leap days come last and nothing is negative.
	const daysTo1970 = 865565
	months := (100*century+year+400)*12 + month - 2
	year, month = months/12, months%12
	date := fromUnixDay(int64(365*year+year/4-year/100+year/400+(153*month+2)/5+day) - daysTo1970)
	if len(text) == len(time.DateOnly) {
		return date, true
	}
	if timeOfDay, ok := parseISOTime(text[len(time.DateOnly):]); ok {
		return date.Add(timeOfDay), true
	}
	return time.Time{}, false
}

// parseISOTime parses the text after a date, and returns the time since midnight UTC of that date.
func parseISOTime(text []byte) (time.Duration, bool) {
	if len(text) < len("T10:20") || text[0] != 'T' && text[0] != ' ' || text[3] != ':' {
		return 0, false
	}
	hour, minute := ascii.ParseTwoDigits(text[1], text[2]), ascii.ParseTwoDigits(text[4], text[5])
	var second uint32
	var timeOfDay time.Duration
	text = text[6:]
	if len(text) >= 3 && text[0] == ':' {
		second, text = ascii.ParseTwoDigits(text[1], text[2]), text[3:]
		if len(text) >= 2 && text[0] == '.' && ascii.IsDigit(text[1]) {
			digits := ascii.CountLeadingDigits(text[1:])
			for i, c := range text[1 : 1+min(digits, 9)] {
				timeOfDay += time.Duration(int64(c-'0') * exact.Pow10[8-i])
			}
			text = text[1+digits:]
		}
	}
	offset, ok := parseZoneOffset(text)
	timeOfDay += time.Duration((hour*60+minute)*60+second) * time.Second
	return timeOfDay - offset, ok && hour < 24 && minute < 60 && second < 60
}

// AppendISODate appends t, formatted in its own zone: 2024-01-31 at midnight, and otherwise
// 2024-01-31 10:20:30, with any fraction of a second and no trailing zeros.
func AppendISODate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	dst = appendPadded(dst, year, 4)
	dst = appendTwoDigits(appendTwoDigits(dst, '-', int(month)), '-', day)
	hour, minute, second := t.Clock()
	if hour|minute|second|t.Nanosecond() == 0 {
		return dst
	}
	dst = appendTwoDigits(appendTwoDigits(appendTwoDigits(dst, ' ', hour), ':', minute), ':', second)
	if t.Nanosecond() == 0 {
		return dst
	}
	return bytes.TrimRight(appendPadded(append(dst, '.'), t.Nanosecond(), 9), "0")
}

func appendTwoDigits(dst []byte, separator byte, v int) []byte {
	return append(dst, separator, '0'+byte(v)/10, '0'+byte(v)%10)
}
