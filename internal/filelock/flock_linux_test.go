package filelock

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/testutil"
)

func TestLockExclusiveFailsOnlyForInheritedLock(t *testing.T) {
	path := t.TempDir() + "/f"
	openFile := func() *os.File {
		f, err := os.Create(path)
		testutil.RequireNoError(t, err)
		t.Cleanup(func() { _ = f.Close() })
		return f
	}
	holder, waiter := openFile(), openFile()
	testutil.RequireNoError(t, LockExclusive(t.Context(), holder))

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := LockExclusive(ctx, waiter); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with a lock of this process: got %v, expected a timeout", err)
	}

	// An inherited descriptor is not close-on-exec.
	_, err := unix.FcntlInt(holder.Fd(), unix.F_SETFD, 0)
	testutil.RequireNoError(t, err)
	if err := LockExclusive(ctx, waiter); !errors.Is(err, errInheritedLock) {
		t.Errorf("with an inherited lock: got %v", err)
	}
}
