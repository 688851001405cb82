package codec

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// MaxZstdWindow limits the memory that a zstd frame may request. It is the window of zstd --long.
const MaxZstdWindow = 128 << 20

type zstdCodec struct{}

func (zstdCodec) Name() string         { return "zstd" }
func (zstdCodec) Extensions() []string { return []string{".zst"} }
func (zstdCodec) Layer() Layer         { return Compression }

func (zstdCodec) Match(head []byte) bool {
	isSkippableFrame := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
	return isSkippableFrame || bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd"))
}

// zstdDecoders pools decoders, because allocating one costs more than decoding a small file.
var zstdDecoders sync.Pool

func (zstdCodec) NewReader(src *bufio.Reader) (_ io.ReadCloser, err error) {
	decoder, ok := zstdDecoders.Get().(*zstd.Decoder)
	if !ok {
		decoder, err = zstd.NewReader(nil, zstd.WithDecoderMaxWindow(MaxZstdWindow), zstd.WithDecoderConcurrency(2))
		if err != nil {
			return nil, err
		}
	}
	if err := decoder.Reset(src); err != nil {
		decoder.Close()
		return nil, err
	}
	return zstdReader{decoder}, nil
}

type zstdReader struct{ decoder *zstd.Decoder }

func (r zstdReader) Read(p []byte) (int, error) {
	n, err := r.decoder.Read(p)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		// The decoder returns the same errors for a corrupt block that exceeds its frame's window.
		err = &Error{
			Cause: fmt.Sprintf("the zstd data needs a window above the limit of %d MiB, or is damaged", MaxZstdWindow>>20),
			Hint:  "decompress it first with zstd -d --long=31",
		}
	}
	return n, err
}

func (r zstdReader) Close() error {
	err := r.decoder.Reset(nil) // stops the decoder's goroutines
	zstdDecoders.Put(r.decoder)
	return err
}

// NewWriter compresses blocks concurrently if options.PreferSpeed is set. That is a third faster than the
// encoder's two-stage pipeline, and uses 7 MiB more.
func (zstdCodec) NewWriter(dst io.Writer, options WriterOptions) (io.WriteCloser, error) {
	return zstd.NewWriter(dst, zstd.WithEncoderConcurrency(options.Threads), zstd.WithConcurrentBlocks(options.PreferSpeed),
		zstd.WithWindowSize(2*blockSize), zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
}
