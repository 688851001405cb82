package ops

import (
	"fmt"
	"math"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// A progression is the numbers of a sequence: an initial range from first to end and then, if cycle is
// set, the range from start to end repeatedly.
type progression struct {
	start, step, end int64
	cycle            bool
	first            int64
	initialCount     uint64 // numbers in the initial range
}

func (p *progression) beginAt(first int64) { p.first, p.initialCount = first, p.countFrom(first) }

// continueAfter makes the progression start with the number that follows last.
func (p *progression) continueAfter(last int64) {
	p.first, p.initialCount = last+p.step, max(p.countFrom(last), 1)-1
}

// countFrom returns the count of numbers between from and p.end, inclusive. Unsigned differences cannot overflow.
func (p *progression) countFrom(from int64) uint64 {
	distance, stride := uint64(p.end)-uint64(from), uint64(p.step)
	if p.step < 0 {
		distance, stride = -distance, -stride
	}
	if p.step > 0 && from > p.end || p.step < 0 && from < p.end {
		return 0
	}
	return min(distance/stride, math.MaxUint64-1) + 1
}

// countRemaining returns the count of numbers available after the first issued.
func (p *progression) countRemaining(issued uint64) uint64 {
	if p.cycle {
		return math.MaxUint64 - issued
	}
	return p.initialCount - issued
}

// getValue returns the number at the zero-based index i.
func (p *progression) getValue(i uint64) int64 {
	if i < p.initialCount {
		return p.first + int64(i)*p.step
	}
	return p.start + int64((i-p.initialCount)%p.countFrom(p.start))*p.step
}

// appendValues appends n numbers, starting at index i.
func (p *progression) appendValues(values []int64, i uint64, n int) []int64 {
	for n > 0 {
		v := p.getValue(i)
		rangeLength := min(uint64(n), p.countFrom(v))
		for range rangeLength {
			values = append(values, v)
			v += p.step
		}
		i += rangeLength
		n -= int(rangeLength)
	}
	return values
}

func (p *progression) newExhaustedError(b *record.Block, row int) *record.Error {
	hint := fmt.Sprintf("raise %s, or start again at the end with %s", option.End, option.Cycle)
	return b.ErrorAt(row, fmt.Sprintf("the sequence has passed its end, %d", p.end), hint)
}
