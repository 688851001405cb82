package appendfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/filelock"
	"github.com/ffkit/ffkit/internal/fileutil"
)

// errPathChanged means that a file was created, removed or replaced, so that its batch must restart.
var errPathChanged = errors.New("other programs keep creating or replacing it")

var errConcurrentWrite = errors.New("another program has changed it since")

// An appendTx is the transaction that writes one PendingAppend to its file. batch.listSteps gives the order of its methods.
type appendTx struct {
	*PendingAppend
	file   *os.File    // nil while the file does not exist, and after unlock
	info   fs.FileInfo // of the file before the append; nil if it is new
	prefix []byte

	receiptPath string // empty without an Attempt
	isDuplicate bool   // an earlier attempt made this append
	hasReceipt  bool   // the receipt exists

	step       *scriptStep // the content of a new receipt
	intentPath string

	newFile      *atomicfile.PendingFile // set if the file did not exist
	isCreated    bool
	hasJournal   bool
	bytesWritten int64
	finalInfo    fs.FileInfo // of the file after the append
}

func (tx *appendTx) getStartOffset() int64 {
	if tx.info == nil {
		return 0
	}
	return tx.info.Size()
}

func (tx *appendTx) getTotalSize() int64 { return int64(len(tx.prefix)) + tx.size }

func (tx *appendTx) openData() io.Reader {
	return io.MultiReader(bytes.NewReader(tx.prefix), tx.spool.newReader(tx.extents))
}

// openTarget uses O_APPEND, so that no write overwrites the data of a program that takes no lock.
func openTarget(path string) (*os.File, fs.FileInfo, error) {
	return fileutil.OpenRegular(path, os.O_RDWR|os.O_APPEND)
}

