package fileutil

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// GetCause returns the underlying error of a path or link error, without the operation and the path,
// which may be a temporary name. Any other err is returned unchanged.
func GetCause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}

// FilterIOError returns err if it is a system failure such as EIO. It returns nil if err has no errno, or
// only reports the existence, type or permissions of a path.
func FilterIOError(err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case 0, unix.ENOENT, unix.ENOTDIR, unix.EINVAL, unix.ELOOP, unix.ENAMETOOLONG, unix.EACCES, unix.EPERM, unix.ENXIO:
		return nil
	}
	return err
}
