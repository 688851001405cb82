package ftp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/storage"
)

var errAborted = errors.New("the upload was aborted")

// maxCleanupTime limits how long an unresponsive server can delay an exit when Options.Timeout is long.
const maxCleanupTime = 10 * time.Second

type upload struct {
	remote      *remote
	ctx         context.Context
	cancel      context.CancelCauseFunc
	url, target string
	isPrivate   bool
	abortOnce   sync.Once

	mu       sync.Mutex // held by every step of the upload, which returns soon after ctx is done
	head     []byte     // the first bytes, buffered in case the file is small
	spool    *spool     // all data once it exceeds smallFileSize, if it cannot be streamed
	size     int64
	transfer *transfer
	state    uploadState
	err      error
}

type uploadState int

const (
	stateWriting uploadState = iota
	statePrepared
	stateCommitted
)

// A transfer is the goroutine that sends an upload. Its fields may be read
// once done is closed.
type transfer struct {
	uploadSource
	done chan struct{}
	name string
	err  error
}

// Create starts an upload to url, which lasts until ctx is done. It logs in and creates any missing
// directories. After any failure, abort the upload.
//
// Preparing returns when every byte is on the server, synced if the server supports that, and of the
// right size; the upload then holds no connection. Committing prepares if necessary and renames the file
// to its target, whose mode it keeps where the server allows; an upload that would be more readable than
// its target fails. Aborting removes the temporary file, within the timeout, also after ctx is done.
//
// With [Options.NoRename] nothing is sent before the commit. If that fails midway the old target is
// lost, and aborting removes the partial one.
func (c *Client) Create(ctx context.Context, url string) (storage.PendingFile, error) {
	return c.createUpload(ctx, url, false)
}

// CreateNew is [Client.Create] that gives [fs.ErrExist] if url exists; the protocols cannot refuse a file
// that appears later. If model is not readable by everyone, an SFTP file gets mode 0600 before any data.
func (c *Client) CreateNew(ctx context.Context, url string, model fs.FileInfo) (storage.PendingFile, error) {
	if _, err := c.Stat(ctx, url); err == nil {
		return nil, fs.ErrExist
	}
	return c.createUpload(ctx, url, model != nil && model.Mode()&0o044 != 0o044)
}

func (c *Client) createUpload(ctx context.Context, url string, isPrivate bool) (storage.PendingFile, error) {
	return runOnServer(c, url, func(r *remote, loc parsedURL) (storage.PendingFile, error) {
		if _, name := path.Split(loc.path); name == "" || name == "." || name == ".." {
			return nil, withHint(errIsDirectory, "end the URL with the name of the file")
		}
		if err := r.retry(ctx, func() error { return r.ensureDirectory(ctx, path.Dir(loc.path)) }); err != nil {
			return nil, err
		}
		u := &upload{remote: r, url: url, target: loc.path, isPrivate: isPrivate}
		u.ctx, u.cancel = c.deriveContext(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.uploads[u] = struct{}{}
		return u, nil
	})
}

// makeHiddenName returns a random name in target's directory, which globs and drop directories skip.
func makeHiddenName(target, suffix string) string {
	dir, name := path.Split(target)
	// Most file systems allow 255 bytes.
	name = strings.ToValidUTF8(name[:min(len(name), 200)], "")
	return dir + "." + name + "." + rand.Text()[:12] + suffix
}

// runStep calls action under u.mu, unless an earlier step has failed: the first error is sticky.
func (u *upload) runStep(action func() error) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.err == nil && u.state != stateCommitted {
		u.err = context.Cause(u.ctx)
	}
	if u.err == nil {
		u.err = action()
	}
	return u.remote.newPublicError(u.url, u.err)
}

