// Package hashtab implements the hash table for grouping, ranking and joins. It contains no pointers,
// tracks its memory usage, and looks up keys in batches so that their cache misses overlap.
package hashtab

import (
	"iter"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/ffkit/ffkit/internal/arena"
)

// A Table maps keys to values of any size, with linear probing. Find is safe for concurrent use while no
// goroutine modifies the table.
type Table struct {
	heap
	// An empty slot is zero. Any other has a hash in its high 32 bits and the Ref of an entry in its low
	// 32 bits. An entry is an encoded key followed by its value. Probing starts at index hash >> shift.
	slots      []uint64
	slotMemory []byte
	shift      uint
	entryCount int
}

const (
	minSlots = 64
	// BatchSize is the maximum number of keys that may be added between two checks of Size.
	BatchSize = 256
	// maxCachedSlots is the largest slot count at which the slots and their entries fit in the CPU cache.
	maxCachedSlots = 8 << 10
)

// New returns an empty table that reserves address space for size bytes. The caller must call Close.
func New(size int64) *Table {
	t := &Table{reserveSize: int(min(size, MaxSize))}
	t.resize(minSlots)
	return t
}

// Len returns the number of keys.
func (t *Table) Len() int { return t.entryCount }

// UsedBytes returns the total size of the entries and blobs.
func (t *Table) UsedBytes() int64 { return int64(t.usedBytes) }

// Size returns UsedBytes plus the peak size of the slots while another BatchSize keys are added.
func (t *Table) Size() int64 { return EstimateSize(int64(t.entryCount), t.UsedBytes()) }

// EstimateSize returns the Size of a table with entryCount entries that occupy usedBytes bytes.
func EstimateSize(entryCount, usedBytes int64) int64 {
	// The factor is 12 bytes per slot, not 8, because the old and new slots coexist during a resize.
	return usedBytes + 12<<bits.Len64(uint64(entryCount+min(entryCount, BatchSize)+minSlots)*8/5)
}

// EntrySize returns the allocated size of an entry with a key of keySize bytes and a value of valueSize bytes.
func EntrySize(keySize, valueSize int) int {
	return alignToWord(lengthSize+keySize) + alignToWord(valueSize)
}

func (t *Table) resize(n int) {
	oldSlots, oldMemory := t.slots, t.slotMemory
	t.slotMemory = allocateZeroed(8*n, 0)
	t.slots = unsafe.Slice((*uint64)(unsafe.Pointer(&t.slotMemory[0])), n)
	t.shift = uint(32 - bits.TrailingZeros(uint(n)))
	for _, slot := range oldSlots {
		if slot != 0 {
			index := int(slot >> 32 >> t.shift)
			for t.slots[index] != 0 {
				index = (index + 1) & (n - 1)
			}
			t.slots[index] = slot
		}
	}
	arena.Unmap(oldMemory)
}

// findSlot returns the slot that contains encodedKey, or else the empty slot in which to insert it.
func (t *Table) findSlot(encodedKey []byte, hash uint32) (slot *uint64) {
	for index := int(hash >> (t.shift & 31)); ; index = (index + 1) & (len(t.slots) - 1) {
		slot = &t.slots[index]
		if *slot == 0 || uint32(*slot>>32) == hash && hasKey(encodedKey, t.Bytes(Ref(*slot))) {
			return slot
		}
	}
}

// Find sets refs[i] to the value of key from+i, or to zero if that key is absent.
func (t *Table) Find(keys *Keys, from int, refs []Ref) {
	hashes := keys.hashes[from:][:len(refs)]
	if len(t.slots) <= maxCachedSlots {
		for i, hash := range hashes {
			refs[i] = t.findValue(keys.encodedKey(from+i), hash)
		}
		return
	}
	// The lookup is a three-stage software pipeline: prefetch the slot, prefetch the entry, compare the key.
	// The stages of one key are 3*stride keys apart, which gives each prefetch time to complete.
	const stride = 8
	clampIndex := func(i int) int { return min(max(i, 0), len(refs)) }
	tailOffset := t.estimateTailOffset()
	for index := -6 * stride; index < len(refs); index += stride {
		prefetchSlots(t.slots, hashes[clampIndex(index+6*stride):clampIndex(index+7*stride)], t.shift)
		lo, hi := clampIndex(index+3*stride), clampIndex(index+4*stride)
		t.findCandidates(hashes[lo:hi], refs[lo:hi])
		prefetchEntries(t.memory, refs[lo:hi], tailOffset)
		for i := clampIndex(index); i < clampIndex(index+stride); i++ {
			if encodedKey := keys.encodedKey(from + i); refs[i] != 0 && hasKey(encodedKey, t.Bytes(refs[i])) {
				refs[i] += Ref(len(encodedKey) / 8)
			} else if refs[i] != 0 {
				refs[i] = t.findValue(encodedKey, hashes[i])
			}
		}
	}
}

