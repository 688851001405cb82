package ftp

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/textproto"
	"strings"

	jftp "github.com/jlaffaye/ftp"
)

var errTruncatedListing = withHint(errors.New("the server truncated the listing"), "name the files in a list, or keep fewer in the directory")

// isPermanentReply reports whether err wraps a permanent negative reply (5xx).
func isPermanentReply(err error) bool { return getReplyCode(err) >= jftp.StatusBadCommand }

// runInDirectory calls op with dir as the working directory, if dir exists, and then restores the login directory.
func (c *ftpConn) runInDirectory(dir string, op func() error) (found bool, err error) {
	if c.loginDirectory == "" {
		c.loginDirectory, err = c.CurrentDir()
		if err != nil {
			return false, err
		}
	}
	if err := c.ChangeDir(dir); isPermanentReply(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	err = op()
	if err != nil && !isRejection(err) && !errors.Is(err, errTruncatedListing) {
		c.cancel(extractReply(err)) // its state is unknown
		return true, err
	}
	if err := c.ChangeDir(c.loginDirectory); err != nil {
		c.cancel(extractReply(err)) // it is in the wrong directory
		return true, err
	}
	return true, err
}

// runNLST returns the names that NLST lists for argument.
func (c *ftpConn) runNLST(argument string) ([]string, error) {
	names, err := c.NameList(argument)
	return names, acceptCompletion(err)
}

// listDirectoryNames lists dir as the working directory. Passed as an argument, a missing directory may
// be listed as empty, and the server may expand its name as a pattern.
func (c *ftpConn) listDirectoryNames(dir string, includeHidden bool) (names []string, found bool, err error) {
	found, err = c.runInDirectory(dir, func() (err error) {
		if includeHidden {
			names, err = c.runNLST("-a")
		}
		if !includeHidden || isPermanentReply(err) || err == nil && len(names) == 0 {
			names, err = c.runNLST("")
		}
		if reply, isReply := errors.AsType[*textproto.Error](err); isReply && strings.Contains(strings.ToLower(reply.Msg), "no files") {
			// Some servers list an empty directory with a failure reply, which only its message identifies.
			return nil
		}
		if isPermanentReply(err) {
			// A server may allow only LIST. An empty result is inconclusive, since its format may be unknown.
			entries, listErr := c.listDirectory(includeHidden)
			if len(entries) > 0 || listErr != nil {
				err = listErr
			}
			for _, entry := range entries {
				names = append(names, entry.Name)
			}
		}
		if err == nil && c.monitor.isTruncated {
			return errTruncatedListing
		}
		return err
	})
	for i, name := range names {
		names[i] = strings.TrimSuffix(strings.TrimPrefix(name, "./"), "/")
	}
	return names, found, err
}

func (s *ftpServer) list(ctx context.Context, dir string, includeHidden bool) ([]fileInfo, error) {
	var names []string
	found := false
	err := s.withConnection(ctx, func(c *ftpConn) (err error) {
		names, found, err = c.listDirectoryNames(dir, includeHidden)
		return err
	})
	if err != nil {
		return nil, err
	} else if !found {
		return nil, fs.ErrNotExist
	}
	entries := make([]fileInfo, len(names))
	for i, name := range names {
		entries[i] = fileInfo{name: name, mode: fs.ModeIrregular}
	}
	return entries, nil
}

func (s *ftpServer) mkdir(ctx context.Context, dir string) error {
	return s.withConnection(ctx, func(c *ftpConn) error { return c.MakeDir(dir) })
}

func (s *ftpServer) remove(ctx context.Context, name string) error {
	return s.withConnection(ctx, func(c *ftpConn) error { return c.Delete(name) })
}

// An ftpBody passes the buffers of Read to the goroutine that owns the connection.
type ftpBody struct {
	buffers    chan []byte
	readCounts chan int
	cancel     context.CancelFunc
	done       chan struct{}
	err        error // set before done is closed

	spool       *spool // if not nil once done is closed, the rest of the file
	spoolOffset int64
}

func (s *ftpServer) open(ctx context.Context, name string, offset int64, info fileInfo) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	b := &ftpBody{buffers: make(chan []byte), readCounts: make(chan int), cancel: cancel, done: make(chan struct{})}
	started := make(chan struct{})
	s.account.client.startWorker(func() {
		defer close(b.done)
		b.err = s.withConnection(ctx, func(c *ftpConn) error {
			data, err := c.RetrFrom(name, uint64(offset))
			if err != nil {
				return err
			}
			started <- struct{}{}
			err = b.fillBuffers(c.ctx, data, s.yieldRequests)
			if errors.Is(err, errYielded) && !info.isResumable() {
				return b.spoolRemainder(&s.account.client.spoolFile, data)
			}
			return err
		})
	})
	select {
	case <-started:
		return b, nil
	case <-b.done:
		cancel()
		return nil, b.err
	}
}

// fillBuffers reads data into the buffers of Read until EOF. If it stops early the connection is
// closed, since servers differ in how many replies an aborted transfer gets.
func (b *ftpBody) fillBuffers(ctx context.Context, data *jftp.Response, yieldRequests <-chan struct{}) error {
	for {
		p, err := receiveBuffer(ctx, b.buffers, yieldRequests)
		if err != nil {
			return err
		}
		n, err := data.Read(p)
		b.readCounts <- n
		if isEOF(err) {
			// An interrupted transfer also reads as EOF. Only the reply that Close waits for distinguishes it.
			return acceptCompletion(data.Close())
		} else if err != nil {
			return err
		}
	}
}

// spoolRemainder copies the unread data to a spool, to release the connection of a download that cannot resume.
func (b *ftpBody) spoolRemainder(file *spoolFile, data *jftp.Response) (err error) {
	b.spool, err = file.openSpool()
	if err != nil {
		return err
	}
	if _, err := io.Copy(b.spool, data); err != nil {
		return err
	}
	return acceptCompletion(data.Close())
}

func (b *ftpBody) Read(p []byte) (int, error) {
	select {
	case b.buffers <- p:
		return <-b.readCounts, nil
	case <-b.done:
		if b.err != nil {
			return 0, b.err
		}
		if b.spool == nil {
			return 0, io.EOF
		}
		n, err := b.spool.ReadAt(p, b.spoolOffset)
		b.spoolOffset += int64(n)
		return n, err
	}
}

func (b *ftpBody) Close() error {
	b.cancel()
	<-b.done
	if b.spool != nil {
		b.spool.Close()
		b.spool = nil
	}
	return nil
}
