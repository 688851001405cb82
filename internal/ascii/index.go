package ascii

import (
	"encoding/binary"
	"math/bits"
)

// CountLeading returns the number of bytes at the start of text that are ASCII. On long ASCII text it is
// several times as fast as [unicode/utf8.Valid].
func CountLeading(text []byte) int {
	rest := text
	for len(rest) >= 64 {
		words := (*[64]byte)(rest)
		low := binary.LittleEndian.Uint64(words[0:]) | binary.LittleEndian.Uint64(words[8:]) |
			binary.LittleEndian.Uint64(words[16:]) | binary.LittleEndian.Uint64(words[24:])
		high := binary.LittleEndian.Uint64(words[32:]) | binary.LittleEndian.Uint64(words[40:]) |
			binary.LittleEndian.Uint64(words[48:]) | binary.LittleEndian.Uint64(words[56:])
		if (low|high)&HighBits != 0 {
			break
		}
		rest = rest[64:]
	}
	for ; len(rest) >= 8; rest = rest[8:] {
		if found := binary.LittleEndian.Uint64(rest) & HighBits; found != 0 {
			return len(text) - len(rest) + bits.TrailingZeros64(found)/8
		}
	}
	for len(rest) > 0 && rest[0] < 0x80 {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}