func (t *Table) findValue(encodedKey []byte, hash uint32) Ref {
	if entry := Ref(*t.findSlot(encodedKey, hash)); entry != 0 {
		return entry + Ref(len(encodedKey)/8)
	}
	return 0
}

// findCandidates sets entries[i] to the first entry with hashes[i], or to zero, without comparing keys.
func (t *Table) findCandidates(hashes []uint32, entries []Ref) {
	slots, shift := t.slots, t.shift&31
	for i, hash := range hashes {
		index := int(hash >> shift)
		for uint32(slots[index]>>32) != hash && slots[index] != 0 {
			index = (index + 1) & (len(slots) - 1)
		}
		entries[i] = Ref(slots[index])
	}
}

// Prefetch prefetches the first bytes of blobs, unless the table fits in the CPU cache.
func (t *Table) Prefetch(blobs []Ref) {
	if len(t.slots) > maxCachedSlots {
		prefetchEntries(t.memory, blobs, 16)
	}
}

// estimateTailOffset returns the offset of the last word of an average entry, capped at 64.
func (t *Table) estimateTailOffset() int { return min(t.usedBytes/(t.entryCount+1)-8, 64) }

// Add returns the value of key i. If the key is absent, Add inserts it with a zeroed value of size bytes.
func (t *Table) Add(keys *Keys, i, size int) (value Ref, added bool) {
	encodedKey, hash := keys.encodedKey(i), keys.hashes[i]
	slot := t.findSlot(encodedKey, hash)
	if *slot != 0 {
		return Ref(*slot) + Ref(len(encodedKey)/8), false
	}
	entry := t.allocate(len(encodedKey) + alignToWord(size))
	copy(t.Bytes(entry), encodedKey)
	value = entry + Ref(len(encodedKey)/8)
	clear(t.Bytes(value)[:size])
	*slot = uint64(hash)<<32 | uint64(entry)
	t.entryCount++
	if 8*t.entryCount > 5*len(t.slots) {
		t.resize(2 * len(t.slots))
	}
	return value, true
}

// An Entry is a key of a table, with its value and hash.
type Entry struct {
	Key   []byte
	Value Ref
	Hash  uint32
}

// All yields the entries in approximate hash order. The caller must not add to the table during iteration.
func (t *Table) All() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var occupiedSlots [4 * minSlots]uint64
		var refs [len(occupiedSlots)]Ref
		for slots := range slices.Chunk(t.slots, len(occupiedSlots)) {
			n := 0
			for _, slot := range slots {
				occupiedSlots[n], refs[n] = slot, Ref(slot)
				n += int(min(slot, 1))
			}
			// The CPU drops prefetches when its queue is full, so only stride entries are prefetched at a time.
			const stride = 4
			tailOffset := t.estimateTailOffset()
			prefetchEntries(t.memory, refs[:min(2*stride, n)], tailOffset)
			for i, slot := range occupiedSlots[:n] {
				if i%stride == 0 {
					prefetchEntries(t.memory, refs[min(i+2*stride, n):min(i+3*stride, n)], tailOffset)
				}
				key := decodeKey(t.Bytes(Ref(slot)))
				if !yield(Entry{key, Ref(slot) + Ref(alignToWord(lengthSize+len(key))/8), uint32(slot >> 32)}) {
					return
				}
			}
		}
	}
}

// Reset empties the table and keeps its memory.
func (t *Table) Reset() {
	clear(t.slots)
	t.usedBytes, t.entryCount, t.freeLists = 0, 0, [sizeClassCount]Ref{}
}

// Close frees the memory and leaves the table empty.
func (t *Table) Close() {
	arena.Unmap(t.memory)
	arena.Unmap(t.slotMemory)
	*t = Table{reserveSize: t.reserveSize}
	t.resize(minSlots)
}
