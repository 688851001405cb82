package aggregate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// A groupWriter receives sorted items, merges the items of each group, and writes one record per group.
type groupWriter struct {
	*grouper
	table         *record.Table
	dst           record.Sink
	output        *worker.OutputBuffer // nil until the sink has begun
	values        *worker.ValueWriter
	evaluator     *expr.Evaluator
	stateWriter   *stateWriter
	maxRecordSize int

	// The current group.
	isGroupOpen, hasEndedTotals bool
	key, label                  []byte
	partials                    []partial
	quantiles                   []quantile
	lastMultisetKey             []byte

	// The groups awaiting evaluation, and the storage of their text values.
	pendingCount int
	texts        []byte
	hasGroups    bool // at least one group has begun
	scratch      []byte
}

func newGroupWriter(g *grouper, t *record.Table, dst record.Sink, maxRecordSize int) *groupWriter {
	return &groupWriter{
		grouper: g, table: t, dst: dst, values: worker.NewValueWriter(t.Layout), evaluator: g.Groups.NewEvaluator(),
		maxRecordSize: cmp.Or(maxRecordSize, expr.DefaultMaxValue),
		partials:      make([]partial, len(g.Accumulators)), quantiles: make([]quantile, len(g.Accumulators)),
	}
}

func (w *groupWriter) addItem(key, item []byte) error {
	if !w.isGroupOpen || !bytes.HasPrefix(key, w.key) {
		if err := w.endGroup(); err != nil {
			return err
		}
		label, _ := cutLabel(item, w.groups.keyCount)
		w.beginGroup(key[:len(key)-1], label)
		w.measureItem(w.groups, key, item)
	}
	tail := key[len(w.key):]
	if tail[0] == multisetTag {
		w.addMultisetItem(key, tail, item)
		return nil
	}
	_, item = cutLabel(item, w.groups.keyCount)
	var next partial
	for i, fold := range w.groups.folds {
		item = next.decode(item, fold)
		switch p := &w.partials[i]; {
		case needsMultiset(fold):
		case fold == expr.Count:
			p.count += next.count
		case fold == expr.Sum:
			p.count, p.sum = p.count|next.count, p.sum.Add(next.sum)
		case shouldReplace(fold, p.text, next.text):
			p.text = append(p.text[:0], next.text...)
		}
	}
	return nil
}

func (w *groupWriter) beginGroup(key, label []byte) {
	w.isGroupOpen = true
	w.hasEndedTotals = false
	w.hasGroups = true
	w.key = append(w.key[:0], key...)
	w.label = append(w.label[:0], label...)
	w.lastMultisetKey = w.lastMultisetKey[:0]
	for i := range w.partials {
		w.partials[i] = partial{text: w.partials[i].text[:0]}
	}
}

// measureItem adds an item to the memory estimate, if there is an estimator.
func (w *groupWriter) measureItem(t *accumulatorTable, key, item []byte) {
	if w.estimator == nil {
		return
	}
	label, rest := cutLabel(item, t.keyCount)
	l := &w.estimator.SorterUsage
	l.ItemCount++
	if t == w.multisets {
		l.SecondaryEntryCount++
	} else {
		l.EntryCount++
	}
	l.TableBytes += int64(hashtab.EntrySize(len(key), 8*t.wordCount+len(label)))
	l.ItemBytes += int64(len(key) + len(label) + t.itemOverhead)
	for _, fold := range t.folds {
		var p partial
		rest = p.decode(rest, fold)
		if len(p.text) > 0 {
			l.TableBytes += int64(hashtab.BlobSize(len(p.text)))
			l.ItemBytes += int64(len(p.text))
		} else if _, _, isSmall := p.sum.Int64Parts(); !isSmall {
			n := int128Size + len(p.sum.Encode(nil))
			l.TableBytes += int64(hashtab.BlobSize(n))
			l.ItemBytes += int64(n)
		}
	}
}

// endTotals must be called after the last totals item of a group. Repeated calls do nothing.
func (w *groupWriter) endTotals() {
	if w.hasEndedTotals {
		return
	}
	w.hasEndedTotals = true
	for i := range w.Accumulators {
		if a := &w.Accumulators[i]; a.Fold == expr.Percentile {
			w.quantiles[i] = newQuantile(a.Percent, w.partials[a.CountIndex].count)
		}
	}
	if w.stateWriter != nil {
		w.scratch = append(w.scratch[:0], w.label...)
		for i, fold := range w.groups.folds {
			w.scratch = w.partials[i].appendTo(w.scratch, fold)
		}
		w.stateWriter.writeRecord(groupRecord, nil, w.scratch)
	}
}

