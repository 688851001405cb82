package record

import (
	"bytes"
	"strings"
	"time"

	"github.com/ffkit/ffkit/internal/ascii"
)

// Parse parses text as a date. It applies a zone offset that follows the time of day, and otherwise assumes UTC.
func (f *DateFormat) Parse(text []byte) (time.Time, bool) {
	t, ok := f.parseASCII(text)
	if !ok {
		if normalized := ascii.NormalizeDigits(text); len(normalized) != len(text) {
			return f.parseASCII(normalized)
		}
	}
	return t, ok
}

func (f *DateFormat) parseASCII(text []byte) (time.Time, bool) {
	var v [dateUnitCount]int
	v[unitYear], v[unitMonth], v[unitDay] = 2000, 1, 1
	for i := range f.parts {
		part := &f.parts[i]
		rest, ok := part.parse(text, &v)
		if !ok && i > 0 && f.parts[i-1].unit == unitDay && hasOrdinalSuffix(text) {
			rest, ok = part.parse(text[len("th"):], &v)
		}
		if ok {
			text = rest
		} else if i < f.requiredPartCount {
			return time.Time{}, false
		} else if part.unit == unitHour {
			break
		}
	}
	if v[unitMeridiem] != 0 {
		if v[unitHour] > 12 {
			return time.Time{}, false
		}
		v[unitHour] = v[unitHour]%12 + 12*(v[unitMeridiem]-1)
	}
	if f.unitMask&derivedUnits != 0 {
		f.fillMissingUnits(&v)
	}
	offset, ok := parseZoneOffset(ascii.TrimSpaces(text))
	month := time.Month(v[unitMonth])
	t := time.Date(v[unitYear], month, v[unitDay], v[unitHour], v[unitMinute], v[unitSecond], v[unitFraction], time.UTC)
	// time.Date normalizes 31 February to March, so a changed day was out of range.
	ok = ok && month <= time.December && month > 0 && v[unitHour] < 24 && v[unitMinute] < 60 && v[unitSecond] < 60 && t.Day() == v[unitDay]
	if day := v[unitDayOfYear]; day != 0 {
		t = t.AddDate(0, 0, day-1)
		ok = ok && t.Year() == v[unitYear]
	}
	if f.unitMask&derivedUnits != 0 {
		ok = ok && t.Year() >= 0 // keys cannot encode the negative years that a Julian day can specify
		for _, unit := range [...]dateUnit{unitWeekdayNumber, unitQuarter, unitJulian} {
			ok = ok && (f.unitMask&(1<<unit) == 0 || v[unit] == unit.computeFrom(t))
		}
	}
	return t.Add(-offset), ok
}

// hasOrdinalSuffix reports whether text starts with st, nd, rd or th, followed by a non-letter.
func hasOrdinalSuffix(text []byte) bool {
	if len(text) < 3 || ascii.IsLetter(text[2]) {
		return false
	}
	suffix := string([]byte{text[0] | 0x20, text[1] | 0x20})
	return suffix == "st" || suffix == "nd" || suffix == "rd" || suffix == "th"
}

// fillMissingUnits sets the units that the format lacks, either from the Julian day or to the first day
// that matches the quarter and the day of the week.
func (f *DateFormat) fillMissingUnits(v *[dateUnitCount]int) {
	if f.unitMask&(1<<unitJulian) != 0 {
		year, month, day := fromUnixDay(int64(v[unitJulian] - julianUnixEpoch)).Date()
		if f.unitMask&(1<<unitDayOfYear) != 0 {
			month, day = time.January, 1
		}
		for unit, value := range [...]int{unitYear: year, unitMonth: int(month), unitDay: day} {
			if f.unitMask&(1<<unit) == 0 {
				v[unit] = value
			}
		}
	}
	if f.unitMask&(1<<unitQuarter) != 0 && f.unitMask&monthUnits == 0 {
		v[unitMonth] = 3*v[unitQuarter] - 2
	}
	if f.unitMask&(1<<unitWeekdayNumber) != 0 && f.unitMask&dayUnits == 0 {
		first := time.Date(v[unitYear], time.Month(v[unitMonth]), 1, 0, 0, 0, 0, time.UTC)
		v[unitDay] += (v[unitWeekdayNumber] + 7 - unitWeekdayNumber.computeFrom(first)) % 7
	}
}

