package statefile

import (
	"io/fs"
	"os"
	"path/filepath"
)

// OpenPrivateLog opens the log at path, or creates it with firstEntry, and restricts it to its owner.
// The group keeps its access only if it can write both the log and its directory, which is how users
// share a state. The caller must hold the lock that serializes the log's writers.
func OpenPrivateLog(path, kind string, version int, firstEntry ...string) (*Log, error) {
	log, err := OpenLog(path, kind, version)
	if log == nil && err == nil {
		log, err = CreateLog(path, kind, version, firstEntry...)
	}
	if err != nil {
		return nil, err
	}
	log.RestrictAccess()
	return log, nil
}

// RestrictAccess gives the log the mode that [OpenPrivateLog] describes.
func (l *Log) RestrictAccess() {
	info, err := l.file.Stat()
	if err != nil {
		return
	}
	const groupWrite = 0o020
	allowed := fs.FileMode(0o600)
	directory, err := os.Stat(filepath.Dir(l.path))
	if err == nil && directory.Mode()&info.Mode()&groupWrite != 0 {
		allowed = 0o660
	}
	if info.Mode().Perm()&^allowed != 0 {
		_ = l.file.Chmod(info.Mode() & allowed) // fails for another user's log, and on mounts with a fixed mode
	}
}
