package expr

import (
	"errors"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/record"
)

// A Result holds the values of one output, in the vector that matches its Form. It is valid until the next Run.
type Result struct {
	Texts   Vector[[]byte]
	Numbers Vector[exact.Number]
	Bools   Vector[bool]
	// NeedsNoQuotes is set if Texts contains only numbers that need no quoting.
	NeedsNoQuotes bool
}

// An Evaluator runs a Program. It is not safe for concurrent use.
type Evaluator struct {
	Results []Result

	frame                   *frame
	groups                  *groupBinder
	steps                   []func(rows []int32)
	states                  []batchState
	rows                    []int32
	batchSize, maxBatchSize int // the row count of the next batch, and its upper limit
}

// Load selects the block that Run reads. Call it once per block, since it restarts the block's UTF-8
// validation. fields may be nil unless [Program.NeedsFields] is set.
func (e *Evaluator) Load(b *record.Block, fields *record.Fields) {
	e.frame.block, e.frame.fields = b, fields
	e.frame.utf8.Reset(b)
}

// BatchSize returns the maximum number of rows that the next Run evaluates.
func (e *Evaluator) BatchSize() int { return e.batchSize }

// Run evaluates rows [from, to), where from < to <= limit, and returns to. An error is always that of row
// from, and leaves the variables unchanged.
func (e *Evaluator) Run(from, limit int) (to int, err error) {
	for {
		n := min(e.batchSize, limit-from)
		if err = e.runBatch(from, n); err == nil {
			if len(e.frame.arena) <= maxBatchArenaSize/2 { // otherwise a larger batch would overflow the arena
				e.batchSize = min(e.batchSize+e.batchSize/2+1, e.maxBatchSize)
			}
			return from + n, nil
		}
		e.batchSize = (n + 1) / 2
		if !errors.Is(err, errBatchFailed) {
			return from, err
		}
	}
}

// Rollback undoes the last Run's changes to variables and running totals from row on, for a caller that
// rejects that row. It invalidates Results.
func (e *Evaluator) Rollback(row int) {
	for _, c := range e.states {
		c.rollback()
	}
	if first := e.frame.firstRow; row > first && len(e.states) > 0 {
		_ = e.runBatch(first, row-first) // these rows have already succeeded once
	}
}

func (e *Evaluator) runBatch(from, n int) error {
	f := e.frame
	f.firstRow, f.rowCount = from, n
	f.arena = f.arena[:0]
	f.err = nil
	for len(e.rows) < from+n {
		e.rows = append(e.rows, int32(len(e.rows)))
	}
	for _, c := range e.states {
		c.begin(n)
	}
	for _, step := range e.steps {
		step(e.rows[from : from+n])
		if f.err != nil {
			return f.err
		}
	}
	for _, c := range e.states {
		c.commit(n)
	}
	return nil
}

// NewSelector returns a selector of the rows in which the first output, a boolean, is true. It fails at a bad row.
func (p *Program) NewSelector() record.Selector {
	e := p.NewEvaluator()
	var fields *record.Fields
	var rows []int32
	if p.NeedsFields {
		fields = new(record.Fields)
	}
	return func(b *record.Block) ([]int32, error) {
		if p.NeedsFields {
			if err := fields.Split(p.table, b); err != nil {
				return nil, err
			}
		}
		e.Load(b, fields)
		rows = rows[:0]
		for from := 0; from < b.Len(); {
			to, err := e.Run(from, b.Len())
			if err != nil {
				return nil, err
			}
			for i, selected := range e.Results[0].Bools.Values {
				if selected {
					rows = append(rows, int32(from+i))
				}
			}
			from = to
		}
		return rows, nil
	}
}
