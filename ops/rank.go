package ops

import (
	"context"

	"github.com/ffkit/ffkit/ops/internal/rank"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// Rank writes the first N records of each group in the order of Keys, with their ranks in a new last column.
// Tied records share a rank and keep their input order, and the following ranks are skipped. Nulls rank last.
type Rank struct {
	Resources
	Keys   []record.Key // a key without a direction is descending
	Groups []record.Key
	N      int
	Bottom bool   // reverse the direction of every key
	Ties   bool   // also write the records that tie with record N
	Name   string // of the new column; empty means "rank"
}

// Run ranks src into dst.
func (r Rank) Run(ctx context.Context, src record.Source, dst record.Sink) (Result, error) {
	return newResult(r.newConfig(r.Resources, nil).Run(ctx, src, dst))
}

// Estimate implements [Estimator].
func (r Rank) Estimate(ctx context.Context, src record.Source, totalRows int64) (int64, error) {
	return r.estimateGrouped(r.Groups, totalRows, func(resources Resources, estimator *spill.MemoryEstimator) (int64, error) {
		return r.newConfig(resources, estimator).Run(ctx, src, worker.DiscardSink{})
	})
}

func (r Rank) newConfig(resources Resources, estimator *spill.MemoryEstimator) rank.Config {
	return rank.Config{
		Resources: spill.Resources(resources), Keys: r.Keys, Groups: r.Groups, N: r.N,
		Bottom: r.Bottom, Ties: r.Ties, Name: r.Name, Estimator: estimator,
	}
}
