package scalar

import (
	"bytes"

	"github.com/ffkit/ffkit/internal/ascii"
)

// HasISODatePrefix reports whether text starts like 2024-01-31.
func HasISODatePrefix(text []byte) bool {
	return len(text) >= 10 && text[4] == '-' && text[7] == '-' && ascii.IsDigit(text[9]) && ascii.IsDigit(text[0])
}

// isPadded24HourTime reports whether text starts like 09:30 and has no AM or PM.
func isPadded24HourTime(text []byte) bool {
	return len(text) >= len("09:30") && text[2] == ':' && text[len(text)-1]|0x20 != 'm'
}

// A TimeSeparator is the T or space before the time of day in a column of ISO dates. Zero accepts either.
type TimeSeparator byte

// CanSortAsText reports whether date, which has an ISO prefix, has either no time of day, or a zero-padded
// 24-hour time that follows s and has no zone offset.
func (s TimeSeparator) CanSortAsText(date []byte) bool {
	if len(date) < len("2024-01-31 9:30") {
		return true
	}
	hasSignAt := func(fromEnd int) bool { return date[len(date)-fromEnd] == '+' || date[len(date)-fromEnd] == '-' }
	return (s == 0 || date[10] == byte(s)) && isPadded24HourTime(date[11:]) &&
		!hasSignAt(len("+01")) && !hasSignAt(len("+0100")) && !hasSignAt(len("+01:00"))
}

// inferTimeSeparator returns the separator of dates. ok is false unless they are ISO dates whose byte order is
// their chronological order.
func inferTimeSeparator(dates [][]byte) (separator TimeSeparator, ok bool) {
	var previous []byte // the last date with a time of day
	for _, date := range dates {
		if !HasISODatePrefix(date) || !separator.CanSortAsText(date) {
			return 0, false
		}
		if len(date) > 10 {
			// A Z would sort after the fraction that a longer time has at the same offset.
			if previous != nil && len(date) != len(previous) && (date[len(date)-1]|0x20 == 'z' || previous[len(previous)-1]|0x20 == 'z') {
				return 0, false
			}
			previous = date
			separator = TimeSeparator(date[10])
		}
	}
	return separator, true
}

// AppendSortable appends a normalized form of date that sorts correctly among the dates that CanSortAsText accepts.
// The original text follows it, so different representations of one instant stay distinct.
func (s TimeSeparator) AppendSortable(dst, date []byte) (_ []byte, ok bool) {
	t, ok := getCommonDateFormats()[0].Parse(date)
	if !ok {
		return dst, false
	}
	start := len(dst)
	dst = t.AppendFormat(dst, "2006-01-02 15:04:05.999999999 ")
	if s != 0 {
		dst[start+10] = byte(s)
	}
	return append(dst, date...), true
}

// FindZoneName returns the zone name, such as CET, at the end of a date with an ISO prefix. It returns nil if there is
// none, and for UTC and GMT.
func FindZoneName(date []byte) []byte {
	if len(date) < len("2024-01-31 09:30 CET") || date[len(date)-1]-'A' >= 'Z'-'A' || date[13] != ':' {
		return nil
	}
	start := len(bytes.TrimRight(date, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
	name := date[start:]
	if len(name) < 3 || len(name) > 5 || string(name) == "GMT" || string(name) == "UTC" || date[start-1] != ' ' || !isPadded24HourTime(date[11:start-1]) {
		return nil
	}
	return name
}

func hasZoneName(text []byte) bool { return HasISODatePrefix(text) && FindZoneName(text) != nil }
