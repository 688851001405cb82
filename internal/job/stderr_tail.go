package job

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

// maxTailBytes limits the stderr output that a Failure holds.
const maxTailBytes = 4 << 10

// A stderrTee copies a script's stderr to the runner's, and keeps the last maxTailBytes.
type stderrTee struct {
	pipeWriter *os.File
	closed     chan struct{}

	mu   sync.Mutex
	tail []byte
}

func newStderrTee() (*stderrTee, error) {
	pipeReader, pipeWriter, err := os.Pipe()
	t := &stderrTee{pipeWriter: pipeWriter, closed: make(chan struct{})}
	if err == nil {
		go func() {
			_, _ = io.CopyBuffer(t, struct{ io.Reader }{pipeReader}, make([]byte, maxTailBytes))
			_ = pipeReader.Close()
			close(t.closed)
		}()
	}
	return t, err
}

func (t *stderrTee) Write(data []byte) (int, error) {
	t.mu.Lock()
	t.tail = append(t.tail, data...)
	t.tail = t.tail[max(len(t.tail)-maxTailBytes, 0):]
	t.mu.Unlock()
	_, _ = os.Stderr.Write(data) // a closed stderr must not fail the script
	return len(data), nil
}

// readTail returns the last lines. It waits at most 100 ms for EOF, because a background process may keep the pipe open.
func (t *stderrTee) readTail() string {
	select {
	case <-t.closed:
	case <-time.After(100 * time.Millisecond):
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	tail := t.tail
	if len(tail) == maxTailBytes {
		// Drop the truncated first line, which may start in the middle of a password.
		_, tail, _ = bytes.Cut(tail, []byte{'\n'})
	}
	return strings.TrimSpace(string(tail))
}
