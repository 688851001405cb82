package exact

import (
	"math"
	"math/big"
	"math/bits"
)

// multiplyChecked returns a*b, and false if it overflows.
func multiplyChecked(a, b int64) (int64, bool) {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return int64(lo), int64(hi)-a>>63&b-b>>63&a == int64(lo)>>63
}

// multiplyPow10 returns v * 10^count, and false if it overflows.
func multiplyPow10(v int64, count int) (int64, bool) {
	if uint(count) >= uint(len(Pow10)) {
		return 0, v == 0
	}
	return multiplyChecked(v, Pow10[count])
}

// alignScales returns both coefficients at the larger scale, and false if either overflows an int64.
func alignScales(n, m Number) (a, b int64, ok bool) {
	a, b, ok = n.coef, m.coef, true
	if n.scale < m.scale {
		a, ok = multiplyPow10(a, m.scale-n.scale)
	} else if n.scale > m.scale {
		b, ok = multiplyPow10(b, n.scale-m.scale)
	}
	return a, b, ok && n.big == nil && m.big == nil
}

// Add returns n plus m, at the larger scale.
func (n Number) Add(m Number) Number {
	a, b, ok := n.coef, m.coef, n.scale == m.scale && n.big == nil && m.big == nil
	if !ok {
		a, b, ok = alignScales(n, m)
	}
	if sum := a + b; ok && (a^sum)&(b^sum) >= 0 {
		return Number{coef: sum, scale: max(n.scale, m.scale)}
	}
	return applyAlignedBig((*big.Int).Add, n, m)
}

// Sub returns n minus m, at the larger scale.
func (n Number) Sub(m Number) Number {
	a, b, ok := n.coef, m.coef, n.scale == m.scale && n.big == nil && m.big == nil
	if !ok {
		a, b, ok = alignScales(n, m)
	}
	if difference := a - b; ok && (a^b)&(a^difference) >= 0 {
		return Number{coef: difference, scale: max(n.scale, m.scale)}
	}
	return applyAlignedBig((*big.Int).Sub, n, m)
}

// Mod returns the remainder of n/d, with n's sign and the larger scale. It panics if d is zero.
func (n Number) Mod(d Number) Number {
	if a, b, ok := alignScales(n, d); ok {
		return Number{coef: a % b, scale: max(n.scale, d.scale)}
	}
	return applyAlignedBig((*big.Int).Rem, n, d)
}

func applyAlignedBig(op func(z, x, y *big.Int) *big.Int, n, m Number) Number {
	scale := max(n.scale, m.scale)
	return fromBig(op(new(big.Int), n.getBigCoefficient(scale), m.getBigCoefficient(scale)), scale)
}

// Mul returns n times m. Its scale is the sum of their scales.
func (n Number) Mul(m Number) Number {
	if product, ok := multiplyChecked(n.coef, m.coef); ok && n.big == nil && m.big == nil {
		return Number{coef: product, scale: n.scale + m.scale}
	}
	return mulBig(n, m)
}

func mulBig(n, m Number) Number {
	return fromBig(new(big.Int).Mul(n.getBigCoefficient(n.scale), m.getBigCoefficient(m.scale)), n.scale+m.scale)
}

// Neg returns -n.
func (n Number) Neg() Number {
	if n.big == nil && n.coef != math.MinInt64 {
		return Number{coef: -n.coef, scale: n.scale}
	}
	return Number{}.Sub(n)
}

// Abs returns the absolute value of n.
func (n Number) Abs() Number {
	if n.Sign() < 0 {
		return n.Neg()
	}
	return n
}

// maxDivisorDigits limits the digits of the divisor for a negative exponent.
const maxDivisorDigits = 10 * MaxDigits

// Pow returns n to the power exponent. A negative power is the reciprocal of the positive one, rounded as by
// [Number.Quo]. It returns false if the result satisfies [Number.IsTooLong], or if the divisor is zero or
// has more than 10*[MaxDigits] digits.
func (n Number) Pow(exponent int) (Number, bool) {
	one, count := Number{coef: 1}, absUint64(int64(exponent))
	result, limit := one, MaxDigits
	if exponent < 0 {
		n, limit = n.Trim(), maxDivisorDigits
	}
	for ; count > 0; count >>= 1 {
		// Every square is a factor of the result, so stop at the first one that exceeds limit.
		if max(n.scale, n.digitCount(), result.scale, result.digitCount()) > limit {
			return Number{}, false
		}
		if count&1 != 0 {
			result = result.Mul(n)
		}
		if count > 1 {
			n = n.Mul(n)
		}
	}
	if exponent < 0 {
		if result.Sign() == 0 || max(result.scale, result.digitCount()) > limit {
			return Number{}, false
		}
		result = one.Quo(result)
	}
	if result.IsTooLong() {
		return Number{}, false
	}
	return result, true
}
