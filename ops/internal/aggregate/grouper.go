package aggregate

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
)

// In the sorter, a group's key is followed by a tag, so that its totals sort before its multiset values.
const (
	totalsTag       = 0
	multisetTag     = 1
	multisetTagSize = 4
)

func appendMultisetTag(dst []byte, accumulator int) []byte {
	return binary.BigEndian.AppendUint32(dst, multisetTag<<24|uint32(accumulator))
}

// decodeAccumulatorIndex decodes a tag written by appendMultisetTag.
func decodeAccumulatorIndex(tag []byte) int {
	return int(binary.BigEndian.Uint32(tag) &^ (multisetTag << 24))
}

// A grouper accumulates groups in two hash tables, one for totals and one for multisets, and finally sorts them.
//
// Whenever the tables exceed the cache, they are spilled in chunks to 256 hash partitions, which costs far less
// than sorting every item. Each partition is then aggregated separately. On every path, the partial results
// of a group reach the writer in row order.
type grouper struct {
	*expr.Grouping
	ctx          context.Context
	resources    spill.Resources
	spilledBytes *int64
	estimator    *spill.MemoryEstimator

	groups, multisets *accumulatorTable
	pending           [2]*itemBatch     // indexed by groupTableIndex and multisetTableIndex
	seed              hashtab.Seed      // for row keys; immutable, because workers read it concurrently
	itemSeed          hashtab.Seed      // for the keys passed to pushItem
	partitions        *spill.ItemSorter // nil until the tables first overflow
	outputSorter      *spill.ItemSorter // nil until finish is called
	writer            *groupWriter

	// countsDistinct is set while each group counts the distinct values of its multisets, and only those counts
	// are needed. The multisets then need no sorting.
	countsDistinct bool
	rowGroups      []hashtab.Ref // the group of each row of a batch, if countsDistinct is set

	list         numberList
	isMovingList bool // list is being moved to multisets

	order           *groupOrder        // nil unless the input must be sorted
	digest          *appendfile.Digest // of the input, if it has a batch name
	isRepeatedBatch bool               // the batch is already in the state
}

func newGrouper(ctx context.Context, r spill.Resources, grouping *expr.Grouping, keyCount int, estimator *spill.MemoryEstimator, spilledBytes *int64) *grouper {
	var folds []expr.Fold
	for _, a := range grouping.Accumulators {
		folds = append(folds, a.Fold)
	}
	g := &grouper{
		Grouping: grouping, ctx: ctx, resources: r, spilledBytes: spilledBytes, estimator: estimator, seed: hashtab.NewSeed(),
		groups: newAccumulatorTable(r.CacheSize, folds, keyCount), multisets: newAccumulatorTable(r.CacheSize, []expr.Fold{expr.Count}, 0),
	}
	g.itemSeed = g.seed
	g.countsDistinct = estimator == nil && slices.Contains(folds, expr.Distinct) && !slices.Contains(folds, expr.Percentile)
	g.pending = [2]*itemBatch{g.groups.newItemBatch(), g.multisets.newItemBatch()}
	return g
}

// Indexes into the result of [grouper.getTables].
const (
	groupTableIndex = iota
	multisetTableIndex
)

func (g *grouper) getTables() [2]*accumulatorTable {
	return [2]*accumulatorTable{g.groups, g.multisets}
}

func (g *grouper) getUsage() spill.Usage {
	l, multisets := g.groups.getUsage(), g.multisets.getUsage()
	multisets.EntryCount, multisets.SecondaryEntryCount = 0, multisets.EntryCount
	l.Add(multisets)
	return l
}

// getFreeBytes returns the cache size minus the memory of the tables and the list.
func (g *grouper) getFreeBytes() int64 {
	return g.resources.CacheSize - g.getUsage().GetTableSize() - g.list.size()
}

// addRows accumulates the rows of w's batch in [from, to), and their multiset values.
func (g *grouper) addRows(w *groupWorker, from, to int) error {
	rows, multisets := &w.batch, &w.multisets
	for start := from; start < to; {
		end := min(start+g.estimator.BatchSize(), to)
		groups := g.groups.addRows(rows, start, end)
		if g.countsDistinct {
			g.rowGroups = append(slices.Grow(g.rowGroups, max(start-len(g.rowGroups), 0))[:start], groups...)
		}
		if g.list.isActive.Load() {
			if g.getUsage().GetRequiredCacheSize(g.resources.Threads)+g.list.size() <= g.resources.CacheSize/2 && g.list.addRows(g.groups, groups, rows, start) {
				from = end
			} else if err := g.moveListToMultisets(); err != nil {
				return err
			}
		}
		start = end
		if g.estimator != nil {
			if err := g.addMultisetValues(rows, multisets, from, start); err != nil {
				return err
			}
			from = start
			g.estimator.Observe(groups, g.getUsage())
		}
		if err := g.spillIfFull(); err != nil {
			return err
		}
	}
	if w.usesList && from < to {
		w.usesList = false
		w.appendMultisetValues(0, len(w.rows))
	}
	return g.addMultisetValues(rows, multisets, from, to)
}

// addMultisetValues counts the multiset values of the rows in [from, to).
func (g *grouper) addMultisetValues(rows, multisets *inputBatch, from, to int) (err error) {
	first, _ := slices.BinarySearch(multisets.sourceRows, int32(from))
	end, _ := slices.BinarySearch(multisets.sourceRows, int32(to))
	for start := first; start < end && err == nil; start += hashtab.BatchSize {
		g.multisets.addRows(multisets, start, min(start+hashtab.BatchSize, end))
		for j := 0; j < len(g.multisets.newGroupRows) && g.countsDistinct; j++ {
			i := g.multisets.newGroupRows[j]
			row := int(multisets.sourceRows[i])
			*g.groups.table.Word(g.rowGroups[row] + g.groups.offsets[decodeAccumulatorIndex(multisets.keys.Key(i)[len(rows.keys.Key(row)):])])++
		}
		err = g.spillIfFull()
	}
	return err
}

