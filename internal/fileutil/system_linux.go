package fileutil

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// WithDescriptor calls call with the descriptor of f, or returns an error if f is closed.
func WithDescriptor(f *os.File, call func(fd int) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var callErr error
	err = conn.Control(func(fd uintptr) { callErr = call(int(fd)) })
	return errors.Join(err, callErr)
}

// OpenUnnamed creates a file in dir with O_TMPFILE.
func OpenUnnamed(dir string, mode fs.FileMode) (*os.File, error) {
	// LinkUnnamed needs /proc, which a chroot may lack.
	if err := unix.Access("/proc/self/fd", unix.F_OK); err != nil {
		return nil, err
	}
	return os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, mode)
}

// LinkUnnamed links f, a file from [OpenUnnamed], at name.
func LinkUnnamed(f *os.File, name string) error {
	return WithDescriptor(f, func(fd int) error {
		return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
	})
}

func renameExclusive(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

// GetBirthTime returns the creation time of f in Unix nanoseconds, or 0 if its file system stores none.
func GetBirthTime(f *os.File) int64 {
	var info unix.Statx_t
	err := WithDescriptor(f, func(fd int) error { return unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &info) })
	if err != nil || info.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return info.Btime.Sec*1e9 + int64(info.Btime.Nsec)
}

func startWriteback(f *os.File, offset, n int64) {
	_ = WithDescriptor(f, func(fd int) error { return unix.SyncFileRange(fd, offset, n, unix.SYNC_FILE_RANGE_WRITE) })
}

// CopyACL copies the access control list of the file at from, if it has one. Copying the mode is not
// enough, because the group bits of a file with an ACL are only the ACL's mask.
func CopyACL(from string, to *os.File) {
	const name = "system.posix_acl_access"
	acl := make([]byte, 4096)
	if n, err := unix.Getxattr(from, name, acl); err == nil {
		_ = WithDescriptor(to, func(fd int) error { return unix.Fsetxattr(fd, name, acl[:n], 0) })
	}
}

// canPreallocate reports whether f is on tmpfs and lacks O_APPEND, which suggests other writers.
func canPreallocate(f *os.File) bool {
	var info unix.Statfs_t
	var flags int
	err := WithDescriptor(f, func(fd int) (err error) {
		flags, err = unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		return errors.Join(err, unix.Fstatfs(fd, &info))
	})
	return err == nil && info.Type == unix.TMPFS_MAGIC && flags&unix.O_APPEND == 0
}

// allocateRange allocates n bytes of f at offset without changing its size.
func allocateRange(f *os.File, offset, n int64) error {
	return WithDescriptor(f, func(fd int) error { return unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, offset, n) })
}

// lowerThreadPriority locks the calling goroutine to its thread and sets that to nice 19. The thread exits with the goroutine.
func lowerThreadPriority() {
	runtime.LockOSThread()
	_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), 19)
}

// CanSyncFileSystem reports whether [SyncFileSystem] has an effect on this platform.
const CanSyncFileSystem = true

// SyncFileSystem syncs the whole file system that holds dir.
func SyncFileSystem(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		unix.Sync() // a drop directory may be write-only
		return nil  //nolint:nilerr // the fallback has synced it
	}
	defer d.Close() //nolint:errcheck // read-only
	return WithDescriptor(d, unix.Syncfs)
}
