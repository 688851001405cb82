package aggregate

import (
	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/ops/expr"
)

// A quantile computes a percentile from numbers supplied in ascending order.
type quantile struct {
	rank      int64        // one-based rank of the number at or below the percentile
	percent   exact.Number // interpolation weight of the next number
	seenCount int64
	low, high exact.Number
}

func newQuantile(percent exact.Number, count int64) quantile {
	hundredths := percent.Mul(exact.New(count+1, 0))
	integerPart := hundredths.Shift(-2).Floor()
	rank, _ := integerPart.Int64()
	if rank < 1 || rank >= count {
		return quantile{rank: min(max(rank, 1), count)}
	}
	return quantile{rank: rank, percent: hundredths.Sub(integerPart.Shift(2)).Trim()}
}

func (q *quantile) addValue(a *expr.Accumulator, value []byte, count int64) {
	previousCount := q.seenCount
	q.seenCount += count
	if previousCount < q.rank && q.rank <= q.seenCount {
		q.low = a.ParseRanked(value)
	}
	if previousCount <= q.rank && q.rank < q.seenCount {
		q.high = a.ParseRanked(value)
	}
}

func (q *quantile) interpolate() exact.Number {
	if q.percent.Sign() == 0 {
		return q.low
	}
	interpolated := q.low.Add(q.high.Sub(q.low).Mul(q.percent).Shift(-2)).Trim()
	interpolated, _ = interpolated.Rescale(min(max(interpolated.Scale(), q.low.Scale(), q.high.Scale()), exact.MaxDigits))
	return interpolated
}
