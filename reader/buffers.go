package reader

import (
	"bufio"
	"slices"
	"sync"

	"github.com/ffkit/ffkit/record"
)

// bufferPool holds the input buffers of decoders, because allocating one costs more than decoding a small file.
var bufferPool = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, record.BlockSize/2) }}

// takeBufferedStream is takeStream with a pooled buffer. Its decoder must be closed before the buffer is released.
func (f *file) takeBufferedStream() *bufio.Reader {
	in := bufferPool.Get().(*bufio.Reader)
	in.Reset(f.takeStream())
	f.buffers = append(f.buffers, in)
	return in
}

// releaseBuffers returns the decoders and their buffers to the pools. The input must be closed first,
// because a decoder may wait for a goroutine that reads it.
func (f *file) releaseBuffers() {
	for _, decoder := range slices.Backward(f.codecReaders) {
		_ = decoder.Close() // Read has reported any error
	}
	f.codecReaders = nil
	for _, in := range f.buffers {
		in.Reset(nil)
		bufferPool.Put(in)
	}
	f.buffers = nil
}
