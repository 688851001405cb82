package ops

import (
	"context"

	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// An Estimator computes the cache size at which an operation would not spill. It writes no output.
type Estimator interface {
	// Estimate reads the input that would be cached. If totalRows is not 0, that input is a sample of totalRows records.
	Estimate(ctx context.Context, src record.Source, totalRows int64) (int64, error)
}

// Estimate implements [Estimator].
func (s Sort) Estimate(ctx context.Context, src record.Source, totalRows int64) (int64, error) {
	var usage spill.Usage
	if !src.Table().IsEmpty() {
		keys, err := s.newEncoder(src.Table(), s.Distinct && !s.Unique)
		if err == nil {
			err = worker.ForEachBatch(ctx, s.Threads, src, keys, func(_ *record.Block, b *sortext.Batch) error {
				usage.ItemCount, usage.ItemBytes = usage.ItemCount+int64(b.Len()), usage.ItemBytes+int64(b.Size())
				return nil
			})
		}
		if err != nil {
			return 0, err
		}
	}
	usage = usage.Scale(spill.ComputeScaleFactor(usage.ItemCount, totalRows))
	return sortext.EstimateCacheSize(usage.ItemCount, usage.ItemBytes, s.Threads), nil
}

// estimateGrouped implements [Estimator] for an operation that holds groups in a hash table. run must execute the
// operation with the given resources and estimator.
func (r Resources) estimateGrouped(groups []record.Key, totalRows int64, run func(Resources, *spill.MemoryEstimator) (int64, error)) (int64, error) {
	estimator := &spill.MemoryEstimator{IsUngrouped: len(groups) == 0}
	r.CacheSize = spill.Resources(r).GetEstimationCacheSize()
	_, err := run(r, estimator)
	return estimator.EstimateCacheSize(totalRows, r.Threads), err
}
