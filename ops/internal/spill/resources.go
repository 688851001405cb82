package spill

import (
	"cmp"

	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/internal/parallel"
	"github.com/ffkit/ffkit/sortext"
)

// Resources limits the threads, memory and disk of an operation. It has the fields of ops.Resources.
type Resources struct {
	Threads   int    // 0 means one per core
	CacheSize int64  // in bytes; 0 means the operation's default
	WorkDir   string // directory for work files; empty means $TMPDIR or /var/tmp

	CompressWork bool
}

// SortedCacheSize is the default cache size of an operation on sorted input.
const SortedCacheSize = 8 << 20

// NewSorter returns an external sorter limited by r. If unique is set, it keeps only the first item of each key.
func (r Resources) NewSorter(unique bool) *sortext.Sorter {
	return sortext.New(sortext.Options{
		CacheSize: r.CacheSize, WorkDir: r.WorkDir, Threads: r.Threads, Compress: r.CompressWork, Unique: unique,
	})
}

// GetTableCacheSize returns CacheSize or its default, capped at the maximum size of a hash table.
func (r Resources) GetTableCacheSize() int64 {
	return min(cmp.Or(r.CacheSize, sortext.DefaultCacheSize), hashtab.MaxSize)
}

// ForHashTable returns r adjusted for an operation that has a hash table. A small cache is limited to two
// threads, because more worker buffers plus the sorters at [MinSorterCacheSize] would exceed the memory bound.
func (r Resources) ForHashTable() Resources {
	r.CacheSize = r.GetTableCacheSize()
	if r.CacheSize < SortedCacheSize {
		r.Threads = min(parallel.ResolveThreads(r.Threads), 2)
	}
	return r
}

// GetEstimationCacheSize returns the cache size to use while estimating. Measuring a hash table is more accurate
// than counting spilled items, so a small cache is raised to [MinSorterCacheSize].
func (r Resources) GetEstimationCacheSize() int64 {
	return max(r.GetTableCacheSize(), MinSorterCacheSize)
}
