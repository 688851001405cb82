package ops

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"

	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// groupOverheadBytes is the memory of a Go map entry excluding its key, with an allowance for map growth.
const groupOverheadBytes = 160

// A groupCounter numbers records within their groups. It streams while the groups fit in a third of the
// cache. After that it buffers records: those of new groups are sorted by group to be numbered, and all
// are then sorted back into input order.
type groupCounter struct {
	ctx       context.Context
	numbers   progression
	dst       record.Sink
	prepender *numberPrepender

	groups    map[string]int // index into counts
	counts    []uint64
	freeBytes int64

	byGroup, byRowNumber           *sortext.Sorter
	numberedBatch, unnumberedBatch sortext.Batch
	rowNumber                      uint64 // of the next buffered record
	scratch                        []byte
}

func (s Sequence) runGroups(ctx context.Context, src record.Source, dst record.Sink, outputTable *record.Table, numbers progression) (Result, error) {
	keys, err := worker.NewEqualityEncoder(src.Table(), s.Groups)
	if err != nil {
		return Result{}, err
	}
	s.CacheSize = max(cmp.Or(s.CacheSize, sortext.DefaultCacheSize)/3, 1)
	g := &groupCounter{
		ctx: ctx, numbers: numbers, dst: dst, prepender: newNumberPrepender(src.Table()),
		groups: map[string]int{}, freeBytes: s.CacheSize, byGroup: s.newSorter(false), byRowNumber: s.newSorter(false),
	}
	defer g.byGroup.Close()
	defer g.byRowNumber.Close()
	if err = dst.Begin(outputTable); err == nil {
		err = worker.ForEachBatch(ctx, g.byGroup.Threads(), src, keys, g.addBlock)
	}
	if err == nil {
		err = g.finish()
	}
	return Result{Spilled: g.byGroup.SpilledBytes() + g.byRowNumber.SpilledBytes()}, err
}

// nextIndex returns the index of the next record in the group key, or false if the group does not fit in memory.
func (g *groupCounter) nextIndex(key []byte) (uint64, bool) {
	i, isKnown := g.groups[string(key)]
	if !isKnown {
		g.freeBytes -= int64(2*len(key) + groupOverheadBytes)
		if g.freeBytes < 0 {
			return 0, false
		}
		i = len(g.counts)
		g.groups[string(key)] = i
		g.counts = append(g.counts, 0)
	}
	g.counts[i]++
	return g.counts[i] - 1, true
}

func (g *groupCounter) addBlock(b *record.Block, keyBatch *sortext.Batch) error {
	w := g.prepender
	w.values = w.values[:0]
	g.numberedBatch.Reset()
	g.unnumberedBatch.Reset()
	for row := range b.Len() {
		key := keyBatch.Key(row)
		n, isKnown := g.nextIndex(key)
		switch {
		case isKnown && g.numbers.countRemaining(n) == 0:
			return g.numbers.newExhaustedError(b, row)
		case g.freeBytes >= 0:
			w.values = append(w.values, g.numbers.getValue(n))
			continue
		case isKnown:
			g.bufferRecord(g.rowNumber, n, b.Record(row))
		default:
			g.scratch = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(g.scratch[:0], g.rowNumber), uint32(len(key)))
			g.scratch = append(append(g.scratch, key...), b.Record(row)...)
			g.unnumberedBatch.Append(key, g.scratch)
		}
		g.rowNumber++
	}
	if n := len(w.values); n > 0 {
		if err := g.writeBlock(&record.Block{Data: b.Data[:b.Start(n)], Ends: b.Ends[:n]}); err != nil {
			return err
		}
	}
	return cmp.Or(g.byRowNumber.Add(g.ctx, &g.numberedBatch), g.byGroup.Add(g.ctx, &g.unnumberedBatch))
}

// bufferRecord queues rec, which has index n in its group, for output at rowNumber.
func (g *groupCounter) bufferRecord(rowNumber, n uint64, rec []byte) {
	g.scratch = append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(g.scratch[:0], rowNumber), n), rec...)
	g.numberedBatch.Append(g.scratch[:8], g.scratch[8:])
}

func (g *groupCounter) writeBlock(b *record.Block) error {
	if err := g.prepender.prependNumbers(b); err != nil {
		return err
	}
	return g.dst.Write(&g.prepender.out)
}

// finish numbers and writes the buffered records.
func (g *groupCounter) finish() error {
	var group []byte
	var n uint64
	err := g.byGroup.Drain(g.ctx, func(b *record.Block) error {
		g.numberedBatch.Reset()
		for row := range b.Len() {
			item := b.Record(row)
			key := item[12:][:binary.BigEndian.Uint32(item[8:])]
			if !bytes.Equal(key, group) {
				group = append(group[:0], key...)
				n = 0
			}
			if g.numbers.countRemaining(n) == 0 {
				return g.numbers.newExhaustedError(b, row)
			}
			g.bufferRecord(binary.BigEndian.Uint64(item), n, item[12+len(key):])
			n++
		}
		return g.byRowNumber.Add(g.ctx, &g.numberedBatch)
	})
	if err != nil {
		return err
	}
	var records record.Block
	return g.byRowNumber.Drain(g.ctx, func(b *record.Block) error {
		w := g.prepender
		w.values = w.values[:0]
		records.Reset()
		for row := range b.Len() {
			w.values = append(w.values, g.numbers.getValue(binary.BigEndian.Uint64(b.Record(row))))
			records.Append(b.Record(row)[8:])
		}
		return g.writeBlock(&records)
	})
}