func (u *upload) Write(p []byte) (int, error) {
	if err := u.runStep(func() error { return u.writeLocked(p) }); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (u *upload) writeLocked(p []byte) error {
	if u.state != stateWriting {
		return fs.ErrClosed
	}
	u.size += int64(len(p))
	if u.size <= smallFileSize {
		u.head = append(u.head, p...)
		return nil
	}
	if u.transfer == nil && u.spool == nil {
		if err := u.startStreamOrSpool(); err != nil {
			return err
		}
	}
	if u.spool != nil {
		_, err := u.spool.Write(p)
		return err
	}
	for t := u.transfer; len(p) > 0; {
		select {
		case t.buffers <- p:
			p = p[<-t.copiedCounts:]
		case <-t.done:
			return t.err
		case <-u.ctx.Done():
			return context.Cause(u.ctx)
		}
	}
	return nil
}

// startStreamOrSpool chooses the destination of the data once it exceeds smallFileSize.
func (u *upload) startStreamOrSpool() (err error) {
	client := u.remote.client
	if !client.opts.NoRename {
		release, ok := u.remote.reserveStream(u.ctx)
		if ok {
			u.startTransfer(make(chan []byte), release)
			return nil
		}
	}
	u.spool, err = client.spoolFile.openSpool()
	if err != nil {
		return err
	}
	_, err = u.spool.Write(u.head)
	u.head = nil
	return err
}

// startTransfer sends the buffered data, and then each of buffers until that is closed. It calls onDone at the end.
func (u *upload) startTransfer(buffers chan []byte, onDone func()) {
	t := &transfer{done: make(chan struct{})}
	t.isPrivate = u.isPrivate
	t.head = io.NewSectionReader(bytes.NewReader(u.head), 0, int64(len(u.head)))
	t.buffers = buffers
	t.copiedCounts = make(chan int)
	if u.spool != nil {
		t.head = io.NewSectionReader(u.spool, 0, u.size)
	}
	u.transfer = t
	u.head = nil
	u.remote.client.startWorker(func() {
		defer close(t.done)
		defer onDone()
		t.err = u.sendWithRetry(t)
	})
}

// sendWithRetry restarts after a transient failure as long as all data can be read again.
// It never resumes a partial file, which may have holes.
func (u *upload) sendWithRetry(t *transfer) error {
	r := u.remote
	var streamErr error
	err := r.retry(u.ctx, func() error {
		if r.client.opts.NoRename {
			t.name = u.target
		} else {
			if t.isCreated || t.mayBeCreated {
				if err := r.remove(u.ctx, t.name); isTransient(err) || errors.Is(err, errIdleTimeout) {
					return err
				}
			}
			t.name = makeHiddenName(u.target, ".tmp")
		}
		t.sentBytes = 0
		err := r.store(u.ctx, t.name, u.target, &t.uploadSource)
		if t.hasStreamed && isTransient(err) {
			streamErr = fmt.Errorf("the upload was interrupted: %w", err)
			return nil
		}
		return err
	})
	return cmp.Or(err, streamErr)
}

// completeTransfer waits until all written data is on the server.
func (u *upload) completeTransfer() error {
	if u.transfer == nil {
		u.startTransfer(nil, func() {})
	} else {
		close(u.transfer.buffers)
	}
	select {
	case <-u.transfer.done:
		u.transfer.head = nil // frees memory, since many prepared uploads may await their commit
		return u.transfer.err
	case <-u.ctx.Done():
		return context.Cause(u.ctx)
	}
}

func (u *upload) Prepare() error { return u.runStep(u.prepareLocked) }

func (u *upload) prepareLocked() error {
	if u.state != stateWriting {
		return nil
	}
	u.state = statePrepared
	if u.remote.client.opts.NoRename {
		return nil
	}
	return u.completeTransfer()
}

func (u *upload) Commit() error {
	return u.runStep(func() error {
		if err := u.prepareLocked(); err != nil || u.state == stateCommitted {
			return err
		}
		commit := u.renameToTarget
		if u.remote.client.opts.NoRename {
			commit = u.completeTransfer
		}
		if err := commit(); err != nil {
			return err
		}
		u.state = stateCommitted
		u.remote.takeCachedStat(u.target)
		u.releaseResources()
		return nil
	})
}

func (u *upload) renameToTarget() error {
	r, isRetry := u.remote, false
	return r.retry(u.ctx, func() error {
		if isRetry {
			// The previous rename may have succeeded and its reply been lost.
			if _, err := r.stat(u.ctx, u.transfer.name); errors.Is(err, fs.ErrNotExist) {
				if info, err := r.stat(u.ctx, u.target); err != nil || info.size == u.size {
					return err
				}
			}
		}
		isRetry = true
		err := r.rename(u.ctx, u.transfer.name, u.target)
		if _, hasHint := errors.AsType[*hintError](err); err == nil || hasHint || isTransient(err) {
			return err
		}
		return withHint(fmt.Errorf("cannot rename the upload to its target: %w", err),
			"if the server forbids renaming, use "+option.NoRename.String())
	})
}

func (u *upload) Abort() {
	u.abortOnce.Do(func() {
		u.cancel(errAborted)
		u.mu.Lock()
		defer u.mu.Unlock()
		if u.state != stateCommitted {
			if u.transfer != nil {
				u.remote.removeTemporaryFile(u.transfer)
			}
			u.releaseResources()
		}
	})
}

func (u *upload) releaseResources() {
	u.cancel(fs.ErrClosed)
	u.head = nil
	if u.spool != nil {
		u.spool.Close()
		u.spool = nil
	}
	c := u.remote.client
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.uploads, u)
}

// removeTemporaryFile removes the file of a cancelled transfer. After one such removal times out,
// those that follow on the same server are skipped, so that they do not each wait.
func (r *remote) removeTemporaryFile(t *transfer) {
	limit := min(r.client.opts.Timeout, maxCleanupTime)
	if time.Since(time.Unix(0, r.lastCleanupTimeout.Load())) < limit {
		return
	}
	ctx, cancel := context.WithTimeout(r.client.ctx, limit)
	defer cancel()
	var err error
	select {
	case <-t.done:
		// With NoRename the name is the target's, which may still be the old file.
		if t.isCreated || t.mayBeCreated && !r.client.opts.NoRename {
			// Retry even if Options.Retries is 0: the first attempt may only detect a dead connection.
			err = r.remove(ctx, t.name)
			if isTransient(err) {
				err = r.retry(ctx, func() error { return r.remove(ctx, t.name) })
			}
		}
	case <-ctx.Done():
	}
	if ctx.Err() != nil || errors.Is(err, errIdleTimeout) || isDisconnected(err) {
		r.lastCleanupTimeout.Store(time.Now().UnixNano())
	}
}
