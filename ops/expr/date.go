package expr

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/record"
)

// A datePart is a unit of time, as named in the arguments of date functions.
type datePart struct {
	names      []string
	months     int           // the unit's length in months, or 0
	length     time.Duration // the unit's length if months is 0
	fieldIndex int           // the unit's index in dateFields, or -1 if it has none
}

// dateFields holds a year, month, day, hour, minute, second and nanosecond.
type dateFields [7]int

const day = 24 * time.Hour

var dateParts = []datePart{
	{names: []string{"YYYY", "Y", "YY", "YYY", "RR", "YEAR"}, months: 12, fieldIndex: 0},
	{names: []string{"Q"}, months: 3, fieldIndex: -1},
	{names: []string{"MM", "MON", "MONTH"}, months: 1, fieldIndex: 1},
	{names: []string{"DD", "D", "DDD", "DY", "DAY", "J"}, length: day, fieldIndex: 2},
	{names: []string{"HH", "HH12", "HH24"}, length: time.Hour, fieldIndex: 3},
	{names: []string{"MI"}, length: time.Minute, fieldIndex: 4},
	{names: []string{"SS"}, length: time.Second, fieldIndex: 5},
	{names: []string{"MS"}, length: time.Millisecond, fieldIndex: 6},
	{names: []string{"US"}, length: time.Microsecond, fieldIndex: 6},
	{names: []string{"NS"}, length: time.Nanosecond, fieldIndex: 6},
}

func parseDatePart(name string) (*datePart, error) {
	for i := range dateParts {
		if slices.Contains(dateParts[i].names, strings.ToUpper(name)) {
			return &dateParts[i], nil
		}
	}
	return nil, &record.Error{Cause: record.QuoteExcerpt([]byte(name)) + " is not a date part", Hint: "use YYYY, Q, MM, DD, HH, MI, SS, MS, US or NS"}
}

// getFieldScale returns the length of p in the unit of its field: nanoseconds for MS, US and NS, otherwise 1.
func (p *datePart) getFieldScale() int { return selectIf(p.fieldIndex == 6, int(p.length), 1) }

func splitDate(d time.Time) dateFields {
	year, month, date := d.Date()
	hour, minute, second := d.Clock()
	return dateFields{year, int(month), date, hour, minute, second, d.Nanosecond()}
}

func (v dateFields) toTime() time.Time {
	return time.Date(v[0], time.Month(v[1]), v[2], v[3], v[4], v[5], v[6], time.UTC)
}

// makeValidDate returns the date with fields v. It fails the row if any field is out of range.
func (f *frame) makeValidDate(v dateFields) (time.Time, bool) {
	if d := v.toTime(); splitDate(d) == v {
		return f.checkDateRange(d)
	}
	return time.Time{}, f.failRow(func() (string, string) {
		return fmt.Sprintf("there is no date %04d-%02d-%02d %02d:%02d:%02d", v[0], v[1], v[2], v[3], v[4], v[5]), ""
	})
}

func (f *frame) checkDateRange(d time.Time) (time.Time, bool) {
	return d, 1 <= d.Year() && d.Year() <= 9999 || f.failRowWith("the date is outside the years 1 to 9999", "")
}

// addMonths adds months to d, and clamps the day to the length of the resulting month.
func addMonths(d time.Time, months int) time.Time {
	v := splitDate(d)
	v[1] += months
	v[2] = min(v[2], dateFields{v[0], v[1] + 1}.toTime().Day())
	return v.toTime()
}

func (p *datePart) add(d time.Time, n int) time.Time {
	switch {
	case p.months > 0:
		return addMonths(d, min(max(n, -1e6), 1e6)*p.months)
	case p.length >= time.Second:
		return time.Unix(d.Unix()+int64(n)*int64(p.length/time.Second), int64(d.Nanosecond())).UTC()
	}
	return d.Add(time.Duration(n) * p.length)
}

func (p *datePart) truncate(d time.Time) time.Time {
	if p.months == 0 {
		return d.Truncate(p.length)
	}
	return dateFields{d.Year(), int(d.Month()) - (int(d.Month())-1)%p.months, 1}.toTime()
}

