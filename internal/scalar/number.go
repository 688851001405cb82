package scalar

import (
	"bytes"

	"github.com/ffkit/ffkit/internal/ascii"
)

// A Number is a parsed decimal of any length, for comparison. It aliases the parsed text. Use exact.Number for arithmetic.
type Number struct {
	Negative bool
	// The significant digits are head followed by tail, without leading or trailing zeros. Zero has none.
	head, tail []byte
	// The value is 0.DIGITS * 10^Magnitude.
	Magnitude int64
}

// maxExponentDigits keeps Magnitude within an int64. A value with a longer exponent is text.
const maxExponentDigits = 18

// ParseNumber parses an optional sign, digits with an optional point, and an optional exponent.
func ParseNumber(text []byte) (Number, bool) {
	integer, fraction, exponent, negative, ok := ascii.SplitDecimal(text, maxExponentDigits)
	if !ok {
		return Number{}, false
	}
	n := Number{Negative: negative, head: integer, tail: fraction, Magnitude: exponent + int64(len(integer))}
	if len(n.head) == 0 {
		significant := bytes.TrimLeft(n.tail, "0")
		n.Magnitude -= int64(len(n.tail) - len(significant))
		n.tail = significant
	}
	n.tail = bytes.TrimRight(n.tail, "0")
	if len(n.tail) == 0 {
		n.head = bytes.TrimRight(n.head, "0")
	}
	if n.DigitCount() == 0 {
		return Number{}, true
	}
	return n, true
}

// DigitCount returns the number of significant digits.
func (n Number) DigitCount() int { return len(n.head) + len(n.tail) }

// Digit returns the value of significant digit i, or zero if i is out of range.
func (n Number) Digit(i int64) byte {
	switch {
	case i < 0 || i >= int64(n.DigitCount()):
		return 0
	case i < int64(len(n.head)):
		return n.head[i] - '0'
	}
	return n.tail[i-int64(len(n.head))] - '0'
}

// AppendShortest appends n with no exponent and no redundant zeros. It stops after about
// limit bytes.
func (n Number) AppendShortest(dst []byte, limit int) []byte {
	limit += len(dst)
	if n.Negative {
		dst = append(dst, '-')
	}
	if n.Magnitude <= 0 {
		dst = append(dst, '0')
	}
	for i := min(n.Magnitude, 0); i < max(int64(n.DigitCount()), n.Magnitude) && len(dst) <= limit; i++ {
		if i == n.Magnitude {
			dst = append(dst, '.')
		}
		dst = append(dst, '0'+n.Digit(i))
	}
	return dst
}
