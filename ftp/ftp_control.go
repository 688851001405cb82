package ftp

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/textproto"
	"slices"
	"strings"

	jftp "github.com/jlaffaye/ftp"
)

// openControl secures the control socket if the scheme requires it, and returns the connection for
// the library. AUTH TLS is sent here and not by the library, so that sendCommand can use the TLS session.
func (c *ftpConn) openControl(s *timeoutConn) (net.Conn, error) {
	c.control = s
	if c.tlsConfig == nil {
		return s, nil
	}
	if c.account.port == implicitTLSPort {
		c.control = tls.Client(s, c.tlsConfig)
		return c.control, nil
	}
	if err := c.readReply(jftp.StatusReady); err != nil {
		return nil, err
	}
	if err := c.sendCommand("AUTH TLS", jftp.StatusAuthOK); err != nil {
		return nil, err
	}
	c.control = tls.Client(s, c.tlsConfig)
	// The library expects the greeting that was consumed above.
	return readerConn{c.control, io.MultiReader(strings.NewReader("220 Ready\r\n"), c.control)}, nil
}

// sendCommand sends a command that the library has no method for. No other reply may be pending,
// and command must contain no line end. A one-digit expectedCode matches its whole class.
func (c *ftpConn) sendCommand(command string, expectedCode int) error {
	if _, err := io.WriteString(c.control, command+"\r\n"); err != nil {
		return err
	}
	return c.readReply(expectedCode)
}

func (c *ftpConn) readReply(expectedCode int) error {
	_, _, err := textproto.NewReader(bufio.NewReader(io.TeeReader(c.control, &c.monitor))).ReadResponse(expectedCode)
	return err
}

// A readerConn is a connection whose reads go through another reader.
type readerConn struct {
	net.Conn
	reader io.Reader
}

func (c readerConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// acceptCompletion removes a final reply of 250 from the errors of a transfer. RFC 959 allows
// both 226 and 250, and the library accepts only 226.
func acceptCompletion(err error) error {
	joined, isJoined := err.(interface{ Unwrap() []error })
	if !isJoined {
		return err
	}
	return errors.Join(slices.DeleteFunc(slices.Clone(joined.Unwrap()), func(cause error) bool {
		return getReplyCode(cause) == jftp.StatusRequestedFileActionOK
	})...)
}

// isRejection reports whether the server refused a command on a connection that is still usable.
// Unlike isPermanentReply it includes 450, which ProFTPD sends for a missing file.
func isRejection(err error) bool {
	return isPermanentReply(err) || getReplyCode(err) == jftp.StatusFileActionIgnored
}
