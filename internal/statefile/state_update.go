package statefile

import (
	"bufio"
	"cmp"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"io/fs"
	"os"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/storage"
)

// An Update is the next version of a state. Commit and Abort do nothing on a nil Update.
type Update struct {
	state    *State
	pending  *atomicfile.PendingFile
	checksum hash.Hash32
	buffer   *bufio.Writer
}

var _ storage.Committer = (*Update)(nil)

// BeginUpdate starts the next version. The file does not change until Commit.
func (s *State) BeginUpdate() (*Update, error) {
	p, err := atomicfile.Create(s.path)
	if err != nil {
		return nil, s.wrapError(err)
	}
	p.Access = s.Access
	u := &Update{state: s, pending: p, checksum: crc32.NewIEEE()}
	u.buffer = bufio.NewWriterSize(io.MultiWriter(p, u.checksum), 64<<10)
	u.Append([]byte(formatHeader(s.kind, s.version)))
	return u, nil
}

// Append appends data to the body. Prepare reports any write error.
func (u *Update) Append(data []byte) { _, _ = u.buffer.Write(data) }

// Prepare writes the trailer and syncs the new version.
func (u *Update) Prepare() error {
	err := u.buffer.Flush()
	u.Append([]byte(formatTrailer(u.checksum.Sum32())))
	err = cmp.Or(err, u.buffer.Flush())
	if err == nil {
		err = u.pending.Prepare()
	}
	return u.state.wrapError(err)
}

// Commit renames the new version into place. If the directory sync fails it restores the old version,
// because a failed run is retried and would otherwise update the state twice.
func (u *Update) Commit() error {
	if u == nil {
		return nil
	}
	old, err := os.Open(u.state.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return u.state.wrapError(err)
	}
	defer old.Close() //nolint:errcheck // read-only
	err = u.pending.Commit()
	if errors.Is(err, atomicfile.ErrUnsynced) && u.state.restoreVersion(old) {
		return u.state.wrapError(errors.Unwrap(err))
	}
	return u.state.wrapError(err)
}

// restoreVersion replaces the state with the content of old, or removes it if old is nil. It reports success.
func (s *State) restoreVersion(old *os.File) bool {
	if old == nil {
		return os.Remove(s.path) == nil
	}
	err := atomicfile.WriteFile(s.path, old)
	return err == nil || errors.Is(err, atomicfile.ErrUnsynced)
}

// Abort removes the new version unless it is already in place. It is safe for concurrent use.
func (u *Update) Abort() {
	if u != nil {
		u.pending.Abort()
	}
}
