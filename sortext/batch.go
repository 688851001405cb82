package sortext

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/record"
)

// An item is a key and its record, with the same layout in memory and in a work file: a 4-byte key
// length, a 4-byte record length, the key, and the record. One cache miss loads both.
const itemHeaderSize = 8

// An itemRef locates an item: 40 bits of offset, 10 of key length and 14 of item size. A length that
// overflows its field is stored as all ones, and is then read from the item's header.
type itemRef uint64

const (
	sizeBits, keyBits = 14, 10
	offsetShift       = sizeBits + keyBits
	sizeMask, keyMask = 1<<sizeBits - 1, 1<<keyBits - 1
)

func makeItemRef(offset, keyLength, size int) itemRef {
	return itemRef(offset)<<offsetShift | itemRef(min(keyLength, keyMask))<<sizeBits | itemRef(min(size, sizeMask))
}

func (r itemRef) offset() int { return int(r >> offsetShift) }

func (r itemRef) keyLength(data []byte) int {
	if n := int(r >> sizeBits & keyMask); n != keyMask {
		return n
	}
	return int(binary.LittleEndian.Uint32(data[r.offset():]))
}

func (r itemRef) size(data []byte) int {
	if n := int(r & sizeMask); n != sizeMask {
		return n
	}
	return itemSize(data[r.offset():])
}

func (r itemRef) key(data []byte) []byte {
	start := r.offset() + itemHeaderSize
	return data[start : start+r.keyLength(data)]
}

func itemSize(item []byte) int {
	lengths := binary.LittleEndian.Uint64(item)
	return itemHeaderSize + int(uint32(lengths)) + int(lengths>>32)
}

