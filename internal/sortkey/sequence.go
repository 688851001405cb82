package sortkey

import (
	"encoding/binary"
	"math/bits"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/record"
)

// A SequenceEncoder is a fast path for the key of a sequence number: a first field of up to eight digits,
// with no leading zero. It executes a fifth of the instructions of [Encoder.Append].
type SequenceEncoder struct {
	delimiter      byte
	tieBreakLength uint64 // 1 if the key has a tie-break byte
	reverseMask    uint64
}

// NewSequenceEncoder returns the fast path, or nil if it does not apply to e's keys.
func (e *Encoder) NewSequenceEncoder() *SequenceEncoder {
	if len(e.parts) != 1 || e.parts[0].column != 0 || !e.parts[0].useNumberFastPath || e.table.IsPlainLines() || e.hasNullTokens {
		return nil
	}
	c := &SequenceEncoder{delimiter: e.table.Delimiter, reverseMask: e.parts[0].reverseMask}
	if e.parts[0].Type == record.Untyped {
		c.tieBreakLength = 1
	}
	return c
}

// Encode returns the key of record in the high n bytes of key. n is zero if the fast path does not apply.
func (c *SequenceEncoder) Encode(record []byte) (key uint64, n int) {
	if len(record) < 9 {
		return 0, 0
	}
	x := binary.LittleEndian.Uint64(record) ^ (ascii.LowBits * '0')
	length := uint64(bits.TrailingZeros64(maskNonDigits(x))) / 8
	if record[length] != c.delimiter || byte(x)-1 > 8 {
		return 0, 0
	}
	x = packNibbles(bits.ReverseBytes64(x) >> ((64 - 8*length) & 63))
	significant := length - uint64(bits.TrailingZeros64(x|1<<63))/4
	size := 2 + significant/2
	key = (tagMagnitudeBias+length)<<56 | (x<<((64-4*length)&63)+0x1111111111111111<<((64-4*significant)&63))>>8 | c.tieBreakLength*tiePadded<<((56-8*size)&63)
	return key ^ c.reverseMask, int(size + c.tieBreakLength)
}
