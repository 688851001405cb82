// Package arena allocates cache memory with anonymous mappings. The memory is outside the Go heap, so the
// garbage collector neither scans it nor counts it toward the heap goal, and pages are committed on first use.
package arena

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// smallPageBytes is the length of the prefix of a mapping that does not use huge pages, so that a small
// input avoids the cost of zeroing one.
const smallPageBytes = 2 << 20

// Map reserves size zeroed bytes. Under an address space limit it may return fewer.
func Map(size int) ([]byte, error) {
	for requestedSize := size; ; size /= 2 {
		memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
		switch {
		case err == nil && size < requestedSize && size > smallPageBytes:
			// Halve the size once more, to leave address space for the Go heap.
			Unmap(memory)
			requestedSize = 0
		case err == nil:
			if size > smallPageBytes {
				adviseHugePages(memory[smallPageBytes:])
			}
			return memory, nil
		case size < smallPageBytes:
			return nil, fmt.Errorf("cannot reserve the cache: %w", err)
		}
	}
}

// Trim releases the pages of memory that lie past its first usedBytes bytes.
func Trim(memory []byte, usedBytes int) {
	if start := (usedBytes/os.Getpagesize() + 1) * os.Getpagesize(); start < len(memory) {
		_ = unix.Madvise(memory[start:], unix.MADV_DONTNEED)
	}
}

// Unmap frees a slice that Map returned. It ignores any other slice.
func Unmap(memory []byte) { _ = unix.Munmap(memory) }
