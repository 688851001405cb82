package testserver

import (
	"io"
	"net"
	"sync"
	"time"
)

// A Proxy forwards TCP connections and injects network faults. Its byte counts
// cover both directions of all its connections.
type Proxy struct {
	listeners, conns closerSet
	goroutines       sync.WaitGroup
	closed           chan struct{}
	closeOnce        sync.Once

	mu             sync.Mutex
	delay          time.Duration // per direction
	injectFault    func()        // called with mu held when remainingBytes becomes negative
	remainingBytes int64
	unstalled      chan struct{} // closed unless the proxy is stalled
	forwardedBytes int64
}

// NewProxy returns a proxy with no listeners.
func NewProxy() *Proxy {
	p := &Proxy{closed: make(chan struct{}), unstalled: make(chan struct{})}
	close(p.unstalled)
	return p
}

// Forward listens on listenAddress, forwards connections to target, and returns the bound address.
func (p *Proxy) Forward(listenAddress, target string) (string, error) {
	return p.startListener(listenAddress, target, false)
}

func (p *Proxy) startListener(listenAddress, target string, once bool) (string, error) {
	listener, err := net.Listen("tcp", listenAddress)
	if err != nil {
		return "", err
	}
	p.listeners.add(listener)
	p.goroutines.Go(func() {
		defer p.listeners.closeMember(listener)
		for keepAccepting := true; keepAccepting; keepAccepting = !once {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.goroutines.Go(func() { p.proxyConnection(client, target) })
		}
	})
	return listener.Addr().String(), nil
}

// SetRoundTrip delays all data by d/2 in each direction, without limiting throughput.
func (p *Proxy) SetRoundTrip(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = d / 2
}

// DisconnectAfter closes every open connection, once, after n more bytes.
func (p *Proxy) DisconnectAfter(n int64) { p.scheduleFault(n, p.conns.closeAllMembers) }

// StallAfter stops forwarding after n more bytes, on new connections too, until Restore.
func (p *Proxy) StallAfter(n int64) {
	p.scheduleFault(n, func() { p.unstalled = make(chan struct{}) })
}

// Restore ends a stall and cancels a scheduled fault.
func (p *Proxy) Restore() { p.scheduleFault(0, nil) }

func (p *Proxy) scheduleFault(n int64, injectFault func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.unstalled:
	default:
		close(p.unstalled)
	}
	p.remainingBytes = n
	p.injectFault = injectFault
}

// ForwardedBytes returns the number of bytes forwarded so far.
func (p *Proxy) ForwardedBytes() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.forwardedBytes
}

// Close closes every listener and connection.
func (p *Proxy) Close() {
	p.closeOnce.Do(func() { close(p.closed) })
	p.listeners.close()
	p.conns.close()
	p.goroutines.Wait()
}

func (p *Proxy) proxyConnection(client net.Conn, target string) {
	p.conns.add(client)
	defer p.conns.closeMember(client)
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	p.conns.add(server)
	defer p.conns.closeMember(server)
	var copiers sync.WaitGroup
	copiers.Go(func() { p.copyDelayed(client, server) })
	copiers.Go(func() { p.copyDelayed(server, client) })
	copiers.Wait()
}

const (
	chunkSize = 64 << 10
	// The delay queue holds up to 32 MiB, which allows over 3 GB/s at a round trip of 20 ms.
	maxQueuedChunks = 512
)

type chunk struct {
	buffer  *[chunkSize]byte
	size    int
	dueTime time.Time
}

var chunkBuffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// copyDelayed copies one direction of a connection. It keeps reading while earlier data is delayed.
// Without a delay it buffers at most two chunks, so that a stall soon blocks the sender.
func (p *Proxy) copyDelayed(src, dst net.Conn) {
	queue := make(chan chunk, maxQueuedChunks)
	delivered := make(chan struct{}, 1)
	go func() {
		defer close(queue)
		for {
			buffer := chunkBuffers.Get().(*[chunkSize]byte)
			n, err := src.Read(buffer[:])
			p.mu.Lock()
			delay := p.delay
			p.mu.Unlock()
			queue <- chunk{buffer, n, time.Now().Add(delay)}
			if err != nil {
				return
			}
			for delay == 0 && len(queue) > 1 {
				<-delivered
			}
		}
	}()
	hasFailed := false
	for next := range queue {
		select {
		case delivered <- struct{}{}:
		default:
		}
		if !hasFailed {
			time.Sleep(time.Until(next.dueTime))
			hasFailed = p.writeChunk(dst, next.buffer[:next.size]) != nil
			if hasFailed {
				_ = src.Close()
			}
		}
		chunkBuffers.Put(next.buffer)
	}
	_ = dst.(*net.TCPConn).CloseWrite() // the peer may have closed
}

// writeChunk writes data to dst, after any stall has ended. An empty data, at EOF, also waits.
func (p *Proxy) writeChunk(dst net.Conn, data []byte) error {
	p.mu.Lock()
	p.remainingBytes -= int64(len(data))
	if p.injectFault != nil && p.remainingBytes < 0 {
		p.injectFault()
		p.injectFault = nil
	}
	p.forwardedBytes += int64(len(data))
	unstalled := p.unstalled
	p.mu.Unlock()
	select {
	case <-unstalled:
		_, err := dst.Write(data)
		return err
	case <-p.closed:
		return net.ErrClosed
	}
}

// A closerSet holds sockets so that they can be closed together. It ignores the errors of Close.
type closerSet struct {
	mu      sync.Mutex
	members map[io.Closer]struct{}
	closed  bool
}

func (s *closerSet) add(c io.Closer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.members == nil {
		s.members = map[io.Closer]struct{}{}
	}
	s.members[c] = struct{}{}
	if s.closed {
		_ = c.Close()
	}
}

func (s *closerSet) closeMember(c io.Closer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.members, c)
	_ = c.Close()
}

func (s *closerSet) closeAllMembers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.members {
		_ = c.Close()
	}
	clear(s.members)
}

// close closes all members, and any that are added later.
func (s *closerSet) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.closeAllMembers()
}
