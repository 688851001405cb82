//go:build !purego

package sortext

// prefetchKeys prefetches the byte of data at each entry's offset.
//
//go:noescape
func prefetchKeys(data []byte, entries []entry)

// prefetchItems prefetches the first, middle and last byte of each entry's item.
//
//go:noescape
func prefetchItems(data []byte, entries []entry)
