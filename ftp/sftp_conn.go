package ftp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

const (
	// Every server accepts portablePacketSize bytes of data in a request. OpenSSH accepts
	// up to 255 KiB, and fewer requests cost less CPU time at both ends.
	portablePacketSize = 32 << 10
	openSSHPacketSize  = 128<<10 - 64 // with its header, four SSH packets

	keepAliveInterval = 30 * time.Second
)

var errListingTooLong = withHint(errors.New("the directory's listing is too long, or has no end"), "name the files in a list instead")

// An sftpConn is an SSH connection, shared by all files on its server.
type sftpConn struct {
	account    *account
	ctx        context.Context
	cancel     context.CancelCauseFunc // closes the socket, which fails every request
	sshClient  *ssh.Client
	sftpClient *sftp.Client
	packetSize int
	// getSecondClient returns a client on another SFTP channel, or nil. A channel has at most 2 MiB in
	// flight, which is 100 MB/s at a round trip of 20 ms; a large file uses both.
	getSecondClient func() *sftp.Client
	bulkReaderCount atomic.Int32
	// listingBytes counts the bytes received since a listing began, minus those that downloads requested.
	// The library buffers a whole listing, so only this count can stop an endless one.
	listingBytes atomic.Int64
	listingCount atomic.Int32

	mu           sync.Mutex
	pendingCount int       // operations that wait for the server
	lastProgress time.Time // when the wait began or the server last sent SFTP data
}

func dialSFTP(ctx context.Context, a *account) (*sftpConn, error) {
	login, err := newSSHLogin(ctx, a)
	if err == nil {
		err = login.resolveProxy(ctx, 0)
	}
	if err != nil {
		return nil, cmp.Or[error](context.Cause(ctx), authError{err})
	}
	c := &sftpConn{account: a, packetSize: portablePacketSize, getSecondClient: func() *sftp.Client { return nil }}
	c.ctx, c.cancel = context.WithCancelCause(a.client.ctx)
	stop := context.AfterFunc(ctx, func() { c.cancel(context.Cause(ctx)) })
	defer stop()
	if err := c.connect(login); err != nil {
		c.cancel(err)
		return nil, context.Cause(c.ctx)
	}
	if _, hasLimits := c.sftpClient.HasExtension("limits@openssh.com"); hasLimits &&
		bytes.HasPrefix(c.sshClient.ServerVersion(), []byte("SSH-2.0-OpenSSH")) {
		c.packetSize = openSSHPacketSize
		_ = sftp.MaxPacketUnchecked(c.packetSize)(c.sftpClient) // fails only for a size below 1
		c.getSecondClient = sync.OnceValue(func() *sftp.Client {
			client, _ := c.openChannel() // a server may allow only one
			return client
		})
	}
	a.client.startWorker(c.sendKeepAlives)
	a.client.startWorker(func() {
		_ = c.sftpClient.Wait()
		c.cancel(errConnectionLost)
	})
	return c, nil
}

func (c *sftpConn) connect(login *sshLogin) (err error) {
	defer c.beginRequest()()
	c.account.client.startWorker(c.watchIdleTimeout)
	c.sshClient, err = login.connect(c.ctx)
	if err != nil {
		return err
	}
	c.sftpClient, err = c.openChannel()
	if err != nil {
		return fmt.Errorf("cannot start SFTP: %w", err)
	}
	return nil
}

func (c *sftpConn) openChannel() (*sftp.Client, error) {
	channel, requests, err := c.sshClient.OpenChannel("session", nil)
	if err != nil {
		return nil, err
	}
	c.account.client.startWorker(func() { ssh.DiscardRequests(requests) })
	c.account.client.startWorker(func() { _, _ = io.Copy(io.Discard, channel.Stderr()) })
	if ok, err := channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"sftp"})); err != nil {
		return nil, err
	} else if !ok {
		return nil, errors.New("the server does not offer it")
	}
	return sftp.NewClientPipe(readerFunc(func(p []byte) (int, error) {
		n, err := channel.Read(p)
		if c.listingBytes.Add(int64(n)) > c.account.client.maxListingBytes && c.listingCount.Load() > 0 {
			c.cancel(errListingTooLong)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.lastProgress = time.Now()
		return n, err
	}), channel, sftp.MaxPacketUnchecked(c.packetSize))
}

// beginRequest makes the idle timeout apply until done is called.
func (c *sftpConn) beginRequest() (done func()) {
	c.addPending(1)
	return func() { c.addPending(-1) }
}

func (c *sftpConn) addPending(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pendingCount == 0 {
		c.lastProgress = time.Now()
	}
	c.pendingCount += n
}

// watchIdleTimeout closes the connection after an idle timeout, and returns once it is closed. Replies to
// keepalives do not count as progress: sshd sends them even if its SFTP process hangs.
func (c *sftpConn) watchIdleTimeout() {
	timeout := c.account.client.opts.Timeout
	for remaining := timeout; remaining > 0; {
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(remaining):
		}
		c.mu.Lock()
		remaining = timeout
		if c.pendingCount > 0 {
			remaining -= time.Since(c.lastProgress)
		}
		c.mu.Unlock()
	}
	c.cancel(newTimeoutError(timeout))
}

// sendKeepAlives prevents firewalls from expiring a connection that waits for a slow pipeline.
func (c *sftpConn) sendKeepAlives() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(keepAliveInterval):
		}
		done := c.beginRequest()
		_, _, _ = c.sshClient.SendRequest("keepalive@openssh.com", true, nil) // any reply is sufficient
		done()
	}
}

// translateError returns the reason why the connection closed, if it has, or else err. It treats io.EOF
// as a closed channel, so the caller must check for the end of a file first.
func (c *sftpConn) translateError(err error) error {
	if isDisconnected(err) {
		c.cancel(errConnectionLost)
	}
	if err != nil && c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	return err
}

// An sftpServer implements protocol for SFTP, on one connection that is reopened when lost.
type sftpServer struct {
	account *account
	current atomic.Pointer[sftpConn]
}

func (s *sftpServer) getOpenConnection() *sftpConn {
	if c := s.current.Load(); c != nil && c.ctx.Err() == nil {
		return c
	}
	return nil
}

func (s *sftpServer) getConnection(ctx context.Context) (*sftpConn, error) {
	c := s.getOpenConnection()
	if c != nil {
		return c, nil
	}
	err := s.account.serializeLogin(ctx, time.Now(), func() (err error) {
		c = s.getOpenConnection()
		if c == nil {
			c, err = dialSFTP(ctx, s.account)
			s.current.Store(c)
		}
		return err
	})
	return c, err
}

// callSFTP runs op under the idle timeout. The library's requests cannot be cancelled and the
// connection is shared, so when ctx is done op continues in the background.
func callSFTP[T any](ctx context.Context, s *sftpServer, op func(*sftpConn) (T, error)) (T, error) {
	var zero, result T
	c, err := s.getConnection(ctx)
	if err != nil {
		return zero, err
	}
	done := make(chan error, 1)
	s.account.client.startWorker(func() {
		defer c.beginRequest()()
		var err error
		result, err = op(c)
		done <- c.translateError(err)
	})
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return zero, context.Cause(ctx)
	}
}

func (s *sftpServer) runRequest(ctx context.Context, op func(*sftp.Client) error) error {
	_, err := callSFTP(ctx, s, func(c *sftpConn) (struct{}, error) { return struct{}{}, op(c.sftpClient) })
	return err
}
