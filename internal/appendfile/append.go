// Package appendfile appends to files transactionally. Data is staged in a temporary file, then written
// under a lock and a journal, so that a failed or killed append can be rolled back. Receipts, which are
// idempotency records, keep a retried batch from appending the same data twice.
package appendfile

import (
	"errors"
	"io"
	"io/fs"
	"sync"

	"github.com/ffkit/ffkit/internal/fileutil"
)

var errNotPrepared = errors.New("committed before it was prepared")

// A PendingAppend stages data for the end of a file. Nothing at its path changes until Commit.
// It owns no file descriptor, so the open-file limit does not bound their number.
type PendingAppend struct {
	// PrefixFunc, if set, receives the file's content, which is empty for a new file. Its result is
	// written before the staged data, and an error cancels the append. It is called under the lock,
	// and again if another process creates the file first. It must not call Abort.
	PrefixFunc func(existing *io.SectionReader) ([]byte, error)
	// Attempt, if set, makes the append idempotent across retries of its batch. Digest must then be
	// the digest of the staged records.
	Attempt *Attempt
	Digest  Digest
	// Access, if set, limits the permissions of the file, whether it is new or not.
	Access *fileutil.AccessLimit
	// CountMatches, if set, counts the records of appended, and those of them that occur in existing.
	// It is called if the file has been rewritten since an earlier attempt made the same append.
	CountMatches func(existing, appended io.Reader) (matchCount, recordCount int, err error)

	path string // with symbolic links resolved

	mu         sync.Mutex // a signal handler may call Discard at any time
	spool      *spool     // nil once published or discarded
	extents    []extent
	size       int64
	err        error // the first write error
	isPrepared bool
	operation  *commitOperation // nil until CommitAll starts
}

// New starts an append to the regular file at path, which need not exist. The data is staged in a
// temporary file in workDir; see [tempfile.New].
func New(path, workDir string) (*PendingAppend, error) {
	path, err := fileutil.ResolvePath(path)
	if err != nil {
		return nil, err
	}
	info, err := fileutil.StatWritable(path)
	if err != nil {
		return nil, err
	}
	if info != nil && !info.Mode().IsRegular() {
		return nil, fileutil.ErrNotRegular
	}
	s, err := acquireSpool(workDir)
	if err != nil {
		return nil, err
	}
	return &PendingAppend{path: path, spool: s}, nil
}

// Path returns the destination, as [fileutil.ResolvePath] returns it.
func (a *PendingAppend) Path() string { return a.path }

// OpenContent returns a reader of the staged data. Only PrefixFunc may call it.
func (a *PendingAppend) OpenContent() io.Reader { return a.spool.newReader(a.extents) }

func (a *PendingAppend) Write(data []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.spool == nil || a.isPrepared {
		return 0, fs.ErrClosed
	}
	if a.err == nil {
		a.extents, a.err = a.spool.appendData(a.extents, data)
	}
	if a.err != nil {
		return 0, a.err
	}
	a.size += int64(len(data))
	return len(data), nil
}

// Prepare closes a for writing. It returns the first write error.
func (a *PendingAppend) Prepare() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.spool == nil {
		return fs.ErrClosed
	}
	a.isPrepared = a.err == nil
	return a.err
}

// Commit appends the staged data; see [CommitAll].
func (a *PendingAppend) Commit() error { return CommitAll(a) }

// attachTo gives operation exclusive ownership of the staged data.
func (a *PendingAppend) attachTo(p *commitOperation) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.spool == nil || a.operation != nil {
		return fs.ErrClosed
	}
	if !a.isPrepared {
		return errNotPrepared
	}
	a.operation = p
	return nil
}

// Abort drops the staged data. It is idempotent and safe for concurrent use. A concurrent
// [CommitAll], even one that is blocked on a lock, completes or rolls back before Abort returns.
func (a *PendingAppend) Abort() {
	a.mu.Lock()
	operation := a.operation
	if operation == nil {
		a.releaseSpool()
	}
	a.mu.Unlock()
	if operation != nil {
		operation.cancel()
		<-operation.done
	}
}

// releaseSpool requires a.mu to be held.
func (a *PendingAppend) releaseSpool() {
	if a.spool != nil {
		a.spool.release()
	}
	a.spool, a.extents = nil, nil
}