// A Batch holds records with their keys. It is independent of any Sorter, so several goroutines can
// each fill their own. The zero value is an empty batch.
type Batch struct {
	data []byte
	refs []itemRef

	hasStats bool
	stats    keyStats
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { b.data, b.refs, b.hasStats = b.data[:0], b.refs[:0], false }

// Len returns the number of records.
func (b *Batch) Len() int { return len(b.refs) }

// Size returns the total length of the keys and records in bytes.
func (b *Batch) Size() int { return len(b.data) - itemHeaderSize*b.Len() }

// Key returns the key of record i.
func (b *Batch) Key(i int) []byte { return b.refs[i].key(b.data) }

// IsAscending reports whether the keys are in non-decreasing order. After Fill it takes constant time.
func (b *Batch) IsAscending() bool { return b.Len() == 0 || b.computeStats().ascending }

func (b *Batch) lastKey() []byte { return b.Key(b.Len() - 1) }

// Append adds record, which may contain any bytes, with its key. No key may be a proper prefix of another.
func (b *Batch) Append(key, record []byte) { b.AppendParts(key, nil, record) }

// AppendParts is like Append for the record that is the concatenation of head and tail.
func (b *Batch) AppendParts(key, head, tail []byte) {
	start := len(b.data)
	b.data = append(binary.LittleEndian.AppendUint64(b.data, 0), key...)
	keyEnd := len(b.data)
	b.data = append(append(b.data, head...), tail...)
	b.refs = append(b.refs, finishItem(b.data, start, keyEnd))
	b.hasStats = false
}

// finishItem writes the header of the item data[start:], whose key ends at keyEnd, and returns its itemRef.
func finishItem(data []byte, start, keyEnd int) itemRef {
	keyLength := keyEnd - start - itemHeaderSize
	binary.LittleEndian.PutUint64(data[start:], uint64(keyLength)|uint64(len(data)-keyEnd)<<32)
	return makeItemRef(start, keyLength, len(data)-start)
}

// A KeyAppender computes the sort keys of a block's records for [Batch.Fill].
type KeyAppender interface {
	// Load selects the block that Append reads.
	Load(block *record.Block) error
	// Append appends the key of record row of the loaded block to dst.
	Append(dst []byte, row int) ([]byte, error)
}

// Fill replaces the contents of b with the records of block, and the keys that encoder computes for them.
func (b *Batch) Fill(encoder KeyAppender, block *record.Block) error {
	b.Reset()
	if err := encoder.Load(block); err != nil {
		return err
	}
	data := slices.Grow(b.data, len(block.Data)+6*itemHeaderSize*block.Len())
	refs := slices.Grow(b.refs, block.Len())[:block.Len()]
	// Fast path: a leading integer column is encoded directly from the record's bytes.
	var counter *sortkey.SequenceEncoder
	if columnEncoder, ok := encoder.(*sortkey.Encoder); ok {
		counter = columnEncoder.NewSequenceEncoder()
	}
	recordStart := uint32(0)
	for row, end := range block.Ends {
		start, record := len(data), block.Data[recordStart:end]
		data = binary.LittleEndian.AppendUint64(data, 0)
		n := 0
		if counter != nil {
			var key uint64
			key, n = counter.Encode(record)
			data = binary.BigEndian.AppendUint64(data, key)[:start+itemHeaderSize+n]
		}
		if n == 0 {
			var err error
			if data, err = encoder.Append(data, row); err != nil {
				return err
			}
		}
		keyEnd := len(data)
		data = append(data, record...)
		refs[row] = finishItem(data, start, keyEnd)
		recordStart = end
	}
	b.data, b.refs = data, refs
	b.computeStats()
	return nil
}

// indexItems rebuilds b.refs from b.data, and truncates b.data after the last complete item.
func (b *Batch) indexItems() {
	data, refs, offset := b.data, b.refs[:0], 0
	for offset+itemHeaderSize <= len(data) {
		size := itemSize(data[offset:])
		if offset+size > len(data) {
			break
		}
		refs = append(refs, makeItemRef(offset, int(binary.LittleEndian.Uint32(data[offset:])), size))
		offset += size
	}
	b.data, b.refs, b.hasStats = data[:offset], refs, false
}

// keyStats holds the properties of a key sequence that are cheap to compute while it is in the CPU cache.
type keyStats struct {
	ascending    bool // the keys are non-decreasing
	descending   bool // the keys are strictly decreasing, so reversing them is a stable sort
	prefixLength int  // the length of the prefix that all keys share
}

// computeStats returns the batch's keyStats and caches them. The result is undefined for an empty batch.
func (b *Batch) computeStats() keyStats {
	if b.hasStats || b.Len() == 0 {
		return b.stats
	}
	first := b.Key(0)
	s := keyStats{ascending: true, descending: true}
	b.data = slices.Grow(b.data, 8) // loadKeyWord reads 8 bytes at the end of a key
	last := loadKeyWord(b.data, b.refs[0], 0)
	for i := 1; i < len(b.refs) && s.isOrdered(); i++ {
		word := loadKeyWord(b.data, b.refs[i], 0)
		s.recordComparison(last > word || last == word && b.refs[i].keyLength(b.data) > 8 && bytes.Compare(b.Key(i-1), b.Key(i)) > 0)
		last = word
	}
	s.prefixLength = commonPrefixLength(first, b.lastKey())
	for i := 1; i < len(b.refs) && s.prefixLength > 0 && !s.isOrdered(); i++ {
		if key := b.Key(i); key[0] != first[0] || s.prefixLength > 1 && !bytes.HasPrefix(key, first[:s.prefixLength]) {
			s.prefixLength = commonPrefixLength(first, key)
		}
	}
	b.stats, b.hasStats = s, true
	return s
}

func (s keyStats) isOrdered() bool { return s.ascending || s.descending }

// recordComparison updates s for one pair of adjacent keys. isDecrease is true if the second is smaller.
func (s *keyStats) recordComparison(isDecrease bool) {
	if isDecrease {
		s.ascending = false
	} else {
		s.descending = false
	}
}

func commonPrefixLength(a, b []byte) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
