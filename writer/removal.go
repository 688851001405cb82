package writer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/storage/local"
)

// A StaleTarget is a file of an earlier run that is removed, with its done marker, if this run succeeds.
type StaleTarget struct {
	Name string
	// Info identifies a local file. If Name refers to a different file at publication, this run replaced it, and it is kept.
	Info fs.FileInfo
	// DirectoryDepth is the number of local parent directories that are also removed, if they are then empty.
	DirectoryDepth int
}

// RemoveOnPublish schedules the removal of targets, in order, before the done markers are published.
func (g *Group) RemoveOnPublish(targets ...StaleTarget) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, target := range targets {
		if g.isURL(target.Name) && g.paths[g.options.Remote.Canonical(target.Name)] != "" {
			continue // another target of this run
		}
		g.staleTargets = append(g.staleTargets, target)
		if g.markerSuffix != "" {
			g.oldMarkers = append(g.oldMarkers, target.Name+g.markerSuffix)
		}
	}
}

func (g *Group) isURL(name string) bool { return local.NewRouter(g.options.Remote).IsRemote(name) }

// trackOldMarker schedules the removal of the file, if any, that marker will replace.
func (g *Group) trackOldMarker(marker *Writer) {
	name := marker.path
	if marker.pending != nil && marker.pending.IsReplacement() {
		name = marker.pending.Path()
	} else if !g.isURL(name) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.oldMarkers = append(g.oldMarkers, name)
}

// removeOldMarkers prevents a done marker from covering a mix of old and new targets. It returns the names
// that it removed, even with an error.
func (g *Group) removeOldMarkers() (removed []string, err error) {
	var mu sync.Mutex
	var removals errgroup.Group
	removals.SetLimit(remoteConcurrency)
	for _, name := range g.oldMarkers {
		removals.Go(func() error {
			existed, err := g.removeFile(name)
			if existed && err == nil {
				mu.Lock()
				defer mu.Unlock()
				removed = append(removed, name)
			}
			return err
		})
	}
	if err := removals.Wait(); err != nil {
		return removed, fmt.Errorf("cannot remove an old done marker: %w", err)
	}
	return removed, g.syncParentDirectories(removed)
}

// restoreMarkers recreates old markers after a failure that changed no target.
func (g *Group) restoreMarkers(names []string) {
	for _, name := range names {
		marker, err := createWriter(context.WithoutCancel(g.ctx), name, "", Options{AllowEmpty: true, Remote: g.options.Remote})
		if err == nil {
			_ = Commit(marker) // the run's own error is reported, and a missing marker is safe
			marker.Discard()
		}
	}
}

func (g *Group) removeStaleTargets() error {
	var removed []string
	for _, target := range g.staleTargets {
		if target.Info != nil {
			if current, err := os.Stat(target.Name); err != nil || !os.SameFile(current, target.Info) {
				continue
			}
		}
		if _, err := g.removeFile(target.Name); err != nil {
			return fmt.Errorf("cannot remove a stale partition: %w", err)
		}
		g.hasChangedTargets.Store(true)
		name := target.Name
		for range target.DirectoryDepth {
			if syscall.Rmdir(filepath.Dir(name)) != nil {
				break // it is not empty
			}
			name = filepath.Dir(name)
		}
		removed = append(removed, name)
	}
	return g.syncParentDirectories(removed)
}

// removeFile removes a local or remote regular file, and reports whether there was one.
func (g *Group) removeFile(name string) (existed bool, err error) {
	// A signal waits for publishing to end, so it must not cancel these calls.
	ctx, backend := context.WithoutCancel(g.ctx), local.NewRouter(g.options.Remote)
	if info, err := backend.Stat(ctx, name); err != nil || !info.Mode().IsRegular() {
		return false, nil //nolint:nilerr // nolint:nilerr // an upload-only directory rejects Stat, and lists no file
	}
	err = backend.Remove(ctx, name)
	switch {
	case err == nil || errors.Is(err, fs.ErrNotExist):
		return true, nil
	case backend.IsRemote(name):
		return true, err // err already includes the URL
	}
	return true, fmt.Errorf("%s: %w", name, fileutil.GetCause(err))
}

func (g *Group) syncParentDirectories(names []string) error {
	var directories []string
	for _, name := range names {
		if !g.isURL(name) {
			directories = append(directories, name[:strings.LastIndexByte(name, '/')+1]+".")
		}
	}
	slices.Sort(directories)
	return fileutil.SyncDirs(slices.Compact(directories)...)
}
