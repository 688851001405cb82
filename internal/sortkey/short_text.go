package sortkey

import (
	"encoding/binary"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/record"
)

// A ShortTextEncoder is a fast path for a key that is one column of short unquoted text, as in most aggregations and
// joins. It takes a third of the time of [Encoder.Append].
type ShortTextEncoder struct {
	data         []byte
	offsets      []uint32
	fieldCount   int
	minFirstByte byte // the lowest first byte that guarantees an unquoted text value
}

// NewShortTextEncoder returns the fast path for the loaded block, or false if it does not apply to e's keys.
func (e *Encoder) NewShortTextEncoder() (ShortTextEncoder, bool) {
	if len(e.parts) != 1 || e.hasNullTokens || e.parts[0].column < 0 || !e.parts[0].useTextFastPath || e.fields.FieldOffsets() == nil {
		return ShortTextEncoder{}, false
	}
	if e.parts[0].requiresUTF8 && !e.utf8.IsBlockValid() {
		return ShortTextEncoder{}, false
	}
	w := ShortTextEncoder{data: e.block.Data[:cap(e.block.Data)], offsets: e.fields.FieldOffsets()[e.parts[0].column:], fieldCount: e.fields.Width(), minFirstByte: '9' + 1}
	if e.parts[0].Type == record.Text {
		w.minFirstByte = '"' + 1
	}
	return w, true
}

// textMasks contains, for each text length, the masks of its first seven bytes and of its next eight.
var textMasks = func() (masks [15][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 7)) - 1, 1<<(8*max(n-7, 0)) - 1}
	}
	return masks
}()

// Encode returns the key of record row in the low n bytes of two words, whose other bytes are zero. n is zero if
// the fast path does not apply.
func (w *ShortTextEncoder) Encode(row int) (low, high uint64, n int) {
	bounds := w.offsets[row*w.fieldCount:][:2]
	text, length := w.data[bounds[0]:], bounds[1]-bounds[0]-1
	if length-1 >= 14 || len(text) < 16 || text[0] < w.minFirstByte || text[length-1] <= ' ' {
		return 0, 0, 0
	}
	mask := &textMasks[length]
	low, high = binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[7:])
	// The bytes 0 and 1 need escaping. A borrow affects only higher bytes, so bytes past the text cannot cause a match.
	if ((low-2*ascii.LowBits)&^low&mask[0]|(high-2*ascii.LowBits)&^high&mask[1])&ascii.HighBits != 0 {
		return 0, 0, 0
	}
	return low&mask[0]<<8 | tagText, high & mask[1], int(length) + 2
}
