package exact

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"

	"github.com/ffkit/ffkit/internal/ascii"
)

// zeroDigits has the character '0' in each byte.
const zeroDigits = ascii.LowBits * '0'

// ParseShort parses -?digits[.digits] with at most 18 digits, and returns false for any other text.
// It is fastest if cap(text) is at least 9, and may then load bytes past len(text).
func ParseShort(text []byte) (coef int64, scale int, ok bool) {
	if cap(text) < 9 {
		return parseBytewise(text)
	}
	head, signLength := text[:9], 0
	if head[0] == '-' {
		signLength = 1
	}
	length := len(text) - signLength
	first := binary.LittleEndian.Uint64(head[signLength:signLength+8]) ^ zeroDigits
	if uint(length-1) >= 8 {
		return parseTwoWords(text, first, signLength)
	}
	padding := uint(64-8*length) & 63
	word, point, invalid := removePoint(first << padding)
	// A point needs a digit on each side.
	if invalid|point&(1<<56|1<<padding) != 0 {
		return 0, 0, false
	}
	return combineDigits(word) ^ -int64(signLength) + int64(signLength), countBytesAfter(point), true
}

// parseTwoWords implements ParseShort for 9 to 16 bytes after the sign. first contains the first eight, XOR '0'.
func parseTwoWords(text []byte, first uint64, signLength int) (coef int64, scale int, ok bool) {
	length := len(text) - signLength
	if uint(length-9) >= 8 {
		return parseBytewise(text)
	}
	padding := uint(128-8*length) & 63
	high, highPoint, highInvalid := removePoint(first << padding)
	low, lowPoint, lowInvalid := removePoint(binary.LittleEndian.Uint64(text[len(text)-8:]) ^ zeroDigits)
	if highInvalid|lowInvalid|highPoint&(1<<padding)|lowPoint>>56|min(highPoint, lowPoint) != 0 {
		return 0, 0, false
	}
	powerOfTen := int64(1e8)
	if lowPoint != 0 {
		powerOfTen = 1e7
	}
	scale = countBytesAfter(highPoint|lowPoint) + 8*int(min(highPoint, 1))
	return (combineDigits(high)*powerOfTen + combineDigits(low)) ^ -int64(signLength) + int64(signLength), scale, true
}

// removePoint removes the decimal point from word, which is eight little-endian bytes XOR '0'. The
// point's byte is 1 in point. invalid is zero if there is at most one point and all other bytes are digits.
func removePoint(word uint64) (digits, point, invalid uint64) {
	point = (word + ascii.LowBits*(0x80-10) | word) >> 7 & ascii.LowBits
	word ^= point * ('.' ^ '0')
	before := point - 1
	// With no point, before is all ones, and nothing must move.
	moved := word & before &^ uint64(int64(before)>>63)
	return word - moved + moved<<8, point, point&before | word&(point<<8-point)
}

// countBytesAfter returns the number of bytes after the one that is set in point, or zero if none is set.
func countBytesAfter(point uint64) int { return int(point * 0x07060504_03020100 >> 56) }

// combineDigits converts eight digit bytes to their value, by combining groups of two, four and then eight.
func combineDigits(digits uint64) int64 {
	digits = digits * (10<<8 + 1) >> 8 & 0x00ff00ff_00ff00ff
	digits = digits * (100<<16 + 1) >> 16 & 0x0000ffff_0000ffff
	return int64(digits * (1e4<<32 + 1) >> 32)
}

func parseBytewise(text []byte) (coef int64, scale int, ok bool) {
	sign := int64(1)
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	if len(text) == 0 || len(text) > maxShortDigits+1 {
		return 0, 0, false
	}
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			coef = 10*coef + int64(c-'0')
		case c == '.' && scale == 0 && i > 0 && i < len(text)-1:
			scale = len(text) - 1 - i
		default:
			return 0, 0, false
		}
	}
	if scale == 0 && len(text) > maxShortDigits {
		return 0, 0, false
	}
	return sign * coef, scale, true
}

// Parse parses an optional sign, digits with an optional point, and an optional exponent. It preserves
// the scale: 0.10 has scale 2, and 1e3 is 1000. It returns false if the result would satisfy [Number.IsTooLong].
func Parse(text []byte) (Number, bool) {
	if coef, scale, ok := ParseShort(text); ok {
		return Number{coef: coef, scale: scale}, true
	}
	integer, fraction, exponent, negative, ok := ascii.SplitDecimal(text, math.MaxInt)
	scale := int64(len(fraction)) - exponent
	if !ok || scale > MaxDigits {
		return Number{}, false
	}
	if len(integer) == 0 {
		fraction = bytes.TrimLeft(fraction, "0")
	}
	digits := int64(len(integer) + len(fraction))
	if digits == 0 {
		return Number{scale: int(max(scale, 0))}, true
	}
	if digits+max(-scale, 0) > MaxDigits {
		return Number{}, false
	}
	n := fromDigits(integer, fraction)
	if negative {
		n = n.Neg()
	}
	return n.Shift(int(-scale)), true
}

// fromDigits returns the integer whose decimal digits are head followed by tail.
func fromDigits(head, tail []byte) Number {
	if len(head)+len(tail) <= maxShortDigits+1 {
		var u uint64
		for _, part := range [][]byte{head, tail} {
			for _, c := range part {
				u = 10*u + uint64(c-'0')
			}
		}
		if int64(u) >= 0 {
			return Number{coef: int64(u)}
		}
	}
	coef, _ := new(big.Int).SetString(string(head)+string(tail), 10)
	return fromBig(coef, 0)
}
