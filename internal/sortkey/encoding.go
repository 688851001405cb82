package sortkey

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"time"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/internal/scalar"
)

// The first byte of each key part is a type tag. The tag of a positive number encodes its magnitude.
// A negative number is the complement of its absolute value, so it sorts below zero.
const (
	tagNullLow       = 0x00
	tagZero          = 0x80
	tagMinMagnitude  = 0x81 // eight bytes of magnitude follow
	tagMagnitudeBias = 0x96 // the magnitude is added
	tagMaxMagnitude  = 0xbe // eight bytes of magnitude follow
	tagDate          = 0xbf
	tagText          = 0xc0
	tagNullHigh      = 0xff
)

// A tie-break byte distinguishes texts of equal numeric value, by comparing them with the shortest text of that
// value. If a text only appends a point and zeros, the byte is tiePadded plus the number of appended bytes.
const (
	tieBelow  = 0x00 // the text follows
	tiePadded = 0x01
	tieAbove  = 0xff // the text follows
)

// appendTextKey appends tag, text and a zero terminator. The bytes 0 and 1 are escaped as 1 1 and 1 2.
func appendTextKey(dst []byte, tag byte, text []byte) []byte {
	n := len(text)
	// Most texts need one iteration, so the loop branch is predictable regardless of their length.
	const step = 40
	dst = append(slices.Grow(dst, n+step+2), tag)
	var escapeMask uint64
	offset := 0
	for ; offset < n && offset+step <= cap(text); offset += step {
		to, from := dst[len(dst)+offset:len(dst)+offset+step], text[offset:offset+step]
		escapeMask |= copyWord(to, from) | copyWord(to[8:], from[8:]) | copyWord(to[16:], from[16:]) | copyWord(to[24:], from[24:]) | copyWord(to[32:], from[32:])
	}
	// Bytes past len(text) can cause a false positive, which only selects the slow path.
	if offset >= n && escapeMask&ascii.HighBits == 0 {
		return append(dst[:len(dst)+n], 0)
	}
	for _, c := range text {
		dst = appendTextByte(dst, c)
	}
	return append(dst, 0)
}

// copyWord copies eight bytes, and returns a word that has a high bit set if any of them is 0 or 1.
func copyWord(to, from []byte) uint64 {
	x := binary.LittleEndian.Uint64(from)
	binary.LittleEndian.PutUint64(to, x)
	return (x - 2*ascii.LowBits) &^ x
}

func appendTextByte(dst []byte, c byte) []byte {
	if c <= 1 {
		return append(dst, 1, c+1)
	}
	return append(dst, c)
}

// appendNaturalKey encodes each run of digits as '0', its length and its digits, without leading
// zeros. The original text follows, so that a01 and a1 have distinct keys.
func appendNaturalKey(dst, text []byte) []byte {
	dst = append(dst, tagText)
	for rest := text; len(rest) > 0; {
		n := ascii.CountLeadingDigits(rest)
		if n == 0 {
			dst, rest = appendTextByte(dst, rest[0]), rest[1:]
			continue
		}
		digits := bytes.TrimLeft(rest[:n], "0")
		dst = append(dst, '0', byte(min(len(digits), 0xff)))
		if len(digits) >= 0xff {
			dst = binary.BigEndian.AppendUint32(dst, uint32(len(digits)))
		}
		dst, rest = append(dst, digits...), rest[n:]
	}
	return appendTextKey(dst, 0, text)
}

// AppendDateKey appends a key that orders like t, after every number and before every text.
func AppendDateKey(dst []byte, t time.Time) []byte {
	// Five bytes of seconds cover the years 0 to 9999.
	seconds := uint64(t.Unix() + 1<<37)
	dst = binary.BigEndian.AppendUint32(append(dst, tagDate, byte(seconds>>32)), uint32(seconds))
	return binary.BigEndian.AppendUint32(dst, uint32(t.Nanosecond()))
}

// appendNumberKey appends the magnitude, then each digit plus one as a nibble, then a zero nibble.
func appendNumberKey(dst []byte, n scalar.Number) []byte {
	start := len(dst)
	switch tag := tagMagnitudeBias + n.Magnitude; {
	case n.DigitCount() == 0:
		return append(dst, tagZero)
	case tag <= tagMinMagnitude || tag >= tagMaxMagnitude:
		dst = append(dst, byte(min(max(tag, tagMinMagnitude), tagMaxMagnitude)))
		dst = binary.BigEndian.AppendUint64(dst, uint64(n.Magnitude)^1<<63)
	default:
		dst = append(dst, byte(tag))
	}
	getNibble := func(i int) byte {
		if i >= n.DigitCount() {
			return 0
		}
		return n.Digit(int64(i)) + 1
	}
	for i := 0; i <= n.DigitCount(); i += 2 {
		dst = append(dst, getNibble(i)<<4|getNibble(i+1))
	}
	if n.Negative {
		dst = complementFrom(dst, start)
	}
	return dst
}

func appendNumberTieBreak(dst []byte, n scalar.Number, text []byte) []byte {
	var buffer [48]byte
	shortest := n.AppendShortest(buffer[:0], len(text))
	if bytes.Compare(text, shortest) < 0 {
		return appendTextKey(dst, tieBelow, text)
	}
	padding, padded := bytes.CutPrefix(text, shortest)
	zeros := padding
	if len(padding) > 0 && bytes.IndexByte(shortest, '.') < 0 {
		zeros, padded = padding[1:], padded && padding[0] == '.'
	}
	if padded && tiePadded+len(padding) < tieAbove && len(bytes.TrimLeft(zeros, "0")) == 0 {
		return append(dst, byte(tiePadded+len(padding)))
	}
	return appendTextKey(dst, tieAbove, text)
}

