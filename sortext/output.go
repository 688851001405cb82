package sortext

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/ffkit/ffkit/internal/parallel"
	"github.com/ffkit/ffkit/record"
)

// sortedItems holds items in memory, and entries that list them in output order.
type sortedItems struct {
	data        []byte
	entries     []entry
	previousKey []byte // the key that precedes the first entry's, or nil
}

// An outputFormat specifies how sorted items are written to a block.
type outputFormat struct {
	includeKeys bool // write whole items, as for a work file, instead of only records
	unique      bool // write only the first item of each key
}

// takePrefix removes and returns the first items that total about size bytes, and at least one item.
func (s *sortedItems) takePrefix(size int) sortedItems {
	n := 0
	for ; n < len(s.entries) && size > 0; n++ {
		size -= s.entries[n].ref.size(s.data)
	}
	prefix := sortedItems{data: s.data, entries: s.entries[:n], previousKey: s.previousKey}
	s.entries, s.previousKey = s.entries[n:], s.entries[n-1].ref.key(s.data)
	return prefix
}

// prefetchDistance is the number of items prefetched ahead of the copy. Each item is a cache miss.
const prefetchDistance = 16

// gather replaces the contents of out with the items, in order and in format f.
func (s sortedItems) gather(out *record.Block, f outputFormat) {
	data, last := s.data, s.previousKey
	dst, ends := out.Data[:0], slices.Grow(out.Ends[:0], len(s.entries))
	prefetchItems(data, s.entries[:min(prefetchDistance, len(s.entries))])
	for rest := s.entries; len(rest) > 0; {
		window := rest[:min(prefetchDistance, len(rest))]
		rest = rest[len(window):]
		prefetchItems(data, rest[:min(prefetchDistance, len(rest))])
		for _, e := range window {
			start := e.ref.offset()
			end := start + e.ref.size(data)
			if f.unique {
				key := e.ref.key(data)
				if last != nil && bytes.Equal(key, last) {
					continue
				}
				last = key
			}
			if !f.includeKeys {
				start += itemHeaderSize + e.ref.keyLength(data)
			}
			dst = append(dst, data[start:end]...)
			ends = append(ends, uint32(len(dst)))
		}
	}
	out.Data, out.Ends = dst, ends
}

// An output receives sorted blocks. write must not retain a block.
type output struct {
	outputFormat
	write func(*record.Block) error
}

func (o output) emit(b *record.Block) error {
	if b.Len() == 0 {
		return nil
	}
	return o.write(b)
}

// writeSorted gathers the items on several threads and writes them to dst in order.
func (s sortedItems) writeSorted(ctx context.Context, threads int, dst output) error {
	// A small result uses small chunks, so that it faults in few new pages.
	size := min(max(4*len(s.entries), record.BlockSize/8), record.BlockSize)
	return parallel.RunStream(ctx, threads, func() parallel.Job { return &gatherJob{remaining: &s, dst: dst, chunkSize: size} })
}

type gatherJob struct {
	remaining *sortedItems
	dst       output
	chunkSize int
	chunk     sortedItems
	block     record.Block
}

func (j *gatherJob) Read() error {
	if len(j.remaining.entries) == 0 {
		return io.EOF
	}
	j.chunk = j.remaining.takePrefix(j.chunkSize)
	return nil
}

func (j *gatherJob) Work() error {
	j.block.Data = slices.Grow(j.block.Data[:0], j.chunkSize+j.chunkSize/8)
	j.chunk.gather(&j.block, j.dst.outputFormat)
	return nil
}

func (j *gatherJob) Emit() error { return j.dst.emit(&j.block) }

// sortBatch sorts b without copying its items. The entries are allocated on the Go heap.
func (r *radixSorter) sortBatch(b *Batch) sortedItems {
	s := b.computeStats()
	b.data = slices.Grow(b.data, 8) // loadKeyWord reads 8 bytes at the end of a key
	r.data = b.data[:cap(b.data)]
	r.entries = b.buildEntries(r.entries, s.descending)
	if !s.isOrdered() {
		r.scratch = slices.Grow(r.scratch[:0], b.Len())[:b.Len()]
		r.sortGroup(group{hi: b.Len(), depth: s.prefixLength, isStale: true})
	}
	return sortedItems{data: r.data, entries: r.entries}
}

// buildEntries reuses entries to return one entry per item of b, with its word not loaded.
func (b *Batch) buildEntries(entries []entry, reverse bool) []entry {
	entries = slices.Grow(entries[:0], b.Len())[:b.Len()]
	for i, item := range b.refs {
		if reverse {
			i = len(entries) - 1 - i
		}
		entries[i].ref = item
	}
	return entries
}
