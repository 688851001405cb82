package sortext

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/ffkit/ffkit/internal/parallel"
	"github.com/ffkit/ffkit/record"
)

// A cache holds the batches of the current run, copied into an arena.
type cache struct {
	*arena
	segments []segment
	rowCount int
	stats    keyStats
}

// A segment is the copy of one batch in the arena.
type segment struct {
	Batch
	start      int // byte offset in the arena
	firstIndex int // the number of items in earlier segments
}

// hasCapacityFor reports whether the arena can hold b, plus the two entries per record that sorting needs.
func (c *cache) hasCapacityFor(b *Batch) bool {
	return c.usedBytes+len(b.data)+8*b.Len()+2*entrySize+2*entrySize*(c.rowCount+b.Len()) <= len(c.memory)
}

func (c *cache) addBatch(b *Batch) {
	stats := b.computeStats()
	if c.rowCount > 0 {
		last := c.segments[len(c.segments)-1].lastKey()
		stats.recordComparison(bytes.Compare(last, b.Key(0)) > 0)
		stats.ascending = stats.ascending && c.stats.ascending
		stats.descending = stats.descending && c.stats.descending
		stats.prefixLength = min(stats.prefixLength, c.stats.prefixLength, commonPrefixLength(last, b.Key(0)))
	}
	s := segment{start: c.usedBytes, firstIndex: c.rowCount}
	s.data = append(allocate[byte](c.arena, len(b.data))[:0], b.data...)
	s.refs = append(allocate[itemRef](c.arena, b.Len())[:0], b.refs...)
	c.segments = append(c.segments, s)
	c.rowCount += b.Len()
	c.stats = stats
}

func (c *cache) clear() { c.usedBytes, c.segments, c.rowCount = 0, c.segments[:0], 0 }

// sort returns the items in key order. The result is valid until the cache is cleared.
func (c *cache) sort(threads int) sortedItems {
	r := &radixSorter{data: c.memory, entries: allocate[entry](c.arena, c.rowCount)}
	usedBytes := c.usedBytes
	r.scratch = allocate[entry](c.arena, c.rowCount)
	c.usedBytes = usedBytes
	parallel.ForEach(threads, len(c.segments), func(_, i int) {
		s := &c.segments[i]
		entries := r.entries[s.firstIndex:][:s.Len()]
		for i, item := range s.refs {
			item += itemRef(s.start) << offsetShift
			entries[i] = entry{word: loadKeyWord(r.data, item, c.stats.prefixLength), ref: item}
		}
	})
	if c.stats.descending {
		slices.Reverse(r.entries)
	} else if !c.stats.ascending {
		r.sortParallel(group{hi: c.rowCount, depth: c.stats.prefixLength}, threads)
	}
	return sortedItems{data: r.data, entries: r.entries}
}

// writeSorted writes the items to dst in key order. If they were added in ascending or descending order,
// it iterates over the segments and allocates no entries in the arena.
func (c *cache) writeSorted(ctx context.Context, threads int, dst output) error {
	if !c.stats.isOrdered() {
		return c.sort(threads).writeSorted(ctx, threads, dst)
	}
	if c.stats.descending {
		slices.Reverse(c.segments)
	}
	next := 0
	return parallel.RunStream(ctx, threads, func() parallel.Job { return &segmentJob{cache: c, nextIndex: &next, dst: dst} })
}

type segmentJob struct {
	*cache
	nextIndex *int
	dst       output

	index int
	items sortedItems
	block record.Block
}

func (j *segmentJob) Read() error {
	j.index = *j.nextIndex
	if j.index == len(j.segments) {
		return io.EOF
	}
	*j.nextIndex++
	return nil
}

func (j *segmentJob) Work() error {
	s := &j.segments[j.index]
	j.items.data = s.data
	j.items.entries = s.buildEntries(j.items.entries, j.stats.descending)
	if j.index > 0 && !j.stats.descending {
		j.items.previousKey = j.segments[j.index-1].lastKey()
	}
	j.items.gather(&j.block, j.dst.outputFormat)
	return nil
}

func (j *segmentJob) Emit() error { return j.dst.emit(&j.block) }
