package record

import (
	"bytes"
	"errors"
	"sort"
	"sync/atomic"
)

// A BadRow is a rejected record and its error.
type BadRow struct {
	*Error
	Index  int    // the index of the input within its source
	Record []byte // the original bytes, without the line end
}

// A Rejecter receives bad rows, concurrently and in any order. It must not retain their bytes.
type Rejecter interface {
	Reject(BadRow) error
}

// A RejectFilter removes bad rows from blocks, so that code that processes a block only has to return
// an error for the first one. It is not safe for concurrent use.
type RejectFilter struct {
	Rejects Rejecter // if it is nil, a bad row is an error

	input, batch, accepted Block
}

// retryBatchSize is the number of rows that are retried as a batch. A failed batch is retried row by row.
const retryBatchSize = 64

// FilterBadRows calls process on b. If process returns a bad-row error, it rejects every row that fails, and
// calls process on the remaining rows. It returns the block of the last call, which may be empty and is valid
// until the next FilterBadRows. process must validate each row independently and keep no state between calls.
func (s *RejectFilter) FilterBadRows(b *Block, process func(*Block) error) (*Block, error) {
	err := process(b)
	if s.Rejects == nil || !IsBadRow(err) {
		return b, err
	}
	lines := append(s.input.Origin.Lines[:0], b.Origin.Lines...)
	s.input = Block{Data: b.Data, Ends: b.Ends, Origin: b.Origin}
	s.input.Origin.Lines = lines
	s.input.StoreLineNumbers()
	s.accepted.ResetFrom(b)
	for from := 0; from < b.Len(); from += retryBatchSize {
		if err := s.retryRange(from, min(from+retryBatchSize, b.Len()), process); err != nil {
			return nil, err
		}
	}
	return &s.accepted, process(&s.accepted)
}

// IsBadRow reports whether err is confined to one record, which may be rejected.
func IsBadRow(err error) bool {
	rowErr, ok := errors.AsType[*Error](err)
	return ok && rowErr.BadRow
}

func (s *RejectFilter) retryRange(from, to int, process func(*Block) error) error {
	batch := s.input.Slice(&s.batch, from, to)
	switch err := process(batch); {
	case err == nil:
		s.accepted.AppendRows(batch, 0, batch.Len())
		return nil
	case !IsBadRow(err):
		return err
	case to-from == 1:
		return batch.Reject(s.Rejects, 0, err)
	}
	for row := from; row < to; row++ {
		if err := s.retryRange(row, row+1, process); err != nil {
			return err
		}
	}
	return nil
}

// Reject passes record i and err to rejecter. It returns err if err is not a bad-row error or rejecter
// is nil.
func (b *Block) Reject(rejecter Rejecter, i int, err error) error {
	rowErr, ok := errors.AsType[*Error](err)
	if rejecter == nil || !ok || !rowErr.BadRow {
		return err
	}
	text := b.Record(i)
	if raw := b.Origin.Raw; raw != nil {
		if index := sort.Search(raw.Len(), func(index int) bool { return raw.Line(index) >= rowErr.Line }); index < raw.Len() {
			text = raw.Record(index)
		}
	}
	text = bytes.TrimSuffix(bytes.TrimSuffix(text, []byte{'\n'}), []byte{'\r'})
	return rejecter.Reject(BadRow{Error: rowErr, Index: b.Origin.Index, Record: text})
}

// Discard is a Rejecter that discards bad rows, for use on samples.
type Discard struct{}

// Reject does nothing.
func (Discard) Reject(BadRow) error { return nil }

// A RejectCounter is a [Rejecter] that counts bad rows and forwards them to Next.
type RejectCounter struct {
	Next  Rejecter
	Count *atomic.Int64
}

// Reject increments Count and forwards row.
func (c RejectCounter) Reject(row BadRow) error {
	c.Count.Add(1)
	return c.Next.Reject(row)
}
