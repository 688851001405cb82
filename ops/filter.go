package ops

import (
	"context"

	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// Filter keeps the records for which Condition is true.
type Filter struct {
	Resources
	expr.Scope
	Condition *expr.Node
	Invert    bool // keep the records for which it is false or null
}

// Run filters src into dst.
func (f Filter) Run(ctx context.Context, src record.Source, dst record.Sink) (Result, error) {
	router := Router{Resources: f.Resources, Scope: f.Scope, Branches: []Branch{{When: f.Condition, To: dst}}}
	if f.Invert {
		router.Branches[0].To, router.Default = nil, dst
	}
	return router.Run(ctx, src)
}

// A Branch sends the records for which When is true to the sink To. A nil To drops them.
type Branch struct {
	When *expr.Node
	To   record.Sink
}

// Router sends each record to every branch whose condition is true, or to Default if none is.
// A record that is rejected by any condition goes to no branch.
type Router struct {
	Resources
	expr.Scope
	Branches []Branch
	Default  record.Sink // nil drops those records
}

// Run routes src.
func (r Router) Run(ctx context.Context, src record.Source) (Result, error) {
	t := src.Table()
	spec := expr.Spec{Scope: r.Scope, AllowRunningTotals: true}
	var sinks []record.Sink
	for _, b := range r.Branches {
		spec.Outputs = append(spec.Outputs, expr.Output{Value: b.When, As: expr.AsBool})
		sinks = append(sinks, b.To)
	}
	sinks = append(sinks, r.Default)
	program, err := expr.Compile(t, spec)
	if t.IsEmpty() {
		err = nil
	}
	if err == nil {
		err = worker.BeginAll(t, sinks...)
	}
	if err != nil || t.IsEmpty() {
		return Result{}, err
	}
	getEvaluator := newEvaluatorFactory(program)
	return Result{}, worker.ForEachRow(ctx, r.Threads, src, program.Ordered, func() worker.RowProcessor {
		w := &routerWorker{Splitter: worker.NewSplitter(t, program.NeedsFields), evaluator: getEvaluator(), outputs: make([]*worker.OutputBuffer, len(sinks))}
		for i, dst := range sinks {
			if dst != nil {
				w.outputs[i] = worker.NewOutputBuffer(dst)
			}
		}
		return w
	})
}

// newEvaluatorFactory returns a function that supplies each worker's evaluator. If p.Ordered, all workers share one.
func newEvaluatorFactory(p *expr.Program) func() *expr.Evaluator {
	if !p.Ordered {
		return p.NewEvaluator
	}
	shared := p.NewEvaluator()
	return func() *expr.Evaluator { return shared }
}

type routerWorker struct {
	worker.Splitter
	evaluator    *expr.Evaluator
	outputs      []*worker.OutputBuffer // one per branch, then the default
	unmatched    []bool
	selectedRows []int
}

func (r *routerWorker) Process(from int, _ bool) (to int, err error) {
	if first := r.outputs[0]; first != nil {
		first.ReserveFor(r.Input)
	}
	if from == 0 {
		r.evaluator.Load(r.Input, r.Fields)
	}
	to, err = r.evaluator.Run(from, r.Input.Len())
	if err != nil {
		return from, err
	}
	for i, result := range r.evaluator.Results {
		r.copyRows(r.outputs[i], from, result.Bools.Values)
	}
	if defaultOutput := r.outputs[len(r.outputs)-1]; defaultOutput != nil {
		r.unmatched = r.unmatched[:0]
		for i := range to - from {
			isUnmatched := true
			for j := range r.evaluator.Results {
				isUnmatched = isUnmatched && !r.evaluator.Results[j].Bools.Values[i]
			}
			r.unmatched = append(r.unmatched, isUnmatched)
		}
		r.copyRows(defaultOutput, from, r.unmatched)
	}
	return to, nil
}

func (r *routerWorker) copyRows(p *worker.OutputBuffer, from int, mask []bool) {
	if p == nil {
		return
	}
	if len(r.selectedRows) < len(mask) {
		r.selectedRows = make([]int, len(mask))
	}
	n := 0
	for i, isSet := range mask {
		r.selectedRows[n] = from + i
		if isSet {
			n++
		}
	}
	for _, row := range r.selectedRows[:n] {
		p.Data = append(p.Data, r.Input.Record(row)...)
		p.EndRecordFrom(r.Input, row)
	}
}

func (r *routerWorker) IsFull() bool {
	size := 0
	for _, p := range r.outputs {
		if p != nil {
			size += len(p.Data)
		}
	}
	return size >= worker.FlushSize
}

func (r *routerWorker) Prepare() error { return r.forEachOutput((*worker.OutputBuffer).Prepare) }
func (r *routerWorker) Flush() error   { return r.forEachOutput((*worker.OutputBuffer).Flush) }

func (r *routerWorker) forEachOutput(action func(*worker.OutputBuffer) error) error {
	for _, p := range r.outputs {
		if p != nil {
			if err := action(p); err != nil {
				return err
			}
		}
	}
	return nil
}
