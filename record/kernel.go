package record

import (
	"encoding/binary"
	"math/bits"

	"github.com/ffkit/ffkit/internal/ascii"
)

// The scanner's kernel has two functions, each with a portable implementation here and a SIMD one:
//
//   - classifyBytes fills m, starting at word index first, with the masks of data, whose length is a nonzero
//     multiple of 64. It reports whether data contains a quote.
//   - flattenBits writes base plus the index of each set bit to out, and returns the count. It may
//     overwrite up to flattenPadding further elements.
//
// scanUnquoted is a fast path for data with no quotes, on processors where it is faster. It combines both
// steps for the bytes a and b, on a multiple of unquotedStride bytes, and reports whether its result is valid.
const (
	flattenPadding = 16
	unquotedStride = 256
)

func classifyPortable(data []byte, m *chunkMasks, first int, newline, delimiter byte) bool {
	var seen uint64
	for w := first; len(data) >= 64; w, data = w+1, data[64:] {
		var newlines, delimiters, quotes uint64
		for i := 0; i < 64; i += 8 {
			x := binary.LittleEndian.Uint64(data[i:])
			newlines |= matchBytes(x, newline) << i
			delimiters |= matchBytes(x, delimiter) << i
			quotes |= matchBytes(x, '"') << i
		}
		m.newline[w], m.separator[w], m.quote[w] = newlines, newlines|delimiters, quotes
		seen |= quotes
	}
	return seen != 0
}

// matchBytes returns an 8-bit mask in which bit i is set if byte i of x equals c.
func matchBytes(x uint64, c byte) uint64 {
	x ^= ascii.LowBits * uint64(c)
	zero := ^((x&^ascii.HighBits + ^uint64(ascii.HighBits)) | x) & ascii.HighBits
	return zero >> 7 * 0x0102040810204080 >> 56
}

func flattenPortable(words []uint64, base uint32, out []uint32) int {
	n := 0
	for _, word := range words {
		for ; word != 0; word &= word - 1 {
			out[n] = base + uint32(bits.TrailingZeros64(word))
			n++
		}
		base += 64
	}
	return n
}
