package ops

import (
	"bytes"
	"context"
	"slices"

	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// An Order is a list of sort keys, with defaults for all of them. Empty Keys means every column.
type Order struct {
	Keys       []record.Key
	Descending bool // for keys without a direction
	IgnoreCase bool
	NullsLow   bool
}

// newEncoder returns the key encoder of o for t. If wholeRows is set, the other columns break ties.
func (o Order) newEncoder(t *record.Table, wholeRows bool) (*sortkey.Encoder, error) {
	keys := slices.Clone(o.Keys)
	if len(keys) == 0 {
		keys = sortkey.ForAllColumns(t, record.Key{})
	} else if wholeRows {
		keys = append(keys, sortkey.ForAllColumns(t, record.Key{Lenient: true})...)
	}
	for i := range keys {
		k := &keys[i]
		k.NoCase = k.NoCase || o.IgnoreCase
		k.NullsLow = k.NullsLow || o.NullsLow
		if k.Order == 0 && o.Descending {
			k.Order = record.Descending
		}
	}
	return sortkey.NewEncoder(t, keys)
}

// Sort sorts records. It is stable.
type Sort struct {
	Resources
	Order
	Distinct bool // keep the first of records whose values are all equal
	Unique   bool // keep the first record of each key
}

// A preallocatingSink can reserve space for n bytes that will be written after Begin.
type preallocatingSink interface {
	Expect(n int)
}

// Run sorts src into dst.
func (s Sort) Run(ctx context.Context, src record.Source, dst record.Sink) (Result, error) {
	t := src.Table()
	if t.IsEmpty() {
		return Result{}, dst.Begin(t)
	}
	keys, err := s.newEncoder(t, s.Distinct && !s.Unique)
	if err != nil {
		return Result{}, err
	}
	sorter := s.newSorter(s.Distinct || s.Unique)
	defer sorter.Close()
	err = worker.ForEachBatch(ctx, sorter.Threads(), src, keys, func(block *record.Block, b *sortext.Batch) error {
		if sink, ok := dst.(preallocatingSink); ok && !s.Distinct && !s.Unique {
			sink.Expect(len(block.Data))
		}
		return sorter.Add(ctx, b)
	})
	return drainSorter(ctx, sorter, t, dst, err)
}

// drainSorter writes the records of sorter to dst, unless err, the result of filling it, is not nil.
func drainSorter(ctx context.Context, sorter *sortext.Sorter, t *record.Table, dst record.Sink, err error) (Result, error) {
	if err == nil {
		err = dst.Begin(t)
	}
	if err == nil {
		err = sorter.Drain(ctx, dst.Write)
	}
	return Result{Spilled: sorter.SpilledBytes()}, err
}

// Check returns an error at the first record that Run would move or drop.
func (s Sort) Check(ctx context.Context, src record.Source) error {
	if src.Table().IsEmpty() {
		return nil
	}
	keys, err := s.newEncoder(src.Table(), s.Distinct && !s.Unique)
	if err != nil {
		return err
	}
	check := orderCheck{isStrict: s.Distinct || s.Unique}
	return worker.ForEachBatch(ctx, s.Threads, src, keys, check.checkBatch)
}

// An orderCheck verifies that the keys of consecutive batches are sorted.
type orderCheck struct {
	isStrict bool // equal keys are an error too
	lastKey  []byte
}

func (c *orderCheck) checkBatch(block *record.Block, batch *sortext.Batch) error {
	last := c.lastKey
	for i := range batch.Len() {
		if i == 1 && !c.isStrict && batch.IsAscending() {
			last = batch.Key(batch.Len() - 1)
			break
		}
		key := batch.Key(i)
		switch order := bytes.Compare(last, key); {
		case order > 0:
			return worker.NewOutOfOrderError(block, i)
		case order == 0 && c.isStrict:
			return block.ErrorAt(i, "record repeats the key of the one above it", "")
		}
		last = key
	}
	c.lastKey = append(c.lastKey[:0], last...)
	return nil
}
