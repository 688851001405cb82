package ftp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"os"
	"time"

	jftp "github.com/jlaffaye/ftp"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/tlstrust"
)

// implicitTLSPort is the port on which FTPS uses TLS from the first byte. Tests change it,
// because only root may listen on it.
var implicitTLSPort = "990"

// An ftpConn is a logged-in control connection, which one goroutine uses at a time.
type ftpConn struct {
	*jftp.ServerConn
	account   *account
	tlsConfig *tls.Config // nil for plain FTP
	ctx       context.Context
	cancel    context.CancelCauseFunc // closes its sockets

	hasControlSocket bool // the control socket exists, so later sockets are data connections
	isUploading      bool // the server has accepted STOR or APPE
	loginDirectory   string
	lastUsed         time.Time
	monitor          responseMonitor

	control      net.Conn  // the control socket, above TLS
	listingCopy  io.Writer // if not nil, receives what the next data connection reads
	supportsSize bool      // SIZE has succeeded
}

func dialFTP(ctx context.Context, a *account) (*ftpConn, error) {
	c := &ftpConn{account: a}
	options := []jftp.DialOption{
		jftp.DialWithDialFunc(c.dial), jftp.DialWithDebugOutput(&c.monitor),
		// Unlike MLSD as the library parses it, LIST shows symbolic links and permissions.
		jftp.DialWithDisabledMLSD(true),
	}
	if a.scheme == "ftps" {
		var err error
		c.tlsConfig, err = tlstrust.NewConfig(a.host, a.client.opts.CAFile)
		if err != nil {
			return nil, authError{err}
		}
		// Servers such as vsftpd require each data connection to resume its own control connection's session.
		c.tlsConfig.ClientSessionCache = tls.NewLRUClientSessionCache(1)
		options = append(options, jftp.DialWithTLS(c.tlsConfig))
	}
	c.ctx, c.cancel = context.WithCancelCause(a.client.ctx)
	err := c.runOperation(ctx, func() (err error) {
		c.ServerConn, err = jftp.Dial(a.address(), options...)
		if err != nil {
			return err
		}
		return c.logIn()
	})
	if c.tlsConfig != nil && c.ServerConn == nil && isPermanentReply(err) {
		err = authError{fmt.Errorf("the server does not offer TLS: %w", err)}
	}
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		err = authError{withHint(err, "if you trust this server, give its certificate or its issuer's with "+option.CAFile.WithValue("FILE"))}
	}
	if err != nil {
		c.cancel(err)
		return nil, err
	}
	return c, nil
}

func (c *ftpConn) logIn() error {
	user, password := c.account.resolveCredentials(c.account.user, c.account.host)
	user = cmp.Or(user, "anonymous")
	if user == "anonymous" {
		password = cmp.Or(password, "anonymous@")
	}
	err := c.Login(user, password)
	if err == nil || isTransient(err) || c.ctx.Err() != nil {
		return err
	}
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		return err
	}
	return authError{withHint(fmt.Errorf("login as %s refused: %w", user, extractReply(err)),
		"check the user, and the password in ~/.netrc or "+option.Password.String())}
}

// runOperation calls op, and closes the connection if ctx is done first or op leaves its state unknown.
func (c *ftpConn) runOperation(ctx context.Context, op func() error) error {
	stop := context.AfterFunc(ctx, func() { c.cancel(context.Cause(ctx)) })
	c.monitor = responseMonitor{}
	err := op()
	if !stop() {
		c.cancel(context.Cause(ctx))
	}
	c.lastUsed = time.Now()
	_, isAuthError := errors.AsType[authError](err)
	switch {
	case err == nil || isAuthError:
		return err
	case c.ctx.Err() != nil:
		return context.Cause(c.ctx)
	case isPermanentReply(err):
		return extractReply(err)
	case getReplyCode(err) != 0:
		err = extractReply(err)
	case isDisconnected(err) && c.hasControlSocket:
		err = fmt.Errorf("%w: %w", errConnectionLost, err)
	}
	c.cancel(err)
	return err
}