// round rounds d to p. It rounds up from noon, the 16th of a month or of a quarter's second month, and 1 July.
func (p *datePart) round(d time.Time) time.Time {
	if p.months == 0 {
		return d.Round(p.length)
	}
	start := p.truncate(d)
	if d.Before(start.AddDate(0, p.months/2, p.months%2*15)) {
		return start
	}
	return p.add(start, 1)
}

func computeNanosecondDiff(from, to time.Time) exact.Number {
	return exact.New(to.Unix()-from.Unix(), 0).Shift(9).Add(exact.New(int64(to.Nanosecond()-from.Nanosecond()), 0))
}

// computeDiff returns to - from in units of p. The remainder after whole months is a fraction of the month
// that follows them.
func (p *datePart) computeDiff(from, to time.Time) exact.Number {
	if p.months == 0 {
		return computeNanosecondDiff(from, to).Quo(exact.New(int64(p.length), 0))
	}
	if to.Before(from) {
		return p.computeDiff(to, from).Neg()
	}
	months := 12*(to.Year()-from.Year()) + int(to.Month()-from.Month())
	if addMonths(from, months).After(to) {
		months--
	}
	start := addMonths(from, months)
	month := computeNanosecondDiff(start, addMonths(from, months+1))
	return month.Mul(exact.New(int64(months), 0)).Add(computeNanosecondDiff(start, to)).Quo(month.Mul(exact.New(int64(p.months), 0)))
}

// applyDatePart evaluates fn on the date in argument 0 and the date part in argument argIndex.
func applyDatePart[R scalarValue](c *call, argIndex int, fn func(d time.Time, p *datePart, i int) (R, bool), extraOperands ...operand) evalFunc[R] {
	date := newOperand(c.bindDateArg(0))
	parts, getPart := bindCompiledArg(c, argIndex, parseDatePart)
	return applyMany(c.frame, func(i int) (result R, ok bool) {
		p, ok := getPart(i)
		if !ok {
			return result, false
		}
		return fn(date.Values[i], p, i)
	}, append(extraOperands, date, parts)...)
}

func buildAddToDate(c *call) term {
	amount := newOperand(c.bindIntArg(2, 0))
	return newDateTerm(applyDatePart(c, 1, func(d time.Time, p *datePart, i int) (time.Time, bool) {
		if n := amount.Values[i]; max(n, -n) == maxIntegerArg {
			return d, c.failRowWith("the amount in ADD_TO_DATE is too large", "count in a longer unit")
		}
		return c.checkDateRange(p.add(d, amount.Values[i]))
	}, amount))
}

func buildGetDatePart(c *call) term {
	return c.newIntegerTerm(applyDatePart(c, 1, func(d time.Time, p *datePart, _ int) (int, bool) {
		if p.fieldIndex < 0 {
			return (int(d.Month()) + 2) / 3, true
		}
		return splitDate(d)[p.fieldIndex] / p.getFieldScale(), true
	}))
}

func buildSetDatePart(c *call) term {
	value := newOperand(c.bindIntArg(2, 0))
	return newDateTerm(applyDatePart(c, 1, func(d time.Time, p *datePart, i int) (time.Time, bool) {
		if p.fieldIndex < 0 {
			return d, c.failRowWith("a quarter cannot be set", "set the month")
		}
		v := splitDate(d)
		v[p.fieldIndex] = value.Values[i] * p.getFieldScale()
		return c.makeValidDate(v)
	}, value))
}

func buildDateDiff(c *call) term {
	from := newOperand(c.bindDateArg(1))
	return newNumberTerm(applyDatePart(c, 2, func(to time.Time, p *datePart, i int) (exact.Number, bool) {
		return p.computeDiff(from.Values[i], to), true
	}, from))
}

func buildRoundDate(c *call, nearest bool) term {
	if !c.hasArg(1) {
		c.Node = c.derive(Call, c.Text, c.Args[0], c.derive(String, "DD"))
		c.terms = append(c.terms, nil)
	}
	return newDateTerm(applyDatePart(c, 1, func(d time.Time, p *datePart, _ int) (time.Time, bool) {
		if nearest {
			return c.checkDateRange(p.round(d))
		}
		return p.truncate(d), true
	}))
}

func buildDateCompare(c *call) term {
	return c.newIntegerTerm(apply2(c.frame, c.bindDateArg(0), c.bindDateArg(1), func(a, b time.Time) (int, bool) { return a.Compare(b), true }))
}

