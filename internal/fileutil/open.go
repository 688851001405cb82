package fileutil

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// ErrNotRegular means that a path is a directory, a FIFO or a device.
var ErrNotRegular = errors.New("only a regular file can be appended to")

// OpenNonblocking opens a file that should be regular, without blocking on a FIFO. It does block
// until a lease is broken, such as Samba and NFS servers hold for their clients.
func OpenNonblocking(path string, flag int) (*os.File, error) {
	f, err := os.OpenFile(path, flag|unix.O_NONBLOCK, 0)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return os.OpenFile(path, flag, 0)
	}
	return f, err
}

// OpenRegular opens path, or returns [ErrNotRegular]. It neither follows a symbolic link nor blocks on a FIFO.
func OpenRegular(path string, flag int) (*os.File, fs.FileInfo, error) {
	f, err := OpenNonblocking(path, flag|unix.O_NOFOLLOW)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = ErrNotRegular
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return f, info, nil
}
