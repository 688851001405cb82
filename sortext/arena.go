package sortext

import (
	"unsafe"

	pages "github.com/ffkit/ffkit/internal/arena"
)

// An arena is a bump allocator over one mapping, which backs the sort cache.
type arena struct {
	memory    []byte
	usedBytes int
}

func newArena(size int) (*arena, error) {
	memory, err := pages.Map(size)
	if err != nil {
		return nil, err
	}
	return &arena{memory: memory}, nil
}

// allocate returns a slice of n values from a, which must have the capacity. T contains no pointers.
func allocate[T byte | itemRef | entry](a *arena, n int) []T {
	var value T
	size := n * int(unsafe.Sizeof(value))
	memory := a.memory[a.usedBytes : a.usedBytes+size]
	a.usedBytes += (size + entrySize - 1) &^ (entrySize - 1)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), n)
}

// trim releases the pages past usedBytes.
func (a *arena) trim() { pages.Trim(a.memory, a.usedBytes) }

func (a *arena) unmap() {
	if a != nil {
		pages.Unmap(a.memory)
	}
}
