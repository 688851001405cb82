package join

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// A spilledJoin is a partitioned hash join, for a master that exceeds the cache. The stream's records are
// written to a work file once, and only their keys are sorted:
//
//  1. The master rows are sorted by key hash, which divides them into partitions that fit in memory.
//  2. The stream's blocks are spilled. Their probes (row index and key) are sorted after their partition.
//  3. Each partition is loaded and probed. The results are sorted by block.
//  4. The blocks are read back and written with their results.
type spilledJoin struct {
	*joinPlan
	seed            hashtab.Seed
	byHash          *spill.ItemSorter
	byBlock         *spill.ItemSorter
	blocks          spill.BlockQueue
	longLists       spill.Buffer // match lists longer than maxInlineListSize
	unmatchedMaster unmatchedMasterRows

	estimatedTableSize int64 // upper estimate of the hash table memory for the whole master
	overflowRowCount   int64 // master rows added after the table overflowed
	blockCount         int64 // stream blocks spilled
	partitionWidth     int   // values of the top 16 hash bits per partition
	key                []byte
}

// In the keys of byHash, one of these tags follows the hash.
const (
	masterTag = 0
	probeTag  = 1
)

// A probe result is a row index and a frame with a match list. The list's first byte says what follows.
const (
	inlineList   = iota // one frame per master row
	spilledList         // the span of those frames in longLists
	conflictList        // nothing
)

// maxInlineListSize is the maximum size of a match list that is stored in a probe result.
const maxInlineListSize = 256

func (p *joinPlan) getSorterCacheSize() int64 { return max(p.CacheSize/8, spill.MinSorterCacheSize) }

// spillRows moves the rows of a full table to a new spilledJoin, and frees the table.
func (m *masterTable) spillRows() *spilledJoin {
	p := m.joinPlan
	s := &spilledJoin{
		joinPlan: p, seed: m.seed, byHash: p.NewItemSorter(p.ctx, p.getSorterCacheSize()), byBlock: p.NewItemSorter(p.ctx, p.getSorterCacheSize()),
		blocks: spill.BlockQueue{Buffer: spill.Buffer{Dir: p.WorkDir}, StoresRaw: p.stream.Rejects != nil}, longLists: spill.Buffer{Dir: p.WorkDir, MemoryLimit: 64 << 10},
		unmatchedMaster: unmatchedMasterRows{p, p.NewItemSorter(p.ctx, max(p.CacheSize/8, spill.MinSorterCacheSize/4))},
	}
	for e := range m.All() {
		for row := range m.iterateMatches(e.Value) {
			s.addRow(e.Hash, e.Key, row)
		}
	}
	m.Close()
	return s
}

func (s *spilledJoin) addRow(hash uint32, key, row []byte) {
	s.key = append(append(binary.BigEndian.AppendUint32(s.key[:0], hash), masterTag), key...)
	s.byHash.AddItem(s.key, nil, row)
	s.estimatedTableSize += int64(hashtab.EntrySize(len(key), 8+min(len(row), maxInlineListSize))) + 40
}

func (s *spilledJoin) addMasterRows(keys *hashtab.Keys, rows *record.Block, from int) error {
	keys.Hash(s.seed)
	for i := from; i < keys.Len(); i++ {
		s.addRow(keys.HashAt(i), keys.Key(i), rows.Record(i))
		s.overflowRowCount++
	}
	return s.byHash.Err
}

// measureUsage drains byHash, and returns the usage that a masterTable would have.
func (s *spilledJoin) measureUsage() (l spill.Usage, err error) {
	var last, first []byte
	var storedCount int
	err = s.byHash.DrainItems(func(key, row []byte) error {
		if !bytes.Equal(key, last) {
			last = append(last[:0], key...)
			first = append(first[:0], row...)
			storedCount = 0
			l.Add(spill.Usage{EntryCount: 1, TableBytes: int64(hashtab.EntrySize(len(key)-5, 16))})
		}
		if storedCount == 0 || s.policy == "" || storedCount == 1 && s.policy == RejectConflict && s.hasConflict(first, row) {
			l.Add(spill.Usage{TableBytes: int64(hashtab.BlobSize(len(row))), ItemCount: 1, ItemBytes: int64(len(row))})
			storedCount++
		}
		return nil
	})
	return l, err
}

