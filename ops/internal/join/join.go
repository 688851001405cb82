package join

import (
	"context"
	"fmt"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// Config holds the options of one join, which ops.Join documents.
type Config struct {
	spill.Resources
	Master      record.Source
	Keys        []record.Key
	MasterKeys  []record.Key
	KeepsStream bool // write the stream's unmatched records
	KeepsMaster bool // write the master's unmatched records
	Sorted      bool
	Unmatched   record.Sink
}

// Run joins src and the master into dst, and returns the bytes written to work files.
func (j Config) Run(ctx context.Context, src record.Source, dst record.Sink) (spilledBytes int64, err error) {
	if src.Table().IsEmpty() {
		return 0, worker.BeginAll(src.Table(), dst, j.Unmatched)
	}
	p, err := j.newPlan(ctx, src.Table(), &spilledBytes)
	if err != nil {
		return 0, err
	}
	p.dst, p.unmatched = dst, j.Unmatched
	if j.Sorted {
		err = p.runMergeJoin(src, j.Master)
	} else {
		err = p.runHashJoin(src, p.newMasterIterator(j.Master))
	}
	return spilledBytes, err
}

// Estimate returns the cache size at which Run would not spill. If totalRows is not 0, the master is a sample of that many rows.
func (j Config) Estimate(ctx context.Context, src record.Source, totalRows int64) (int64, error) {
	if src.Table().IsEmpty() {
		return 1, nil
	}
	p, err := j.newPlan(ctx, src.Table(), new(int64))
	if err != nil {
		return 0, err
	}
	if j.Sorted {
		return p.estimateMergeJoin(src, j.Master, totalRows)
	}
	return p.estimateHashJoin(p.newMasterIterator(j.Master), totalRows)
}

func (j Config) newPlan(ctx context.Context, t *record.Table, spilledBytes *int64) (*joinPlan, error) {
	if len(j.Keys) == 0 {
		return nil, &record.Error{Cause: "a join needs a key", Hint: fmt.Sprintf("name it with %s", option.Key), Usage: true}
	}
	p := &joinPlan{
		Resources: j.Resources, ctx: ctx, spilledBytes: spilledBytes, stream: t, master: j.Master.Table(),
		keepsStream: j.KeepsStream, keepsMaster: j.KeepsMaster,
	}
	if err := p.bindKeys(j.Keys, j.MasterKeys, j.Sorted); err != nil {
		return nil, err
	}
	p.bindColumns(p.listNonKeyColumns(), "")
	return p, nil
}
