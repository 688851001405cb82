package appendfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/filelock"
	"github.com/ffkit/ffkit/internal/fileutil"
)

// maxBatchTries limits the restarts of a batch after errPathChanged.
const maxBatchTries = 100

// A commitOperation lets Abort cancel a running CommitAll and wait for it.
type commitOperation struct {
	cancel func()
	done   chan struct{}
}

// CommitAll writes each of appends to its file: all of them or, on an error, none. In both cases they
// cannot be reused. An error names its file, except one from PrefixFunc, which is returned unchanged.
//
// Files are processed in batches of a quarter of the open-file limit, and each batch is locked, written
// and committed as a unit. After a failure the earlier batches are locked again and truncated; a file
// that was modified in the meantime is skipped, and the error names it. After a kill, the files that
// were committed or created keep their data, and the others are recovered by their next append.
func CommitAll(appends ...*PendingAppend) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	return commitInBatches(appends, int(max(1, min(limit.Cur/4, 1<<20))))
}

func commitInBatches(appends []*PendingAppend, batchSize int) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	operation := &commitOperation{cancel: func() { cancel(fs.ErrClosed) }, done: make(chan struct{})}
	defer close(operation.done)
	defer operation.cancel()
	appends = slices.SortedFunc(slices.Values(appends), func(a, b *PendingAppend) int { return cmp.Compare(a.path, b.path) })
	defer func() {
		for _, a := range appends {
			a.mu.Lock()
			if a.operation == operation || a.operation == nil {
				a.releaseSpool()
			}
			a.mu.Unlock()
		}
	}()
	for i, a := range appends {
		if i > 0 && a.path == appends[i-1].path {
			return fmt.Errorf("%s is named twice", a.path)
		}
		if err := a.attachTo(operation); err != nil {
			return wrapWithPath(a.path, err)
		}
	}
	var committed batch
	for chunk := range slices.Chunk(appends, batchSize) {
		b, err := commitBatch(ctx, chunk)
		if err != nil {
			return joinRollbackError(err, committed.rollback())
		}
		committed = append(committed, b...)
	}
	return nil
}

func commitBatch(ctx context.Context, appends []*PendingAppend) (batch, error) {
	for tryCount := 1; ; tryCount++ {
		b := make(batch, len(appends))
		for i, a := range appends {
			b[i] = &appendTx{PendingAppend: a}
		}
		err := b.runSteps(ctx)
		var rollbackErr error
		if err != nil {
			rollbackErr = b.rollback()
		}
		for _, tx := range b {
			tx.unlock()
		}
		if !errors.Is(err, errPathChanged) || rollbackErr != nil || tryCount == maxBatchTries {
			return b, joinRollbackError(err, rollbackErr)
		}
	}
}

func joinRollbackError(err, rollbackErr error) error {
	if rollbackErr == nil {
		return err
	}
	return errors.Join(err, rollbackErr)
}

func wrapWithPath(path string, err error) error {
	switch typedErr := err.(type) { //nolint:errorlint // a wrapped error already has its context and hint
	case nil:
		return nil
	case prefixError:
		return typedErr.error
	case *fs.PathError, *os.LinkError:
		err = fileutil.GetCause(err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// A batch is the transactions whose locks are held together, sorted by path.
type batch []*appendTx

func (b batch) runSteps(ctx context.Context) error {
	for _, step := range b.listSteps(ctx) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (b batch) listSteps(ctx context.Context) []func() error {
	return []func() error{
		func() error { return b.runSequentially((*appendTx).openFile) },
		func() error { return b.lockFiles(ctx) },
		func() error { return b.runSequentially((*appendTx).inspectFile) },
		func() error { return b.runConcurrently((*appendTx).writeJournal) },
		b.syncDirs,
		func() error { return b.runConcurrently(func(tx *appendTx) error { return tx.writeData(ctx) }) },
		func() error { return b.runSequentially(func(tx *appendTx) error { return tx.installNewFile(ctx) }) },
		func() error { return b.runSequentially(func(tx *appendTx) error { return tx.reopenCreated(ctx) }) },
		b.syncCreatedFiles,
		func() error { return b.runSequentially((*appendTx).writeReceipt) },
		b.syncReceipts,
		func() error { return b.runSequentially((*appendTx).commit) },
		b.syncDirs, // otherwise a crash could restore a journal, and the next append would truncate the file
	}
}

func (b batch) runSequentially(step func(*appendTx) error) error {
	for _, tx := range b {
		if err := step(tx); err != nil {
			return wrapWithPath(tx.path, err)
		}
	}
	return nil
}

// runConcurrently overlaps the disk waits of the calls to step. Each call may open one more file.
func (b batch) runConcurrently(step func(*appendTx) error) error {
	var group errgroup.Group
	group.SetLimit(min(16, (len(b)+1)/2))
	for _, tx := range b {
		group.Go(func() error { return wrapWithPath(tx.path, step(tx)) })
	}
	return group.Wait()
}

// lockFiles locks in inode order, which is the same in every process whatever the paths, to prevent deadlocks.
func (b batch) lockFiles(ctx context.Context) error {
	existing := slices.DeleteFunc(slices.Clone(b), func(tx *appendTx) bool { return tx.file == nil })
	slices.SortStableFunc(existing, func(tx, other *appendTx) int {
		x, y := getUnixStat(tx.info), getUnixStat(other.info)
		return cmp.Or(cmp.Compare(x.Ino, y.Ino), cmp.Compare(x.Dev, y.Dev))
	})
	for i := 1; i < len(existing); i++ {
		if tx, other := existing[i-1], existing[i]; os.SameFile(tx.info, other.info) {
			return fmt.Errorf("%s and %s are the same file", tx.path, other.path)
		}
	}
	return existing.runSequentially(func(tx *appendTx) error { return filelock.LockExclusive(ctx, tx.file) })
}

// syncCreatedFiles ensures that after a crash no receipt of a new file exists without the file.
func (b batch) syncCreatedFiles() error {
	return slices.DeleteFunc(slices.Clone(b), func(tx *appendTx) bool { return tx.Attempt == nil || !tx.isCreated }).syncDirs()
}

func (b batch) syncDirs() error {
	synced := map[string]bool{}
	return b.runSequentially(func(tx *appendTx) error {
		dir := filepath.Dir(tx.path)
		if synced[dir] || !tx.hasJournal && !tx.isCreated {
			return nil
		}
		synced[dir] = true
		return fileutil.SyncDir(dir)
	})
}

func (b batch) rollback() error {
	var errs []error
	for _, tx := range slices.Backward(b) {
		errs = append(errs, tx.rollback())
	}
	return errors.Join(errs...)
}
