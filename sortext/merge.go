package sortext

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sort"

	"github.com/ffkit/ffkit/internal/parallel"
	"github.com/ffkit/ffkit/record"
)

// A Stream produces records in key order.
type Stream interface {
	// Next replaces the contents of b with at least one record, or returns io.EOF.
	Next(b *Batch) error
}

// Merge calls write with the records of streams in key order. Records with equal keys are ordered by stream index.
func Merge(ctx context.Context, streams []Stream, threads int, write func(*record.Block) error) error {
	return mergeStreams(ctx, streams, threads, output{write: write})
}

// mergeStreams merges one chunk of the key range at a time. It reads the items up to a bound from every
// stream, and a worker radix sorts them within its CPU cache. The merge is therefore parallel, and the
// cost per record is independent of the number of streams.
func mergeStreams(ctx context.Context, streams []Stream, threads int, dst output) error {
	m := &merger{}
	for _, s := range streams {
		m.cursors = append(m.cursors, &cursor{stream: s})
	}
	return parallel.RunStream(ctx, threads, func() parallel.Job { return &mergeJob{merger: m, dst: dst} })
}

const (
	// A chunk uses at least minChunkSize bytes, to amortize scheduling, and at most about maxChunkSize
	// bytes, to fit in a worker's CPU cache.
	minChunkSize = record.BlockSize * 3 / 4
	maxChunkSize = record.BlockSize * 3 / 2
	// itemOverhead is the memory per item in addition to its bytes: an itemRef, two entries and an end offset.
	itemOverhead = 8 + 2*entrySize + 4
)

type merger struct {
	cursors   []*cursor
	chunkSize int    // the memory usage of the chunk being read
	rangeEnds []int  // the end index in that chunk of each stream's range, at least two per readRanges call
	lastKey   []byte // the greatest key read so far, or nil
}

// A cursor holds a stream's current batch. Items from index start on are unmerged, and those in
// [start, end) are selected for the current chunk.
type cursor struct {
	stream     Stream
	batch      Batch
	start, end int
}

// selectedBytes returns the bytes of the items in [start, end).
func (c *cursor) selectedBytes() []byte {
	if c.end == c.start {
		return nil
	}
	last := c.batch.refs[c.end-1]
	return c.batch.data[c.batch.refs[c.start].offset() : last.offset()+last.size(c.batch.data)]
}

// readRanges appends the next range of items from each stream to b. It appends nothing if all streams have ended.
func (m *merger) readRanges(b *Batch) error {
	if err := m.refillCursors(); err != nil || len(m.cursors) == 0 {
		return err
	}
	// Keys past the end of a batch are unknown, so the initial bound is the smallest last key of any batch.
	boundIndex := 0
	for i, c := range m.cursors {
		c.end = c.batch.Len()
		if o := m.cursors[boundIndex]; bytes.Compare(c.batch.Key(c.end-1), o.batch.Key(o.end-1)) < 0 {
			boundIndex = i
		}
	}
	for {
		size, largestIndex := m.applyBound(boundIndex)
		c := m.cursors[largestIndex]
		if size <= maxChunkSize || c.end-c.start == 1 {
			m.chunkSize += size
			break
		}
		boundIndex = largestIndex
		c.end = c.start + max((c.end-c.start)*(maxChunkSize*3/4)/size, 1)
	}
	o := m.cursors[boundIndex]
	m.lastKey = append(slices.Grow(m.lastKey[:0], 1), o.batch.Key(o.end-1)...)
	// Each range is sorted, so the keyStats follow from the ranges' first and last keys.
	if b.Len() > 0 {
		b.stats.prefixLength = min(b.stats.prefixLength, commonPrefixLength(b.Key(0), m.lastKey))
	} else {
		b.stats = keyStats{ascending: true, prefixLength: len(m.lastKey)}
	}
	rangeCount := 0
	if len(m.cursors) == 1 {
		m.rangeEnds = append(m.rangeEnds, b.Len())
	}
	for _, c := range m.cursors {
		m.rangeEnds = append(m.rangeEnds, b.Len()+c.end-c.start)
		if c.end == c.start {
			continue
		}
		b.stats.prefixLength = min(b.stats.prefixLength, commonPrefixLength(c.batch.Key(c.start), m.lastKey))
		shift := itemRef(len(b.data)-c.batch.refs[c.start].offset()) << offsetShift
		for _, item := range c.batch.refs[c.start:c.end] {
			b.refs = append(b.refs, item+shift)
		}
		b.data = append(b.data, c.selectedBytes()...)
		c.start = c.end
		rangeCount++
	}
	b.stats.ascending = b.stats.ascending && rangeCount == 1
	b.hasStats = true
	return nil
}

