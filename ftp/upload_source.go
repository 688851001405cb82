package ftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// errYielded ends a transfer that has released its connection to another operation.
var errYielded = errors.New("the connection was needed for another file")

// yieldDelay is how long a transfer must have waited for its caller before it yields its
// connection on request. Each such wait delays a merge of many FTP files.
const yieldDelay = 50 * time.Millisecond

// receiveBuffer waits for the caller's next buffer. It returns io.EOF if buffers is closed,
// and errYielded if it receives from yieldRequests after yieldDelay.
func receiveBuffer(ctx context.Context, buffers <-chan []byte, yieldRequests <-chan struct{}) ([]byte, error) {
	var idle <-chan time.Time
	if yieldRequests != nil {
		idle = time.After(yieldDelay)
	}
	var yield <-chan struct{}
	for {
		select {
		case p, ok := <-buffers:
			if !ok {
				return nil, io.EOF
			}
			return p, nil
		case <-idle:
			yield = yieldRequests
		case <-yield:
			return nil, errYielded
		case <-ctx.Done():
			// Not the cause, which may wrap io.EOF and be mistaken for the end of the data.
			return nil, ctx.Err()
		}
	}
}

// An uploadSource is the data of an upload: a head that can be read again, then the
// buffers that Write sends. It returns io.EOF only at the end of the data.
type uploadSource struct {
	head         *io.SectionReader
	buffers      chan []byte // nil if head is all the data
	copiedCounts chan int    // how much of each buffer was copied

	isPrivate bool // a new file is restricted to its owner where the protocol allows

	sentBytes    int64
	hasStreamed  bool // bytes have been read that cannot be read again
	isCreated    bool // the server has created or emptied the file
	mayBeCreated bool // it may have, but its reply was lost
}

// recordCreation records the outcome of a request to create the file.
func (s *uploadSource) recordCreation(accepted, isReplyLost bool) {
	s.isCreated = s.isCreated || accepted
	s.mayBeCreated = s.mayBeCreated || isReplyLost
}

func (s *uploadSource) read(ctx context.Context, p []byte) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if s.sentBytes < s.head.Size() {
		n, err := s.head.ReadAt(p, s.sentBytes)
		s.sentBytes += int64(n)
		if n > 0 {
			return n, nil
		}
		return 0, fmt.Errorf("cannot read the work file: %s", err.Error())
	}
	if s.buffers == nil {
		return 0, io.EOF
	}
	buffer, err := receiveBuffer(ctx, s.buffers, nil)
	if err != nil {
		return 0, err
	}
	n := copy(p, buffer)
	s.copiedCounts <- n
	s.sentBytes += int64(n)
	s.hasStreamed = true
	return n, nil
}

// checkSize compares size, as the server reports it, with the number of bytes sent.
func (s *uploadSource) checkSize(size int64) error {
	if size != unknownSize && size != s.sentBytes {
		return withHint(fmt.Errorf("the server has %d bytes of the %d sent", size, s.sentBytes), diskFullHint)
	}
	return nil
}

const diskFullHint = "check the free space and the quota on the server"

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
