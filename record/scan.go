package record

import (
	"math/bits"
	"slices"
	"sync"
)

// chunkWords is the number of 64-byte words that are classified at a time. 8 KiB of data and its masks
// fit in the L1 cache.
const chunkWords = 128

// ScanSpareCapacity is the spare capacity that a scan's output slice needs to avoid reallocation.
const ScanSpareCapacity = 64*chunkWords + flattenPadding

// chunkMasks holds three bit masks, each with one bit per byte of a chunk.
type chunkMasks struct {
	newline   [chunkWords]uint64
	separator [chunkWords]uint64 // a newline or a delimiter
	quote     [chunkWords]uint64
}

// A ScanResult describes the quoting that a scan encountered.
type ScanResult struct {
	// Multiline is set if a line end lies inside quotes, so that lines and records differ in number.
	Multiline bool
	// Unterminated is set if the data ends inside quotes.
	Unterminated bool
	// StrayQuoteOffset, if not zero, is the offset of a quote that closes in mid-field on a later line than
	// it opened. The scan stops at that offset.
	StrayQuoteOffset int
}

// ScanRecords appends to ends the offset just past each whole record of data, which must begin at
// the start of a record.
func (l Layout) ScanRecords(ends []uint32, data []byte) ([]uint32, ScanResult) {
	return l.scanOffsets(ends, data, false)
}

// ScanFields appends to offsets the offset just past the delimiter or line end that follows each
// field of data, which must begin at the start of a record.
func (l Layout) ScanFields(offsets []uint32, data []byte) ([]uint32, ScanResult) {
	return l.scanOffsets(offsets, data, !l.IsPlainLines())
}

// offsetPool provides scratch space for callers that pass no capacity, because a scan needs far more than its typical result.
var offsetPool = sync.Pool{New: func() any { return new([]uint32) }}

func (l Layout) scanOffsets(out []uint32, data []byte, includeFields bool) ([]uint32, ScanResult) {
	if cap(out) > 0 || len(data) > SampleSize {
		return l.scanInto(out, data, includeFields)
	}
	scratch := offsetPool.Get().(*[]uint32)
	defer offsetPool.Put(scratch)
	var result ScanResult
	*scratch, result = l.scanInto((*scratch)[:0], data, includeFields)
	return append(out, *scratch...), result
}

func (l Layout) scanInto(out []uint32, data []byte, includeFields bool) ([]uint32, ScanResult) {
	var m chunkMasks
	boundaries, eol, delimiter := &m.newline, l.EOL.Byte(), l.EOL.Byte()
	if includeFields {
		boundaries, delimiter = &m.separator, l.Delimiter
	}
	var wordCount int
	hasQuotes := false // in the previous chunk
	q := quoteState{Layout: l, data: data, afterSeparator: 1}
	for base := 0; base < len(data) && q.StrayQuoteOffset == 0; base += 64 * chunkWords {
		chunk := data[base:min(len(data), base+64*chunkWords)]
		out = slices.Grow(out, len(chunk)+flattenPadding)
		if !hasQuotes && q.insideMask == 0 && len(chunk)%unquotedStride == 0 {
			if n, done := scanUnquoted(chunk, eol, delimiter, uint32(base+1), out[len(out):cap(out)]); done {
				out, q.afterSeparator = out[:len(out)+n], 0
				if last := chunk[len(chunk)-1]; last == eol || last == l.Delimiter {
					q.afterSeparator = 1
				}
				continue
			}
		}
		wordCount, hasQuotes = m.classifyChunk(chunk, l)
		if !l.IsPlainLines() && (hasQuotes || q.insideMask|q.afterClosingQuote != 0) {
			q.maskQuoted(&m, boundaries, wordCount, base)
		} else {
			q.afterSeparator = m.separator[wordCount-1] >> 63
		}
		out = out[:len(out)+flattenBits(boundaries[:wordCount], uint32(base+1), out[len(out):cap(out)])]
	}
	for q.StrayQuoteOffset != 0 && len(out) > 0 && int(out[len(out)-1]) > q.StrayQuoteOffset {
		out = out[:len(out)-1]
	}
	q.Unterminated = q.insideMask != 0 && q.StrayQuoteOffset == 0
	return out, q.ScanResult
}

