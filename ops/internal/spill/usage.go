package spill

import (
	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/sortext"
)

// Usage describes the memory of a hash table, and of the sorter that finally receives its contents.
type Usage struct {
	EntryCount, TableBytes int64 // in the hash table
	SecondaryEntryCount    int64 // entries of a second table, whose bytes are included in TableBytes
	ItemCount, ItemBytes   int64 // passed to the sorter
}

// GetTableSize returns the bytes that the hash tables occupy.
func (u Usage) GetTableSize() int64 {
	if u.SecondaryEntryCount == 0 {
		return hashtab.EstimateSize(u.EntryCount, u.TableBytes)
	}
	return hashtab.EstimateSize(u.EntryCount, u.TableBytes) + hashtab.EstimateSize(u.SecondaryEntryCount, 0)
}

// GetRequiredCacheSize returns the smallest cache size that holds both the tables and the sorter.
func (u Usage) GetRequiredCacheSize(threads int) int64 {
	return u.GetTableSize() + sortext.EstimateCacheSize(u.ItemCount, u.ItemBytes, threads)
}

// Add adds each count of other to u.
func (u *Usage) Add(other Usage) {
	*u = Usage{u.EntryCount + other.EntryCount, u.TableBytes + other.TableBytes, u.SecondaryEntryCount + other.SecondaryEntryCount, u.ItemCount + other.ItemCount, u.ItemBytes + other.ItemBytes}
}

// Max returns the maximum of each count.
func (u Usage) Max(other Usage) Usage {
	return Usage{max(u.EntryCount, other.EntryCount), max(u.TableBytes, other.TableBytes), max(u.SecondaryEntryCount, other.SecondaryEntryCount), max(u.ItemCount, other.ItemCount), max(u.ItemBytes, other.ItemBytes)}
}

// Scale returns u with each count multiplied by factor, and capped to avoid overflow.
func (u Usage) Scale(factor float64) Usage {
	scale := func(n int64) int64 { return int64(min(float64(n)*factor, 1<<55)) }
	return Usage{scale(u.EntryCount), scale(u.TableBytes), scale(u.SecondaryEntryCount), scale(u.ItemCount), scale(u.ItemBytes)}
}