func buildLastDay(c *call) term {
	return newDateTerm(apply(c.frame, c.bindDateArg(0), func(d time.Time) (time.Time, bool) { return d.AddDate(0, 0, 1-d.Day()).AddDate(0, 1, -1), true }))
}

func buildMakeDateTime(c *call) term {
	var fields []*typedOperand[int]
	var operands []operand
	for i := range len(dateFields{}) {
		fields = append(fields, newOperand(c.bindIntArg(i, 0)))
		operands = append(operands, fields[i])
	}
	return newDateTerm(applyMany(c.frame, func(i int) (time.Time, bool) {
		var v dateFields
		for j, field := range fields {
			v[j] = field.Values[i]
		}
		return c.makeValidDate(v)
	}, operands...))
}

// buildSysdate returns the local wall-clock time, because dates have no time zone.
func buildSysdate(c *call) term {
	return newDateTerm(repeatValue(c.frame, splitDate(c.program.Now.Truncate(time.Second)).toTime(), false))
}

// applyDateFormat evaluates fn on the string in argument 0, parsed with the format in argument 1.
func applyDateFormat[R scalarValue](c *call, fn func(text []byte, format *record.DateFormat, d time.Time, valid bool) (R, bool)) evalFunc[R] {
	text := newOperand(c.bindTextArg(0))
	formats, getFormat := bindCompiledArg(c, 1, record.ParseDateFormat)
	return applyMany(c.frame, func(i int) (result R, ok bool) {
		format, ok := getFormat(i)
		if !ok {
			return result, false
		}
		d, valid := format.Parse(bytes.Trim(text.Values[i], " "))
		return fn(text.Values[i], format, d, valid)
	}, text, formats)
}

func buildToDate(c *call) term {
	if !c.hasArg(1) || c.bindArg(0).kind == dateKind {
		return newDateTerm(c.bindDateArg(0))
	}
	return newDateTerm(applyDateFormat(c, func(text []byte, format *record.DateFormat, d time.Time, valid bool) (time.Time, bool) {
		return d, valid || len(text) > 0 && c.failRow(func() (string, string) {
			return fmt.Sprintf("%s in %s is not a date of the form %v", record.QuoteExcerpt(text), describeNode(c.Args[0]), format), "fix the value, or test it with IS_DATE"
		})
	}))
}

func buildIsDate(c *call) term {
	if c.bindArg(0).kind == dateKind {
		return newBoolTerm(apply(c.frame, c.bindDateArg(0), func(time.Time) (bool, bool) { return true, true }))
	}
	if c.hasArg(1) {
		return newBoolTerm(applyDateFormat(c, func(_ []byte, _ *record.DateFormat, _ time.Time, valid bool) (bool, bool) { return valid, true }))
	}
	parser := c.newValueParser(c.bindArg(0).typeInfo)
	if parser.AmbiguityError() != nil {
		c.fail(c.newError("cannot tell the day from the month in "+describeNode(c.Args[0]), "name the format, as in IS_DATE(d, 'DD/MM/YYYY')"))
	}
	return newBoolTerm(apply(c.frame, c.bindTextArg(0), func(text []byte) (bool, bool) {
		_, valid := parser.parseDate(text)
		return valid, true
	}))
}

func buildToChar(c *call) term {
	if !c.hasArg(1) {
		return newTextTerm(c.bindTextArg(0))
	}
	if format, ok := evalConstant(c.binder, c.bindArg(1), c.asText); ok && len(format) > 0 && len(bytes.Trim(format, "09.,$GD")) == 0 && bytes.ContainsAny(format, "09") {
		return c.fail(c.Args[1].newError("TO_CHAR takes a format only for a date", "format a number with TO_DECIMAL(x, places) and LPAD"))
	}
	f, date := c.frame, newOperand(c.bindDateArg(0))
	formats, getFormat := bindCompiledArg(c, 1, record.ParseOutputDateFormat)
	return newTextTerm(applyMany(f, func(i int) ([]byte, bool) {
		format, ok := getFormat(i)
		if !ok {
			return nil, false
		}
		return f.commitText(format.Append(f.arena, date.Values[i]))
	}, date, formats))
}
