package storage

import (
	"context"
	"io"
	"io/fs"
	"syscall"
)

// A Router is the [Backend] that sends each URL to Remote, and any other name to Local.
type Router struct {
	Local  Backend
	Remote Remote // nil makes every name local
}

// IsRemote reports whether name is a URL.
func (r Router) IsRemote(name string) bool {
	if r.Remote == nil {
		return false
	}
	_, isURL := r.Remote.Handles(name)
	return isURL
}

// Redact returns name without its password.
func (r Router) Redact(name string) string {
	if r.Remote != nil {
		name, _ = r.Remote.Handles(name)
	}
	return name
}

func (r Router) selectBackend(name string) Backend {
	if r.IsRemote(name) {
		return r.Remote
	}
	return r.Local
}

// Stat implements [Backend].
func (r Router) Stat(ctx context.Context, name string) (fs.FileInfo, error) {
	return r.selectBackend(name).Stat(ctx, name)
}

// List implements [Backend].
func (r Router) List(ctx context.Context, directory string, match func(string) bool, flags ListFlags) ([]fs.FileInfo, error) {
	return r.selectBackend(directory).List(ctx, directory, match, flags)
}

// Open implements [Backend].
func (r Router) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	return r.selectBackend(name).Open(ctx, name)
}

// Create implements [Backend].
func (r Router) Create(ctx context.Context, name string) (PendingFile, error) {
	return r.selectBackend(name).Create(ctx, name)
}

// CreateNew implements [Backend].
func (r Router) CreateNew(ctx context.Context, name string, model fs.FileInfo) (PendingFile, error) {
	return r.selectBackend(name).CreateNew(ctx, name, model)
}

// Rename implements [Backend].
func (r Router) Rename(ctx context.Context, from, to string) error {
	if r.IsRemote(from) != r.IsRemote(to) {
		return syscall.EXDEV
	}
	return r.selectBackend(from).Rename(ctx, from, to)
}

// Remove implements [Backend].
func (r Router) Remove(ctx context.Context, name string) error {
	return r.selectBackend(name).Remove(ctx, name)
}

// Canonical implements [Backend].
func (r Router) Canonical(name string) string { return r.selectBackend(name).Canonical(name) }
