package fileutil

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// RenameIfAbsent renames from to to, or returns [fs.ErrExist] if to exists. On a file system with
// neither an exclusive rename nor hard links, the existence check is not atomic.
func RenameIfAbsent(from, to string) error {
	err := renameNoReplace(from, to)
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	_, statErr := os.Lstat(to)
	if statErr == nil {
		return fs.ErrExist
	}
	if !errors.Is(statErr, fs.ErrNotExist) {
		return err
	}
	return os.Rename(from, to)
}

// renameNoReplace atomically renames from to to, or returns [fs.ErrExist]. It falls back to link and unlink.
func renameNoReplace(from, to string) error {
	if err := renameExclusive(from, to); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if err := os.Link(from, to); err != nil {
		return err
	}
	_ = os.Remove(from) // the new link exists, so the rename has taken effect
	return nil
}
