package spill

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/ffkit/ffkit/record"
)

// A Spool wraps a source, and can read it ahead of the consumer into a work file. That lets the process that
// writes the input finish while the consumer is blocked. It is safe for concurrent use.
type Spool struct {
	record.Source

	mu          sync.Mutex
	queue       BlockQueue
	recordCount uint64 // read from Source so far
	sourceErr   error  // the error that ended Source; io.EOF if it is complete
}

// NewSpool returns a spool of src whose work file is in workDir. The caller must call Close.
func NewSpool(src record.Source, workDir string) *Spool {
	return &Spool{Source: src, queue: BlockQueue{Dir: workDir}}
}

// RecordCount returns the number of records read from the source so far.
func (s *Spool) RecordCount() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.recordCount
}

func (s *Spool) readSource(b *record.Block) error {
	if s.sourceErr == nil {
		s.sourceErr = s.Source.Next(b)
	}
	if s.sourceErr == nil {
		s.recordCount += uint64(b.Len())
	}
	return s.sourceErr
}

// Next returns the spooled blocks first, and then reads the source.
func (s *Spool) Next(b *record.Block) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queue.IsEmpty() {
		return s.readSource(b)
	}
	return s.queue.Pop(b)
}

// spoolBlock reads one block into b and the work file. It returns io.EOF at the end of the source.
func (s *Spool) spoolBlock(b *record.Block) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.readSource(b); err != nil {
		return err
	}
	// A block that was not stored is lost, so the consumer must get the error too.
	s.queue.Push(b)
	s.sourceErr = s.queue.Err
	return s.sourceErr
}

// ReadAhead reads the rest of the source into the work file, and passes each block to observe.
func (s *Spool) ReadAhead(ctx context.Context, observe func(*record.Block)) error {
	var b record.Block
	for ctx.Err() == nil {
		if err := s.spoolBlock(&b); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		observe(&b)
	}
	return context.Cause(ctx)
}

// Close does not wait for a blocked read: the work file is unlinked, so process exit frees it.
func (s *Spool) Close() {
	if s.mu.TryLock() {
		defer s.mu.Unlock()
		s.queue.Release(nil)
	}
}
