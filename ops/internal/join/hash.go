package join

import (
	"bytes"
	"cmp"
	"iter"
	"sync/atomic"

	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// A masterTable maps keys to master rows. Each value is a pair with the first and last blob of a linked list.
// If keepsMaster is set, a second pair follows, whose first element is 1 once the key has matched. A lookup
// stores one row per key, and a second only if it conflicts with the first.
type masterTable struct {
	*joinPlan
	*hashtab.Table
	seed               hashtab.Seed
	valueSize          int
	rowCount, rowBytes int64
	refs               [hashtab.BatchSize]hashtab.Ref
	spilled            *spilledJoin // nil while the rows fit in the cache
}

func (p *joinPlan) newMasterTable() *masterTable {
	p.Resources = p.ForHashTable()
	return &masterTable{joinPlan: p, Table: hashtab.New(p.CacheSize), seed: hashtab.NewSeed(), valueSize: 8 + 8*spill.BoolToInt(p.keepsMaster)}
}

// addRows adds the rows in [from, to), at most [hashtab.BatchSize], and returns the value of each one's key.
func (m *masterTable) addRows(keys *hashtab.Keys, rows *record.Block, from, to int) []hashtab.Ref {
	keys.Hash(m.seed)
	refs := m.refs[:to-from]
	m.Find(keys, from, refs)
	for i, value := range refs {
		if value == 0 {
			refs[i], _ = m.Add(keys, from+i, m.valueSize)
		}
		m.addRow(refs[i], rows.Record(from+i))
	}
	return refs
}

func (m *masterTable) addRow(value hashtab.Ref, row []byte) {
	list := *m.RefPair(value)
	switch {
	case list[0] == 0 || m.policy == "":
	case m.policy == TakeLast:
		m.rowCount, m.rowBytes, list = m.rowCount-1, m.rowBytes-int64(m.FreeBlob(list[0])), [2]hashtab.Ref{}
	case m.policy == TakeFirst || list[0] != list[1] || !m.hasConflict(m.Blob(list[0]), row):
		return
	}
	r := m.StoreBlob(row)
	if list[0] != 0 {
		*m.Link(list[1]) = r
	}
	*m.RefPair(value) = [2]hashtab.Ref{cmp.Or(list[0], r), r}
	m.rowCount++
	m.rowBytes += int64(len(row))
}

func (p *joinPlan) hasConflict(a, b []byte) bool {
	return !bytes.Equal(a, b) && !bytes.Equal(p.appendNormalizedTail(nil, a), p.appendNormalizedTail(nil, b))
}

func (m *masterTable) iterateMatches(value hashtab.Ref) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for r := m.RefPair(value)[0]; r != 0 && yield(m.Blob(r)); {
			r = *m.Link(r)
		}
	}
}

func (m *masterTable) getMatchedFlag(value hashtab.Ref) *uint32 {
	return (*uint32)(&m.RefPair(value + 1)[0])
}

func (m *masterTable) getUsage() spill.Usage {
	return spill.Usage{EntryCount: int64(m.Len()), TableBytes: m.UsedBytes(), ItemCount: m.rowCount, ItemBytes: m.rowBytes}
}

// getRequiredCacheSize returns the cache size for a master of the given usage. An eighth is reserved for the
// sorter that takes over on overflow.
func (p *joinPlan) getRequiredCacheSize(usage spill.Usage) int64 {
	size := usage.GetTableSize()
	if p.keepsMaster {
		size += sortext.EstimateCacheSize(usage.ItemCount, usage.ItemBytes, p.Threads)
	}
	return size + size/7
}

// build reads the master into the table. If it does not fit, all of it moves to m.spilled.
func (m *masterTable) build(rows masterIterator, estimator *spill.MemoryEstimator) error {
	return rows(func(keys *hashtab.Keys, rows *record.Block) error {
		from := 0
		for from < keys.Len() && m.spilled == nil {
			to := min(from+estimator.BatchSize(), keys.Len())
			values := m.addRows(keys, rows, from, to)
			estimator.Observe(values, m.getUsage())
			from = to
			if m.getRequiredCacheSize(m.getUsage()) > m.CacheSize {
				m.spilled = m.spillRows()
			}
		}
		if m.spilled == nil {
			return nil
		}
		return m.spilled.addMasterRows(keys, rows, from)
	})
}

