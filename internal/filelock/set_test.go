package filelock

import (
	"testing"

	"github.com/ffkit/ffkit/internal/testutil"
)

func openTestSet(t *testing.T, dir string) *Set {
	locks, err := OpenSet(dir + "/locks")
	testutil.RequireNoError(t, err)
	t.Cleanup(locks.Close)
	return locks
}

func assertTryAcquire(t *testing.T, locks *Set, key int64, expected bool) {
	t.Helper()
	if actual, err := locks.TryAcquire(key); actual != expected || err != nil {
		t.Errorf("TryAcquire(%d) returned %t, %v, expected %t", key, actual, err, expected)
	}
}

func TestLockIsNotReentrant(t *testing.T) {
	locks := openTestSet(t, t.TempDir())
	assertTryAcquire(t, locks, 1<<62, true)
	assertTryAcquire(t, locks, 1<<62, false)
	assertTryAcquire(t, locks, 0, true)
	locks.Release(1 << 62)
	assertTryAcquire(t, locks, 1<<62, true)
	assertTryAcquire(t, locks, 0, false)
}

func TestLocksAreReleasedWhenProcessExits(t *testing.T) {
	dir, holderPID, kill := testutil.StartLockHolder(t, func(dir string) {
		locks := openTestSet(t, dir)
		assertTryAcquire(t, locks, 1, true)
		assertTryAcquire(t, locks, 2, true)
	})
	locks := openTestSet(t, dir)
	assertTryAcquire(t, locks, 1, false)
	assertTryAcquire(t, locks, 3, true)
	if pid, isHeld, err := locks.GetHolder(1); pid != holderPID || !isHeld || err != nil {
		t.Errorf("GetHolder returned %d, %t, %v, expected PID %d", pid, isHeld, err, holderPID)
	}
	result := make(chan error)
	go func() { result <- locks.Acquire(2) }()
	kill()
	testutil.RequireNoError(t, <-result)
	if _, isHeld, err := locks.GetHolder(1); isHeld || err != nil {
		t.Errorf("after the kill GetHolder returned %t, %v", isHeld, err)
	}
	assertTryAcquire(t, locks, 1, true)
}
