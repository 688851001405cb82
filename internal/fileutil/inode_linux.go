package fileutil

import (
	"os"

	"golang.org/x/sys/unix"
)

// HasStableInodes reports false for the file systems on which the client may generate inode numbers,
// so that one file has several over time.
func HasStableInodes(f *os.File) bool {
	var info unix.Statfs_t
	if WithDescriptor(f, func(fd int) error { return unix.Fstatfs(fd, &info) }) != nil {
		return true
	}
	switch uint32(info.Type) {
	case unix.FUSE_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false
	}
	return true
}
