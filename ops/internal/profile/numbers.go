package profile

import (
	"bytes"
	"cmp"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A numberProfile accumulates the statistics of a column as numbers.
type numberProfile struct {
	isCandidate        bool // every value so far is a number
	mismatch           Occurrence
	parser             scalar.ColumnParser
	allowsLeadingZeros bool // the schema declares a number, so leading zeros do not indicate a code

	coefficientRanges [len(exact.Pow10)][2]int64 // minimum and maximum coefficient of the fast-path values, by scale
	hasRange          bool                       // low, high and scale are set
	low, high         exact.Number
	scale             int
	hasSeparator      bool
}

// hasLeadingZero reports whether value starts like 007 or -01.5.
func hasLeadingZero(value []byte) bool {
	if len(value) > 2 && (value[0] == '-' || value[0] == '+') {
		value = value[1:]
	}
	return len(value) > 1 && value[0] == '0' && value[1]-'0' <= 9
}

func (p *numberProfile) addValue(value []byte) bool {
	if value[0] <= '0' && !p.allowsLeadingZeros && hasLeadingZero(value) {
		return false
	}
	if coef, scale, ok := exact.ParseShort(value); ok && p.parser.HasPlainNumbers() {
		r := &p.coefficientRanges[scale]
		r[0], r[1] = min(r[0], coef), max(r[1], coef)
		return true
	}
	n, ok := p.parser.ParseNumber(value)
	if ok {
		p.hasSeparator = p.hasSeparator || bytes.ContainsAny(value, ".,")
		p.updateRange(n)
	}
	return ok
}

func (p *numberProfile) updateRange(n exact.Number) {
	if !p.hasRange || n.Cmp(p.low) < 0 {
		p.low = n
	}
	if !p.hasRange || n.Cmp(p.high) > 0 {
		p.high = n
	}
	p.hasRange, p.scale = true, max(p.scale, n.Scale())
}

func (p *numberProfile) merge(other *numberProfile) {
	p.isCandidate = p.isCandidate && other.isCandidate
	p.hasSeparator = p.hasSeparator || other.hasSeparator
	p.scale = max(p.scale, other.scale)
	p.mismatch.merge(other.mismatch)
	if other.hasRange {
		p.updateRange(other.low)
		p.updateRange(other.high)
	}
	for scale, r := range other.coefficientRanges {
		if r[0] <= r[1] {
			p.hasSeparator = p.hasSeparator || scale > 0
			p.updateRange(exact.New(r[0], scale))
			p.updateRange(exact.New(r[1], scale))
		}
	}
}

// fillSummary sets the numeric fields of s. Only merge folds in the fast-path values, so p must be a merge result.
func (p *numberProfile) fillSummary(s *ColumnSummary) {
	s.Scale = p.scale
	if p.scale > 0 {
		s.Type = cmp.Or(s.Type, record.DecimalColumn)
	}
	s.Type = cmp.Or(s.Type, record.IntegerColumn)
	if p.hasSeparator {
		s.DecimalSeparator = p.parser.DecimalSeparator()
	}
	s.HasUnit = p.parser.HasUnit()
	// Both get the same scale; otherwise the choice between 1 and 1.0 would be nondeterministic.
	low, _ := p.low.Rescale(p.scale)
	high, _ := p.high.Rescale(p.scale)
	s.Min, s.Max = low.String(), high.String()
}