func (s *spilledJoin) close() {
	if s != nil {
		for _, sorter := range []*spill.ItemSorter{s.byHash, s.byBlock, s.unmatchedMaster.sorter} {
			sorter.Release(s.spilledBytes)
		}
		s.blocks.Release(s.spilledBytes)
		s.longLists.Release(s.spilledBytes)
	}
}

func (s *spilledJoin) joinStream(src record.Source) error {
	// A partition that fits in the CPU cache is faster than a larger one.
	partitionSize := min(max(s.CacheSize/2, 1<<20), max(4<<20, s.estimatedTableSize>>10))
	s.partitionWidth = max(int(1<<16/(s.estimatedTableSize/partitionSize+1)), 1)
	err := worker.ForEachRow(s.ctx, s.Threads, src, false, func() worker.RowProcessor {
		q := &probePartitioner{Splitter: worker.NewSplitter(s.stream, true), spilledJoin: s, encoder: s.keys.Clone()}
		q.keys.Reset()
		return q
	})
	if err == nil {
		err = s.probePartitions()
	}
	if err == nil {
		err = s.beginSinks()
	}
	if err == nil {
		err = s.writeBlocks()
	}
	if err != nil || !s.keepsMaster {
		return err
	}
	return s.unmatchedMaster.writeRows()
}

// writeBlocks reads the spilled blocks back, and writes them with their probe results.
func (s *spilledJoin) writeBlocks() error {
	w := &resultWorker{matchWriter: s.newMatchWriter(), longLists: &s.longLists}
	job := &worker.RowJob{RowProcessor: w, Rejects: s.stream.Rejects}
	var block record.Block
	var blockIndex int64
	writeUpTo := func(end int64) (err error) {
		for ; blockIndex != end && err == nil; blockIndex++ {
			if err = cmp.Or(s.blocks.Pop(&block), s.ctx.Err()); err == nil {
				w.indexResults(&block)
				err = job.FinishBlock(&block)
				w.results = w.results[:0]
			}
		}
		return err
	}
	err := s.byBlock.DrainItems(func(key, results []byte) error {
		err := writeUpTo(int64(binary.BigEndian.Uint64(key)))
		w.results = append(w.results, results...)
		return err
	})
	if err == nil {
		err = writeUpTo(-1)
	}
	if err == io.EOF {
		return nil
	}
	return err
}

type resultWorker struct {
	matchWriter
	longLists   *spill.Buffer
	results     []byte
	listOffsets []int32 // offset in results of each row's match list, or 0
	buffer      []byte
}

func (w *resultWorker) indexResults(b *record.Block) {
	w.Input, w.listOffsets = b, slices.Grow(w.listOffsets[:0], b.Len())[:b.Len()]
	clear(w.listOffsets)
	for rest := w.results; len(rest) > 0; _, rest = spill.CutFrame(rest[4:]) {
		w.listOffsets[binary.LittleEndian.Uint32(rest)] = int32(len(w.results) - len(rest) + 4)
	}
}

func (w *resultWorker) Process(from int, _ bool) (row int, err error) {
	for row = from; row < w.Input.Len() && !w.IsFull(); row++ {
		if w.listOffsets[row] == 0 {
			err = w.writeUnmatched(row)
		} else {
			matchList, _ := spill.CutFrame(w.results[w.listOffsets[row]:])
			err = w.writeMatchList(row, matchList)
		}
		if err != nil {
			break
		}
	}
	return row, err
}

func (w *resultWorker) writeMatchList(row int, matchList []byte) error {
	switch matchList[0] {
	case conflictList:
		return w.newConflictError(row)
	case spilledList:
		s := spill.ReadSpan(matchList[1:])
		return w.longLists.ForEachFrame(s, &w.buffer, func(match []byte) error { return w.writeMatchInOrder(row, w.getTail(match)) })
	}
	for rest := matchList[1:]; len(rest) > 0; {
		var match []byte
		match, rest = spill.CutFrame(rest)
		w.writeMatch(row, w.getTail(match))
	}
	return nil
}
