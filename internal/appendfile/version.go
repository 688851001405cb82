package appendfile

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/filelock"
	"github.com/ffkit/ffkit/internal/fileutil"
)

// ErrModified means that a file no longer has the content of a [Version].
var ErrModified = errors.New("the file was replaced or modified")

// A Version identifies the committed content of a regular file at one time.
type Version struct {
	path          string
	info          fs.FileInfo
	committedSize int64
}

// GetVersion returns the version of the file at path, of which info is a recent status.
func GetVersion(path string, info fs.FileInfo) (Version, error) {
	size, hasUncommittedTail, err := GetCommittedSize(path)
	if !hasUncommittedTail {
		size = info.Size()
	}
	return Version{path, info, size}, err
}

// Lock takes the lock that appends take, and returns [ErrModified] unless the file still has version v.
// Until unlock is called, no other process can append to the file or succeed in Lock.
func (v Version) Lock(ctx context.Context) (unlock func(), err error) {
	// NFS grants an exclusive lock only on a descriptor that is open for writing.
	file, err := fileutil.OpenNonblocking(v.path, os.O_RDWR)
	if errors.Is(err, fs.ErrPermission) {
		file, err = fileutil.OpenNonblocking(v.path, os.O_RDONLY)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrModified
	} else if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() } // nothing was written
	err = filelock.LockExclusive(ctx, file)
	if errors.Is(err, unix.ENOLCK) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // without locks there are no appends, and the comparison still detects a replacement
	}
	if err == nil {
		err = v.checkUnchanged()
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (v Version) checkUnchanged() error {
	info, err := os.Stat(v.path)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrModified
	} else if err != nil {
		return err
	}
	current, err := GetVersion(v.path, info)
	if err == nil && (!os.SameFile(info, v.info) || !info.ModTime().Equal(v.info.ModTime()) || current.committedSize != v.committedSize) {
		return ErrModified
	}
	return err
}
