package record

import (
	"fmt"
	"strings"
	"time"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/ascii"
)

type dateUnit uint8

const (
	unitYear dateUnit = iota
	unitMonth
	unitDay
	unitHour
	unitMinute
	unitSecond
	unitFraction
	unitDayOfYear
	unitMeridiem
	unitWeekday
	unitWeekdayNumber
	unitQuarter
	unitJulian
	unitLiteral
	dateUnitCount
)

// A datePart is one element of a format.
type datePart struct {
	name                string
	unit                dateUnit
	minDigits           int // zero for a name, such as a month's
	maxDigits           int
	fractionDigits      int    // the number of digits to format, for a fraction
	prefix              string // the separators that precede the part
	token               string // the text in the pattern; for a literal, without the quotes
	isSeparatorOptional bool   // the part follows a literal
}

// dateParts lists each name before any of its prefixes, so the first match is the longest.
var dateParts = [...]datePart{
	{name: "YYYY", unit: unitYear, minDigits: 4, maxDigits: 4},
	{name: "YY", unit: unitYear, minDigits: 2, maxDigits: 2},
	{name: "RR", unit: unitYear, minDigits: 2, maxDigits: 2},
	{name: "MONTH", unit: unitMonth},
	{name: "MON", unit: unitMonth},
	{name: "MM", unit: unitMonth, minDigits: 1, maxDigits: 2},
	{name: "DDD", unit: unitDayOfYear, minDigits: 1, maxDigits: 3},
	{name: "DD", unit: unitDay, minDigits: 1, maxDigits: 2},
	{name: "DAY", unit: unitWeekday},
	{name: "DY", unit: unitWeekday},
	{name: "D", unit: unitWeekdayNumber, minDigits: 1, maxDigits: 1},
	{name: "Q", unit: unitQuarter, minDigits: 1, maxDigits: 1},
	{name: "J", unit: unitJulian, minDigits: 1, maxDigits: 7},
	{name: "HH24", unit: unitHour, minDigits: 1, maxDigits: 2},
	{name: "HH12", unit: unitHour, minDigits: 1, maxDigits: 2},
	{name: "HH", unit: unitHour, minDigits: 1, maxDigits: 2},
	{name: "MI", unit: unitMinute, minDigits: 2, maxDigits: 2},
	{name: "SS", unit: unitSecond, minDigits: 2, maxDigits: 2},
	{name: "MS", unit: unitFraction, minDigits: 1, maxDigits: 9, fractionDigits: 3},
	{name: "US", unit: unitFraction, minDigits: 1, maxDigits: 9, fractionDigits: 6},
	{name: "NS", unit: unitFraction, minDigits: 1, maxDigits: 9, fractionDigits: 9},
	{name: "AM", unit: unitMeridiem},
	{name: "PM", unit: unitMeridiem},
}

// A DateFormat parses and formats dates according to a pattern such as DD/MM/YYYY.
type DateFormat struct {
	pattern           string
	parts             []datePart
	requiredPartCount int    // the number of parts that a value must have; the rest are an optional time of day
	unitMask          uint   // a bit for the unit of each required part
	suffix            string // the separators that end the pattern
}

// Bit masks for DateFormat.unitMask.
const (
	dayUnits     = 1<<unitDay | 1<<unitDayOfYear | 1<<unitJulian
	monthUnits   = 1<<unitMonth | 1<<unitDayOfYear | 1<<unitJulian
	derivedUnits = 1<<unitWeekdayNumber | 1<<unitQuarter | 1<<unitJulian
)

// ParseDateFormat parses a pattern such as DD/MM/YYYY. Values may use different separators from the
// pattern, and may add a time of day to a pattern that has none. Two-digit years are 1950 to 2049.
// Text in double quotes is literal.
func ParseDateFormat(pattern string) (*DateFormat, error) {
	f, err := ParseOutputDateFormat(pattern)
	if err != nil {
		return nil, err
	}
	var seen [dateUnitCount]bool
	for _, part := range f.parts[:f.requiredPartCount] {
		if seen[part.unit] && part.unit != unitLiteral {
			return nil, newDateFormatError(pattern, part.name+" repeats a part (minutes are MI)")
		}
		seen[part.unit] = true
	}
	if seen[unitWeekdayNumber] && seen[unitMonth] && f.unitMask&dayUnits == 0 {
		return nil, newDateFormatError(pattern, "D is the day of the week (that of the month is DD)")
	}
	return f, nil
}

// ParseOutputDateFormat is like [ParseDateFormat] for a pattern that is used only for output, so parts may repeat.
func ParseOutputDateFormat(pattern string) (*DateFormat, error) {
	f := &DateFormat{pattern: pattern}
	suffix, unparsed := f.appendParts(pattern)
	if unparsed != "" {
		return nil, newDateFormatError(pattern, fmt.Sprintf("cannot read %q", strings.ToUpper(unparsed)))
	}
	f.suffix = suffix
	f.requiredPartCount = len(f.parts)
	for _, part := range f.parts {
		f.unitMask |= 1 << part.unit
	}
	if f.unitMask&^(1<<unitLiteral) == 0 {
		return nil, newDateFormatError(pattern, "it is empty")
	}
	if f.unitMask&(1<<unitHour) == 0 {
		f.appendParts(" HH:MI:SS.US AM")
	}
	return f, nil
}

