package rank

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// Config holds the options of one run, which ops.Rank documents.
type Config struct {
	spill.Resources
	Keys   []record.Key
	Groups []record.Key
	N      int
	Bottom bool
	Ties   bool
	Name   string

	Estimator *spill.MemoryEstimator // if not nil, it observes the run
}

// Run ranks src into dst, and returns the bytes written to work files.
func (r Config) Run(ctx context.Context, src record.Source, dst record.Sink) (spilledBytes int64, err error) {
	t := src.Table()
	r.Name = cmp.Or(r.Name, "rank")
	switch {
	case r.N < 1 || len(r.Keys) == 0:
		hint := fmt.Sprintf("as in %s %s", option.Key.WithValue("amount"), option.Top.WithValue("5"))
		return 0, &record.Error{Cause: "a rank needs a key, and a count of 1 or more", Hint: hint, Usage: true}
	case t.IsEmpty():
		return spilledBytes, dst.Begin(t)
	case slices.Contains(t.Columns, r.Name):
		return spilledBytes, worker.NewDuplicateColumnError(t, r.Name)
	}
	groups, err := sortkey.NewEncoder(t, r.Groups)
	if err != nil {
		return spilledBytes, err
	}
	keys, err := r.bindKeys(t)
	if err != nil {
		return spilledBytes, err
	}
	r.Resources = r.ForHashTable()
	l := &topNHeaps{Config: r, ctx: ctx, table: hashtab.New(r.CacheSize), seed: hashtab.NewSeed()}
	defer l.table.Close()
	defer func() { l.sorter.Release(&spilledBytes) }()
	mixedTypes := make([]scalar.MixedTypeDetector, len(r.Keys))
	err = worker.ForEachRow(ctx, r.Threads, src, false, func() worker.RowProcessor {
		w := &rankWorker{Splitter: worker.NewSplitter(t, true), heaps: l, groups: groups.Clone(), rankKeys: keys.clone(), mixedTypes: mixedTypes}
		w.groupKeys.Reset()
		return w
	})
	for i := range mixedTypes {
		err = cmp.Or(err, mixedTypes[i].Err())
	}
	if err == nil {
		err = l.moveToSorter()
	}
	if err == nil {
		err = dst.Begin(t.ExtendColumns(r.Name))
	}
	if err != nil {
		return spilledBytes, err
	}
	l.table.Close()
	err = r.writeRanked(l.sorter, t, worker.NewOutputBuffer(dst))
	return spilledBytes, err
}

// rankKeys encodes keys so that the best record has the smallest key.
type rankKeys struct {
	keys *sortkey.Encoder
	// untypedParts lists the keys whose column has no sample value. numeric encodes those keys as numbers.
	untypedParts []int
	numeric      *sortkey.Encoder
}

func (k rankKeys) clone() rankKeys {
	return rankKeys{k.keys.Clone(), k.untypedParts, k.numeric.Clone()}
}

// bindKeys gives each untyped key the inferred type of its column, so that a numeric or date key rejects text.
func (r Config) bindKeys(t *record.Table) (encoders rankKeys, err error) {
	textKeys, err := worker.NewEqualityEncoder(t, r.Keys)
	if err != nil {
		return encoders, err
	}
	keys := slices.Clone(r.Keys)
	for i, column := range textKeys.Columns() {
		k := &keys[i]
		isDescending := cmp.Or(k.Order, record.Descending) == record.Descending != r.Bottom
		k.Order, k.NullsLow = record.Ascending, isDescending
		if isDescending {
			k.Order = record.Descending
		}
		if column < 0 || k.Type != record.Untyped {
			continue
		}
		switch parser := scalar.NewColumnParser(t, column); scalar.InferColumnType(t, column) {
		case record.DecimalColumn, record.IntegerColumn:
			k.Type = record.Numeric
		case record.DateColumn:
			k.Type, k.Format = record.Date, worker.GetDateFormat(&parser)
			if parser.AmbiguityError() != nil {
				return encoders, parser.AmbiguityError()
			}
		case "":
			encoders.untypedParts = append(encoders.untypedParts, i)
		}
	}
	encoders.keys, err = sortkey.NewEncoder(t, keys)
	if err != nil {
		return encoders, err
	}
	for _, i := range encoders.untypedParts {
		keys[i].Type = record.Numeric
	}
	encoders.numeric, err = sortkey.NewEncoder(t, keys)
	return encoders, err
}

// writeRanked writes the records of sorter with their ranks, and truncates each group at r.N.
func (r Config) writeRanked(sorter *spill.ItemSorter, t *record.Table, p *worker.OutputBuffer) error {
	var group, last []byte
	var count, rank int
	l := t.WithHeader().Layout
	err := sorter.DrainItems(func(key, item []byte) error {
		n, rec := spill.CutUvarint(item)
		key = key[:len(key)-spill.RowNumberSize]
		if count == 0 || !bytes.Equal(key[:n], group) {
			group = append(group[:0], key[:n]...)
			count = 0
		}
		isTied := count > 0 && bytes.Equal(key, last)
		if count >= r.N && (!isTied || !r.Ties) {
			return nil
		}
		count++
		if !isTied {
			rank = count
			last = append(last[:0], key...)
		}
		if r.Estimator != nil {
			r.Estimator.SorterUsage.Add(getRecordUsage(n, len(key)-n, len(rec), count == 1))
		}
		text, eol := t.SplitEOL(rec)
		p.Data = append(exact.AppendInt(append(worker.AppendRecordText(p.Data, t, text), l.Delimiter), int64(rank)), eol...)
		p.EndRecord()
		return p.DrainIfFull()
	})
	if err != nil {
		return err
	}
	return p.Drain()
}
