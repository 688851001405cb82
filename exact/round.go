package exact

import "math/big"

type roundingMode uint8

const (
	roundTowardZero roundingMode = iota
	roundHalfAwayFromZero
	roundCeiling
	roundFloor
)

// getIncrement returns the amount to add to a truncated quotient, given the sign of the remainder
// and whether the remainder is at least half of the divisor.
func (r roundingMode) getIncrement(sign int, isAtLeastHalf bool) int64 {
	if r == roundHalfAwayFromZero && isAtLeastHalf || r == roundCeiling && sign > 0 || r == roundFloor && sign < 0 {
		return int64(sign)
	}
	return 0
}

func divideBig(a, b *big.Int, r roundingMode) *big.Int {
	q, remainder := new(big.Int).QuoRem(a, b, new(big.Int))
	increment := r.getIncrement(remainder.Sign()*b.Sign(), remainder.Lsh(remainder, 1).CmpAbs(b) >= 0)
	return q.Add(q, remainder.SetInt64(increment))
}

// Round rounds half away from zero to places after the point, or before it if places is negative.
// It never increases the scale.
func (n Number) Round(places int) Number { return n.roundWithMode(places, roundHalfAwayFromZero) }

// Trunc is like [Number.Round], but rounds toward zero.
func (n Number) Trunc(places int) Number { return n.roundWithMode(places, roundTowardZero) }

// Ceil returns the least integer that is greater than or equal to n.
func (n Number) Ceil() Number { return n.roundWithMode(0, roundCeiling) }

// Floor returns the greatest integer that is less than or equal to n.
func (n Number) Floor() Number { return n.roundWithMode(0, roundFloor) }

func (n Number) roundWithMode(places int, r roundingMode) Number {
	var q Number
	switch {
	case places >= n.scale:
		return n
	case n.big == nil && places >= n.scale-maxShortDigits:
		powerOfTen := Pow10[n.scale-places]
		remainder := Number{coef: n.coef % powerOfTen}
		q.coef = n.coef/powerOfTen + r.getIncrement(remainder.Sign(), 2*absUint64(remainder.coef) >= uint64(powerOfTen))
	case places < n.scale-n.digitCount():
		q.coef = r.getIncrement(n.Sign(), false)
	default:
		q = fromBig(divideBig(n.getBigCoefficient(n.scale), bigPow10(n.scale-places), r), 0)
	}
	if places < 0 {
		return q.Shift(-max(places, -n.digitCount()))
	}
	q.scale = places
	return q
}

// Rescale returns n with the given scale. It returns false if that would lose nonzero digits, or
// if scale is negative or exceeds [MaxDigits].
func (n Number) Rescale(scale int) (Number, bool) {
	if scale < 0 || scale > MaxDigits {
		return Number{}, false
	}
	if scale > n.scale {
		return n.Add(Number{scale: scale}), true
	}
	n = n.trimToScale(scale)
	if n.scale != scale {
		return Number{}, false
	}
	return n, true
}

// Shift returns n times ten to the power places, by moving the point: 1234 shifted by -2 is 12.34,
// and 12.34 shifted by 2 is 1234. The result grows with places, which the caller must bound.
func (n Number) Shift(places int) Number {
	if places > n.scale {
		n = n.Add(Number{scale: places})
	}
	n.scale -= places
	return n
}

// Trim removes trailing zeros from the fraction.
func (n Number) Trim() Number { return n.trimToScale(0) }

// trimToScale removes trailing zeros while n.scale exceeds scale.
func (n Number) trimToScale(scale int) Number {
	for step := maxShortDigits; n.big != nil; {
		step = min(step, n.scale-scale, int(n.big.TrailingZeroBits()))
		if step == 0 {
			return n
		}
		if q, remainder := new(big.Int).QuoRem(n.big, bigPow10(step), new(big.Int)); remainder.Sign() == 0 {
			n = fromBig(q, n.scale-step)
		} else {
			step /= 2
		}
	}
	coef, trimmedCount := trimTrailingZeros(n.coef, n.scale-scale)
	return Number{coef: coef, scale: n.scale - trimmedCount}
}

// trimTrailingZeros removes up to limit trailing decimal zeros from v.
func trimTrailingZeros(v int64, limit int) (rest int64, trimmedCount int) {
	if v == 0 {
		return 0, limit
	}
	for trimmedCount+4 <= limit && v%1e4 == 0 {
		v, trimmedCount = v/1e4, trimmedCount+4
	}
	for trimmedCount < limit && v%10 == 0 {
		v, trimmedCount = v/10, trimmedCount+1
	}
	return v, trimmedCount
}
