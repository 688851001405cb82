package cli

import (
	"context"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// An Operation reads one source and writes one sink.
type Operation interface {
	Run(context.Context, record.Source, record.Sink) (ops.Result, error)
}

// RunOperation runs op from the operands to --output, or to standard output.
func (s *Session) RunOperation(op Operation) error {
	if s.flags.target.Append && s.flags.output == "" && s.flags.rejects == "" {
		return NewUsageError("--append needs a target", "name it with -o")
	}
	dst, err := s.OpenOutput()
	if err != nil {
		return err
	}
	src, err := s.OpenInput()
	if err != nil {
		return err
	}
	return s.runWithHeaderRetry(op, src, dst)
}

// runWithHeaderRetry runs op. If op fails because it names a column by a value of the first record, it runs
// op again with that record as the header.
func (s *Session) runWithHeaderRetry(op Operation, src *reader.Reader, dst record.Sink) (err error) {
	s.Result, err = op.Run(s.Context, src, dst)
	if err == nil {
		return nil
	}
	retry, retryErr := src.UseFirstRowAsHeader()
	if !retry {
		return err
	}
	if retryErr != nil {
		return retryErr
	}
	s.mu.Lock()
	s.closeState() // op would otherwise wait for its own lock
	s.mu.Unlock()
	s.Result, err = op.Run(s.Context, src, dst)
	return err
}