// appendShortNumberKey is the fast path of appendNumberKey and appendNumberTieBreak for up to 15
// digits, not all zero, with an optional minus and point. It returns false for any other text.
// reverseMask is all ones to complement the key; a separate pass would stall on store forwarding.
func appendShortNumberKey(dst, text []byte, needsTieBreak bool, reverseMask uint64) ([]byte, bool) {
	digits, xorMask := text, reverseMask
	if text[0] == '-' {
		digits, xorMask = text[1:], ^reverseMask
	}
	var x uint64
	var point int
	var ok bool
	if len(digits) <= 8 && cap(digits) >= 8 {
		// Avoid a loop, whose exit branch would be mispredicted for varying lengths.
		x, point, ok = packWord(binary.LittleEndian.Uint64(digits[:8]), len(digits))
	} else {
		x, point, ok = packDigits(digits)
	}
	if !ok {
		return dst, false
	}
	fraction := max(len(digits)-point-1, 0)
	length := (bits.Len64(x) + 3) / 4 // without leading zeros
	magnitude := length - fraction
	if x == 0 || magnitude <= 0 && point != 1 {
		return dst, false
	}
	zeros := bits.TrailingZeros64(x) / 4
	significant := length - zeros
	x = x<<((64-4*length)&63) + 0x1111111111111111<<((64-4*significant)&63)

	dst = slices.Grow(dst, 10)
	key := dst[len(dst) : len(dst)+10]
	key[0] = byte(tagMagnitudeBias+magnitude) ^ byte(xorMask)
	binary.BigEndian.PutUint64(key[1:], x^xorMask)
	dst = dst[:len(dst)+2+significant/2]
	switch {
	case !needsTieBreak:
		return dst, true
	case point > max(magnitude, 1) && reverseMask != 0:
		return complementFrom(appendTextKey(dst, tieBelow, text), len(dst)), true
	case point > max(magnitude, 1):
		return appendTextKey(dst, tieBelow, text), true
	case zeros >= fraction:
		zeros = len(digits) - point
	}
	return append(dst, byte(tiePadded+zeros)^byte(reverseMask)), true
}

// packDigits packs up to 15 digits into one nibble each. It also returns the index of the decimal point,
// or len(text) if there is none.
func packDigits(text []byte) (x uint64, point int, ok bool) {
	point = len(text)
	for i, c := range text {
		if ascii.IsDigit(c) {
			x = x<<4 | uint64(c-'0')
		} else if c == '.' && point == len(text) {
			point = i
		} else {
			return 0, 0, false
		}
	}
	return x, point, len(text) <= 15
}

// packWord is like packDigits for the low n bytes of word.
func packWord(word uint64, n int) (x uint64, point int, ok bool) {
	x = bits.ReverseBytes64(word^(ascii.LowBits*'0')) >> uint(64-8*n)
	point = n
	if nonDigitMask := maskNonDigits(x); nonDigitMask != 0 {
		shift := uint(bits.TrailingZeros64(nonDigitMask)) & 56
		if nonDigitMask&(nonDigitMask-1) != 0 || byte(x>>shift) != '.'^'0' {
			return 0, 0, false
		}
		x, point = x>>shift>>8<<shift|x&(1<<shift-1), n-1-int(shift/8)
	}
	return packNibbles(x), point, true
}

// maskNonDigits returns the high bit of each byte of x that is greater than 9.
func maskNonDigits(x uint64) uint64 {
	return ((x&^ascii.HighBits + ascii.LowBits*(0x80-10)) | x) & ascii.HighBits
}

// packNibbles packs the low nibbles of the bytes of x into 32 bits. The high nibbles must be zero.
func packNibbles(x uint64) uint64 {
	x = (x | x>>4) & 0x00ff00ff00ff00ff
	x = (x | x>>8) & 0x0000ffff0000ffff
	return (x | x>>16) & 0xffffffff
}

// complementFrom inverts the bits of key[start:], which reverses its sort order.
func complementFrom(key []byte, start int) []byte {
	key = slices.Grow(key, 8)
	for i := start; i < len(key); i += 8 {
		word := key[i : i+8]
		binary.LittleEndian.PutUint64(word, ^binary.LittleEndian.Uint64(word))
	}
	return key
}

// AppendNumberKey appends a key that orders like the value of a plain number, and returns false for
// other text. Stored totals and caches contain number, date and text keys, so their encodings must not change.
func AppendNumberKey(dst, text []byte) ([]byte, bool) {
	if len(text) > 0 {
		if key, ok := appendShortNumberKey(dst, text, false, 0); ok {
			return key, true
		}
	}
	n, ok := scalar.ParseNumber(text)
	if !ok {
		return dst, false
	}
	return appendNumberKey(dst, n), true
}

// AppendShort is equivalent to append. For up to 32 bytes it is several times as fast, if both slices have 32 bytes of capacity.
func AppendShort(dst, text []byte) []byte {
	if n := len(dst); len(text) <= 32 && min(cap(text), cap(dst)-n) >= 32 {
		to, from := (*[32]byte)(dst[n:n+32]), (*[32]byte)(text[:32])
		*(*[16]byte)(to[:]) = *(*[16]byte)(from[:])
		*(*[16]byte)(to[16:]) = *(*[16]byte)(from[16:])
		return dst[:n+len(text)]
	}
	return append(dst, text...)
}

// AppendTextKey appends a key that orders like the bytes of text, and is not a prefix of any other key.
func AppendTextKey(dst, text []byte) []byte { return appendTextKey(dst, tagText, text) }
