package testserver

import (
	"io"
	"net"
	"testing"
	"time"
)

func TestDelayAddsLatencyWithoutCappingThroughput(t *testing.T) {
	const roundTrip, size = 200 * time.Millisecond, 16 << 20
	s := &Server{Proxy: NewProxy(), root: t.TempDir()}
	defer func() { _ = s.Close() }()
	echo, err := s.listenAndServe(func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
	if err != nil {
		t.Fatal(err)
	}
	address, err := s.Proxy.Forward(anyPort, echo)
	if err != nil {
		t.Fatal(err)
	}
	s.Proxy.SetRoundTrip(roundTrip)
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()

	start := time.Now()
	go func() { _, _ = conn.Write(make([]byte, size)) }()
	if _, err := io.CopyN(io.Discard, conn, size); err != nil {
		t.Fatal(err)
	}
	// A proxy that slept before each of its 256 reads would take 25 s.
	if elapsed := time.Since(start); elapsed < roundTrip || elapsed > 5*time.Second {
		t.Errorf("the echo took %v at a round trip of %v", elapsed, roundTrip)
	}
}
