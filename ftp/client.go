// Package ftp reads and writes files on SFTP, FTP and FTPS servers. A truncated
// download is always an error, and a target is replaced atomically.
//
// A URL is SCHEME://[USER[:PASSWORD]@]HOST[:PORT]/PATH. The user and password may
// use %XX escapes. The path is literal, like a local one: spaces, # and % have no
// special meaning, and *, ? and [ are special only in a glob. It is absolute,
// unless it starts with /~/, the login directory.
package ftp

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ffkit/ffkit/internal/storage"
)

// Default values for [Options].
const (
	DefaultTimeout = 60 * time.Second
	DefaultRetries = 3
)

const (
	// smallFileSize is the largest file, in bytes, that is buffered whole in memory.
	smallFileSize = 64 << 10
	// maxConcurrentRequests limits the concurrent requests for different files in one call.
	maxConcurrentRequests = 16
	// maxSFTPListingBytes allows about a million names.
	maxSFTPListingBytes = 128 << 20
)

// Options configure a [Client].
type Options struct {
	Identity   string // an SSH private key, tried before the agent's and the default keys
	KnownHosts string // the trusted SSH host keys, instead of OpenSSH's files
	CAFile     string // the trusted FTPS certificates (PEM), instead of the system's

	// SystemSSHConfig is the file that is read after ~/.ssh/config. Empty means /etc/ssh/ssh_config.
	SystemSSHConfig string

	// Password is used if neither the URL nor ~/.netrc has one, and is only ever
	// sent to PasswordServer, which has the format that [Server] returns.
	Password       string
	PasswordServer string

	Timeout time.Duration // the longest wait with no progress; zero means DefaultTimeout
	Retries int           // the retries after a transient failure; zero means none

	// NoRename is for servers that forbid renaming. An upload is spooled to an unlinked file
	// in WorkDir (by default $TMPDIR or /var/tmp), and the commit writes directly to the target.
	// An FTP transfer that has no connection of its own may use that file too.
	NoRename bool
	WorkDir  string
}

// A Client keeps connections to the servers that its URLs name. It is safe for
// concurrent use.
type Client struct {
	opts    Options
	ctx     context.Context
	cancel  context.CancelCauseFunc
	workers sync.WaitGroup

	spoolFile       spoolFile
	maxListingBytes int64 // maxSFTPListingBytes, except in tests

	mu      sync.Mutex
	remotes map[endpoint]*remote
	uploads map[*upload]struct{} // neither committed nor aborted
}

var _ storage.Remote = (*Client)(nil)

// NewClient returns a client, which connects to each server on first use.
func NewClient(opts Options) *Client {
	if opts.Timeout <= 0 {
		opts.Timeout = DefaultTimeout
	}
	c := &Client{opts: opts, maxListingBytes: maxSFTPListingBytes, remotes: map[endpoint]*remote{}, uploads: map[*upload]struct{}{}}
	c.spoolFile.directory = opts.WorkDir
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	return c
}

// Stat describes the file or directory at url, following symbolic links. The
// error for a missing one is [fs.ErrNotExist]. FTP reports no permissions, and a
// size of 0 if the server reports none.
func (c *Client) Stat(ctx context.Context, url string) (fs.FileInfo, error) {
	return runOnServer(c, url, func(r *remote, loc parsedURL) (fs.FileInfo, error) {
		info, err := r.statCached(ctx, loc.path)
		if err != nil {
			return nil, err
		}
		return info, nil
	})
}

// Open streams the file at url until ctx is done. An interrupted download resumes if the
// file has not changed, and Read returns io.EOF only after the file's last byte,
// and only if its size and modification time are still the same.
func (c *Client) Open(ctx context.Context, url string) (io.ReadCloser, error) {
	return runOnServer(c, url, func(r *remote, loc parsedURL) (io.ReadCloser, error) {
		return r.openDownload(ctx, url, loc.path)
	})
}

// runOnServer parses url, calls op with its server, and converts an error with newPublicError.
func runOnServer[T any](c *Client, url string, op func(*remote, parsedURL) (T, error)) (T, error) {
	var zero T
	loc, err := parseURL(url)
	if err != nil {
		return zero, newPublicError(url, err)
	}
	if c.ctx.Err() != nil {
		return zero, newPublicError(url, errClientClosed)
	}
	c.mu.Lock()
	r := c.remotes[loc.endpoint]
	if r == nil {
		r = newRemote(c, loc.endpoint)
		c.remotes[loc.endpoint] = r
	}
	c.mu.Unlock()
	result, err := op(r, loc)
	return result, r.newPublicError(url, err)
}

// startWorker runs work in a goroutine that Close waits for. work must not block once c.ctx is done.
func (c *Client) startWorker(work func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		// Close may already be in workers.Wait, and work can no longer block.
		go work()
		return
	}
	c.workers.Go(work)
}

// deriveContext returns a child of parent that is also cancelled when the client is closed.
func (c *Client) deriveContext(parent context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	stop := context.AfterFunc(c.ctx, func() { cancel(errClientClosed) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}

// Close aborts the uncommitted uploads, cancels the downloads and
// closes every connection.
func (c *Client) Close() error {
	c.mu.Lock()
	uploads := slices.Collect(maps.Keys(c.uploads))
	c.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(maxConcurrentRequests)
	for _, u := range uploads {
		group.Go(func() error {
			u.Abort()
			return nil
		})
	}
	err := group.Wait()

	c.mu.Lock()
	c.cancel(errClientClosed)
	c.mu.Unlock()
	c.workers.Wait()
	return err
}
