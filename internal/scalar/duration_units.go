package scalar

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/ffkit/ffkit/internal/ascii"
)

const (
	dayLength = 24 * time.Hour
	// A year and a month have their mean Gregorian lengths.
	yearLength  = 365*dayLength + 5*time.Hour + 49*time.Minute + 12*time.Second
	monthLength = yearLength / 12
)

func getUnitLength(name string) time.Duration {
	switch name {
	case "y", "yr", "yrs", "year", "years", "Y":
		return yearLength
	case "mo", "mon", "mons", "month", "months":
		return monthLength
	case "w", "wk", "week", "weeks", "W":
		return 7 * dayLength
	case "d", "day", "days", "D":
		return dayLength
	case "h", "hr", "hrs", "hour", "hours", "H":
		return time.Hour
	case "m", "min", "mins", "minute", "minutes", "M":
		return time.Minute
	case "s", "sec", "secs", "second", "seconds", "S":
		return time.Second
	case "ms":
		return time.Millisecond
	case "us", "µs":
		return time.Microsecond
	case "ns":
		return time.Nanosecond
	}
	return 0
}

// parseUnitDuration parses a duration that has units or days: 1h30m, 2 days 03:00:00, 2-03:00:00,
// 2.03:00:00 or PT25H. Its length must fit in a [time.Duration].
func parseUnitDuration(text []byte) (d Duration, ok bool) {
	rest, isNegative := ascii.CutSign(text)
	rest, isISO := bytes.CutPrefix(rest, []byte("P"))
	// After a word for days, the time has its own sign: -1 day, 23:00:00 is minus one hour.
	hasTermSigns := bytes.Contains(rest, []byte(" day")) && bytes.IndexByte(rest, ':') > 0
	if hasTermSigns {
		rest = text
		isNegative = false
	}
	var total time.Duration
	isISODate, termCount, timePartCount := isISO, 0, 0
	for ; len(rest) > 0; termCount++ {
		if isISODate && rest[0] == 'T' {
			rest = rest[1:]
			isISODate = false
		}
		var amount float64
		unit := time.Second
		if dayDigits := ascii.CountLeadingDigits(rest); termCount == 0 && dayDigits > 0 && bytes.IndexAny(rest, "-.") == dayDigits && IsDuration(rest[dayDigits+1:]) {
			amount, _ = strconv.ParseFloat(string(rest[:dayDigits]), 64)
			unit = dayLength
			rest = rest[dayDigits+1:]
		} else if clock, isClock := ParseDuration(rest); isClock {
			amount, _ = strconv.ParseFloat(string(clock.ToSeconds().Append(nil)), 64)
			timePartCount = clock.partCount
			rest = nil
		} else {
			amount, unit, rest = cutDurationTerm(rest, isISO)
		}
		if isISODate && unit == time.Minute {
			unit = monthLength
		}
		if unit == 0 || amount < 0 && !hasTermSigns && !isISO || math.Abs(float64(total))+math.Abs(amount)*float64(unit) >= math.MaxInt64 {
			return d, false
		}
		whole, fraction := math.Modf(amount)
		total += time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit)))
	}
	length := total.Abs()
	clock := fmt.Appendf(nil, "%d:%02d:%02d.%09d", length/time.Hour, length/time.Minute%60, length/time.Second%60, length%time.Second)
	clock = bytes.TrimSuffix(bytes.TrimRight(clock, "0"), []byte("."))
	d, _ = ParseDuration(clock)
	d.Negative = total != 0 && isNegative != (total < 0)
	d.Normalized = clock
	d.partCount = timePartCount
	return d, termCount > 0
}

// cutDurationTerm removes a number, its unit and any separator from text. unit is zero if there is none.
// Only ISO 8601 has units in upper case, because 3D or 5M alone is more likely a code or a multiple.
func cutDurationTerm(text []byte, isISO bool) (amount float64, unit time.Duration, rest []byte) {
	rest = bytes.TrimLeft(text, "+-.0123456789")
	amount, err := strconv.ParseFloat(string(text[:len(text)-len(rest)]), 64)
	rest = bytes.TrimPrefix(rest, []byte(" "))
	nameLength := bytes.IndexAny(rest, " ,0123456789")
	if isISO {
		nameLength = min(len(rest), 1)
	} else if nameLength < 0 {
		nameLength = len(rest)
	}
	if err != nil || nameLength == 0 || isISO != (rest[0] <= 'Z') {
		return 0, 0, nil
	}
	return amount, getUnitLength(string(rest[:nameLength])), bytes.TrimLeft(rest[nameLength:], ", ")
}

// inferUnitDurations sets s.hasDurations if every value with a digit is a duration, and some have units or days.
// Numbers with one unit, such as 10 days, remain numbers.
func (s *ValueFormat) inferUnitDurations(c SamplesByType) {
	hasUnits, durationCount, partCount := false, 0, 0
	var words [][]byte
	for i, value := range slices.Concat(c.texts, c.numbers, c.dates) {
		if !ascii.HasDigit(value) {
			words = append(words, value)
			continue
		}
		d, ok := parseUnitDuration(value)
		if !ok {
			return
		}
		hasUnits = hasUnits || i < len(c.texts) && !IsDuration(value)
		partCount = max(partCount, d.partCount)
		durationCount++
	}
	if hasUnits && durationCount >= CountDistinct(words) {
		s.hasDurations = true
		s.durationPartCount = partCount
	}
}

// ParseColumnDuration is [ParseDuration], but in a column of durations it also accepts units and days.
func (s *ValueFormat) ParseColumnDuration(text []byte) (Duration, bool) {
	d, ok := ParseDuration(text)
	if ok || !s.hasDurations {
		return d, ok
	}
	return parseUnitDuration(text)
}

// AllowDurationUnits makes ParseColumnDuration accept units and days, whatever the column's sample has.
func (s *ValueFormat) AllowDurationUnits() { s.hasDurations = true }