func newDateFormatError(pattern, reason string) error {
	return &Error{
		Cause: fmt.Sprintf("bad date format %q: %s", pattern, reason),
		Hint:  "build it from YYYY YY MM MON MONTH DD DDD D DY DAY J Q HH24 HH12 MI SS MS US NS AM, as in DD/MM/YYYY HH24:MI",
		Usage: true,
	}
}

// appendParts appends the parts of pattern to f.parts. It returns the trailing separators, or the suffix that it cannot parse.
func (f *DateFormat) appendParts(pattern string) (suffix, unparsed string) {
	for offset := 0; offset < len(pattern); {
		part, rest, ok := cutDatePart(pattern[offset:])
		switch {
		case ok:
			part.prefix = pattern[:offset]
			part.isSeparatorOptional = len(f.parts) > 0 && f.parts[len(f.parts)-1].unit == unitLiteral
			f.parts = append(f.parts, part)
			pattern, offset = rest, 0
		case isDateSeparator(pattern[offset]):
			offset++
		default:
			return "", pattern[offset:]
		}
	}
	return pattern, ""
}

func cutDatePart(text string) (part datePart, rest string, ok bool) {
	if text[0] == '"' {
		literal, rest, closed := strings.Cut(text[1:], `"`)
		return datePart{unit: unitLiteral, token: literal}, rest, closed
	}
	for _, part := range dateParts {
		if n := len(part.name); n <= len(text) && strings.EqualFold(text[:n], part.name) {
			part.token = text[:n]
			return part, text[n:], true
		}
	}
	return datePart{}, "", false
}

func isDateSeparator(c byte) bool { return c|0x20 == 't' || !ascii.IsLetter(c) && !ascii.IsDigit(c) }

// String returns the pattern.
func (f *DateFormat) String() string { return f.pattern }

// julianUnixEpoch is the Julian day number of 1 January 1970.
const julianUnixEpoch = 2440588

// computeFrom returns the day of the week (Sunday is 1), the quarter or the Julian day number of t, according to u.
func (u dateUnit) computeFrom(t time.Time) int {
	switch u {
	case unitWeekdayNumber:
		return int(t.Weekday()) + 1
	case unitQuarter:
		return (int(t.Month()) + 2) / 3
	}
	year, month, day := t.Date()
	return int(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()/secondsPerDay) + julianUnixEpoch
}

// Append appends t, formatted in its own zone, to dst. Numbers are padded with zeros, and names follow the
// letter case of the format: MON gives JAN, Mon gives Jan. HH is HH12, D counts from Sunday as 1,
// and J is the Julian day number, which is 2451545 for 1 January 2000.
func (f *DateFormat) Append(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	v := [...]int{unitYear: year, unitMonth: int(month), unitDay: day, unitHour: hour, unitMinute: minute, unitSecond: second}
	for i := range f.parts[:f.requiredPartCount] {
		p := &f.parts[i]
		dst = append(dst, p.prefix...)
		switch {
		case p.unit == unitLiteral:
			dst = append(dst, p.token...)
		case p.unit == unitMeridiem:
			dst = p.appendName(dst, [...]string{"AM", "PM"}[hour/12])
		case p.unit == unitWeekday:
			dst = p.appendName(dst, t.Weekday().String())
		case p.minDigits == 0:
			dst = p.appendName(dst, month.String())
		case p.unit == unitYear && p.maxDigits == 2:
			dst = appendPadded(dst, max(year, -year)%100, 2)
		case p.unit == unitHour && p.name != "HH24":
			dst = appendPadded(dst, (hour+11)%12+1, 2)
		case p.unit <= unitSecond:
			dst = appendPadded(dst, v[p.unit], p.maxDigits)
		case p.unit == unitFraction:
			dst = appendPadded(dst, t.Nanosecond()/int(exact.Pow10[9-p.fractionDigits]), p.fractionDigits)
		case p.unit == unitDayOfYear:
			dst = appendPadded(dst, t.YearDay(), p.maxDigits)
		default:
			dst = appendPadded(dst, p.unit.computeFrom(t), p.maxDigits)
		}
	}
	return append(dst, f.suffix...)
}

func (p *datePart) appendName(dst []byte, name string) []byte {
	if p.name == "MON" || p.name == "DY" {
		name = name[:3]
	}
	const lowerCaseBit = 0x20
	firstCaseBit := p.token[0] & lowerCaseBit
	restCaseBit := firstCaseBit | p.token[1]&lowerCaseBit
	dst = append(dst, name[0]|firstCaseBit)
	for i := 1; i < len(name); i++ {
		dst = append(dst, name[i]&^lowerCaseBit|restCaseBit)
	}
	return dst
}

// appendPadded appends v, zero-padded to at least width digits.
func appendPadded(dst []byte, v, width int) []byte {
	if u := uint(v); width == 2 && u < 100 {
		return append(dst, byte('0'+u/10), byte('0'+u%10))
	}
	if v < 0 {
		dst, v = append(dst, '-'), -v
	}
	for ; width > 1 && int64(v) < exact.Pow10[width-1]; width-- {
		dst = append(dst, '0')
	}
	return exact.AppendInt(dst, int64(v))
}