// classifyChunk fills m from chunk, and returns the number of mask words and whether chunk contains a quote.
func (m *chunkMasks) classifyChunk(chunk []byte, l Layout) (wordCount int, hasQuotes bool) {
	wordCount = len(chunk) / 64
	if wordCount > 0 {
		hasQuotes = classifyBytes(chunk[:64*wordCount], m, 0, l.EOL.Byte(), l.Delimiter)
	}
	if rest := chunk[64*wordCount:]; len(rest) > 0 {
		var padded [64]byte // a table's delimiter is never zero, and plain lines use newlines only
		copy(padded[:], rest)
		hasQuotes = classifyBytes(padded[:], m, wordCount, l.EOL.Byte(), l.Delimiter) || hasQuotes
		wordCount++
	}
	return wordCount, hasQuotes
}

// quoteState carries the quoting state from one 64-byte word to the next.
type quoteState struct {
	Layout
	ScanResult
	data              []byte
	insideMask        uint64 // all ones inside quotes
	afterClosingQuote uint64 // 1 if the last byte was a closing quote
	afterSeparator    uint64 // 1 if the last byte was a separator
}

// maskQuoted clears the bits of boundaries that are inside quotes. It assumes that every quote opens or
// closes a field, verifies that each opening quote starts a field, and uses a slow path for words where one does not.
func (q *quoteState) maskQuoted(m *chunkMasks, boundaries *[chunkWords]uint64, words, base int) {
	state, closed, boundary := q.insideMask, q.afterClosingQuote, q.afterSeparator
	var quotedNewlines uint64
	for w := range min(words, chunkWords) {
		quotes, separators := m.quote[w], m.separator[w]
		inside := prefixXOR(quotes) ^ state
		if quotes&inside&^((separators|quotes)<<1|boundary|closed) != 0 {
			quotes = q.findStructuralQuotes(quotes, base+64*w, state != 0, closed != 0)
			inside = prefixXOR(quotes) ^ state
		}
		closing := quotes &^ inside
		for textAfterQuote := (closing<<1 | closed) &^ (separators | quotes); textAfterQuote != 0; textAfterQuote &= textAfterQuote - 1 {
			if offset := base + 64*w + bits.TrailingZeros64(textAfterQuote) - 1; q.StrayQuoteOffset == 0 && q.isStrayQuote(offset) {
				q.StrayQuoteOffset = offset
			}
		}
		quotedNewlines |= m.newline[w] & inside
		boundaries[w] &^= inside
		state, closed, boundary = uint64(int64(inside)>>63), closing>>63, separators>>63
	}
	q.insideMask, q.afterClosingQuote, q.afterSeparator = state, closed, boundary
	q.Multiline = q.Multiline || quotedNewlines != 0
}

// findStructuralQuotes returns the mask of the opening and closing quotes in the word at offset base. It
// excludes literal quotes, as in 5" nail.
func (q *quoteState) findStructuralQuotes(quotes uint64, base int, inside, afterClosingQuote bool) (structural uint64) {
	pairOffset := -1 // the offset at which a quote would be the second of a doubled pair
	if afterClosingQuote {
		pairOffset = base
	}
	for ; quotes != 0; quotes &= quotes - 1 {
		offset := base + bits.TrailingZeros64(quotes)
		if inside || offset == pairOffset || q.isFieldStart(offset) {
			structural |= quotes & -quotes
			inside, pairOffset = !inside, offset+1
		}
	}
	return structural
}

func (q *quoteState) isFieldStart(offset int) bool {
	for offset > 0 && q.data[offset-1] == ' ' && q.Delimiter != ' ' {
		offset--
	}
	return offset == 0 || q.data[offset-1] == q.Delimiter || q.data[offset-1] == q.EOL.Byte()
}

// isStrayQuote reports whether the closing quote at offset is followed by text and was opened on an earlier line.
func (q *quoteState) isStrayQuote(offset int) bool {
	next := offset + 1
	for next < len(q.data) && (q.data[next] == ' ' && q.Delimiter != ' ' || q.data[next] == '\r' && q.EOL != CR) {
		next++
	}
	if next == len(q.data) || q.data[next] == q.Delimiter || q.data[next] == q.EOL.Byte() {
		return false
	}
	for i := offset - 1; q.data[i] != q.EOL.Byte(); i-- {
		if q.data[i] == '"' {
			if i == 0 || q.data[i-1] != '"' {
				return false
			}
			i--
		}
	}
	return true
}

// prefixXOR sets each bit that has an odd number of set bits at or below it.
func prefixXOR(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}