// pushItem queues a serialized group for the table tableIndex. Call flushPending after the last item.
func (g *grouper) pushItem(tableIndex int, key, item []byte) error {
	b := g.pending[tableIndex]
	g.getTables()[tableIndex].decodeItem(b, key, item)
	if b.keys.Len() < hashtab.BatchSize && b.size < worker.FlushSize/4 {
		return nil
	}
	return g.flushPending()
}

func (g *grouper) flushPending() error {
	for tableIndex, t := range g.getTables() {
		b := g.pending[tableIndex]
		b.keys.Hash(g.itemSeed)
		t.addRows(&b.inputBatch, 0, b.keys.Len())
		b.reset(len(t.folds))
	}
	return g.spillIfFull()
}

// spillIfFull empties the tables if they exceed the cache.
func (g *grouper) spillIfFull() error {
	switch {
	case g.getUsage().GetRequiredCacheSize(g.resources.Threads) <= g.resources.CacheSize:
		return nil
	case g.outputSorter != nil:
		return g.moveToSorter()
	case g.partitions == nil:
		g.partitions = g.resources.NewItemSorter(g.ctx, max(g.getFreeBytes()/2, spill.MinSorterCacheSize))
		g.countsDistinct = false
		if g.estimator != nil {
			g.estimator.HasOverflowed = true
		}
	}
	var chunk, item []byte
	for tableIndex, t := range g.getTables() {
		if tableIndex == groupTableIndex && g.isMovingList {
			continue
		}
		key := []byte{0, byte(tableIndex)}
		for e := range t.table.All() {
			if partition := byte(e.Hash >> 24); partition != key[0] || len(chunk) >= spill.MaxChunkSize {
				g.partitions.AddItem(key, nil, chunk)
				key[0], chunk = partition, chunk[:0]
			}
			item = t.appendItem(item[:0], e.Value)
			chunk = spill.AppendFrame(spill.AppendFrame(chunk, e.Key), item)
		}
		g.partitions.AddItem(key, nil, chunk)
		chunk = chunk[:0]
		t.reset()
	}
	return g.partitions.StartSpilling()
}

// moveToSorter moves the contents of the tables to outputSorter.
func (g *grouper) moveToSorter() error {
	var key, item []byte
	if g.countsDistinct {
		g.multisets.table.Close() // faster than clearing it
		g.multisets.reset()
	}
	if err := g.selectPercentiles(); err != nil {
		return err
	}
	for tableIndex, t := range g.getTables() {
		for e := range t.table.All() {
			key = append(key[:0], e.Key...)
			if tableIndex == groupTableIndex {
				key = append(key, totalsTag)
			}
			item = t.appendItem(item[:0], e.Value)
			g.outputSorter.AddItem(key, nil, item)
			for i := 0; i < len(t.folds) && g.countsDistinct; i++ {
				if t.folds[i] == expr.Distinct {
					key, item = appendMultisetTag(key[:len(e.Key)], i), binary.AppendUvarint(item[:0], *t.table.Word(e.Value + t.offsets[i]))
					g.outputSorter.AddItem(key, nil, item)
				}
			}
		}
		t.reset()
	}
	return g.outputSorter.Err
}

// finish writes all accumulated groups, and leaves the grouper empty.
func (g *grouper) finish() (err error) {
	defer g.closeSorters()
	if g.partitions == nil {
		g.outputSorter = g.resources.NewItemSorter(g.ctx, g.getFreeBytes())
	} else {
		err = g.aggregatePartitions()
	}
	if err == nil {
		err = g.moveToSorter()
	}
	if err == nil {
		err = g.outputSorter.DrainItems(g.writer.addItem)
	}
	if err != nil {
		return err
	}
	return g.writer.endGroup()
}

// aggregatePartitions aggregates the spilled partitions one at a time.
func (g *grouper) aggregatePartitions() error {
	size := g.resources.CacheSize
	g.resources.CacheSize = 0 // forces a spill
	err := g.spillIfFull()
	g.resources.CacheSize = size
	if err != nil {
		return err
	}
	// The keys of a partition share their top hash bits, so with g.seed they would cluster in the table.
	defer func() { g.itemSeed, g.resources.CacheSize = g.seed, size }()
	g.groups.table.Close()
	g.multisets.table.Close()
	g.itemSeed = hashtab.NewSeed()
	g.resources.CacheSize = size / 2
	g.outputSorter = g.resources.NewItemSorter(g.ctx, max(size/4, spill.MinSorterCacheSize))
	var partition byte
	err = g.partitions.DrainItems(func(key, chunk []byte) (err error) {
		if key[0] != partition {
			partition, err = key[0], g.flushPending()
			if err == nil {
				err = g.moveToSorter()
			}
		}
		for len(chunk) > 0 && err == nil {
			var group, item []byte
			group, chunk = spill.CutFrame(chunk)
			item, chunk = spill.CutFrame(chunk)
			err = g.pushItem(int(key[1]), group, item)
		}
		return err
	})
	if err != nil {
		return err
	}
	return g.flushPending()
}

func (g *grouper) closeSorters() {
	g.partitions.Release(g.spilledBytes)
	g.outputSorter.Release(g.spilledBytes)
	g.partitions, g.outputSorter = nil, nil
}

func (g *grouper) close() {
	g.closeSorters()
	g.list.close()
	g.groups.table.Close()
	g.multisets.table.Close()
}
