package exact

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// splitEightDigits returns the digits of u, which must be less than 1e8, one per byte in little-endian order.
func splitEightDigits(u uint64) uint64 {
	// Split into two lanes of four digits, four of two, then eight of one.
	x := u/1e4 | u%1e4<<32
	hundreds := x * 10486 >> 20 & 0x0000007f_0000007f
	x = hundreds | (x-100*hundreds)<<16
	tens := x * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (x-10*tens)<<8
}

// AppendInt appends n in decimal. Up to eight digits need no loop or table lookup. It may overwrite
// dst's spare capacity.
func AppendInt(dst []byte, n int64) []byte {
	if uint64(n-1) >= 1e8-1 {
		return strconv.AppendInt(dst, n, 10)
	}
	x := splitEightDigits(uint64(n))
	zeros := bits.TrailingZeros64(x) &^ 7
	dst = slices.Grow(dst, 8)
	binary.LittleEndian.PutUint64(dst[len(dst):len(dst)+8], (x|zeroDigits)>>(zeros&63))
	return dst[:len(dst)+8-zeros/8]
}

// appendShort appends coef with scale digits after the point, as in -0.05 and 12.30. It may
// overwrite dst's spare capacity.
func appendShort(dst []byte, coef int64, scale int) []byte {
	const maxLength = 1 + 8 + 1 + 8 // a sign, a word, a point and a word
	u, signLength := absUint64(coef), int(uint64(coef)>>63)
	if u >= 1e16 || uint(scale) >= 8 {
		return insertPoint(strconv.AppendInt(dst, coef, 10), len(dst)+signLength, scale)
	}
	// keepBit preserves leading zeros: one before the point, or all of them if higher digits were already appended.
	keepBit := uint64(1) << ((56 - 8*scale) & 63)
	if u >= 1e8 {
		dst = AppendInt(dst, coef/1e8)
		u, signLength, keepBit = u%1e8, 0, 1
	}
	x := splitEightDigits(u)
	zeros := bits.TrailingZeros64(x|keepBit) &^ 7
	x |= zeroDigits
	dst = slices.Grow(dst, maxLength)
	out := dst[len(dst) : len(dst)+maxLength]
	point := signLength + 8 - zeros/8 - scale
	out[0] = '-'
	binary.LittleEndian.PutUint64(out[signLength:], x>>(zeros&63))
	binary.LittleEndian.PutUint64(out[point:], x>>((56-8*scale)&63)&^0xff|'.')
	return dst[:len(dst)+point+scale+(scale+7)>>3]
}

// insertPoint inserts a point before the last scale digits of dst[start:], padding with leading zeros if necessary.
func insertPoint(dst []byte, start, scale int) []byte {
	if scale <= 0 {
		return dst
	}
	if missing := scale + 1 - (len(dst) - start); missing > 0 {
		dst = slices.Grow(dst, missing)[:len(dst)+missing]
		copy(dst[start+missing:], dst[start:])
		for i := range missing {
			dst[start+i] = '0'
		}
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

// Append appends n with Scale() fraction digits and no exponent. It may overwrite dst's spare capacity.
func (n Number) Append(dst []byte) []byte {
	if n.big == nil {
		return appendShort(dst, n.coef, n.scale)
	}
	return insertPoint(n.big.Append(dst, 10), len(dst)+max(-n.Sign(), 0), n.scale)
}

// String returns n as [Number.Append] formats it.
func (n Number) String() string { return string(n.Append(make([]byte, 0, 48))) }

// Float64 returns the nearest float, which is an infinity if n is too large.
func (n Number) Float64() float64 {
	if n.big == nil && absUint64(n.coef) <= 1<<53 && n.scale <= maxShortDigits {
		return float64(n.coef) / float64(Pow10[n.scale]) // both are exact, so this rounds once
	}
	f, _ := strconv.ParseFloat(n.String(), 64)
	return f
}

// FromFloat returns f to 15 significant digits, with no trailing zeros. It reports false for NaN
// and the infinities.
func FromFloat(f float64) (Number, bool) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return Number{}, false
	}
	n, ok := Parse(strconv.AppendFloat(make([]byte, 0, 32), f, 'e', 14, 64))
	return n.Trim(), ok
}
