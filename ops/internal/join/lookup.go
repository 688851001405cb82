package join

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// A Policy selects the result of a lookup that matches several rows.
type Policy string

// The policies, which ops.Policy documents.
const (
	RejectConflict Policy = "error"
	TakeFirst      Policy = "first"
	TakeLast       Policy = "last"
)

// LookupConfig holds the options of one lookup, which ops.Lookup documents.
type LookupConfig struct {
	spill.Resources
	expr.Scope
	Table     record.Source
	Keys      []record.Key
	TableKeys []record.Key
	On        *expr.Node
	Return    []string

	Default      string
	RequireMatch bool
	OnMultiple   Policy

	Cache *CacheFile // may be nil
}

// Run looks up the records of src and writes them to dst. It returns the bytes written to work files.
func (l LookupConfig) Run(ctx context.Context, src record.Source, dst record.Sink) (spilledBytes int64, err error) {
	if src.Table().IsEmpty() {
		return 0, dst.Begin(src.Table())
	}
	x, err := l.newIndexer(ctx, src.Table(), &spilledBytes)
	if err != nil {
		return 0, err
	}
	x.dst = dst
	if !l.needsTree() {
		err = x.runHashJoin(src, x.newMasterIterator(l.Table))
		return spilledBytes, err
	}
	defer x.buffer.Release(&spilledBytes)
	tree, err := l.loadOrBuildTree(x)
	if err == nil {
		err = x.beginSinks()
	}
	if err != nil {
		return spilledBytes, err
	}
	// A stored tree needs no build time, but a hash table is faster per row, so a long input switches to one.
	prefix := &limitedSource{Source: src, remaining: -1}
	if l.On == nil {
		prefix.remaining = tree.rowCount/16 + 1<<12
	}
	err = worker.ForEachRow(ctx, x.Threads, prefix, false, func() worker.RowProcessor { return newLookupWorker(x, tree) })
	if err == nil && !prefix.hasEnded {
		tree.clearNodeCache()
		x.CacheSize = max(x.CacheSize-x.buffer.MemorySize(), 1)
		err = x.runHashJoin(src, tree.iterateRows)
	}
	return spilledBytes, err
}

// Estimate returns the cache size at which Run would not spill. If totalRows is not 0, the table is a sample of that many rows.
func (l LookupConfig) Estimate(ctx context.Context, src record.Source, totalRows int64) (int64, error) {
	if src.Table().IsEmpty() {
		return 1, nil
	}
	x, err := l.newIndexer(ctx, src.Table(), new(int64))
	switch {
	case err != nil:
		return 0, err
	case l.needsTree():
		return x.estimateTree(l.Table, totalRows)
	}
	return x.estimateHashJoin(x.newMasterIterator(l.Table), totalRows)
}

func (l LookupConfig) needsTree() bool { return l.On != nil || l.Cache != nil }

func (l LookupConfig) newIndexer(ctx context.Context, t *record.Table, spilledBytes *int64) (*indexer, error) {
	if len(l.Keys) == 0 && l.On == nil {
		return nil, &record.Error{Cause: "a lookup needs a key or a condition", Hint: fmt.Sprintf("give %s or %s", option.Key, option.On), Usage: true}
	}
	table := l.Table.Table()
	p := &joinPlan{
		Resources: l.Resources, ctx: ctx, spilledBytes: spilledBytes, stream: t, master: table,
		policy: cmp.Or(l.OnMultiple, RejectConflict), keepsStream: true, requiresMatch: l.RequireMatch,
	}
	if err := p.bindKeys(l.Keys, l.TableKeys, false); err != nil {
		return nil, err
	}
	var columns []int
	for _, name := range l.Return {
		column, err := table.FindColumn(name)
		if err != nil {
			return nil, addTableName(table, err)
		}
		columns = append(columns, column)
	}
	if columns == nil {
		columns = p.listNonKeyColumns()
	}
	p.bindColumns(columns, l.Default)
	match, err := expr.CompileMatch(table, t, l.Scope, l.On)
	if err != nil {
		return nil, err
	}
	return newIndexer(p, match), nil
}

// loadOrBuildTree returns the cached tree if it matches the table and the options, and otherwise builds one.
func (l LookupConfig) loadOrBuildTree(x *indexer) (*boundTree, error) {
	if l.Cache == nil {
		return x.buildTree(l.Table)
	}
	t, out := x.master, x.table
	definition := fmt.Sprintf("%q %q %v %v %q %v; %v %q; %s; %v %s", t.Header, t.Columns, t.Layout, t.Decimal, t.Nulls, t.KeepSpaces,
		out.Layout, out.Nulls, x.masterKeys.Describe(), x.columns, x.match.Description)
	tree, err := l.Cache.loadTree(definition, x)
	if tree != nil || err != nil {
		return tree, err
	}
	tree, err = x.buildTree(l.Table)
	if err != nil {
		return nil, err
	}
	return tree, l.Cache.saveTree(definition, tree)
}

// A limitedSource returns io.EOF after the block that brings remaining to 0. A negative remaining means no limit.
type limitedSource struct {
	record.Source
	remaining int64
	hasEnded  bool // Source itself returned io.EOF
}

func (s *limitedSource) Next(b *record.Block) error { return s.readBlock(b, s.Source.Next) }

func (s *limitedSource) NextUndecoded(b *record.Block) error {
	if deferred, ok := s.Source.(record.DeferredSource); ok {
		return s.readBlock(b, deferred.NextUndecoded)
	}
	return s.Next(b)
}

func (s *limitedSource) readBlock(b *record.Block, next func(*record.Block) error) error {
	if s.remaining == 0 {
		return io.EOF
	}
	err := next(b)
	s.hasEnded = err == io.EOF
	if s.remaining > 0 {
		s.remaining = max(s.remaining-int64(b.Len()), 0)
	}
	return err
}

type lookupWorker struct {
	matchWriter
	bounds boundEvaluator
	search treeSearch
}

func newLookupWorker(x *indexer, tree *boundTree) *lookupWorker {
	w := &lookupWorker{matchWriter: x.newMatchWriter(), search: treeSearch{boundTree: tree, policy: x.policy}}
	w.bounds = boundEvaluator{indexer: x, encoder: w.encoder, evaluator: x.match.Input.NewEvaluator()}
	return w
}

func (w *lookupWorker) Process(from int, _ bool) (int, error) {
	to, rowErr := w.bounds.evaluateRows(w.Input, w.Fields, from)
	for row := from; row < to; row++ {
		if w.IsFull() {
			return row, nil
		}
		var found searchResult
		var err error
		if values := w.bounds.getValues(row-from, false); values != nil {
			found, err = w.search.findMatch(values)
		}
		switch {
		case err != nil:
		case found == oneMatch:
			w.writeMatch(row, w.search.tail)
		case found == conflictingMatches:
			err = w.newConflictError(row)
		default:
			err = w.writeUnmatched(row)
		}
		if err != nil {
			return row, err
		}
	}
	return to, rowErr
}
