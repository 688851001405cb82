package codec

import (
	"bufio"
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// blockSize is the unit of parallel compression. It keeps a command within 32 MiB.
const blockSize = 256 << 10

type gzipCodec struct{}

func (gzipCodec) Name() string           { return "gzip" }
func (gzipCodec) Extensions() []string   { return []string{".gz"} }
func (gzipCodec) Layer() Layer           { return Compression }
func (gzipCodec) Match(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b")) }

// gzipDecoders pools decoders, because allocating one costs more than decoding a small file.
var gzipDecoders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func (gzipCodec) NewReader(src *bufio.Reader) (io.ReadCloser, error) {
	r := gzipReader{gzipDecoders.Get().(*gzip.Reader), src}
	if err := r.startMember(); err != nil {
		gzipDecoders.Put(r.decoder)
		return nil, err
	}
	return r, nil
}

// A gzipReader reads consecutive gzip members, and accepts zero padding after the last.
type gzipReader struct {
	decoder *gzip.Reader
	src     *bufio.Reader
}

func (r gzipReader) startMember() error {
	err := r.decoder.Reset(r.src)
	r.decoder.Multistream(false)
	return err
}

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.decoder.Read(p)
	if err != io.EOF {
		return n, err
	}
	err = skipPadding(r.src)
	if err != nil {
		return n, err
	}
	err = r.startMember()
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (r gzipReader) Close() error {
	gzipDecoders.Put(r.decoder)
	return nil
}
