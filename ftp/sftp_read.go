package ftp

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/pkg/sftp"
)

const (
	// A download prefetches initialWindow bytes until its caller has read that many,
	// so a file that is opened early or only sampled uses little memory.
	initialWindow = 256 << 10
	// After that, downloads share a window of targetBandwidth (bytes per second) times the
	// round-trip time, from minWindow to maxWindow. Because of the libraries' copies and the
	// garbage collector, each byte of the window uses about four bytes of memory.
	targetBandwidth = 200 << 20
	minWindow       = 1536 << 10
	maxWindow       = 3 << 20
	channelWindow   = 2 << 20
	// Below largeFileSize bytes, a second channel saves less time than its round trips cost.
	largeFileSize = 8 << 20
)

// A chunk is one read request. The library repeats a short read only within one
// packet, so a chunk is never larger. Its fields may be read once done is closed.
type chunk struct {
	buffer *[]byte
	data   []byte
	err    error
	done   chan struct{}
}

var chunkBufferPool sync.Pool

// An sftpBody reads ahead of its caller, with many requests in flight.
type sftpBody struct {
	ctx          context.Context
	conn         *sftpConn
	name         string
	handles      []*sftp.File
	secondHandle chan *sftp.File // delivers a handle on the second channel, or nil

	nextOffset, size int64 // nextOffset exceeds size once the EOF request has been sent
	queue            []*chunk
	requestCount     int
	consumedBytes    int64
	window           int // in bytes, before it is divided among downloads
	isBulk           bool
}

func (s *sftpServer) open(ctx context.Context, name string, offset int64, info fileInfo) (io.ReadCloser, error) {
	return callSFTP(ctx, s, func(c *sftpConn) (io.ReadCloser, error) {
		startTime := time.Now()
		file, err := c.sftpClient.Open(name)
		if err != nil {
			return nil, err
		}
		if ctx.Err() != nil {
			_ = file.Close()
			return nil, context.Cause(ctx)
		}
		b := &sftpBody{ctx: ctx, conn: c, name: name, handles: []*sftp.File{file}, nextOffset: offset, size: info.size}
		b.window = int(max(minWindow, min(time.Since(startTime).Seconds()*targetBandwidth, maxWindow)))
		b.readAhead()
		return b, nil
	})
}

func (b *sftpBody) readAhead() {
	window := initialWindow
	if !b.isBulk && b.consumedBytes > initialWindow {
		b.isBulk = true
		if b.conn.bulkReaderCount.Add(1) == 1 && b.window > channelWindow && b.size-b.nextOffset > largeFileSize {
			b.openSecondHandle()
		}
	}
	if b.isBulk {
		window = max(window, b.window/int(b.conn.bulkReaderCount.Load()))
	}
	select {
	case file := <-b.secondHandle:
		b.secondHandle = nil
		if file != nil {
			b.handles = append(b.handles, file)
		}
	default:
	}
	for b.nextOffset <= b.size && (len(b.queue)+1)*b.conn.packetSize <= window {
		// The last request is for one byte past size, and should return EOF.
		length := max(1, min(int64(b.conn.packetSize), b.size-b.nextOffset))
		b.requestChunk(b.handles[b.requestCount%len(b.handles)], b.nextOffset, int(length))
		b.nextOffset += length
		b.requestCount++
	}
}

// openSecondHandle opens the file on the second channel, unless its name now refers to another file.
func (b *sftpBody) openSecondHandle() {
	c, first, secondHandle := b.conn, b.handles[0], make(chan *sftp.File, 1)
	b.secondHandle = secondHandle
	c.account.client.startWorker(func() {
		defer close(secondHandle)
		defer c.beginRequest()()
		client := c.getSecondClient()
		if client == nil {
			return
		}
		file, err := client.Open(b.name)
		if err != nil {
			return
		}
		firstInfo, err1 := first.Stat()
		secondInfo, err2 := file.Stat()
		if err1 != nil || err2 != nil || newFileInfo(firstInfo) != newFileInfo(secondInfo) {
			_ = file.Close()
			return
		}
		secondHandle <- file
	})
}

func (b *sftpBody) requestChunk(file *sftp.File, offset int64, length int) {
	ch := &chunk{done: make(chan struct{})}
	if length == b.conn.packetSize {
		ch.buffer, _ = chunkBufferPool.Get().(*[]byte)
	}
	if ch.buffer == nil || len(*ch.buffer) < length {
		ch.buffer = new(make([]byte, length))
	}
	b.queue = append(b.queue, ch)
	b.conn.listingBytes.Add(-int64(length))
	b.conn.account.client.startWorker(func() {
		defer close(ch.done)
		defer b.conn.beginRequest()()
		n, err := file.ReadAt((*ch.buffer)[:length], offset)
		ch.data, ch.err = (*ch.buffer)[:n], err
		// A closed channel may also give io.EOF. The caller detects that by its byte count.
		if !isEOF(err) {
			ch.err = b.conn.translateError(err)
		}
	})
}

func (b *sftpBody) Read(p []byte) (int, error) {
	if len(b.queue) == 0 {
		return 0, errFileChanged // there was a byte past the size
	}
	ch := b.queue[0]
	select {
	case <-ch.done:
	case <-b.ctx.Done():
		return 0, context.Cause(b.ctx)
	}
	n := copy(p, ch.data)
	b.consumedBytes += int64(n)
	ch.data = ch.data[n:]
	if len(ch.data) > 0 {
		return n, nil
	}
	if ch.err != nil {
		return n, ch.err
	}
	if len(*ch.buffer) == b.conn.packetSize {
		chunkBufferPool.Put(ch.buffer)
	}
	b.queue[0] = nil
	b.queue = b.queue[1:]
	b.readAhead()
	return n, nil
}

// statHandle describes the open file, whatever its name now refers to.
func (b *sftpBody) statHandle() (fileInfo, error) {
	defer b.conn.beginRequest()()
	info, err := b.handles[0].Stat()
	if err != nil {
		return fileInfo{}, b.conn.translateError(err)
	}
	return newFileInfo(info), nil
}

// Close does not wait for the server, whose reply cannot affect the result.
func (b *sftpBody) Close() error {
	if b.isBulk {
		b.conn.bulkReaderCount.Add(-1)
	}
	b.conn.account.client.startWorker(func() {
		defer b.conn.beginRequest()()
		if b.secondHandle != nil {
			if file := <-b.secondHandle; file != nil {
				b.handles = append(b.handles, file)
			}
		}
		for _, file := range b.handles {
			_ = file.Close()
		}
	})
	return nil
}
