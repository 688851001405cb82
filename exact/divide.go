package exact

import (
	"math"
	"math/big"
	"math/bits"
)

// minPrecision is the minimum scale, and the minimum number of significant digits, of an inexact result.
const minPrecision = 12

// getResultScale returns the scale of an inexact result from n whose leading digit has the weight 10^leadingExponent.
func (n Number) getResultScale(leadingExponent int) int {
	return max(minPrecision, n.scale, minPrecision-1-leadingExponent)
}

// Quo returns n/d, and panics if d is zero. It rounds half away from zero to 12 decimal places, or to
// n's scale or 12 significant digits if either is more. Then it drops trailing zeros down to n's
// scale: 10/4 is 2.5, 10.00/4 is 2.50 and 1/3 is 0.333333333333.
func (n Number) Quo(d Number) Number {
	if d.Sign() == 0 {
		panic("exact: division by zero")
	}
	if n.Sign() == 0 {
		return n
	}
	if q, ok := quoInt64(n, d); ok {
		return q
	}
	// Scaled to [0.1, 1), the coefficients compare by their leading digits.
	a, b := n.Abs(), d.Abs()
	a.scale, b.scale = a.digitCount(), b.digitCount()
	leadingExponent := a.scale - n.scale - (b.scale - d.scale)
	if a.Cmp(b) < 0 {
		leadingExponent--
	}
	resultScale := n.getResultScale(leadingExponent)
	return fromBig(divideBig(n.getBigCoefficient(resultScale+d.scale), d.getBigCoefficient(d.scale), roundHalfAwayFromZero), resultScale).trimToScale(n.scale)
}

func quoInt64(n, d Number) (Number, bool) {
	a, b := absUint64(n.coef), absUint64(d.coef)
	if n.big != nil || d.big != nil || a|b > math.MaxInt64 {
		return Number{}, false
	}
	// Nineteen digits fit a uint64, so the shorter can be padded to the length of the longer.
	lengthDifference := countDigits(a) - countDigits(b)
	leadingExponent := lengthDifference - n.scale + d.scale
	if a*uint64(Pow10[max(-lengthDifference, 0)]) < b*uint64(Pow10[max(lengthDifference, 0)]) {
		leadingExponent--
	}
	resultScale := n.getResultScale(leadingExponent)
	zeros := resultScale - n.scale + d.scale
	if zeros > maxShortDigits {
		padded, ok := multiplyPow10(int64(a), zeros-maxShortDigits)
		if !ok {
			return Number{}, false
		}
		a, zeros = uint64(padded), maxShortDigits
	}
	// The quotient is high followed by the digits of low. Trimming low first keeps 1e15/4 small.
	high := int64(a / b)
	hi, lo := bits.Mul64(a%b, uint64(Pow10[zeros]))
	low, remainder := bits.Div64(hi, lo, b)
	low += (b - 1 - 2*remainder) >> 63
	tail, trimmedCount := trimTrailingZeros(int64(low), min(zeros, resultScale-n.scale))
	if n.coef^d.coef < 0 {
		high, tail = -high, -tail
	}
	q := Number{coef: high}.Mul(Number{coef: Pow10[zeros-trimmedCount]}).Add(Number{coef: tail})
	q.scale = resultScale - trimmedCount
	if trimmedCount == zeros {
		q = q.trimToScale(n.scale)
	}
	return q, true
}

// Sqrt returns the square root, rounded to the same scale as by [Number.Quo] and with no trailing
// zeros. It panics if n is negative.
func (n Number) Sqrt() Number {
	switch n.Sign() {
	case -1:
		panic("exact: square root of a negative number")
	case 0:
		return Number{}
	}
	resultScale := n.getResultScale((n.digitCount() - 1 - n.scale) >> 1)
	zeros := 2*resultScale - n.scale
	factorZeros := min(zeros, maxShortDigits)
	if padded, ok := multiplyPow10(n.coef, zeros-factorZeros); ok && n.big == nil {
		return Number{coef: sqrtProduct(uint64(padded), uint64(Pow10[factorZeros])), scale: resultScale}.Trim()
	}
	square := n.getBigCoefficient(2 * resultScale)
	root := new(big.Int).Sqrt(square)
	if remainder := new(big.Int).Mul(root, root); remainder.Sub(square, remainder).Cmp(root) > 0 {
		root.Add(root, big.NewInt(1))
	}
	return fromBig(root, resultScale).Trim()
}

// sqrtProduct returns the integer nearest to the square root of a*b, which must be less than 1<<124.
func sqrtProduct(a, b uint64) int64 {
	hi, lo := bits.Mul64(a, b)
	root := uint64(math.Sqrt(float64(a) * float64(b)))
	quotient, _ := bits.Div64(hi, lo, root)
	// One Newton iteration gives the floor of the root, or that plus one. The remainder
	// is then small enough to compute from the low words.
	root = (root + quotient) / 2
	if int64(lo-root*root) < 0 {
		root--
	}
	if lo-root*root > root {
		root++
	}
	return int64(root)
}
