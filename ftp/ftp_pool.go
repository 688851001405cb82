package ftp

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	jftp "github.com/jlaffaye/ftp"
)

const (
	// poolSize limits the connections to one server. Each uses two descriptors, so a source's
	// server and a target's use at most half of ulimit -n 32.
	poolSize = 4
	// A connection idle for longer than idleCheckThreshold is tested before use, because
	// servers close idle connections.
	idleCheckThreshold = 5 * time.Second
)

// An ftpServer implements protocol for FTP and FTPS, on a pool of connections. More files
// than connections may be open: a download that is waiting for its caller yields its
// connection on request, and resumes later with REST. An upload keeps
// its connection, because many servers refuse APPE; see reserveStream.
type ftpServer struct {
	account         *account
	idle            chan *ftpConn
	freeSlots       chan struct{} // one token for each connection that may still be opened
	yieldRequests   chan struct{} // receivable while an operation is waiting for a connection
	connectionCount atomic.Int32

	reserveMu   sync.Mutex   // serializes reserveStream
	streamCount atomic.Int32 // uploads that hold a connection while they wait for their callers
}

func newFTPServer(a *account) *ftpServer {
	s := &ftpServer{
		account:       a,
		idle:          make(chan *ftpConn, poolSize),
		freeSlots:     make(chan struct{}, poolSize),
		yieldRequests: make(chan struct{}),
	}
	for range poolSize {
		s.freeSlots <- struct{}{}
	}
	return s
}

// withConnection calls op with exclusive use of a pooled connection.
func (s *ftpServer) withConnection(ctx context.Context, op func(*ftpConn) error) error {
	c, err := s.acquireConnection(ctx)
	if err != nil {
		return err
	}
	defer s.releaseConnection(c)
	return c.runOperation(ctx, func() error { return op(c) })
}

func (s *ftpServer) acquireConnection(ctx context.Context) (*ftpConn, error) {
	since := time.Now()
	for ctx.Err() == nil {
		c, err := s.waitForConnection(ctx, since)
		if err != nil {
			return nil, err
		}
		if c == nil {
			continue
		}
		if time.Since(c.lastUsed) < idleCheckThreshold && c.ctx.Err() == nil {
			return c, nil
		}
		err = c.runOperation(ctx, c.NoOp)
		if c.ctx.Err() == nil {
			return c, nil
		}
		s.releaseConnection(c)
		if errors.Is(err, errIdleTimeout) {
			return nil, err
		}
	}
	return nil, context.Cause(ctx)
}

// waitForConnection returns an idle connection, or else opens one, or else requests that a
// download yield its own. It returns nil and no error if the caller should call it again.
func (s *ftpServer) waitForConnection(ctx context.Context, since time.Time) (*ftpConn, error) {
	select {
	case c := <-s.idle:
		return c, nil
	default:
	}
	var requestYield chan<- struct{}
	if len(s.freeSlots) == 0 {
		requestYield = s.yieldRequests
	}
	for {
		select {
		case c := <-s.idle:
			return c, nil
		case <-s.freeSlots:
			return s.growPool(ctx, since)
		case requestYield <- struct{}{}:
			requestYield = nil
		case <-time.After(yieldDelay):
			requestYield = s.yieldRequests
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-s.account.client.ctx.Done():
			return nil, errClientClosed
		}
	}
}

// reserveStream succeeds only if another connection remains for all other operations, which would
// otherwise deadlock with the upload. It opens that connection now, since the server may limit their number.
func (s *ftpServer) reserveStream(ctx context.Context) (release func(), ok bool) {
	s.reserveMu.Lock()
	defer s.reserveMu.Unlock()
	for s.connectionCount.Load() < s.streamCount.Load()+2 {
		select {
		case <-s.freeSlots:
		default:
			return nil, false
		}
		c, _ := s.growPool(ctx, time.Now()) // a persistent error is reported when the spool is sent
		if c == nil {
			return nil, false
		}
		s.releaseConnection(c)
	}
	s.streamCount.Add(1)
	return func() { s.streamCount.Add(-1) }, true
}

// growPool opens a connection. If the server rejects it while others are logged in, the server
// limits their number: growPool then returns nil and no error, and the pool permanently loses one slot.
func (s *ftpServer) growPool(ctx context.Context, since time.Time) (c *ftpConn, err error) {
	err = s.account.serializeLogin(ctx, since, func() (err error) {
		hasOtherConnections := s.connectionCount.Load() > s.streamCount.Load()
		c, err = dialFTP(ctx, s.account)
		if err == nil {
			s.connectionCount.Add(1)
		} else if _, isAuthError := errors.AsType[authError](err); hasOtherConnections && (isAuthError || getReplyCode(err) == jftp.StatusNotAvailable) {
			return nil
		}
		return err
	})
	if err != nil {
		s.freeSlots <- struct{}{}
	}
	return c, err
}

func (s *ftpServer) releaseConnection(c *ftpConn) {
	if c.ctx.Err() == nil {
		s.idle <- c
		return
	}
	s.account.recordFailure(context.Cause(c.ctx))
	s.connectionCount.Add(-1)
	s.freeSlots <- struct{}{}
}
