package hashtab

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/ffkit/ffkit/internal/arena"
)

// A Ref is an offset into a table's heap, in 8-byte words. Zero is the null reference.
type Ref uint32

// MaxSize is the largest byte count that a caller should store in a table. It is half of what a Ref can address.
const MaxSize = 16 << 30

// A heap is a contiguous bump allocator. Growth moves it, so a slice of it is valid only until the next allocation.
type heap struct {
	memory      []byte
	usedBytes   int
	reserveSize int                 // bytes of address space to reserve once the heap is mapped
	freeLists   [sizeClassCount]Ref // the head of the free list of each size class
}

// maxGoHeapSize is the largest allocation that uses the Go heap instead of an anonymous mapping.
const maxGoHeapSize = 256 << 10

// paddingBytes is the number of bytes that may be read past the end of any allocation.
const paddingBytes = 128

// allocateZeroed returns at least size zeroed bytes. If it maps them, it returns up to reserveSize bytes,
// because untouched pages use no physical memory.
func allocateZeroed(size, reserveSize int) []byte {
	if size > maxGoHeapSize {
		memory, _ := arena.Map(max(size, reserveSize))
		if len(memory) >= size {
			return memory
		}
		arena.Unmap(memory)
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(make([]uint64, size/8)))), size)
}

// allocate returns a Ref to size uninitialized bytes. size must be a multiple of 8.
func (h *heap) allocate(size int) Ref {
	offset := max(h.usedBytes, 8)
	if offset+size+paddingBytes > len(h.memory) {
		grown := allocateZeroed(max(2*(offset+size+paddingBytes), 4<<10), h.reserveSize)
		copy(grown, h.memory[:h.usedBytes])
		arena.Unmap(h.memory)
		h.memory = grown
	}
	h.usedBytes = offset + size
	return Ref(offset / 8)
}

// Bytes returns the heap's memory from r to its end.
func (h *heap) Bytes(r Ref) []byte { return h.memory[8*int(r):] }

// Word returns a pointer to the 8 bytes at r.
func (h *heap) Word(r Ref) *uint64 { return (*uint64)(unsafe.Pointer(&h.memory[8*int(r)])) }

// RefPair returns a pointer to the 8 bytes at r as two Refs, which may also be used as counters.
func (h *heap) RefPair(r Ref) *[2]Ref { return (*[2]Ref)(unsafe.Pointer(&h.memory[8*int(r)])) }

// A blob is a 4-byte link for the caller's use, a 4-byte length, and the data. Its size is rounded up
// by at most 1/8 to a size class, so that freed blobs can be reused.
const (
	blobHeaderSize = 8
	sizeClassCount = 8 * 32
)

// computeSizeClass returns the size class and the allocated size of a blob with n data bytes.
func computeSizeClass(n int) (class, size int) {
	words := (blobHeaderSize + n + 7) / 8
	shift := max(bits.Len(uint(words))-4, 0)
	steps := (words + 1<<shift - 1) >> shift
	return 8*shift + steps, 8 * steps << shift
}

// BlobSize returns the allocated size of a blob with n data bytes.
func BlobSize(n int) int {
	_, size := computeSizeClass(n)
	return size
}

// NewBlob allocates a blob with n uninitialized data bytes and a zero link.
func (h *heap) NewBlob(n int) Ref {
	class, size := computeSizeClass(n)
	r := h.freeLists[class]
	if r == 0 {
		r = h.allocate(size)
	} else {
		h.freeLists[class] = *h.Link(r)
	}
	*h.RefPair(r) = [2]Ref{0, Ref(n)}
	return r
}

// StoreBlob copies data to a new blob. data must not alias the table's memory, which may move.
func (h *heap) StoreBlob(data []byte) Ref {
	r := h.NewBlob(len(data))
	copy(h.Blob(r), data)
	return r
}

// Blob returns the data of the blob at r.
func (h *heap) Blob(r Ref) []byte {
	blob := h.Bytes(r)
	return blob[blobHeaderSize:][:binary.NativeEndian.Uint32(blob[4:])]
}

// Link returns a pointer to the link of the blob at r.
func (h *heap) Link(r Ref) *Ref { return &h.RefPair(r)[0] }

// FreeBlob adds the blob at r to its free list and returns its data length. It returns 0 if r is zero.
func (h *heap) FreeBlob(r Ref) int {
	if r == 0 {
		return 0
	}
	n := len(h.Blob(r))
	class, _ := computeSizeClass(n)
	*h.Link(r), h.freeLists[class] = h.freeLists[class], r
	return n
}