func (w *groupWriter) addMultisetItem(key, tail, item []byte) {
	w.endTotals()
	if w.stateWriter != nil {
		w.stateWriter.writeRecord(multisetRecord, tail, item)
	}
	i := decodeAccumulatorIndex(tail)
	if w.countsDistinct {
		n, _ := spill.CutUvarint(item) // the distinct count of the whole multiset
		w.partials[i].count = int64(n)
	} else if !bytes.Equal(tail, w.lastMultisetKey) {
		w.lastMultisetKey = append(w.lastMultisetKey[:0], tail...)
		w.partials[i].count++
		w.measureItem(w.multisets, key, item)
	}
	if a := &w.Accumulators[i]; a.Fold == expr.Percentile {
		n, _ := spill.CutUvarint(item)
		w.quantiles[i].addValue(a, tail[multisetTagSize:], int64(n))
	}
}

// endGroup queues the current group, if any, for evaluation.
func (w *groupWriter) endGroup() error {
	if !w.isGroupOpen {
		return nil
	}
	w.endTotals()
	totals, label := w.evaluator.Totals(), w.label
	for i := range totals.Keys {
		var value []byte
		value, label = spill.CutFrame(label)
		w.pushText(&totals.Keys[i], value)
	}
	for i, fold := range w.groups.folds {
		numbers, p := &totals.Results[i].Numbers, &w.partials[i]
		switch fold {
		case expr.Count, expr.Distinct:
			numbers.Append(exact.New(p.count, 0), false)
		case expr.Sum:
			numbers.Append(p.sum, p.count == 0)
		case expr.Percentile:
			numbers.Append(w.quantiles[i].interpolate(), p.count == 0)
		default:
			w.pushText(&totals.Results[i].Texts, p.text)
		}
	}
	w.isGroupOpen = false
	w.pendingCount++
	if w.pendingCount < w.evaluator.BatchSize() && len(w.texts) < worker.FlushSize/4 {
		return nil
	}
	return w.writePending()
}

func (w *groupWriter) pushText(v *expr.Vector[[]byte], text []byte) {
	w.texts = sortkey.AppendShort(w.texts, text)
	v.Append(w.texts[len(w.texts)-len(text):], len(text) == 0)
}

// writePending evaluates and writes the queued groups.
func (w *groupWriter) writePending() error {
	if w.output == nil {
		if err := w.dst.Begin(w.table); err != nil {
			return err
		}
		w.output = worker.NewOutputBuffer(w.dst)
		if w.pendingCount >= w.evaluator.BatchSize() {
			w.output.Data = make([]byte, 0, worker.FlushSize) // untouched pages cost no memory
		}
	}
	totals, p, l := w.evaluator.Totals(), w.output, w.table.Layout
	for from := 0; from < w.pendingCount; {
		to, err := w.evaluator.Run(from, w.pendingCount)
		if err != nil {
			return w.wrapGroupError(from, err)
		}
		for group := from; group < to; group++ {
			data := p.Data
			for i := range totals.Keys {
				data = append(w.values.Append(data, totals.Keys[i].Values[group]), l.Delimiter)
			}
			for i := range w.evaluator.Results {
				data = append(w.values.AppendResult(data, &w.evaluator.Results[i], group-from), l.Delimiter)
			}
			if len(data)-len(p.Data) > w.maxRecordSize+1 {
				return w.wrapGroupError(group, &record.Error{
					Cause: fmt.Sprintf("the record would be longer than %d bytes", w.maxRecordSize),
					Hint:  fmt.Sprintf("raise %s if that is intended", option.MaxRecord),
				})
			}
			p.Data = append(data[:len(data)-1], l.EOL.String()...)
			p.EndNonBlankRecord(l)
			if err := p.DrainIfFull(); err != nil {
				return err
			}
		}
		from = to
	}
	totals.Reset()
	w.pendingCount, w.texts = 0, w.texts[:0]
	return nil
}

// wrapGroupError adds the key of group to err. No single row caused it, so no row can be rejected.
func (w *groupWriter) wrapGroupError(group int, err error) error {
	var values []string
	for _, part := range w.evaluator.Totals().Keys {
		values = append(values, record.QuoteExcerpt(part.Values[group]))
	}
	if recordErr, ok := errors.AsType[*record.Error](err); ok {
		recordErr.File = w.table.Name
		if len(values) > 0 {
			recordErr.Cause = "in the group " + strings.Join(values, ", ") + ": " + recordErr.Cause
		}
	}
	return err
}

// finish writes the remaining groups. Without keys there is exactly one group, even for no rows.
func (w *groupWriter) finish() (err error) {
	if w.groups.keyCount == 0 && !w.hasGroups {
		w.beginGroup(nil, nil)
		err = w.endGroup()
	}
	if err == nil {
		err = w.writePending()
	}
	if err == nil {
		err = w.output.Drain()
	}
	if err != nil {
		return err
	}
	return w.stateWriter.finish()
}
