// Package outputs records the files that the scripts of a drop directory write into that directory, so
// that ffdrop does not process them as input. The scripts' commands write the log, and ffdrop reads it.
package outputs

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"sync"

	"github.com/ffkit/ffkit/internal/filelock"
	"github.com/ffkit/ffkit/internal/statefile"
)

const (
	logKind    = "drop-outputs"
	logVersion = 1
	logLockKey = 0
)

// An entry of the log is a file name and either a result of [FormatVersion] or one of these values.
const (
	// versionAll matches every version of the file: it is an append target or a state file.
	versionAll = "all"
	// versionPending matches every version until the next entry for the name. It remains in effect if
	// the command is killed between publishing the file and recording its version.
	versionPending = "pending"
)

// FormatVersion identifies one version of a file by its size and modification time.
func FormatVersion(size, modifiedNanoseconds int64) string {
	return fmt.Sprintf("%d %d", size, modifiedNanoseconds)
}

type entry struct{ name, version string }

// A Log lists the outputs of one drop directory. A process may use only one Log per path, because
// closing a descriptor of the lock file releases all locks of the process.
type Log struct {
	path string

	mu      sync.Mutex
	locks   *filelock.Set
	file    *statefile.Log
	entries map[entry]bool
}

// NewLog returns the log at path. The file is created by the first write.
func NewLog(path string) *Log { return &Log{path: path, entries: map[entry]bool{}} }

// Path returns the path of the log file.
func (l *Log) Path() string { return l.path }

// Close closes the log and releases its locks.
func (l *Log) Close() {
	l.file.Close()
	l.locks.Close()
}

// Contains reports whether the given version of the file name is an output.
func (l *Log) Contains(name, version string) (bool, error) {
	return l.containsAny(name, version, versionPending, versionAll)
}

// IsPersistent reports whether name was added with [Log.AddPersistent].
func (l *Log) IsPersistent(name string) (bool, error) { return l.containsAny(name, versionAll) }

func (l *Log) containsAny(name string, versions ...string) (found bool, err error) {
	_, err = os.Lstat(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	err = l.runLocked(func() error {
		for _, version := range versions {
			found = found || l.entries[entry{name, version}]
		}
		return nil
	})
	return found, err
}

// AddPersistent records every version of the file name as an output.
func (l *Log) AddPersistent(name string) error {
	return l.runLocked(func() error {
		persistent := entry{name, versionAll}
		if l.entries[persistent] {
			return nil
		}
		return l.appendEntries([]entry{persistent})
	})
}

// RecordPublication calls publish, which replaces the files in names, and records their new versions.
// Queries by other processes block until it returns.
func (l *Log) RecordPublication(names []string, publish func() error, getVersion func(name string) (string, error)) error {
	return l.runLocked(func() error {
		entries := make([]entry, len(names))
		for i, name := range names {
			entries[i] = entry{name, versionPending}
		}
		if err := l.appendEntries(entries); err != nil {
			return err
		}
		publishErr := publish()
		for i, name := range names {
			version, err := getVersion(name)
			if err == nil {
				entries[i].version = version
			}
		}
		_ = l.appendEntries(entries) // after an error the pending entries still match the files
		return publishErr
	})
}

// LockTarget serializes the processes that update the target at location. Close releases the lock.
func (l *Log) LockTarget(location string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.acquireLock(logLockKey + 1 + int64(crc32.ChecksumIEEE([]byte(location))))
}

func (l *Log) acquireLock(key int64) (err error) {
	if l.locks == nil {
		l.locks, err = filelock.OpenSet(l.path + ".lock")
	}
	if err != nil {
		return err
	}
	return l.locks.Acquire(key)
}

// runLocked reads the entries that other processes have added, and calls action with the log locked.
func (l *Log) runLocked(action func() error) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.acquireLock(logLockKey); err != nil {
		return err
	}
	defer l.locks.Release(logLockKey)
	if l.file == nil {
		l.file, err = statefile.OpenPrivateLog(l.path, logKind, logVersion, "", "")
	}
	if err == nil {
		err = l.file.Read(l.applyEntry)
	}
	if err != nil {
		return err
	}
	return action()
}

func (l *Log) applyEntry(fields []string) error {
	if len(fields) != 2 {
		return l.file.NewCorruptionError()
	}
	delete(l.entries, entry{fields[0], versionPending})
	l.entries[entry{fields[0], fields[1]}] = true
	return nil
}

// appendEntries writes entries with a single sync.
func (l *Log) appendEntries(entries []entry) error {
	for i, e := range entries {
		write := l.file.AppendUnsynced
		if i == len(entries)-1 {
			write = l.file.Append
		}
		if err := write(e.name, e.version); err != nil {
			return err
		}
		if err := l.file.Read(l.applyEntry); err != nil {
			return err
		}
	}
	return nil
}
