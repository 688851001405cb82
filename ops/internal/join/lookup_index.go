package join

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"

	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// An indexer builds the tree of a lookup's table.
type indexer struct {
	*joinPlan
	match *expr.Match
	// The tree's bounds, equalities first. outputs[i] is the output of match that computes bounds[i], or keyOutput.
	bounds  []expr.Bound
	outputs []int
	buffer  spill.Buffer
}

const keyOutput = 0

var equalityBound = expr.Bound{TrueWhen: [3]bool{false, true, false}}

func newIndexer(p *joinPlan, match *expr.Match) *indexer {
	p.Resources = p.ForHashTable()
	match.Description += p.newMasterConverter().Describe()
	x := &indexer{joinPlan: p, match: match, buffer: spill.Buffer{Dir: p.WorkDir, MemoryLimit: int(p.CacheSize / 3)}}
	if len(p.keys.Columns()) > 0 || len(match.Bounds) == 0 {
		x.bounds, x.outputs = []expr.Bound{equalityBound}, []int{keyOutput}
	}
	getPriority := func(b expr.Bound) int {
		return spill.BoolToInt(b != equalityBound) + spill.BoolToInt(b.TrueWhen[0] && b.TrueWhen[2])
	}
	for r := range 3 {
		for i, bound := range match.Bounds {
			if getPriority(bound) == r {
				x.bounds = append(x.bounds, bound)
				x.outputs = append(x.outputs, i+1)
			}
		}
	}
	return x
}

// A boundEvaluator computes the value of each bound for the rows of one side.
type boundEvaluator struct {
	*indexer
	encoder   *sortkey.Encoder
	evaluator *expr.Evaluator
	keys      hashtab.Keys
	values    [][]byte
}

// evaluateRows evaluates rows starting at from. Its results are those of [worker.RowProcessor.Process].
func (v *boundEvaluator) evaluateRows(b *record.Block, fields *record.Fields, from int) (int, error) {
	if from == 0 {
		v.evaluator.Load(b, fields)
	}
	v.keys.Reset()
	to, err := v.keys.AppendRows(v.encoder, from, min(from+v.evaluator.BatchSize(), b.Len()))
	if to == from {
		return from, err
	}
	return v.evaluator.Run(from, to)
}

// nullBounds are the keys of nulls, which sort below or above all values. An open end in the table gets the
// outermost key, so that a null in the input matches only an open end.
var nullBounds = [4][]byte{{0}, {1}, {0xfe}, {0xff}}

// getValues returns the bound values of evaluated row i, or nil if that row can match nothing.
func (v *boundEvaluator) getValues(i int, isTableRow bool) [][]byte {
	results := v.evaluator.Results
	if !results[0].Bools.Values[i] {
		return nil
	}
	v.values = v.values[:0]
	for j, output := range v.outputs {
		value, bound := results[output].Texts.Values, v.bounds[j]
		switch {
		case output == keyOutput:
			v.values = append(v.values, v.keys.Key(i))
		case len(value[i]) > 0:
			v.values = append(v.values, value[i])
		case bound == equalityBound:
			v.values = append(v.values, nullBounds[3])
		case !bound.NullIsUnbounded:
			return nil
		case bound.TrueWhen[0]:
			v.values = append(v.values, nullBounds[spill.BoolToInt(!isTableRow)])
		default:
			v.values = append(v.values, nullBounds[2+spill.BoolToInt(isTableRow)])
		}
	}
	return v.values
}

// An indexWorker converts each table row to a sorter item. The key is the concatenated bound values. The item
// is their lengths, the digest of the normalized tail, and the tail.
type indexWorker struct {
	*masterWorker
	bounds      boundEvaluator
	keys, items record.Block
	visit       func(key, item []byte) error
}

