package profile

import (
	"bytes"
	"cmp"
	"math"
	"unicode/utf8"

	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A ColumnSummary describes one column. ops.ColumnSummary documents its fields.
type ColumnSummary struct {
	Name      string
	Type      record.ColumnType
	NullCount int64
	Min, Max  string
	MaxLength int

	Scale            int
	HasUnit          bool
	DecimalSeparator record.DecimalSeparator
	Formats          []*record.DateFormat

	MajorityType   record.ColumnType
	Mismatch       Occurrence
	HasLeadingZero bool
}

// maxValueBytes limits the stored prefix of a value.
const maxValueBytes = 256

// truncateValue returns at most maxValueBytes of value, ending at a character boundary.
func truncateValue(value []byte) []byte {
	if len(value) <= maxValueBytes {
		return value
	}
	n := maxValueBytes
	for n > maxValueBytes-utf8.UTFMax && !utf8.RuneStart(value[n]) {
		n--
	}
	return value[:n]
}

// A columnProfile parses each value as every type that all earlier values have matched.
type columnProfile struct {
	name                       string
	declaredType, majorityType record.ColumnType

	nullCount int64
	maxLength int
	low, high []byte // nil until there is a value

	numbers numberProfile
	dates   dateProfile
}

// newColumnProfile returns the profile for t, which must have one column.
func newColumnProfile(t *record.Table) columnProfile {
	name := t.Columns[0]
	declared := t.DeclaredColumns[name]
	c := columnProfile{name: name, declaredType: declared.Type}
	c.numbers = numberProfile{parser: scalar.NewColumnParser(t, 0), allowsLeadingZeros: declared.Type.IsNumeric(), isCandidate: declared.Type == "" || declared.Type.IsNumeric()}
	for scale := range c.numbers.coefficientRanges {
		c.numbers.coefficientRanges[scale] = [2]int64{math.MaxInt64, math.MinInt64}
	}
	c.dates = newDateProfile(declared)
	var nonNullCount, numberCount, dateCount int
	for _, value := range t.SampleValues(0) {
		switch {
		case len(value) == 0:
			continue
		case scalar.IsNumber(value):
			numberCount++
		case c.dates.canParse(value):
			dateCount++
		}
		nonNullCount++
	}
	if 2*numberCount > nonNullCount {
		c.majorityType = record.DecimalColumn
	} else if 2*dateCount > nonNullCount {
		c.majorityType = record.DateColumn
	}
	return c
}

func (c *columnProfile) addValue(b *record.Block, row int, value []byte) {
	if len(value) == 0 {
		c.nullCount++
		return
	}
	c.maxLength = max(c.maxLength, len(value))
	if c.low == nil || value[0] <= c.low[0] || value[0] >= c.high[0] {
		c.updateTextRange(truncateValue(value))
	}
	if c.numbers.isCandidate && !c.numbers.addValue(value) {
		c.numbers.isCandidate = false
		c.numbers.mismatch.set(b, row, value)
	}
	if candidates := c.dates.candidates; candidates != 0 {
		c.dates.addValue(value)
		if c.dates.candidates != candidates {
			c.dates.recordMismatches(candidates, b, row, value)
		}
	}
}

func (c *columnProfile) updateTextRange(value []byte) {
	if c.low == nil || bytes.Compare(value, c.low) < 0 {
		c.low = append(c.low[:0], value...)
	}
	if bytes.Compare(value, c.high) > 0 {
		c.high = append(c.high[:0], value...)
	}
}

func (c *columnProfile) merge(other *columnProfile) {
	c.nullCount += other.nullCount
	c.maxLength = max(c.maxLength, other.maxLength)
	if other.low != nil {
		c.updateTextRange(other.low)
		c.updateTextRange(other.high)
	}
	c.numbers.merge(&other.numbers)
	c.dates.merge(&other.dates)
}

func (c *columnProfile) buildSummary() ColumnSummary {
	s := ColumnSummary{Name: c.name, Type: c.declaredType, NullCount: c.nullCount, MaxLength: c.maxLength}
	switch {
	case c.low == nil:
	case c.numbers.isCandidate:
		c.numbers.fillSummary(&s)
	case c.dates.candidates != 0:
		c.dates.fillSummary(&s)
	default:
		s.Type, s.Min, s.Max = cmp.Or(c.declaredType, record.TextColumn), string(c.low), string(c.high)
		if c.declaredType != "" {
			break
		}
		s.MajorityType = c.majorityType
		if s.MajorityType == record.DateColumn {
			s.Mismatch = c.dates.getLastMismatch()
		} else if s.MajorityType != "" {
			s.Mismatch = c.numbers.mismatch
			value := []byte(s.Mismatch.Value)
			s.HasLeadingZero = hasLeadingZero(value) && scalar.IsNumber(value)
		}
	}
	return s
}
