package spill

import (
	"context"

	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// An ItemSorter is an external sorter that accepts one item at a time.
type ItemSorter struct {
	*sortext.Sorter
	ctx   context.Context
	batch sortext.Batch
	Err   error // the first error; later items are dropped
}

// NewItemSorter returns a sorter with a cache of size bytes. The caller must call Release.
func (r Resources) NewItemSorter(ctx context.Context, size int64) *ItemSorter {
	r.CacheSize = max(size, 1)
	return &ItemSorter{Sorter: r.NewSorter(false), ctx: ctx}
}

// AddItem adds the concatenation of head and tail under key. It copies its arguments.
func (s *ItemSorter) AddItem(key, head, tail []byte) {
	s.batch.AppendParts(key, head, tail)
	if s.batch.Size()+8*s.batch.Len() >= record.BlockSize/4 {
		s.flushBatch()
	}
}

func (s *ItemSorter) flushBatch() {
	if s.Err == nil {
		s.Err = s.Add(s.ctx, &s.batch)
	}
	s.batch.Reset()
}

// StartSpilling writes the buffered items to a work file, unless the sorter has already spilled. An operation
// thus spills as soon as it exceeds its cache size, even if a sorter at [MinSorterCacheSize] has free capacity.
func (s *ItemSorter) StartSpilling() error {
	if s.SpilledBytes() == 0 {
		s.flushBatch()
		if s.Err == nil {
			s.Err = s.Spill(s.ctx)
		}
	}
	return s.Err
}

// DrainItems calls visit for each item in key order.
func (s *ItemSorter) DrainItems(visit func(key, item []byte) error) error {
	s.flushBatch()
	if s.Err != nil {
		return s.Err
	}
	return s.DrainKeyed(s.ctx, visit)
}

// Release closes the sorter and adds the size of its work files to *spilledBytes. s may be nil.
func (s *ItemSorter) Release(spilledBytes *int64) {
	if s != nil {
		*spilledBytes += s.SpilledBytes()
		s.Close()
	}
}

// MinSorterCacheSize is the minimum cache of a sorter that coexists with a full hash table. Two fit in the memory
// that a command may use beyond its cache, and with less, multi-pass merging would dominate the run time.
const MinSorterCacheSize = 3 << 20
