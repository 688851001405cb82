package pipemeta

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/fileutil"
)

func isAnonymousPipe(f *os.File) bool {
	var info unix.Statfs_t
	return fileutil.WithDescriptor(f, func(fd int) error { return unix.Fstatfs(fd, &info) }) == nil && info.Type == unix.PIPEFS_MAGIC
}

// GrowPipeBuffer raises the capacity of pipe f to [MaxPipeSize], if the user's quota allows it.
func GrowPipeBuffer(f *os.File) {
	_ = fileutil.WithDescriptor(f, func(fd int) error {
		_, err := unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, MaxPipeSize)
		return err
	})
}

// Splice transfers up to n bytes of file, from offset, into pipe without copying, and returns the number
// transferred. It ignores errors: the caller writes the remainder, and that write reports them.
func Splice(pipe, file *os.File, offset int64, n int) (transferred int) {
	_ = fileutil.WithDescriptor(pipe, func(dstFD int) error {
		return fileutil.WithDescriptor(file, func(srcFD int) error {
			for transferred < n {
				count, err := unix.Splice(srcFD, &offset, dstFD, nil, n-transferred, 0)
				if err != nil || count == 0 {
					return err
				}
				transferred += int(count)
			}
			return nil
		})
	})
	return transferred
}
