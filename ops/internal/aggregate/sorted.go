package aggregate

import (
	"bytes"

	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
)

// A groupOrder checks that the rows are sorted, and flushes complete groups a few thousand at a time.
type groupOrder struct {
	isStreaming bool
	lastKey     []byte
	flushPoints []int // rows of the batch that begin a group; earlier groups may be flushed there
}

func (o *groupOrder) addBatch(g *grouper, w *groupWorker) error {
	if err := o.checkOrder(w); err != nil || g.isRepeatedBatch {
		return err
	}
	from := 0
	for _, to := range o.flushPoints {
		if err := g.addRows(w, from, to); err != nil {
			return err
		}
		from = to
		if g.estimator != nil {
			g.estimator.IsStreaming = true
		}
		if g.partitions != nil || g.getUsage().GetRequiredCacheSize(g.resources.Threads)+g.list.size() >= spill.SortedFlushThreshold {
			if err := g.finish(); err != nil {
				return err
			}
			g.estimator.MarkFlushed()
		}
	}
	return g.addRows(w, from, len(w.rows))
}

// checkOrder returns an error for the first row of w's batch that is out of order, and sets o.flushPoints.
func (o *groupOrder) checkOrder(w *groupWorker) error {
	last, next := o.lastKey, 0
	o.flushPoints = o.flushPoints[:0]
	for i, row := range w.rows {
		key := w.batch.keys.Key(i)
		switch order := bytes.Compare(last, key); {
		case order > 0:
			return worker.NewOutOfOrderError(w.Input, int(row))
		case order < 0 && o.isStreaming && i >= next && len(last) > 0:
			o.flushPoints = append(o.flushPoints, i)
			next = i + hashtab.BatchSize
		}
		last = key
	}
	o.lastKey = append(o.lastKey[:0], last...)
	return nil
}