// A replyError is a negative reply of an FTP server.
type replyError struct{ cause *textproto.Error }

func (r replyError) Error() string {
	return fmt.Sprintf("the server replied: %d %s", r.cause.Code, r.cause.Msg)
}
func (r replyError) Unwrap() error { return r.cause }

// extractReply returns the server's reply that err wraps, or else err. The reply is more
// informative than the broken pipe that the library reports with it.
func extractReply(err error) error {
	if cause, ok := errors.AsType[*textproto.Error](err); ok {
		return replyError{cause}
	}
	return err
}

// dial opens the control socket and every data socket. For data the library passes the control
// connection's address, whatever host a PASV reply names.
func (c *ftpConn) dial(_, address string) (net.Conn, error) {
	tcp, err := c.account.dial(c.ctx, address)
	if err != nil {
		return nil, err
	}
	s := &timeoutConn{Conn: tcp, tcp: tcp, owner: c}
	s.stopAfterFunc = context.AfterFunc(c.ctx, func() { _ = tcp.Close() })
	if !c.hasControlSocket {
		c.hasControlSocket = true
		return c.openControl(s)
	}
	var data net.Conn = s
	if c.tlsConfig != nil {
		data = &tlsDataConn{tls.Client(s, c.tlsConfig), s}
	}
	if c.listingCopy != nil {
		data = readerConn{data, io.TeeReader(data, c.listingCopy)}
	}
	return data, nil
}

// A timeoutConn applies Options.Timeout to every read and write. A timeout closes the whole
// ftpConn, because the library would otherwise wait again, for a reply.
type timeoutConn struct {
	net.Conn
	tcp           *net.TCPConn
	owner         *ftpConn
	stopAfterFunc func() bool
}

func (s *timeoutConn) Read(p []byte) (int, error)  { return s.runWithDeadline(s.Conn.Read, p) }
func (s *timeoutConn) Write(p []byte) (int, error) { return s.runWithDeadline(s.Conn.Write, p) }

func (s *timeoutConn) runWithDeadline(operation func([]byte) (int, error), p []byte) (int, error) {
	timeout := s.owner.account.client.opts.Timeout
	if err := s.SetDeadline(time.Now().Add(timeout)); err != nil {
		return 0, err
	}
	n, err := operation(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		s.owner.cancel(newTimeoutError(timeout))
	}
	return n, err
}

func (s *timeoutConn) Close() error {
	s.stopAfterFunc()
	return s.Conn.Close()
}

// A tlsDataConn is a TLS data connection. Its handshake is deferred to the first read or write,
// or to Close for an empty upload, because a server responds only after the transfer command.
type tlsDataConn struct {
	*tls.Conn
	transport *timeoutConn
}

// Close drains the connection after an upload. Closing with TLS 1.3 session tickets
// unread would reset the connection, and the server would drop the last bytes.
// Errors are ignored, because the server's reply and the file's size determine success.
func (d *tlsDataConn) Close() error {
	if d.transport.owner.isUploading && d.Handshake() == nil {
		_ = d.CloseWrite()
		_ = d.transport.tcp.CloseWrite()
		_, _ = io.CopyN(io.Discard, d.Conn, maxResponseBytes)
	}
	_ = d.Conn.Close()
	return nil
}

// maxResponseBytes limits the replies and the listing of one operation, which the
// library holds in memory. It allows several hundred thousand names.
const maxResponseBytes = 16 << 20

// A responseMonitor inspects the text that the library sends and receives. It stores none,
// because the text includes the password.
type responseMonitor struct {
	size        int
	isTruncated bool // Pure-FTPd limits listings, and reports that only in a success reply
}

func (t *responseMonitor) Write(p []byte) (int, error) {
	t.size += len(p)
	if t.size > maxResponseBytes {
		return 0, fmt.Errorf("the server's reply is longer than %d MiB", maxResponseBytes>>20)
	}
	t.isTruncated = t.isTruncated || bytes.Contains(p, []byte("226 Output truncated")) || bytes.Contains(p, []byte("226-Output truncated"))
	return len(p), nil
}
