package ops

import (
	"context"

	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/aggregate"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// SortedCacheSize is the default cache size of an operation on sorted input, which holds only one key's rows at a time.
const SortedCacheSize = spill.SortedCacheSize

// Aggregate writes one record per group, in key order: the key's values, and then the outputs.
// Without Groups it writes exactly one record.
type Aggregate struct {
	Resources
	expr.Scope
	Groups  []record.Key
	Outputs []expr.Assignment
	// Sorted streams each group as it ends, and fails at the first record that is out of order.
	Sorted bool
	// AllowRagged accepts a record with the wrong number of fields, if no output reads its fields.
	AllowRagged bool

	// State, if not nil, holds the totals of earlier runs. Run prepares the new totals for its Commit.
	State *Totals
	// Batch names the input, so that it is never added to State twice. An unnamed input is always added.
	Batch string
}

// Run aggregates src into dst.
func (a Aggregate) Run(ctx context.Context, src record.Source, dst record.Sink) (Result, error) {
	return newResult(a.newConfig(a.Resources, nil).Run(ctx, src, dst))
}

// Estimate implements [Estimator].
func (a Aggregate) Estimate(ctx context.Context, src record.Source, totalRows int64) (int64, error) {
	return a.estimateGrouped(a.Groups, totalRows, func(r Resources, estimator *spill.MemoryEstimator) (int64, error) {
		return a.newConfig(r, estimator).Run(ctx, src, worker.DiscardSink{})
	})
}

func (a Aggregate) newConfig(r Resources, estimator *spill.MemoryEstimator) aggregate.Config {
	config := aggregate.Config{
		Resources: spill.Resources(r), Scope: a.Scope, Groups: a.Groups, Outputs: a.Outputs,
		Sorted: a.Sorted, AllowRagged: a.AllowRagged, Batch: a.Batch, Estimator: estimator,
	}
	if a.State != nil {
		config.State = a.State.state
		config.RepeatHint = a.State.RepeatHint
	}
	return config
}

// Totals is the state that an [Aggregate] stores between runs, in a file that is locked while it is open.
type Totals struct {
	// RepeatHint, if not empty, is the hint of the error for a repeated batch name with different records.
	RepeatHint string

	state *aggregate.State
}

// OpenTotals waits until no other run uses the file name. If reset is set, the stored totals are ignored.
// The caller must call Close.
func OpenTotals(name string, reset bool) (*Totals, error) {
	state, err := aggregate.OpenState(name, reset)
	if err != nil {
		return nil, err
	}
	return &Totals{state: state}, nil
}

// RestrictAccess applies limit to the permissions of the next version of the file.
func (t *Totals) RestrictAccess(limit *fileutil.AccessLimit) { t.state.RestrictAccess(limit) }

// Commit replaces the file with the totals of a successful run. Call it after committing the run's output.
func (t *Totals) Commit() error { return t.state.Commit() }

// Close discards any uncommitted totals, and releases the lock.
func (t *Totals) Close() { t.state.Close() }
