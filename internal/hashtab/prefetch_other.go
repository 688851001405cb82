//go:build !amd64 || purego

package hashtab

func prefetchSlots([]uint64, []uint32, uint) {}

func prefetchEntries([]byte, []Ref, int) {}
