package worker

import (
	"context"

	"github.com/ffkit/ffkit/record"
)

// A RowProcessor processes one block at a time, in ranges of rows. Its output may be far larger than the
// block, so it can be flushed several times per block.
type RowProcessor interface {
	// Start begins a block. It runs as [Steps.OnValidate].
	Start(b *record.Block) error
	// Process processes rows starting at from, and returns the index after the last one processed. An error
	// refers to row to. It may process no rows only if inOrder is false and it is then full. If inOrder
	// is true, it may flush.
	Process(from int, inOrder bool) (to int, err error)
	// IsFull reports whether the output must be flushed before more rows are processed.
	IsFull() bool
	// Prepare does the part of Flush that can run concurrently with other workers.
	Prepare() error
	// Flush emits the buffered output. Calls are serialized, in input order.
	Flush() error
}

// ForEachRow processes the rows of src with one RowProcessor per worker. If ordered is set, calls to Process are
// serialized in input order.
func ForEachRow(ctx context.Context, threads int, src record.Source, ordered bool, newProcessor func() RowProcessor) error {
	rejects := src.Table().Rejects
	return ForEachBlock(ctx, threads, src, func() Steps {
		j := &RowJob{RowProcessor: newProcessor(), Rejects: rejects}
		s := Steps{OnValidate: j.Start, OnEmit: j.FinishBlock}
		if !ordered {
			s.OnWork = func(b *record.Block) error { return j.processUntilFull(b, false) }
		}
		return s
	})
}

// A RowJob drives a RowProcessor through blocks, and passes its bad rows to Rejects.
type RowJob struct {
	RowProcessor
	Rejects   record.Rejecter
	nextRow   int
	hasOutput bool
}

func (j *RowJob) processUntilFull(b *record.Block, inOrder bool) error {
	if !b.Origin.OneLinePerRecord {
		b.StoreLineNumbers()
	}
	for j.hasOutput = true; j.nextRow < b.Len() && !j.IsFull(); {
		to, err := j.Process(j.nextRow, inOrder)
		j.nextRow = to
		if err != nil {
			if err = b.Reject(j.Rejects, to, err); err != nil {
				return err
			}
			j.nextRow++
		}
	}
	return j.Prepare()
}

// FinishBlock flushes the output so far, and then processes and flushes the remaining rows of b.
func (j *RowJob) FinishBlock(b *record.Block) (err error) {
	for err == nil && (j.hasOutput || j.nextRow < b.Len()) {
		if !j.hasOutput {
			err = j.processUntilFull(b, true)
		}
		j.hasOutput = false
		if err == nil {
			err = j.Flush()
		}
	}
	j.nextRow = 0
	return err
}

// A Splitter holds a worker's current block and, if they are needed, its field offsets.
type Splitter struct {
	InputTable *record.Table
	Input      *record.Block
	Fields     *record.Fields
	// ChecksFieldCount makes a record with the wrong number of fields an error even if Fields is nil.
	ChecksFieldCount bool
}

// NewSplitter returns a splitter for blocks of t. Fields is nil unless needsFields is set.
func NewSplitter(t *record.Table, needsFields bool) Splitter {
	if needsFields {
		return Splitter{InputTable: t, Fields: new(record.Fields)}
	}
	return Splitter{InputTable: t}
}

// Start makes b the current block, and splits it into Fields.
func (s *Splitter) Start(b *record.Block) error {
	s.Input = b
	switch {
	case s.Fields != nil:
		return s.Fields.Split(s.InputTable, b)
	case s.ChecksFieldCount:
		return s.InputTable.CheckFieldCount(b)
	}
	return nil
}
