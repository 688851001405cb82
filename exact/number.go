// Package exact implements arbitrary-precision decimal numbers. Only division, roots and explicit
// rounding are inexact.
//
// Operations on a [Number] whose coefficient fits an int64 do not allocate. Larger numbers use math/big.
// Arithmetic does not limit the number of digits, so a caller that iterates on untrusted input must
// check [Number.IsTooLong] between steps.
package exact

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"sync"
)

// MaxDigits is the maximum number of digits, and the maximum scale, that [Parse] accepts.
const MaxDigits = 1000

// Pow10 contains the powers of ten that fit an int64. It must not be modified.
var Pow10 = [19]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// maxShortDigits is the number of decimal digits that always fit an int64.
const maxShortDigits = len(Pow10) - 1

// A Number is an integer coefficient and a scale, which is the number of digits after the decimal point.
// The zero value is 0. Compare numbers with [Number.Cmp].
type Number struct {
	coef  int64
	scale int
	big   *big.Int // replaces coef only if the coefficient overflows an int64; immutable
}

// New returns coef with scale digits after the point. The scale must not be negative.
func New(coef int64, scale int) Number {
	if scale < 0 {
		panic("exact: negative scale")
	}
	return Number{coef: coef, scale: scale}
}

// fromBig returns the Number with the given coefficient and scale. It takes ownership of coef.
func fromBig(coef *big.Int, scale int) Number {
	if coef.IsInt64() {
		return Number{coef: coef.Int64(), scale: scale}
	}
	return Number{big: coef, scale: scale}
}

// getBigCoefficient returns the coefficient of n at scale, which must be at least n.scale. The result must not be modified.
func (n Number) getBigCoefficient(scale int) *big.Int {
	coef := n.big
	if coef == nil {
		coef = big.NewInt(n.coef)
	}
	if scale == n.scale {
		return coef
	}
	return new(big.Int).Mul(coef, bigPow10(scale-n.scale))
}

var getCachedPowers = sync.OnceValue(func() []*big.Int {
	powers := []*big.Int{big.NewInt(1)}
	for i := range 64 {
		powers = append(powers, new(big.Int).Mul(powers[i], big.NewInt(10)))
	}
	return powers
})

// bigPow10 returns 10^n. The result must not be modified.
func bigPow10(n int) *big.Int {
	if powers := getCachedPowers(); n < len(powers) {
		return powers[n]
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// Int64Parts returns the coefficient and the scale. ok is false if the coefficient overflows an int64.
func (n Number) Int64Parts() (coef int64, scale int, ok bool) { return n.coef, n.scale, n.big == nil }

// Scale returns the number of digits after the decimal point.
func (n Number) Scale() int { return n.scale }

// Sign returns -1, 0 or 1.
func (n Number) Sign() int {
	if n.big != nil {
		return n.big.Sign()
	}
	return int(n.coef>>63) | int(uint64(-n.coef)>>63)
}

// IsTooLong reports whether the coefficient's digit count or the scale exceeds [MaxDigits].
func (n Number) IsTooLong() bool {
	return n.scale > MaxDigits || n.big != nil && n.digitCount() > MaxDigits
}

func absUint64(v int64) uint64 { return uint64(v ^ v>>63 - v>>63) }

// countDigits returns the number of decimal digits in u, which is at most 1<<63. It returns 0 for zero.
func countDigits(u uint64) int {
	n := min(bits.Len64(u)*1233>>12, maxShortDigits)
	if u >= uint64(Pow10[n]) {
		n++
	}
	return n
}

// digitCount returns the number of decimal digits in the coefficient.
func (n Number) digitCount() int {
	if n.big == nil {
		return countDigits(absUint64(n.coef))
	}
	count := int(float64(n.big.BitLen()) * (math.Ln2 / math.Ln10))
	if n.big.CmpAbs(bigPow10(count)) >= 0 {
		count++
	}
	return count
}

// Int64 returns n and true if n is an integer that fits an int64.
func (n Number) Int64() (int64, bool) {
	if integer, ok := n.Rescale(0); ok && integer.big == nil {
		return integer.coef, true
	}
	return 0, false
}

// Cmp returns -1, 0 or 1 if n is less than, equal to or greater than m. It ignores scale: 1.0 equals 1.
func (n Number) Cmp(m Number) int {
	if n.big == nil && m.big == nil {
		a, b, fits := alignScales(n, m)
		switch {
		case fits:
			return cmp.Compare(a, b)
		case n.scale < m.scale: // the operand that overflowed has the larger absolute value
			return n.Sign()
		}
		return -m.Sign()
	}
	scale := max(n.scale, m.scale)
	return n.getBigCoefficient(scale).Cmp(m.getBigCoefficient(scale))
}
