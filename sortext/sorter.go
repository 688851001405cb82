// Package sortext is a stable, parallel external merge sort of records by their key bytes.
//
// Records are added to a cache of fixed size. When the cache is full, it is sorted and written to a work
// file as a run. The runs are merged at the end. The result is independent of the cache size and the
// thread count.
package sortext

import (
	"context"
	"encoding/binary"

	"github.com/ffkit/ffkit/internal/parallel"
	"github.com/ffkit/ffkit/internal/tempfile"
	"github.com/ffkit/ffkit/record"
)

// DefaultCacheSize is the cache size in bytes when Options.CacheSize is not positive.
const DefaultCacheSize = 256 << 20

// threadBufferBytes is the measured additional memory usage of more than two threads, on 10-byte records.
const threadBufferBytes = 16 << 20

// Options configures a Sorter and limits its resources.
type Options struct {
	CacheSize int64  // bytes of memory
	WorkDir   string // empty means $TMPDIR, or else /var/tmp
	Threads   int    // zero means every core
	Compress  bool   // compress work files
	Unique    bool   // keep only the first record of each key
}

// A Sorter accepts batches and then outputs their records in key order. The caller must call Close.
type Sorter struct {
	options Options

	cache           cache
	workFile        *tempfile.File // receives new runs
	previousFile    *tempfile.File // holds the runs that a merge pass reads
	runs            []run
	spilledBytes    int64
	maxMeanItemSize int // the largest mean item size of any batch
}

// New returns an empty sorter. Memory is committed only as records are added.
func New(options Options) *Sorter {
	if options.CacheSize <= 0 {
		options.CacheSize = DefaultCacheSize
	}
	// An itemRef has 40 bits of offset, and a histogram has 32-bit counters.
	options.CacheSize = min(options.CacheSize, 128<<30)
	options.Threads = min(parallel.ResolveThreads(options.Threads), 64)
	// The buffers of two threads are in addition to the cache. Those of further threads are deducted from it.
	if options.Threads > 2 && options.CacheSize >= 4*threadBufferBytes {
		options.CacheSize -= threadBufferBytes
	} else {
		options.Threads = min(options.Threads, 2)
	}
	return &Sorter{options: options}
}

// EstimateCacheSize returns a cache size that sorts recordCount records without spilling. size is the total
// length of their keys and records in bytes.
func EstimateCacheSize(recordCount, size int64, threads int) int64 {
	cacheSize := size + recordCount*(itemHeaderSize+8+2*entrySize)
	cacheSize += cacheSize/64 + 256 // each batch is padded
	if parallel.ResolveThreads(threads) > 2 && cacheSize > 3*threadBufferBytes {
		cacheSize += threadBufferBytes
	}
	return cacheSize
}

// Threads returns the thread count that the cache size allows. It also applies to goroutines that fill batches.
func (s *Sorter) Threads() int { return s.options.Threads }

// Add copies b into the sorter. Records with equal keys are output in the order in which they were added.
func (s *Sorter) Add(ctx context.Context, b *Batch) error {
	if b.Len() == 0 {
		return nil
	}
	s.maxMeanItemSize = max(s.maxMeanItemSize, len(b.data)/b.Len())
	if s.cache.arena == nil {
		var err error
		if s.cache.arena, err = newArena(int(s.options.CacheSize)); err != nil {
			return err
		}
	}
	if !s.cache.hasCapacityFor(b) {
		if err := s.Spill(ctx); err != nil {
			return err
		}
	}
	if !s.cache.hasCapacityFor(b) {
		return s.spillRun(func(dst output) error { return new(radixSorter).sortBatch(b).writeSorted(ctx, s.options.Threads, dst) })
	}
	s.cache.addBatch(b)
	return nil
}

// Spill writes the cached records to a work file as one run, even if the cache is not full.
func (s *Sorter) Spill(ctx context.Context) error {
	if s.cache.rowCount == 0 {
		return nil
	}
	defer s.cache.clear()
	return s.spillRun(func(dst output) error { return s.cache.writeSorted(ctx, s.options.Threads, dst) })
}

func (s *Sorter) spillRun(produce func(output) error) error {
	written, err := s.writeRun(produce)
	s.runs = append(s.runs, written)
	return err
}

// Drain calls write with each block of sorted records. Add must not be called afterwards.
func (s *Sorter) Drain(ctx context.Context, write func(*record.Block) error) error {
	return s.drain(ctx, output{unique: s.options.Unique, write: write})
}

// DrainKeyed is like Drain, but calls visit for each record with its key. visit must not retain either slice.
func (s *Sorter) DrainKeyed(ctx context.Context, visit func(key, record []byte) error) error {
	return s.drain(ctx, output{includeKeys: true, unique: s.options.Unique, write: func(b *record.Block) error {
		for i := range b.Len() {
			item := b.Record(i)
			keyEnd := itemHeaderSize + binary.LittleEndian.Uint32(item)
			if err := visit(item[itemHeaderSize:keyEnd], item[keyEnd:]); err != nil {
				return err
			}
		}
		return nil
	}})
}

func (s *Sorter) drain(ctx context.Context, dst output) error {
	c, threads := &s.cache, s.options.Threads
	if len(s.runs) == 0 {
		if c.rowCount == 0 {
			return nil
		}
		return c.writeSorted(ctx, threads, dst)
	}
	// The last run stays in memory if the cache also has capacity for the other runs' buffers.
	if c.rowCount > 0 {
		if freeBytes := s.options.CacheSize - int64(c.usedBytes+entrySize*c.rowCount); int64(len(s.runs)) < min(freeBytes/s.minMemoryPerRun(), maxFanIn) {
			last := &memoryStream{items: c.sort(threads)}
			c.trim()
			return mergeStreams(ctx, append(s.openRuns(s.runs, freeBytes), last), threads, dst)
		}
	}
	if err := s.Spill(ctx); err != nil {
		return err
	}
	c.unmap()
	c.arena = nil
	for len(s.runs) > s.maxRunsPerMerge() {
		if err := s.runMergePass(ctx); err != nil {
			return err
		}
	}
	return mergeStreams(ctx, s.openRuns(s.runs, s.options.CacheSize), threads, dst)
}

// AddMerged merges streams, each of which is sorted, into one run without using the cache.
func (s *Sorter) AddMerged(ctx context.Context, streams []Stream) error {
	if err := s.Spill(ctx); err != nil {
		return err
	}
	return s.spillRun(func(dst output) error { return mergeStreams(ctx, streams, s.options.Threads, dst) })
}

// SpilledBytes returns the number of bytes written to work files.
func (s *Sorter) SpilledBytes() int64 { return s.spilledBytes }

// Close frees the cache and the work files.
func (s *Sorter) Close() {
	s.cache.unmap()
	s.workFile.Close()
	s.previousFile.Close()
	s.cache, s.workFile, s.previousFile = cache{}, nil, nil
}
