package aggregate

import (
	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// A groupWorker computes the key and the accumulator inputs of each row.
type groupWorker struct {
	worker.Splitter
	grouper              *grouper
	keys                 *sortkey.Encoder
	evaluator            *expr.Evaluator
	batch                inputBatch
	multisets            inputBatch
	multisetAccumulators []int   // indexes of the accumulators that need a multiset
	rows                 []int32 // of the batch
	usesList             bool    // multisets is empty, because the numbers are meant for the numberList
	isNewBlock           bool    // no row of the block has been flushed
}

func newGroupWorker(g *grouper, t *record.Table, keys *sortkey.Encoder) *groupWorker {
	w := &groupWorker{Splitter: worker.NewSplitter(t, keys.NeedsSplit() || g.Rows.NeedsFields), grouper: g, keys: keys, evaluator: g.Rows.NewEvaluator()}
	w.batch.reset(len(g.Accumulators))
	w.multisets.reset(1)
	for i, a := range g.Accumulators {
		if needsMultiset(a.Fold) {
			w.multisetAccumulators = append(w.multisetAccumulators, i)
		}
	}
	w.batch.appendLabel = func(dst []byte, i int) []byte {
		for part := range g.groups.keyCount {
			dst = spill.AppendFrame(dst, keys.Value(part, int(w.rows[i])))
		}
		return dst
	}
	return w
}

func (w *groupWorker) Start(b *record.Block) error {
	err := w.Splitter.Start(b)
	w.keys.LoadIndexed(b, w.Fields)
	w.evaluator.Load(b, w.Fields)
	w.isNewBlock = true
	return err
}

func (w *groupWorker) Process(from int, _ bool) (to int, err error) {
	keys := &w.batch.keys
	first, initialSize := keys.Len(), keys.Size()
	to, err = keys.AppendRows(w.keys, from, min(from+w.evaluator.BatchSize(), w.Input.Len()))
	if to > from {
		to, err = w.evaluator.Run(from, to)
	}
	keys.Truncate(first + to - from)
	if err != nil {
		return from, err
	}
	keys.Hash(w.grouper.seed)
	for row := from; row < to; row++ {
		w.rows = append(w.rows, int32(row))
	}
	for i, a := range w.grouper.Accumulators {
		if a.Fold != expr.Distinct {
			w.batch.size += w.batch.columns[i].appendResult(a.Fold, &w.evaluator.Results[i])
		}
	}
	if first == 0 {
		w.usesList = w.grouper.list.isActive.Load()
	}
	if w.usesList {
		w.batch.size += len(w.multisetAccumulators) * (keys.Size() - initialSize + 48*(to-from)) // in case the list is abandoned
	} else if len(w.multisetAccumulators) > 0 {
		w.appendMultisetValues(first, to-from)
	}
	return to, nil
}

// appendMultisetValues adds the multiset values of rowCount rows, starting at first. Each key extends its group's key.
func (w *groupWorker) appendMultisetValues(first, rowCount int) {
	keys, counts := &w.multisets.keys, &w.multisets.columns[0].counts
	for i := range rowCount {
		for _, accumulator := range w.multisetAccumulators {
			var key []byte
			if c := &w.batch.columns[accumulator]; w.grouper.Accumulators[accumulator].Fold == expr.Percentile {
				if c.nulls[first+i] {
					continue
				}
				key = expr.AppendRanked(w.beginMultisetKey(first+i, accumulator), c.numbers[first+i])
			} else if values := &w.evaluator.Results[accumulator].Texts; values.Nulls[i] {
				continue
			} else {
				key = sortkey.AppendShort(w.beginMultisetKey(first+i, accumulator), values.Values[i])
			}
			keys.EndKey(key)
			*counts = append(*counts, 1)
			w.multisets.sourceRows = append(w.multisets.sourceRows, int32(first+i))
			w.batch.size += hashtab.EntrySize(len(keys.Key(keys.Len()-1)), 16)
		}
	}
	keys.Hash(w.grouper.seed)
}

// beginMultisetKey returns the key prefix for a multiset value: the group key and the accumulator's tag.
func (w *groupWorker) beginMultisetKey(row, accumulator int) []byte {
	return appendMultisetTag(sortkey.AppendShort(w.multisets.keys.BeginKey(), w.batch.keys.Key(row)), accumulator)
}

func (w *groupWorker) IsFull() bool   { return w.batch.size >= worker.FlushSize }
func (w *groupWorker) Prepare() error { return nil }

func (w *groupWorker) Flush() (err error) {
	g := w.grouper
	if w.isNewBlock && g.digest != nil {
		g.digest.Add(w.Input.Data)
	}
	if g.order != nil {
		err = g.order.addBatch(g, w)
	} else if !g.isRepeatedBatch {
		err = g.addRows(w, 0, len(w.rows))
	}
	w.batch.reset(len(g.Accumulators))
	w.multisets.reset(1)
	w.rows, w.isNewBlock = w.rows[:0], false
	return err
}