// applyBound shrinks every cursor's selection to the items that sort no later than the last one selected by
// cursor boundIndex. It returns the total memory usage of the selections and the index of the largest.
func (m *merger) applyBound(boundIndex int) (size, largestIndex int) {
	bound := m.cursors[boundIndex].batch.Key(m.cursors[boundIndex].end - 1)
	maxSize := 0
	for i, c := range m.cursors {
		if i != boundIndex {
			c.end = c.start + sort.Search(c.end-c.start, func(n int) bool {
				order := bytes.Compare(c.batch.Key(c.start+n), bound)
				return order > 0 || order == 0 && i > boundIndex
			})
		}
		n := len(c.selectedBytes()) + itemOverhead*(c.end-c.start)
		size += n
		if n > maxSize {
			maxSize, largestIndex = n, i
		}
	}
	return size, largestIndex
}

func (m *merger) refillCursors() error {
	for i, c := range m.cursors {
		if c.start < c.batch.Len() {
			continue
		}
		c.start = 0
		if err := c.stream.Next(&c.batch); err == io.EOF {
			m.cursors[i] = nil
		} else if err != nil {
			return err
		}
	}
	m.cursors = slices.DeleteFunc(m.cursors, func(c *cursor) bool { return c == nil })
	return nil
}

type mergeJob struct {
	*merger
	dst         output
	previousKey []byte
	pairEnds    []int // a copy of merger.rangeEnds if at most two streams remain, else empty
	batch       Batch
	sorter      radixSorter
	block       record.Block
}

func (j *mergeJob) Read() (err error) {
	if j.lastKey != nil {
		j.previousKey = append(slices.Grow(j.previousKey[:0], 1), j.lastKey...)
	}
	j.batch.Reset()
	isTwoWay := len(j.cursors) <= 2
	j.rangeEnds, j.pairEnds = j.rangeEnds[:0], j.pairEnds[:0]
	for j.chunkSize = 0; j.chunkSize < minChunkSize && len(j.cursors) > 0 && err == nil; {
		err = j.readRanges(&j.batch)
	}
	if isTwoWay {
		j.pairEnds = append(j.pairEnds, j.rangeEnds...)
	}
	if err == nil && len(j.batch.data) == 0 {
		return io.EOF
	}
	return err
}

func (j *mergeJob) Work() error {
	var items sortedItems
	if len(j.pairEnds) > 0 {
		items = j.sorter.mergePairs(&j.batch, j.pairEnds)
	} else {
		items = j.sorter.sortBatch(&j.batch)
	}
	items.previousKey = j.previousKey
	items.gather(&j.block, j.dst.outputFormat)
	return nil
}

func (j *mergeJob) Emit() error { return j.dst.emit(&j.block) }

// mergePairs sorts b, which consists of pairs of sorted ranges that end at the indexes in ends. Each pair
// sorts before the next. One comparison per record is cheaper than a radix sort.
func (r *radixSorter) mergePairs(b *Batch, ends []int) sortedItems {
	r.entries = slices.Grow(r.entries[:0], b.Len())[:b.Len()]
	data, out := b.data, r.entries
	for start := 0; len(ends) > 0; start, ends = ends[1], ends[2:] {
		first, second := b.refs[start:ends[0]], b.refs[ends[0]:ends[1]]
		for ; len(first)+len(second) > 0; out = out[1:] {
			if len(second) == 0 || len(first) > 0 && bytes.Compare(first[0].key(data), second[0].key(data)) <= 0 {
				out[0].ref, first = first[0], first[1:]
			} else {
				out[0].ref, second = second[0], second[1:]
			}
		}
	}
	return sortedItems{data: data, entries: r.entries}
}
