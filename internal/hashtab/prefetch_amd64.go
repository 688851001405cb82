//go:build !purego

package hashtab

// prefetchSlots prefetches the first slot of each hash's probe sequence.
//
//go:noescape
func prefetchSlots(slots []uint64, hashes []uint32, shift uint)

// prefetchEntries prefetches two bytes of memory for each ref: at offsets 0 and tailOffset from it.
//
//go:noescape
func prefetchEntries(memory []byte, refs []Ref, tailOffset int)
