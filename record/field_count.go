package record

import (
	"errors"
	"math/bits"

	"github.com/ffkit/ffkit/internal/option"
)

// CheckFieldCount returns a bad-row error for the first record of b whose number of fields differs from
// the table's number of columns. It is cheaper than [Fields.Split], because it builds no index.
func (t *Table) CheckFieldCount(b *Block) error {
	if t.IsPlainLines() || t.hasFieldCount(b, len(t.Columns)) {
		return nil
	}
	err := new(Fields).Split(t, b)
	if rowErr, ok := errors.AsType[*Error](err); ok {
		rowErr.Hint += "; " + option.AllowRagged.String() + " accepts any number of fields"
	}
	return err
}

// hasFieldCount reports whether every record of b has fieldCount fields. Record i must end at unquoted
// separator (i+1)*fieldCount, so a long record and a short one cannot cancel out.
func (l Layout) hasFieldCount(b *Block, fieldCount int) bool {
	var m chunkMasks
	var cumulativeCounts [chunkWords]int // separators from the start of the block to the end of each word
	q := quoteState{Layout: l, data: b.Data, afterSeparator: 1}
	row, total, expected, mismatch := 0, 0, 0, 0
	for base := 0; base < len(b.Data) && mismatch == 0; base += 64 * chunkWords {
		chunk := b.Data[base:min(len(b.Data), base+64*chunkWords)]
		words, hasQuotes := m.classifyChunk(chunk, l)
		if hasQuotes || q.insideMask|q.afterClosingQuote != 0 {
			q.maskQuoted(&m, &m.separator, words, base)
		} else {
			q.afterSeparator = m.separator[words-1] >> 63
		}
		for i, word := range m.separator[:words] {
			total += bits.OnesCount64(word)
			cumulativeCounts[i] = total
		}
		for _, end := range b.Ends[row:] {
			offset := uint(end) - 1 - uint(base)
			if offset >= 64*chunkWords {
				break
			}
			word := offset / 64
			expected += fieldCount
			mismatch |= expected ^ (cumulativeCounts[word] - bits.OnesCount64(m.separator[word]>>(offset%64)>>1))
			row++
		}
	}
	return mismatch == 0 && q.StrayQuoteOffset == 0
}
