// Package storage defines what ffkit needs of a file store. The local disk, SFTP and FTP implement
// [Backend], and globbing, routing by name and retries are written once above it.
package storage

import (
	"context"
	"io"
	"io/fs"
)

// A Backend is a store of files, named by paths or URLs with / as the separator. Its methods are safe for
// concurrent use. A missing file gives [fs.ErrNotExist]. Package storagetest has the conformance suite.
type Backend interface {
	// Stat describes a file or directory, following symbolic links.
	Stat(ctx context.Context, name string) (fs.FileInfo, error)
	// List describes the entries of directory whose names match, in no order. With no flags it returns
	// only regular files whose names do not start with a dot.
	List(ctx context.Context, directory string, match func(name string) bool, flags ListFlags) ([]fs.FileInfo, error)
	// Open reads a file.
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	// Create starts the next version of a file. Missing directories are created.
	Create(ctx context.Context, name string) (PendingFile, error)
	// CreateNew is Create for a name that must be free; otherwise it, or the commit, gives [fs.ErrExist].
	// If model is not nil, the file gets its permissions, owner and time, as far as the store has those.
	CreateNew(ctx context.Context, name string, model fs.FileInfo) (PendingFile, error)
	// Rename moves a file, and creates missing directories. It gives [fs.ErrExist] if to exists, and
	// [syscall.EXDEV] if to is on another file system or server.
	Rename(ctx context.Context, from, to string) error
	// Remove deletes a file.
	Remove(ctx context.Context, name string) error
	// Canonical returns the same string, with no password, for the names of one file.
	Canonical(name string) string
}

// ListFlags widen the result of [Backend.List].
type ListFlags uint8

const (
	// IncludeHidden includes names that start with a dot.
	IncludeHidden ListFlags = 1 << iota
	// FollowLinks includes directories, and describes the destination of each symbolic link.
	FollowLinks
)

// A Remote is a [Backend] whose names are URLs.
type Remote interface {
	Backend
	// Handles reports whether name is a URL, and returns it without its password.
	Handles(name string) (redacted string, ok bool)
	// Resolve returns the URL of an entry of a remote list, which must be on the list's server.
	Resolve(listURL, entry string) (string, error)
}

// A Committer is a change that takes effect in two phases, so that a run can prepare all its changes
// before it makes any visible.
type Committer interface {
	// Prepare does the slow work that can fail, such as syncing, and changes nothing visible.
	Prepare() error
	// Commit makes the prepared change visible.
	Commit() error
	// Abort drops the change unless it has been committed. It may be called at any time, from any
	// goroutine, and more than once.
	Abort()
}

// A PendingFile takes the content of a file, which appears whole when it is committed.
type PendingFile interface {
	io.Writer
	Committer
}

// WriteAll writes content to file and commits it. After an error the old file is unchanged.
func WriteAll(file PendingFile, content io.Reader) error {
	defer file.Abort()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := file.Prepare(); err != nil {
		return err
	}
	return file.Commit()
}