func (p *datePart) parse(text []byte, v *[dateUnitCount]int) (rest []byte, ok bool) {
	if p.unit == unitLiteral {
		return p.parseLiteral(text)
	}
	n := 0
	for n < len(text) && p.isSeparator(text[n]) {
		n++
	}
	text = text[n:]
	if p.minDigits == 0 {
		return p.parseName(text, v)
	}
	digits := min(ascii.CountLeadingDigits(text), p.maxDigits)
	if digits < p.minDigits || !p.isSeparatorOptional && (p.prefix != "") != (n > 0) {
		return nil, false
	}
	value := 0
	for _, c := range text[:digits] {
		value = 10*value + int(c-'0')
	}
	switch {
	case p.unit == unitDayOfYear && value == 0:
		return nil, false
	case p.unit == unitYear && digits == 2:
		value = 1950 + (value+50)%100
	case p.unit == unitFraction:
		for range 9 - digits {
			value *= 10
		}
	}
	v[p.unit] = value
	return text[digits:], true
}

// parseLiteral matches the part's quoted text, ignoring case. A literal that consists only of separators is optional.
func (p *datePart) parseLiteral(text []byte) (rest []byte, ok bool) {
	for offset, n := 0, len(p.token); offset+n <= len(text); offset++ {
		if strings.EqualFold(string(text[offset:offset+n]), p.token) {
			return text[offset+n:], true
		}
		if !p.isSeparator(text[offset]) && strings.IndexByte(p.prefix, text[offset]) < 0 {
			break
		}
	}
	for i := range len(p.token) {
		if !isDateSeparator(p.token[i]) {
			return nil, false
		}
	}
	return text, true
}

func (p *datePart) isSeparator(c byte) bool {
	switch p.unit {
	case unitMinute, unitSecond:
		return c == ':' || c == '.'
	case unitFraction:
		return c == '.' || c == ',' || c == ':'
	case unitHour:
		return c == ' ' || c|0x20 == 't' || c == ',' || c == ':' || c == '-' || c == '_'
	}
	return c == '/' || c == '-' || c == '.' || c == ' ' || c == ',' || c == '_'
}

func (p *datePart) parseName(text []byte, v *[dateUnitCount]int) (rest []byte, ok bool) {
	n := 0
	for n < len(text) && ascii.IsLetter(text[n]) {
		n++
	}
	getName, count, minLength := func(i int) string { return time.Month(i).String() }, 12, 3
	switch p.unit {
	case unitWeekday:
		getName, count = func(i int) string { return time.Weekday(i - 1).String() }, 7
	case unitMeridiem:
		getName, count, minLength = func(i int) string { return "AMPM"[2*i-2 : 2*i] }, 2, 2
	}
	for i := 1; i <= count && n >= minLength; i++ {
		if fullName := getName(i); n <= len(fullName) && bytes.EqualFold(text[:n], []byte(fullName[:n])) {
			v[p.unit] = i
			return text[n:], true
		}
	}
	return nil, false
}

// parseZoneOffset parses an empty text, Z, UTC, GMT, +01, +0100 or +01:00.
func parseZoneOffset(text []byte) (time.Duration, bool) {
	if len(text) == 0 || bytes.EqualFold(text, []byte("Z")) || bytes.EqualFold(text, []byte("UTC")) || bytes.EqualFold(text, []byte("GMT")) {
		return 0, true
	}
	if text[0] != '+' && text[0] != '-' {
		return 0, false
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(layout, string(text)); err == nil {
			_, seconds := t.Zone()
			return time.Duration(seconds) * time.Second, true
		}
	}
	return 0, false
}
