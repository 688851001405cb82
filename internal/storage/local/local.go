// Package local is the storage backend of the local file system.
package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/storage"
)

// Backend implements [storage.Backend] for paths.
type Backend struct {
	// NoFollow makes Stat describe a symbolic link itself, and Open refuse anything but a regular file.
	// It is for a directory that other users can write to.
	NoFollow bool
}

// NewRouter returns the backend for local paths and for the URLs of remote, which may be nil.
func NewRouter(remote storage.Remote) storage.Router {
	return storage.Router{Local: Backend{}, Remote: remote}
}

// Stat implements [storage.Backend].
func (b Backend) Stat(_ context.Context, path string) (fs.FileInfo, error) {
	if b.NoFollow {
		return os.Lstat(path)
	}
	return os.Stat(path)
}

// Open implements [storage.Backend].
func (b Backend) Open(_ context.Context, path string) (io.ReadCloser, error) {
	var file *os.File
	var err error
	if b.NoFollow {
		file, _, err = fileutil.OpenRegular(path, os.O_RDONLY)
	} else {
		file, err = os.Open(path)
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Create implements [storage.Backend].
func (Backend) Create(_ context.Context, path string) (storage.PendingFile, error) {
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// CreateNew implements [storage.Backend].
func (Backend) CreateNew(_ context.Context, path string, model fs.FileInfo) (storage.PendingFile, error) {
	file, err := atomicfile.CreateNew(path, model)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Rename implements [storage.Backend].
func (Backend) Rename(_ context.Context, from, to string) error {
	if err := fileutil.RenameIfAbsent(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return fileutil.RenameIfAbsent(from, to)
}

// Remove implements [storage.Backend].
func (Backend) Remove(_ context.Context, path string) error { return os.Remove(path) }

// Canonical returns the absolute path with symbolic links resolved, or path itself if that fails.
func (Backend) Canonical(path string) string {
	resolved, err := fileutil.ResolvePath(path)
	if err != nil {
		return path
	}
	return resolved
}
