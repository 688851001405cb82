package scalar

import (
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/ascii"
)

// A Duration is a parsed [-]H:MM[:SS][.fraction], with any number of hours. Its slices alias the parsed text.
type Duration struct {
	Negative         bool
	Hours, fraction  []byte
	minutes, seconds uint32
	partCount        int // 2 or 3, or zero if there is no H:MM part
	// Normalized is the length as H:MM:SS[.fraction] if the text has units or days, and otherwise nil.
	Normalized []byte
}

// maxHourDigits keeps the hours of a duration inside an int64.
const maxHourDigits = 12

// ParseDuration parses text as a [Duration].
func ParseDuration(text []byte) (d Duration, ok bool) {
	text, d.Negative = ascii.CutSign(text)
	digitCount := ascii.CountLeadingDigits(text)
	if digitCount == 0 || digitCount > maxHourDigits {
		return d, false
	}
	d.Hours, text = text[:digitCount], text[digitCount:]
	d.partCount = 1
	var parts [2]uint32
	for d.partCount < 3 && len(text) >= len(":00") && text[0] == ':' {
		parts[d.partCount-1], text = ascii.ParseTwoDigits(text[1], text[2]), text[3:]
		d.partCount++
	}
	d.minutes, d.seconds = parts[0], parts[1]
	if len(text) > 1 && text[0] == '.' && ascii.CountLeadingDigits(text[1:]) == len(text)-1 {
		d.fraction, text = text, nil
	}
	return d, len(text) == 0 && d.partCount > 1 && d.minutes < 60 && d.seconds < 60
}

// IsDuration reports whether [ParseDuration] accepts text.
func IsDuration(text []byte) bool {
	_, ok := ParseDuration(text)
	return ok
}

func (d Duration) getHourCount() (count int64) {
	for _, c := range d.Hours {
		count = 10*count + int64(c-'0')
	}
	return count
}

func (d Duration) isTimeOfDay() bool { return !d.Negative && d.getHourCount() < 24 }

// ToSeconds returns the signed length of d in seconds.
func (d Duration) ToSeconds() exact.Number {
	total := exact.New(d.getHourCount()*3600+int64(d.minutes*60+d.seconds), 0)
	if fraction, ok := exact.Parse(d.fraction); ok {
		total = total.Add(fraction)
	}
	if d.Negative {
		return total.Neg()
	}
	return total
}

// inferDuration sets s.durations if most of the distinct non-null values are durations.
func (s *ValueFormat) inferDuration(c SamplesByType) {
	s.inferUnitDurations(c)
	if s.hasDurations || len(c.numbers)+len(c.dates) > 0 || !slices.ContainsFunc(c.texts, IsDuration) {
		return
	}
	others := slices.DeleteFunc(slices.Clone(c.texts), IsDuration)
	s.hasDurations = len(c.texts)-len(others) >= CountDistinct(others) && !slices.ContainsFunc(others, ascii.HasDigit)
	for _, value := range c.texts {
		d, ok := ParseDuration(value)
		if ok && s.hasDurations && !d.isTimeOfDay() {
			s.durationPartCount = d.partCount
			return
		}
	}
}

// HasOtherPartCount reports whether d is ambiguous in this column: in a column with 1:02:03, 59:30 may be hours or minutes.
func (s *ValueFormat) HasOtherPartCount(d Duration) bool {
	return s.durationPartCount != 0 && d.Normalized == nil && d.partCount != s.durationPartCount
}

// HasDurations reports whether the column's sample contains times of day or durations, such as 9:30 or 100:15.
func (r *ColumnParser) HasDurations() bool { return r.hasDurations }

// ParseDuration returns a duration such as 25:00:00 in seconds. The first part counts as hours.
func (r *ColumnParser) ParseDuration(value []byte) (exact.Number, bool) {
	d, ok := r.ParseColumnDuration(value)
	return d.ToSeconds(), ok && !r.HasOtherPartCount(d)
}

// ExplainInvalidDuration returns the cause and hint for a value that ParseDuration rejected.
func (r *ColumnParser) ExplainInvalidDuration(value []byte) (cause, hint string) {
	if IsDuration(value) {
		return DescribeAmbiguousDuration(r.Describe(value)), "write every duration as H:MM:SS"
	}
	return r.Describe(value) + " is not a duration of the form H:MM or H:MM:SS, or with units", getFixOrNullHint()
}

// DescribeAmbiguousDuration returns the cause for a duration, described by subject, for which HasOtherPartCount is true.
func DescribeAmbiguousDuration(subject string) string {
	return fmt.Sprintf("%s is ambiguous: the column has durations of both two and three parts", subject)
}
