package writer

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/record"
)

// Discard leaves the target unchanged, and signals to the reader of a pipe that the stream is truncated.
// After Commit it does nothing. It is safe for concurrent use.
func (w *Writer) Discard() {
	w.preallocator.Trim()
	w.dst.Abort()
}

// Commit finishes every writer, and then publishes them.
func Commit(writers ...*Writer) error {
	for _, w := range writers {
		if err := w.finishWrites(); err != nil {
			return err
		}
	}
	return publishWriters(writers...)
}

// finishWrites is the first phase of Commit: it flushes and syncs the data, and changes no target.
func (w *Writer) finishWrites() error {
	if w.isTarget && w.isEmpty && !w.options.AllowEmpty {
		return NewEmptyInputError(w.name)
	}
	if err := w.writeTrailingData(); err != nil {
		return err
	}
	w.preallocator.Trim()
	return w.wrapError(w.dst.Prepare())
}

// NewEmptyInputError returns the error for a target whose input has zero bytes.
func NewEmptyInputError(target string) error {
	return &record.Error{
		File: target, Cause: "not written, because the input is empty",
		Hint: fmt.Sprintf("check the commands before this one; if an empty target is right, add %s", option.AllowEmpty),
	}
}

// publishWriters is the second phase of Commit: it makes finished targets visible.
func publishWriters(writers ...*Writer) error {
	for _, w := range writers {
		if err := w.dst.Commit(); err != nil {
			return w.wrapError(err)
		}
	}
	return nil
}

// wrapError adds the target's name to err, and a hint if the disk is full. err may be nil.
func (w *Writer) wrapError(err error) error {
	if _, isRecordError := errors.AsType[*record.Error](err); err == nil || isRecordError && w.pendingAppend != nil {
		return err
	}
	if w.stream != nil && errors.Is(err, syscall.EPIPE) {
		err = ErrClosedPipe
	}
	err = fileutil.GetCause(err)
	if _, hasName := errors.AsType[*storage.Error](err); !hasName {
		err = fmt.Errorf("%s: %w", w.name, err)
	}
	isDiskFull := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
	if isDiskFull && w.stream == nil && w.pendingAppend == nil && !errors.Is(err, atomicfile.ErrUnsynced) {
		err = fmt.Errorf("%w\nhint: the target is as it was; its disk needs space for both the new file and the old", err)
	}
	return err
}
