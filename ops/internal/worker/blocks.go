package worker

import (
	"context"

	"github.com/ffkit/ffkit/internal/parallel"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// Steps are the callbacks that one worker runs on each block, in field order. Any may be nil.
type Steps struct {
	OnRead func(*record.Block) error // serialized, in input order
	// OnValidate runs concurrently, as the callback of a [record.RejectFilter]. Later steps get only the rows that it accepts.
	OnValidate func(*record.Block) error
	OnWork     func(*record.Block) error // concurrent
	OnEmit     func(*record.Block) error // serialized, in input order
}

// ForEachBlock processes the blocks of src on up to threads workers. It calls newSteps once per worker, so the
// closures can own that worker's buffers.
func ForEachBlock(ctx context.Context, threads int, src record.Source, newSteps func() Steps) error {
	return parallel.RunStream(ctx, threads, func() parallel.Job {
		return &blockJob{src: src, Steps: newSteps(), rejectFilter: record.RejectFilter{Rejects: src.Table().Rejects}}
	})
}

type blockJob struct {
	Steps
	src          record.Source
	rejectFilter record.RejectFilter
	block        record.Block
	accepted     *record.Block // block without its rejected rows
}

func (j *blockJob) Read() error {
	// An OnRead step needs the final rows, so decoding cannot be deferred.
	if deferred, ok := j.src.(record.DeferredSource); ok && j.OnRead == nil {
		return deferred.NextUndecoded(&j.block)
	}
	if err := j.src.Next(&j.block); err != nil || j.OnRead == nil {
		return err
	}
	return j.OnRead(&j.block)
}

func (j *blockJob) Work() error {
	err := j.block.Decode()
	j.accepted = &j.block
	if err == nil && j.OnValidate != nil && j.block.Len() > 0 {
		j.accepted, err = j.rejectFilter.FilterBadRows(&j.block, j.OnValidate)
	}
	if err != nil {
		return err
	}
	return j.runStep(j.OnWork)
}

func (j *blockJob) Emit() error { return j.runStep(j.OnEmit) }

func (j *blockJob) runStep(step func(*record.Block) error) error {
	if step == nil || j.accepted.Len() == 0 {
		return nil
	}
	return step(j.accepted)
}

// ForEachBatch calls emit for each block of src with its encoded keys, in input order.
func ForEachBatch(ctx context.Context, threads int, src record.Source, keys *sortkey.Encoder, emit func(*record.Block, *sortext.Batch) error) error {
	return ForEachBlock(ctx, threads, src, func() Steps {
		keys, batch := keys.Clone(), new(sortext.Batch)
		return Steps{
			OnValidate: func(b *record.Block) error { return batch.Fill(keys, b) },
			OnEmit:     func(b *record.Block) error { return emit(b, batch) },
		}
	})
}
