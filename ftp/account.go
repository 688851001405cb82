package ftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"
)

// An account serializes the logins to one endpoint, so that a wrong password causes one failed
// login however many goroutines need a connection.
type account struct {
	endpoint
	client         *Client
	loginSemaphore chan struct{}

	mu             sync.Mutex
	activePassword string // from the URL, ~/.netrc or Options
	authErr        error
	lastTimeout    time.Time
}

func newAccount(c *Client, s endpoint) *account {
	return &account{endpoint: s, client: c, loginSemaphore: make(chan struct{}, 1), activePassword: s.password}
}

// serializeLogin calls connect while no other login of a is running. It fails without calling connect if a
// login has been rejected, or if a timeout occurred after since, the time when the caller began to wait.
func (a *account) serializeLogin(ctx context.Context, since time.Time, connect func() error) error {
	select {
	case a.loginSemaphore <- struct{}{}:
		defer func() { <-a.loginSemaphore }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	a.mu.Lock()
	err := a.authErr
	if err == nil && a.lastTimeout.After(since) {
		err = newTimeoutError(a.client.opts.Timeout)
	}
	a.mu.Unlock()
	err = cmp.Or(context.Cause(a.client.ctx), err)
	if err != nil {
		return err
	}
	err = connect()
	a.recordFailure(err)
	return err
}

// recordFailure stores an authentication failure or the time of a timeout, for serializeLogin.
func (a *account) recordFailure(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, isAuthError := errors.AsType[authError](err); isAuthError {
		a.authErr = err
	} else if errors.Is(err, errIdleTimeout) {
		a.lastTimeout = time.Now()
	}
}

// resolveCredentials returns the user and the password, using ~/.netrc and Options for what the URL omits.
// Either result may be empty.
func (a *account) resolveCredentials(user string, hosts ...string) (string, string) {
	password := a.password
	if password == "" {
		// A default entry is conventionally for anonymous FTP, and would override the SSH user.
		entry := readNetrc(user, hosts, a.scheme != "sftp")
		user, password = cmp.Or(user, entry.login), entry.password
	}
	if opts := &a.client.opts; password == "" && opts.PasswordServer == a.formatServer() {
		password = opts.Password
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.activePassword = password
	return user, password
}

func (a *account) getActivePassword() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.activePassword
}

func (a *account) dial(ctx context.Context, address string) (*net.TCPConn, error) {
	dialer := net.Dialer{Timeout: a.client.opts.Timeout}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	switch {
	case err == nil:
		return conn.(*net.TCPConn), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case os.IsTimeout(err):
		err = newTimeoutError(dialer.Timeout)
	}
	return nil, fmt.Errorf("cannot connect: %w", err)
}