func (w *indexWorker) Process(from int, _ bool) (int, error) {
	to, err := w.bounds.evaluateRows(w.Input, w.Fields, from)
	for row := from; row < to; row++ {
		values := w.bounds.getValues(row-from, true)
		if values == nil {
			continue
		}
		for _, value := range values {
			w.keys.Data, w.items.Data = append(w.keys.Data, value...), binary.AppendUvarint(w.items.Data, uint64(len(value)))
		}
		w.tail = w.appendTail(w.tail[:0], row)
		w.scratch = w.appendNormalizedTail(w.scratch[:0], w.tail)
		sum := sha256.Sum256(w.scratch)
		sum[0] |= 1 // 0 means that the rows of a subtree differ
		w.items.Data = append(append(w.items.Data, sum[:8]...), w.tail...)
		w.keys.EndRecord()
		w.items.EndRecord()
	}
	return to, err
}

func (w *indexWorker) IsFull() bool { return len(w.keys.Data)+len(w.items.Data) >= worker.FlushSize }

func (w *indexWorker) Flush() (err error) {
	for i := 0; i < w.items.Len() && err == nil; i++ {
		err = w.visit(w.keys.Record(i), w.items.Record(i))
	}
	w.keys.Reset()
	w.items.Reset()
	return err
}

func (x *indexer) forEachItem(table record.Source, visit func(key, item []byte) error) error {
	return worker.ForEachRow(x.ctx, x.Threads, table, false, func() worker.RowProcessor {
		w := &indexWorker{masterWorker: x.newMasterWorker(nil, nil), visit: visit}
		w.bounds = boundEvaluator{indexer: x, encoder: w.encoder, evaluator: x.match.Table.NewEvaluator()}
		return w
	})
}

// estimateTree returns a cache size of which one third holds the tree, and one third the sorter that builds it.
// The rest is for cached nodes, or for the hash table that replaces the tree.
func (x *indexer) estimateTree(table record.Source, totalRows int64) (int64, error) {
	var l spill.Usage
	err := x.forEachItem(table, func(key, item []byte) error {
		size := int64(len(key) + len(item) + spill.RowNumberSize)
		l.Add(spill.Usage{ItemCount: 1, ItemBytes: size, TableBytes: (size + 4*int64(len(x.bounds)) + 4) * 6 / 5})
		return nil
	})
	l = l.Scale(spill.ComputeScaleFactor(l.ItemCount, totalRows))
	return 3 * max(sortext.EstimateCacheSize(l.ItemCount, l.ItemBytes, x.Threads), l.TableBytes+1<<10), err
}

// buildTree sorts the table by its bounds, and bulk-loads a tree into x.buffer.
func (x *indexer) buildTree(table record.Source) (*boundTree, error) {
	sorter := x.NewItemSorter(x.ctx, x.CacheSize/3)
	defer sorter.Release(x.spilledBytes)
	var rowCount int64
	var rowNumber []byte
	err := x.forEachItem(table, func(key, item []byte) error {
		rowNumber = spill.AppendRowNumber(rowNumber[:0], rowCount)
		rowCount++
		sorter.AddItem(key, rowNumber, item)
		return sorter.Err
	})
	if err != nil {
		return nil, err
	}
	p := &treeBuilder{buffer: &x.buffer, boundCount: len(x.bounds)}
	cells := make([][]byte, len(x.bounds)+1)
	var last []byte
	err = sorter.DrainItems(func(key, item []byte) error {
		last = append(last[:0], item[:spill.RowNumberSize]...)
		item = item[spill.RowNumberSize:]
		for i := range x.bounds {
			var n int
			n, item = spill.CutUvarint(item)
			cells[i], key = key[:n], key[n:]
		}
		last = append(last, item...)
		cells[len(x.bounds)] = last
		p.addEntry(0, cells)
		return x.buffer.Err
	})
	tree := &boundTree{bounds: x.bounds, rowCount: rowCount, reader: &x.buffer}
	tree.root = p.finish()
	tree.size = x.buffer.Size()
	if nodes, ok := x.buffer.GetBytes(); ok {
		tree.memory = nodes
	} else {
		tree.initNodeCache(x.CacheSize / 3)
	}
	return tree, cmp.Or(err, x.buffer.Err)
}
