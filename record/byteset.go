package record

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A ByteSet is a set of ASCII bytes that also contains either all non-ASCII bytes or none.
type ByteSet struct {
	// Bit h of nibbleTable[l] is set for the byte with high nibble h and low nibble l.
	nibbleTable  [16]byte
	nonASCIIMask uint64 // all ones if the set contains the non-ASCII bytes
}

// NewByteSet returns the set of the bytes in members. Any non-ASCII byte adds all non-ASCII bytes.
func NewByteSet(members string) *ByteSet {
	s := new(ByteSet)
	for _, c := range []byte(members) {
		if c >= 0x80 {
			s.nonASCIIMask = ^uint64(0)
		} else {
			s.nibbleTable[c&15] |= 1 << (c >> 4)
		}
	}
	return s
}

// Has reports whether c belongs to the set.
func (s *ByteSet) Has(c byte) bool {
	return s.nibbleTable[c&15]>>(c>>4)&1 != 0 || c&byte(s.nonASCIIMask) >= 0x80
}

// A Bitmap has one bit for each byte of a text.
type Bitmap []byte

// BuildBitmap returns the bitmap of the bytes of data that are in the set, and whether there are any. It reuses m's memory.
func (s *ByteSet) BuildBitmap(m Bitmap, data []byte) (_ Bitmap, found bool) {
	alignedLength := len(data) &^ 63
	m = slices.Grow(m[:0], alignedLength/8+16)[:alignedLength/8+16]
	clear(m[alignedLength/8:])
	if alignedLength > 0 {
		found = buildBitmap(s, m, data[:alignedLength])
	}
	return m, buildBitmapPortable(s, m[alignedLength/8:], data[alignedLength:]) || found
}

func buildBitmapPortable(s *ByteSet, m Bitmap, data []byte) bool {
	var seen byte
	for i := 0; i < len(data); i += 8 {
		var mask byte
		for j, c := range data[i:min(i+8, len(data))] {
			mask |= (s.nibbleTable[c&15]>>(c>>4)&1 | c&byte(s.nonASCIIMask)>>7) << j
		}
		m[i/8] = mask
		seen |= mask
	}
	return seen != 0
}

// MinLoadedBits is the minimum number of valid bits that [Bitmap.LoadBits] returns.
const MinLoadedBits = 56

// LoadBits returns the bits that start at offset, with the first in the lowest position.
func (m Bitmap) LoadBits(offset int) uint64 {
	return binary.LittleEndian.Uint64(m[offset>>3:]) >> (offset & 7)
}

// NextSetBit returns the offset of the first set bit in [from, to), or to if there is none.
func (m Bitmap) NextSetBit(from, to int) int {
	for ; from < to; from += MinLoadedBits {
		if w := m.LoadBits(from); w != 0 {
			return min(from+bits.TrailingZeros64(w), to)
		}
	}
	return to
}
