// Package filelock provides advisory locks between processes: sets of byte-range locks, and whole-file
// locks that report a deadlock instead of waiting forever.
package filelock

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A Set is any number of locks in one empty file: the lock for a key is a POSIX lock on the byte at
// that offset. The kernel releases them when the process exits. A process must open the file only
// once, because closing any descriptor of it releases all of its locks.
type Set struct {
	file *os.File

	mu       sync.Mutex
	heldKeys map[int64]bool // POSIX locks do not exclude other goroutines of the same process
}

// OpenSet opens or creates the lock file at path.
func OpenSet(path string) (*Set, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o666)
	if err != nil {
		return nil, err
	}
	return &Set{file: f, heldKeys: map[int64]bool{}}, nil
}

func newByteLock(lockType int16, key int64) *unix.Flock_t {
	return &unix.Flock_t{Type: lockType, Whence: io.SeekStart, Start: key, Len: 1}
}

// TryAcquire acquires the lock for key, which is from 0 to 1<<62. It returns false if the lock is held.
func (l *Set) TryAcquire(key int64) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.heldKeys[key] {
		return false, nil
	}
	err := unix.FcntlFlock(l.file.Fd(), unix.F_SETLK, newByteLock(unix.F_WRLCK, key))
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return false, nil
	}
	if err == nil {
		l.heldKeys[key] = true
	}
	return err == nil, err
}

// Acquire blocks until no other process holds the lock for key. The caller must serialize its own goroutines.
func (l *Set) Acquire(key int64) error {
	for {
		if err := unix.FcntlFlock(l.file.Fd(), unix.F_SETLKW, newByteLock(unix.F_WRLCK, key)); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// Release releases the lock for key.
func (l *Set) Release(key int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.heldKeys, key)
	_ = unix.FcntlFlock(l.file.Fd(), unix.F_SETLK, newByteLock(unix.F_UNLCK, key)) // on failure, Close releases it
}

// GetHolder reports whether another process holds the lock for key, and its PID if the kernel knows it.
func (l *Set) GetHolder(key int64) (pid int, isHeld bool, err error) {
	lock := newByteLock(unix.F_WRLCK, key)
	err = unix.FcntlFlock(l.file.Fd(), unix.F_GETLK, lock)
	return int(lock.Pid), err == nil && lock.Type != unix.F_UNLCK, err
}

// Close releases every lock. It does nothing on a nil Set.
func (l *Set) Close() {
	if l != nil {
		_ = l.file.Close() // the file is empty
	}
}
