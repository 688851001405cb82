package fileutil

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/testutil"
)

func TestPreallocatorTrimFreesUnwrittenPages(t *testing.T) {
	fd, err := unix.MemfdCreate("target", unix.MFD_CLOEXEC) // a file on tmpfs
	testutil.RequireNoError(t, err)
	f := os.NewFile(uintptr(fd), "target")
	defer func() { _ = f.Close() }()
	p := NewPreallocator(f)
	p.Grow(2 * preallocationChunkSize)
	var info unix.Stat_t
	for info.Blocks == 0 && len(p.requests) > 0 {
		testutil.RequireNoError(t, unix.Fstat(fd, &info))
	}
	p.Stop()
	_, err = f.WriteString("abc")
	p.Trim()
	testutil.RequireNoError(t, errors.Join(err, unix.Fstat(fd, &info)))
	if info.Size != 3 || info.Blocks*512 >= preallocationChunkSize {
		t.Errorf("the file has %d bytes in %d sectors, expected 3 in one page", info.Size, info.Blocks)
	}
}
