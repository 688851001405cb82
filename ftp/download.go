package ftp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/ffkit/ffkit/internal/storage"
)

// openDownload opens name. A small file is read into memory, which releases its connection immediately
// and lets a cached size replace a stat: if that size is stale, no data has been returned yet.
func (r *remote) openDownload(ctx context.Context, url, name string) (io.ReadCloser, error) {
	cached, isCached := r.takeCachedStat(name)
	info := cached.info
	for ; ; isCached = false {
		if !isCached || !info.isSmall() {
			var err error
			info, err = r.statWithRetry(ctx, name)
			if err != nil {
				return nil, err
			}
		}
		if info.IsDir() {
			return nil, errIsDirectory
		}
		if !info.isSmall() {
			return r.openResumable(ctx, url, name, info)
		}
		data, err := r.readSmallFile(ctx, name, info)
		if err == nil {
			return io.NopCloser(bytes.NewReader(data)), nil
		}
		if !isCached || !errors.Is(err, errFileChanged) {
			return nil, err
		}
	}
}

func (f fileInfo) isSmall() bool {
	return f.mode.IsRegular() && f.size != unknownSize && f.size <= smallFileSize
}

func (r *remote) readSmallFile(ctx context.Context, name string, info fileInfo) ([]byte, error) {
	size := info.size
	data := make([]byte, size+1) // the extra byte detects a file that has grown
	return data[:size], r.retry(ctx, func() error {
		body, err := r.open(ctx, name, 0, info)
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }()
		n := 0
		for err == nil && n < len(data) {
			var readCount int
			readCount, err = body.Read(data[n:])
			n += readCount
		}
		switch {
		case err != nil && !isEOF(err):
			return err
		case int64(n) == size:
			return r.checkUnchanged(ctx, name, info, body)
		case int64(n) > size:
			return errFileChanged
		}
		if current, err := r.stat(ctx, name); err != nil {
			return err
		} else if current.size != size {
			return errFileChanged
		}
		return newShortReadError(int64(n), size)
	})
}

// checkUnchanged fails if the file was modified while body was read to its end. The byte count cannot
// show that: a rewrite may keep the size, and vsftpd stops at the size that a growing file had when it was opened.
func (r *remote) checkUnchanged(ctx context.Context, name string, before fileInfo, body io.Reader) error {
	handle, hasHandle := body.(*sftpBody)
	if hasHandle && before.size <= portablePacketSize {
		return nil // one request read the whole file, and the next returned EOF
	}
	after, err := r.statWithRetry(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission):
		return nil // a mailbox server removes a file once it is downloaded
	case err != nil:
		return err
	case after.isSameVersion(before):
		return nil
	}
	if hasHandle {
		// A rename over the name leaves the open file intact.
		after, err = handle.statHandle()
		if err == nil && after.isSameVersion(before) {
			return nil
		}
	}
	return errFileChanged
}

func newShortReadError(readBytes, size int64) error {
	return fmt.Errorf("%w, after %d of %d bytes", errShortRead, readBytes, size)
}

// A resumableReader is a download that reconnects and resumes after a transient failure.
type resumableReader struct {
	remote    *remote
	ctx       context.Context
	cancel    context.CancelCauseFunc
	url, name string
	info      fileInfo

	mu      sync.Mutex // held by Read, so that Close can wait for it
	body    io.ReadCloser
	offset  int64
	backoff storage.Backoff
	err     error
}

func (r *remote) openResumable(ctx context.Context, url, name string, info fileInfo) (io.ReadCloser, error) {
	s := &resumableReader{remote: r, url: url, name: name, info: info}
	s.ctx, s.cancel = r.client.deriveContext(ctx)
	err := r.retry(s.ctx, func() (err error) {
		s.body, err = r.open(s.ctx, name, 0, info)
		return err
	})
	if err != nil {
		s.cancel(err)
		return nil, err
	}
	return s, nil
}

func (s *resumableReader) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.err == nil && len(p) > 0 {
		n, err := s.readOnce(p)
		if isEOF(err) {
			s.err = cmp.Or(s.remote.newPublicError(s.url, s.remote.checkUnchanged(s.ctx, s.name, s.info, s.body)), io.EOF)
		} else if err != nil {
			s.closeBody()
			if !errors.Is(err, errYielded) {
				s.err = s.remote.newPublicError(s.url, s.backoff.Wait(s.ctx, s.remote.getRetryPolicy(), err))
			}
		}
		if n > 0 {
			s.backoff = storage.Backoff{}
			return n, nil
		}
	}
	return 0, s.err
}

// readOnce makes one attempt to read, and validates the offset against the file's size.
func (s *resumableReader) readOnce(p []byte) (int, error) {
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	if s.body == nil {
		if err := s.reopenAtOffset(); err != nil {
			return 0, err
		}
	}
	n, err := s.body.Read(p)
	s.offset += int64(n)
	switch {
	case s.info.size == unknownSize:
	case s.offset > s.info.size:
		return 0, errFileChanged
	case s.offset < s.info.size && isEOF(err):
		err = newShortReadError(s.offset, s.info.size)
	}
	return n, err
}

func (s *resumableReader) reopenAtOffset() error {
	current, err := s.remote.stat(s.ctx, s.name)
	switch {
	case err != nil:
		return err
	case s.offset == 0:
		s.info = current
	case !current.isSameVersion(s.info):
		return errFileChanged
	case !current.isResumable():
		return fmt.Errorf("the download stopped after %d bytes and cannot resume: "+
			"the server does not report whether the file has changed", s.offset)
	}
	body, err := s.remote.open(s.ctx, s.name, s.offset, s.info)
	if err != nil {
		return fmt.Errorf("resuming after %d bytes: %w", s.offset, err)
	}
	s.body = body
	return nil
}

func (s *resumableReader) closeBody() {
	if s.body != nil {
		_ = s.body.Close() // Read has reported any error of the transfer
		s.body = nil
	}
}

func (s *resumableReader) Close() error {
	s.cancel(fs.ErrClosed)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeBody()
	return nil
}
