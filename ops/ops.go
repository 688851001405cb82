// Package ops provides the operations between a source and a sink. Each is a struct of options with a
// Run method. None depends on flags, process exit or the network, and the output of each is identical
// at any cache size, block size and thread count.
package ops

import (
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/sortext"
)

// Resources limits what an operation may use. The zero value of each field selects a default.
type Resources struct {
	Threads   int    // 0 means one per core
	CacheSize int64  // bytes of memory, for an operation that caches
	WorkDir   string // directory for data that exceeds the cache; empty means $TMPDIR, or else /var/tmp

	CompressWork bool // compress work files, which costs CPU time
}

func (r Resources) newSorter(unique bool) *sortext.Sorter {
	return spill.Resources(r).NewSorter(unique)
}

// A Result holds the statistics that only the operation knows. Sources and sinks count the records.
type Result struct {
	Spilled int64 // bytes written to work files
	// BodyRecords is the number of records between the header and footer sections, for a [Route] with rejects.
	BodyRecords int64
}

func newResult(spilledBytes int64, err error) (Result, error) {
	return Result{Spilled: spilledBytes}, err
}
