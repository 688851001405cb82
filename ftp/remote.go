package ftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ffkit/ffkit/internal/storage"
)

// A protocol performs operations on one server without retries, and connects on demand.
// No method waits longer than Options.Timeout without progress.
type protocol interface {
	stat(ctx context.Context, name string) (fileInfo, error)
	// list marks an entry fs.ModeIrregular or fs.ModeSymlink if only stat can determine its type.
	list(ctx context.Context, dir string, includeHidden bool) ([]fileInfo, error)
	// open reads from offset to the end of the file; info is what stat returned for it.
	open(ctx context.Context, name string, offset int64, info fileInfo) (io.ReadCloser, error)
	// store writes src to name, which is target or is to replace it. It returns
	// only when it can no longer create the file, even if ctx is done.
	store(ctx context.Context, name, target string, src *uploadSource) error
	// reserveStream reports whether one more store may wait for its caller's data. If so, release
	// must be called after that store.
	reserveStream(ctx context.Context) (release func(), ok bool)
	mkdir(ctx context.Context, dir string) error
	rename(ctx context.Context, from, to string) error
	remove(ctx context.Context, name string) error
}

const (
	// maxCacheEntries limits the stat and directory caches, which save round trips, to about 1 MiB.
	maxCacheEntries = 4096
	// listingTTL is how long Stat may use an entry that a listing cached.
	listingTTL = 2 * time.Second
)

// A remote adds retries, a stat cache and a directory cache to a protocol.
type remote struct {
	protocol
	client  *Client
	account *account
	// lastCleanupTimeout is when removeTemporaryFile last timed out, in Unix nanoseconds.
	lastCleanupTimeout atomic.Int64

	mu               sync.Mutex
	statCache        map[string]statCacheEntry
	knownDirectories map[string]bool // known to exist
}

type statCacheEntry struct {
	info        fileInfo
	listingTime time.Time // zero unless the entry is from a listing and Stat has not used it yet
}

func newRemote(c *Client, s endpoint) *remote {
	r := &remote{client: c, account: newAccount(c, s), statCache: map[string]statCacheEntry{}, knownDirectories: map[string]bool{}}
	if s.scheme == "sftp" {
		r.protocol = &sftpServer{account: r.account}
	} else {
		r.protocol = newFTPServer(r.account)
	}
	return r
}

func (r *remote) newPublicError(url string, err error) error {
	if err == nil {
		return nil
	}
	return newPublicError(url, err, r.account.getActivePassword())
}

func (r *remote) getRetryPolicy() storage.RetryPolicy {
	return storage.RetryPolicy{MaxRetries: r.client.opts.Retries, Timeout: r.client.opts.Timeout, IsTransient: isTransient}
}

// retry calls attempt until it succeeds or fails permanently.
func (r *remote) retry(ctx context.Context, attempt func() error) error {
	return r.getRetryPolicy().Retry(ctx, attempt)
}

func (r *remote) statWithRetry(ctx context.Context, name string) (info fileInfo, err error) {
	err = r.retry(ctx, func() error {
		info, err = r.stat(ctx, name)
		return err
	})
	return info, err
}

// statCached is statWithRetry, except that it uses a cached listing entry, once, within listingTTL.
func (r *remote) statCached(ctx context.Context, name string) (fileInfo, error) {
	cached, _ := r.takeCachedStat(name)
	info := cached.info
	if time.Since(cached.listingTime) > listingTTL {
		var err error
		info, err = r.statWithRetry(ctx, name)
		if err != nil {
			return fileInfo{}, err
		}
	}
	r.cacheStat(name, statCacheEntry{info: info})
	return info, nil
}

func (r *remote) cacheStat(name string, cached statCacheEntry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.statCache) < maxCacheEntries {
		r.statCache[name] = cached
	}
}

// takeCachedStat removes the cache entry of name and returns it.
func (r *remote) takeCachedStat(name string) (statCacheEntry, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	cached, ok := r.statCache[name]
	delete(r.statCache, name)
	return cached, ok
}

// ensureDirectory creates dir and its parents if they are missing.
func (r *remote) ensureDirectory(ctx context.Context, dir string) error {
	r.mu.Lock()
	isKnown := r.knownDirectories[dir]
	r.mu.Unlock()
	if isKnown {
		return nil
	}
	info, err := r.stat(ctx, dir)
	switch parent := path.Dir(dir); {
	case err == nil && !info.IsDir():
		return fmt.Errorf("%s is not a directory", dir)
	case errors.Is(err, fs.ErrNotExist) && parent != dir:
		if err := r.ensureDirectory(ctx, parent); err != nil {
			return err
		}
		if err := r.mkdir(ctx, dir); err != nil {
			// Another upload may have created it concurrently.
			if info, statErr := r.stat(ctx, dir); statErr != nil || !info.IsDir() {
				return fmt.Errorf("cannot create directory %s: %w", dir, err)
			}
		}
	case err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist):
		// fs.ErrPermission is ignored, because an upload-only directory may deny stat.
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.knownDirectories) >= maxCacheEntries {
		clear(r.knownDirectories)
	}
	r.knownDirectories[dir] = true
	return nil
}

const unknownSize = -1

// fileInfo is the metadata that a server reports for a file. A time that it does not report is zero.
type fileInfo struct {
	name    string
	size    int64
	mode    fs.FileMode
	modTime time.Time
	// listedModTime is the time in an FTP listing. It has no time zone and loses precision as the file
	// ages, so it serves only to detect a change during a download.
	listedModTime time.Time
}

// isResumable reports whether f has the size and time that prove a file unchanged between two transfers.
func (f fileInfo) isResumable() bool { return f.size != unknownSize && !f.modTime.IsZero() }

// isSameVersion reports whether f and other show no sign of a modification between them.
func (f fileInfo) isSameVersion(other fileInfo) bool {
	return f.size == other.size && f.modTime.Equal(other.modTime) && f.listedModTime.Equal(other.listedModTime)
}

func (f fileInfo) Name() string       { return f.name }
func (f fileInfo) Size() int64        { return max(f.size, 0) }
func (f fileInfo) Mode() fs.FileMode  { return f.mode }
func (f fileInfo) ModTime() time.Time { return f.modTime }
func (f fileInfo) IsDir() bool        { return f.mode.IsDir() }
func (f fileInfo) Sys() any           { return nil }