func (tx *appendTx) openFile() (err error) {
	tx.file, tx.info, err = openTarget(tx.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// statCurrent returns the status of the open file, with errPathChanged if it is no longer the file at the path.
func (tx *appendTx) statCurrent() (fs.FileInfo, error) {
	openInfo, err := tx.file.Stat()
	if err != nil {
		return nil, err
	}
	isCurrent, err := fileutil.IsAtPath(openInfo, tx.path)
	if err == nil && !isCurrent {
		return openInfo, errPathChanged
	}
	return openInfo, err
}

// inspectFile recovers the file from an interrupted append, looks for a receipt and calls PrefixFunc.
func (tx *appendTx) inspectFile() (err error) {
	existing := io.NewSectionReader(bytes.NewReader(nil), 0, 0)
	if tx.file != nil {
		if _, err := tx.statCurrent(); err != nil {
			return err
		}
		if err := tx.Access.RestrictFile(tx.file); err != nil {
			return err
		}
		if err := recoverFile(tx.file, tx.path); err != nil {
			return err
		}
		if tx.info, err = tx.file.Stat(); err != nil {
			return err
		}
		existing = io.NewSectionReader(tx.file, 0, tx.info.Size())
	}
	if tx.Attempt != nil {
		if err := tx.findReceipt(); err != nil || tx.isDuplicate {
			return err
		}
	}
	if tx.PrefixFunc != nil {
		if tx.prefix, err = tx.PrefixFunc(existing); err != nil {
			return prefixError{err}
		}
	}
	return nil
}

// A prefixError is an error from PrefixFunc. It is returned to the caller without the path.
type prefixError struct{ error }

func (tx *appendTx) writeJournal() error {
	if tx.info == nil || tx.getTotalSize() == 0 || tx.isDuplicate {
		return nil
	}
	j, err := newJournal(tx.file, tx.info, tx.openData(), tx.getTotalSize())
	j.receiptPath = tx.receiptPath
	if err == nil {
		err = j.save(tx.path, tx.info)
	}
	tx.hasJournal = err == nil
	return err
}

// copyTo does not use copy_file_range, which rejects a descriptor with O_APPEND and can be
// interrupted at an offset that is not a page boundary of the target.
func (tx *appendTx) copyTo(ctx context.Context, write func([]byte) (int, error)) error {
	return forEachChunk(tx.openData(), tx.getStartOffset(), tx.getStartOffset()+tx.getTotalSize(), func(_ int64, data []byte) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		n, err := write(data)
		tx.bytesWritten += int64(n)
		return err
	})
}

// writeData writes and syncs the data: in the file or, if that is new, in a temporary file.
func (tx *appendTx) writeData(ctx context.Context) (err error) {
	if tx.isDuplicate {
		return nil
	}
	if tx.info != nil {
		tail := fileutil.NewWritebackWriter(tx.file, tx.getStartOffset())
		if err := tx.copyTo(ctx, tail.Write); err != nil {
			return err
		}
		return fileutil.SyncIfSupported(tx.file)
	}
	if tx.newFile, err = atomicfile.CreateWithPermissions(tx.path, nil); err != nil {
		return err
	}
	tx.newFile.Access = tx.Access
	if err := tx.copyTo(ctx, tx.newFile.Write); err != nil {
		return err
	}
	return tx.newFile.Prepare()
}

// installNewFile renames a new file into place. It locks the file first, so that no other process appends to data that may be rolled back.
func (tx *appendTx) installNewFile(ctx context.Context) (err error) {
	if tx.newFile == nil {
		return nil
	}
	if tx.file, _, err = openTarget(tx.newFile.TempPath()); err != nil {
		return err
	}
	if err := filelock.LockExclusive(ctx, tx.file); err != nil {
		return err
	}
	if tx.Attempt != nil {
		if err := tx.writeIntent(); err != nil {
			return err
		}
	}
	err = tx.newFile.RenameWith(tx.renameCreated)
	if errors.Is(err, fs.ErrExist) {
		return errPathChanged
	}
	tx.isCreated = err == nil
	return err
}

// renameCreated fails with [fs.ErrExist] instead of replacing a file. A network mount may have no atomic
// way to do that, so there the processes on this machine lock the directory.
func (tx *appendTx) renameCreated(from, to string) error {
	if !fileutil.HasStableInodes(tx.file) {
		directory, err := os.Open(filepath.Dir(to))
		if err == nil {
			defer directory.Close() //nolint:errcheck // read-only
			if !filelock.HasInheritedLock(directory) {
				_ = unix.Flock(int(directory.Fd()), unix.LOCK_EX) // some mounts cannot lock a directory
			}
		}
	}
	return fileutil.RenameIfAbsent(from, to)
}

// reopenCreated opens a new file again if the rename changed its inode number, as it can on sshfs.
// If the file at the path has other content, it keeps the old descriptor, and commit reports that.
func (tx *appendTx) reopenCreated(ctx context.Context) error {
	if !tx.isCreated {
		return nil
	}
	if _, err := tx.statCurrent(); !errors.Is(err, errPathChanged) {
		return err
	}
	file, _, err := openTarget(tx.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	actual, actualErr := computeDigest(io.NewSectionReader(file, 0, tx.getTotalSize()))
	expected, expectedErr := computeDigest(tx.openData())
	if err := errors.Join(actualErr, expectedErr); err != nil || actual != expected {
		_ = file.Close() // read-only
		return err
	}
	_ = tx.file.Close() // already synced
	tx.file = file
	return filelock.LockExclusive(ctx, tx.file)
}

// commit removes the journal, including a stale one of a removed file at the same path.
func (tx *appendTx) commit() (err error) {
	if tx.isDuplicate {
		return nil
	}
	tx.finalInfo, err = tx.statCurrent()
	if errors.Is(err, errPathChanged) {
		// A restart could append the data twice, because the new file may be a copy that contains it.
		return errors.New("it was moved or replaced during the append\nhint: check the end of the file, then run again")
	}
	if err != nil {
		return err
	}
	return removeJournal(tx.path)
}

func (tx *appendTx) unlock() {
	if tx.newFile != nil {
		tx.newFile.Abort()
	}
	if tx.file != nil {
		_ = tx.file.Close() // any committed data has been synced
	}
	tx.file, tx.newFile = nil, nil
}

// rollback reverts the append, unless that would also remove another writer's data.
func (tx *appendTx) rollback() error {
	if err := tx.removeReceipt(); err != nil || !tx.hasJournal && !tx.isCreated {
		return err
	}
	defer tx.unlock()
	err := tx.revertFile()
	if err == nil {
		err = fileutil.SyncDir(filepath.Dir(tx.path))
	} else if errors.Is(err, errConcurrentWrite) && tx.hasReceipt {
		_ = atomicfile.CreateTag(tx.receiptPath, tx.step.encode()) // the data remains, so the next attempt must skip it
	}
	if err != nil {
		return fmt.Errorf("%s may keep what was appended after its first %d bytes: %w", tx.path, tx.getStartOffset(), fileutil.GetCause(err))
	}
	return nil
}

func (tx *appendTx) revertFile() (err error) {
	wasUnlocked := tx.file == nil
	if wasUnlocked {
		if tx.file, _, err = openTarget(tx.path); err != nil {
			return err
		}
		if err := filelock.LockExclusive(context.Background(), tx.file); err != nil {
			return err
		}
		if err := recoverFile(tx.file, tx.path); err != nil {
			return err
		}
	}
	currentInfo, err := tx.statCurrent()
	isMoved := errors.Is(err, errPathChanged)
	switch {
	case err != nil && !isMoved:
		return err
	case wasUnlocked && (isMoved || !os.SameFile(currentInfo, tx.finalInfo) || !currentInfo.ModTime().Equal(tx.finalInfo.ModTime())),
		(tx.bytesWritten > 0 || tx.isCreated) && currentInfo.Size() != tx.getStartOffset()+tx.bytesWritten:
		return errConcurrentWrite
	case tx.isCreated && !isMoved:
		return os.Remove(tx.path)
	case tx.bytesWritten > 0:
		if err := fileutil.TruncateAndSync(tx.file, tx.getStartOffset()); err != nil {
			return err
		}
	}
	if isMoved {
		return nil // a journal for this path may now belong to another process
	}
	return removeJournal(tx.path)
}
