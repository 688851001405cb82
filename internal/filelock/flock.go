package filelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/option"
)

var errInheritedLock = errors.New("the command that started this one holds a lock on it, so this one would wait forever\n" +
	"hint: ffkit locks the file itself; have flock(1) lock another file")

const (
	minRetryDelay = time.Millisecond
	maxRetryDelay = 32 * time.Millisecond

	// deadlockCheckInterval is long because each check reads the descriptors of all processes.
	deadlockCheckInterval = time.Second
)

func tryLock(f *os.File) error { return unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// LockExclusive acquires an exclusive flock on f. It polls, because ctx could not cancel a blocking
// call. It fails at once if this process has inherited the lock; see [HasInheritedLock].
func LockExclusive(ctx context.Context, f *os.File) error {
	for delay := minRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		if err := tryLock(f); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
		if delay == minRetryDelay && HasInheritedLock(f) {
			return errInheritedLock
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(delay):
		}
	}
}

// WaitForLock acquires an exclusive flock on f, the lock file of a state. If the lock is held, it makes
// f non-empty to notify the holder, and calls beforeWait. It fails if the holder is a later stage of
// this process's pipeline, or is blocked by a consumer that waits for this process.
func WaitForLock(f *os.File, beforeWait func() error) error {
	err := tryLock(f)
	if !errors.Is(err, unix.EWOULDBLOCK) {
		return err
	}
	_ = f.Truncate(1) // fails for another user's file, whose holder is then not notified
	if err := beforeWait(); err != nil {
		return err
	}
	lastCheck := time.Now()
	var stall stallDetector
	for delay := minRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		if err := tryLock(f); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
		if time.Since(lastCheck) > deadlockCheckInterval {
			if isHolderDownstream(f) {
				return fmt.Errorf("a later command of this pipeline has locked it, and waits for this command's output\n"+
					"hint: give each command its own %s, or run them one after the other", option.State)
			}
			if stall.isDeadlocked(f) {
				return fmt.Errorf("another command has locked it and cannot finish, because the reader of its output waits for this command's output\n"+
					"hint: give each command its own %s, or write the output of one to a file", option.State)
			}
			lastCheck = time.Now()
		}
		time.Sleep(delay)
	}
}