func (m *masterTable) close() {
	m.Close()
	m.spilled.close()
}

// runHashJoin joins src with a master in any order.
func (p *joinPlan) runHashJoin(src record.Source, rows masterIterator) error {
	m := p.newMasterTable()
	defer m.close()
	err := m.build(rows, nil)
	if err == nil && m.spilled != nil {
		return m.spilled.joinStream(src)
	}
	if err == nil {
		err = p.beginSinks()
	}
	if err == nil {
		err = worker.ForEachRow(p.ctx, p.Threads, src, false, func() worker.RowProcessor { return &hashWorker{matchWriter: p.newMatchWriter(), master: m} })
	}
	if err != nil || !p.keepsMaster {
		return err
	}
	unmatchedMaster := unmatchedMasterRows{p, p.NewItemSorter(p.ctx, p.CacheSize-m.Size())}
	defer unmatchedMaster.sorter.Release(p.spilledBytes)
	for e := range m.All() {
		for row := range m.iterateMatches(e.Value) {
			if *m.getMatchedFlag(e.Value) != 0 {
				break
			}
			if err := unmatchedMaster.addRow(row); err != nil {
				return err
			}
		}
	}
	return unmatchedMaster.writeRows()
}

func (p *joinPlan) estimateHashJoin(rows masterIterator, totalRows int64) (int64, error) {
	g := new(spill.MemoryEstimator)
	p.CacheSize = p.GetEstimationCacheSize()
	m := p.newMasterTable()
	defer m.close()
	err := m.build(rows, g)
	if err == nil && m.spilled != nil {
		g.HasOverflowed = true
		g.RowCount += m.spilled.overflowRowCount
		g.SorterUsage, err = m.spilled.measureUsage()
	}
	if p.policy == "" {
		g.GroupChangeCount = 0 // every row is stored, so the size grows linearly
	}
	return p.getRequiredCacheSize(g.ProjectUsage(totalRows)), err
}

type hashWorker struct {
	matchWriter
	master *masterTable
	keys   hashtab.Keys
	refs   [hashtab.BatchSize]hashtab.Ref
}

func (w *hashWorker) Process(from int, inOrder bool) (int, error) {
	m := w.master
	w.keys.Reset()
	to, rowErr := w.keys.AppendRows(w.encoder, from, min(from+hashtab.BatchSize, w.Input.Len()))
	w.keys.Hash(m.seed)
	m.Find(&w.keys, 0, w.refs[:to-from])
	for i, value := range w.refs[:to-from] {
		row := from + i
		var err error
		if w.out.IsFull() {
			return row, nil
		} else if value == 0 {
			err = w.writeUnmatched(row)
		} else if list := m.RefPair(value); list[0] == list[1] {
			w.writeMatch(row, w.getTail(m.Blob(list[0])))
		} else {
			err = w.writeAllMatches(row, value, inOrder)
			if w.hasOverflowed {
				return row, nil
			}
		}
		if err != nil {
			return row, err
		}
		if w.keepsMaster && value != 0 && atomic.LoadUint32(m.getMatchedFlag(value)) == 0 {
			atomic.StoreUint32(m.getMatchedFlag(value), 1)
		}
	}
	return to, rowErr
}

// writeAllMatches writes a row that has several matches. Unless inOrder is set, it writes all of them or none.
func (w *hashWorker) writeAllMatches(row int, value hashtab.Ref, inOrder bool) error {
	if w.policy != "" {
		return w.newConflictError(row)
	}
	initialLen := w.out.Len()
	for match := range w.master.iterateMatches(value) {
		if inOrder {
			if err := w.writeMatchInOrder(row, w.getTail(match)); err != nil {
				return err
			}
		} else if w.writeMatch(row, w.getTail(match)); w.out.IsFull() {
			w.out.Truncate(initialLen)
			w.hasOverflowed = true
			break
		}
	}
	return nil
}
