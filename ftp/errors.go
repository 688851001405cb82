package ftp

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"time"

	jftp "github.com/jlaffaye/ftp"
	"github.com/pkg/sftp"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/storage"
)

var (
	errIdleTimeout    = errors.New("the server made no progress")
	errConnectionLost = errors.New("the connection was lost")
	errShortRead      = errors.New("the download ended early")
	errClientClosed   = errors.New("the client is closed")
	errIsDirectory    = errors.New("is a directory")
	errFileChanged    = withHint(errors.New("the file changed while it was being read"),
		"run again once its sender has finished")
)

func newTimeoutError(timeout time.Duration) error {
	return withHint(fmt.Errorf("timed out: %w for %v", errIdleTimeout, timeout), "allow a slow server more time with "+option.Timeout.String())
}

// A hintError adds a suggested fix to an error.
type hintError struct {
	error
	hint string
}

func withHint(err error, hint string) error { return &hintError{err, hint} }

func (e *hintError) Unwrap() error { return e.error }

// An authError is a failed login or server verification. It is never retried, because a retry cannot
// succeed and may lock the account.
type authError struct{ error }

func (e authError) Unwrap() error { return e.error }

// isTransient reports whether a retry may succeed. errIdleTimeout is not transient, because the
// timeout has already elapsed.
func isTransient(err error) bool {
	if _, isAuthError := errors.AsType[authError](err); isAuthError || errors.Is(err, errIdleTimeout) {
		return false
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return !dns.IsNotFound
	}
	switch getReplyCode(err) {
	case 0:
		return isDisconnected(err) || errors.Is(err, errShortRead)
	case jftp.StatusNotAvailable, jftp.StatusCanNotOpenDataConnection, jftp.StatusTransfertAborted, jftp.StatusFileActionIgnored:
		return true
	}
	return false
}

// isEOF reports whether err marks the end of a file. A wrapped io.EOF means a lost connection.
func isEOF(err error) bool { return err == io.EOF } //nolint:errorlint

func isDisconnected(err error) bool {
	_, isNetworkError := errors.AsType[*net.OpError](err)
	return isNetworkError || errors.Is(err, errConnectionLost) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, sftp.ErrSSHFxConnectionLost)
}

// getReplyCode returns the code of the FTP reply that err wraps, or 0.
func getReplyCode(err error) int {
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return reply.Code
	}
	return 0
}

// newPublicError converts err, which may be nil, to the [storage.Error] that every exported function
// returns. It redacts the password of url and each of secrets, which a server may have echoed.
func newPublicError(url string, err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	hint := ""
	if annotated, ok := errors.AsType[*hintError](err); ok {
		hint = annotated.hint
	}
	return storage.NewError(removePassword(url), err, hint, secrets...)
}
