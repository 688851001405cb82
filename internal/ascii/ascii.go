// Package ascii classifies and converts the ASCII bytes in a byte slice.
package ascii

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"
)

// IsDigit reports whether c is 0 to 9.
func IsDigit(c byte) bool { return c-'0' <= 9 }

// HasDigit reports whether text contains an ASCII digit.
func HasDigit(text []byte) bool { return slices.ContainsFunc(text, IsDigit) }

// CountLeadingDigits returns the number of digits at the start of text.
func CountLeadingDigits(text []byte) int {
	n := 0
	for n < len(text) && IsDigit(text[n]) {
		n++
	}
	return n
}

// IsLetter reports whether c is A to Z or a to z.
func IsLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// ParseTwoDigits returns 10*tens + ones, or 255 if either byte is not a digit.
func ParseTwoDigits(tens, ones byte) uint32 {
	if !IsDigit(tens) || !IsDigit(ones) {
		return 255
	}
	return uint32(10*(tens-'0') + ones - '0')
}

// TrimSpaces removes leading and trailing spaces, but no other white space.
func TrimSpaces(text []byte) []byte {
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	for len(text) > 0 && text[len(text)-1] == ' ' {
		text = text[:len(text)-1]
	}
	return text
}

// The lowest and the highest bit of each byte of a 64-bit word.
const (
	LowBits  = 0x0101010101010101
	HighBits = 0x8080808080808080
)

// NormalizeDigits converts the digits of other scripts in text, and any full-width punctuation, to
// ASCII. It returns text itself if it has no such digit.
func NormalizeDigits(text []byte) []byte {
	if !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf }) ||
		!bytes.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && unicode.IsDigit(r) }) {
		return text
	}
	return bytes.Map(func(r rune) rune {
		if '\uff01' <= r && r <= '\uff5e' {
			return r - '\uff01' + '!'
		}
		// Each script's digits run from zero to nine.
		for _, digits := range unicode.Digit.R16 {
			if rune(digits.Lo) <= r && r <= rune(digits.Hi) {
				return '0' + (r-rune(digits.Lo))%10
			}
		}
		return r
	}, text)
}
