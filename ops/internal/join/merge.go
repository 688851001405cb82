package join

import (
	"bytes"
	"cmp"
	"io"

	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// runMergeJoin joins a stream and a master that are both sorted by key. Half the cache is for the master
// rows of the current key, and half for the unmatched ones.
func (p *joinPlan) runMergeJoin(src, master record.Source) error {
	c := p.newMasterCursor(master)
	defer c.close()
	err := p.beginSinks()
	if err == nil {
		err = c.mergeStream(src)
	}
	if err != nil || !p.keepsMaster {
		return err
	}
	return c.unmatchedMaster.writeRows()
}

func (p *joinPlan) estimateMergeJoin(src, master record.Source, totalRows int64) (int64, error) {
	c := p.newMasterCursor(master)
	defer c.close()
	p.dst, c.isEstimating = worker.DiscardSink{}, true
	err := c.mergeStream(src)
	half := max(c.maxMatchesSize, 1)
	if unmatched := c.unmatchedUsage.Scale(spill.ComputeScaleFactor(c.rowNumber, totalRows)); unmatched.ItemCount > 0 {
		half = max(half, sortext.EstimateCacheSize(unmatched.ItemCount, unmatched.ItemBytes, p.Threads))
	}
	return 2 * half, err
}

func (p *joinPlan) newMasterCursor(master record.Source) *masterCursor {
	p.CacheSize = cmp.Or(p.CacheSize, spill.SortedCacheSize)
	half := p.GetTableCacheSize() / 2
	c := &masterCursor{
		src: master, rejectFilter: record.RejectFilter{Rejects: p.master.Rejects}, accepted: new(record.Block),
		rows: spill.Buffer{Dir: p.WorkDir, MemoryLimit: int(half)}, unmatchedMaster: unmatchedMasterRows{p, p.NewItemSorter(p.ctx, half)},
	}
	c.worker = p.newMasterWorker(&c.rowNumber, nil)
	return c
}

// mergeStream merges src with the master.
func (c *masterCursor) mergeStream(src record.Source) error {
	p := c.worker.joinPlan
	err := worker.ForEachRow(p.ctx, p.Threads, src, true, func() worker.RowProcessor { return &mergeWorker{matchWriter: p.newMatchWriter(), cursor: c} })
	// The rest of the master is always read: a record that is out of order there could have been a match.
	for err == nil {
		if err = c.peekRow(); err != nil || !c.hasPeeked {
			break
		}
		err = c.skipRow()
	}
	return err
}

func (c *masterCursor) close() {
	c.rows.Release(c.worker.spilledBytes)
	c.unmatchedMaster.sorter.Release(c.worker.spilledBytes)
}

// A masterCursor iterates over a sorted master.
type masterCursor struct {
	src             record.Source
	rejectFilter    record.RejectFilter
	block           record.Block
	accepted        *record.Block
	worker          *masterWorker
	rowNumber       int64
	unmatchedMaster unmatchedMasterRows

	nextRow    int    // index in accepted of the row after the peeked one
	hasPeeked  bool   // a row has been read but not consumed
	key, row   []byte // of the peeked row
	hasNullKey bool
	hasEnded   bool
	searchKey  []byte       // the stream's current key
	rows       spill.Buffer // the master rows with searchKey
	matches    spill.Span
	spareKey   []byte
	framedRow  []byte

	isEstimating   bool
	maxMatchesSize int64       // maximum of matches.Size
	unmatchedUsage spill.Usage // of the unmatched rows, while estimating
}

// peekRow reads the next row, unless one is already peeked or the master has ended.
func (c *masterCursor) peekRow() (err error) {
	w := c.worker
	for !c.hasPeeked && !c.hasEnded && err == nil {
		if c.nextRow == c.accepted.Len() {
			c.nextRow, err = 0, c.readBlock()
			if err == nil {
				c.accepted, err = c.rejectFilter.FilterBadRows(&c.block, w.Start)
			}
			c.hasEnded = err == io.EOF
			continue
		}
		row := c.nextRow
		c.nextRow++
		key, rowErr := w.encoder.Append(c.spareKey[:0], row)
		switch {
		case rowErr != nil:
			err = c.accepted.Reject(w.master.Rejects, row, rowErr)
		case bytes.Compare(c.key, key) > 0:
			err = worker.NewOutOfOrderError(c.accepted, row)
		default:
			c.key, c.spareKey, c.row = key, c.key, w.appendRow(c.row[:0], row)
			c.hasPeeked, c.hasNullKey = true, w.encoder.HasNull(row)
		}
	}
	if c.hasEnded {
		return nil
	}
	return err
}

func (c *masterCursor) readBlock() error {
	if err := c.worker.ctx.Err(); err != nil {
		return err
	}
	return c.src.Next(&c.block)
}

// skipRow consumes the peeked row as unmatched.
func (c *masterCursor) skipRow() error {
	c.hasPeeked = false
	switch {
	case !c.worker.keepsMaster:
	case c.isEstimating:
		c.unmatchedUsage.Add(spill.Usage{ItemCount: 1, ItemBytes: int64(len(c.row))})
	default:
		return c.unmatchedMaster.addRow(c.row)
	}
	return nil
}

// seekKey advances to key, which must exceed the previous one, and sets c.matches.
func (c *masterCursor) seekKey(key []byte) (err error) {
	c.rows.DiscardTail()
	c.searchKey, c.matches = append(c.searchKey[:0], key...), spill.Span{Offset: c.rows.Size()}
	for err == nil {
		if err = c.peekRow(); err != nil || !c.hasPeeked {
			break
		}
		if order := bytes.Compare(c.key, key); order > 0 {
			break
		} else if order < 0 || c.hasNullKey {
			err = c.skipRow()
		} else {
			c.hasPeeked, c.framedRow = false, spill.AppendFrame(c.framedRow[:0], c.row)
			c.rows.Append(c.framedRow)
		}
	}
	c.matches.Size = c.rows.Size() - c.matches.Offset
	c.maxMatchesSize = max(c.maxMatchesSize, c.matches.Size)
	return cmp.Or(err, c.rows.Err)
}

// A mergeWorker encodes the keys of a block concurrently, and merges in input order.
type mergeWorker struct {
	matchWriter
	cursor *masterCursor
	keys   hashtab.Keys
	buffer []byte
}

func (w *mergeWorker) Start(b *record.Block) error {
	w.keys.Reset()
	err := w.matchWriter.Start(b)
	if err == nil {
		_, err = w.keys.AppendRows(w.encoder, 0, b.Len())
	}
	return err
}

func (w *mergeWorker) Process(from int, _ bool) (row int, err error) {
	c := w.cursor
	writeMatch := func(match []byte) error { return w.writeMatchInOrder(row, w.getTail(match)) }
	for row = from; row < w.Input.Len() && !w.IsFull(); row++ {
		if order := bytes.Compare(c.searchKey, w.keys.Key(row)); order > 0 {
			return row, worker.NewOutOfOrderError(w.Input, row)
		} else if order < 0 {
			err = c.seekKey(w.keys.Key(row))
		}
		switch {
		case err != nil || c.isEstimating:
		case c.matches.Size == 0:
			err = w.writeUnmatched(row)
		default:
			err = c.rows.ForEachFrame(c.matches, &w.buffer, writeMatch)
		}
		if err != nil {
			return row, err
		}
	}
	return row, nil
}
