// Package statefile stores state between runs, in files with a format version and checksums: a [State]
// is replaced atomically under a lock, and a [Log] is append-only.
package statefile

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/filelock"
	"github.com/ffkit/ffkit/internal/fileutil"
)

// A State is a state file, locked exclusively while it is open. It consists of a header line with the
// kind and the format version, a body, and a trailer line with the CRC-32 of everything before it.
type State struct {
	// Access, if set, limits the permissions of each version that is saved.
	Access *fileutil.AccessLimit

	name, path string
	kind       string
	version    int
	lockFile   *os.File
	file       *os.File // nil until it has been read
}

// Open locks the state file at name, and blocks while another process holds the lock.
func Open(name, kind string, version int) (*State, error) {
	return OpenWithWaitHook(name, kind, version, func() error { return nil })
}

// OpenWithWaitHook is like [Open], but calls beforeWait before it blocks. An error from beforeWait is returned unwrapped.
func OpenWithWaitHook(name, kind string, version int, beforeWait func() error) (*State, error) {
	var callbackErr error
	s := &State{name: name, kind: kind, version: version}
	var err error
	s.path, err = fileutil.ResolvePath(name)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(s.path), 0o777)
	}
	if err == nil {
		// Each save replaces the state file, so the lock is on a separate file in the same directory.
		s.lockFile, err = acquireLockFile(filepath.Join(filepath.Dir(s.path), "."+filepath.Base(s.path)+".lock"), func() error {
			callbackErr = beforeWait()
			return callbackErr
		})
	}
	if callbackErr != nil {
		return nil, callbackErr
	}
	if err != nil {
		return nil, s.wrapError(err)
	}
	return s, nil
}

func acquireLockFile(path string, beforeWait func() error) (*os.File, error) {
	for {
		f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o666)
		if errors.Is(err, fs.ErrPermission) {
			// The file may belong to another user. Only NFS requires write access for an exclusive lock.
			f, err = os.OpenFile(path, os.O_RDONLY|os.O_CREATE|unix.O_NOFOLLOW, 0o666)
		}
		if err != nil {
			return nil, err
		}
		err = filelock.WaitForLock(f, beforeWait)
		// The previous holder unlinks the file, and a lock on an unlinked file excludes no other process.
		var lockInfo fs.FileInfo
		if err == nil {
			lockInfo, _ = f.Stat()
		}
		if lockInfo != nil {
			var isCurrent bool
			isCurrent, err = fileutil.IsAtPath(lockInfo, path)
			if isCurrent {
				return f, nil
			}
		}
		_ = f.Close()
		if err != nil && !errors.Is(err, unix.EINTR) {
			return nil, err
		}
	}
}

func (s *State) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("state file %s: %w", s.name, fileutil.GetCause(err))
}

// NewCorruptionError returns the error for a state with invalid content.
func (s *State) NewCorruptionError() error {
	return fmt.Errorf("state file %s is damaged, or is not a %s state\nhint: restore it from a backup, or remove it to reset the state", s.name, s.kind)
}

// WrapReadError converts an error from decoding the body. Anything but an I/O error is reported as corruption.
func (s *State) WrapReadError(err error) error {
	if _, isIOError := errors.AsType[*fs.PathError](err); isIOError || err == nil {
		return s.wrapError(err)
	}
	return s.NewCorruptionError()
}

// Load returns the body, or nil if the file does not exist. A body longer than maxSize is reported as corruption.
func (s *State) Load(maxSize int64) ([]byte, error) {
	body, err := s.OpenBody()
	if body == nil {
		return nil, err
	}
	if body.Size() > maxSize {
		return nil, s.NewCorruptionError()
	}
	content, err := io.ReadAll(body)
	return content, s.wrapError(err)
}

// Encode returns the content of a state file: the header, body and the checksum trailer.
func Encode(kind string, version int, body []byte) []byte {
	content := append([]byte(formatHeader(kind, version)), body...)
	return append(content, formatTrailer(crc32.ChecksumIEEE(content))...)
}

// Decode is the inverse of [Encode]. body is nil if content is invalid. fileVersion is the version in its header.
func Decode(kind string, version int, content []byte) (body []byte, fileVersion int) {
	header, rest, _ := bytes.Cut(content, []byte{'\n'})
	_, _ = fmt.Sscanf(string(header), "ffkit "+kind+" %d", &fileVersion)
	body = rest[:max(int64(len(rest))-trailerSize, 0)]
	if len(body) == 0 || !bytes.Equal(content, Encode(kind, version, body)) {
		return nil, fileVersion
	}
	return body, fileVersion
}

// Save atomically replaces the state with body, and returns after it is synced.
func (s *State) Save(body []byte) error {
	u, err := s.BeginUpdate()
	if err != nil {
		return err
	}
	defer u.Abort()
	u.Append(body)
	if err := u.Prepare(); err != nil {
		return err
	}
	return u.Commit()
}

// Close releases the lock.
func (s *State) Close() {
	_ = os.Remove(s.lockFile.Name()) // a leftover lock file is harmless
	_ = s.lockFile.Close()
	_ = s.file.Close() // read-only
}

// HasWaiter reports whether another process has waited for the lock.
func (s *State) HasWaiter() bool {
	info, err := s.lockFile.Stat()
	return err == nil && info.Size() > 0
}
