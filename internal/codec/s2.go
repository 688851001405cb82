package codec

import (
	"bufio"
	"bytes"
	"io"

	"github.com/klauspost/compress/s2"
)

// s2ChunkHeader starts the stream identifier of both S2 and Snappy.
const s2ChunkHeader = "\xff\x06\x00\x00"

type s2Codec struct{}

func (s2Codec) Name() string           { return "s2" }
func (s2Codec) Extensions() []string   { return []string{".s2"} }
func (s2Codec) Layer() Layer           { return Compression }
func (s2Codec) Match(head []byte) bool { return bytes.HasPrefix(head, []byte(s2ChunkHeader)) }

func (s2Codec) NewReader(src *bufio.Reader) (io.ReadCloser, error) {
	return io.NopCloser(s2.NewReader(src, s2.ReaderAllocBlock(64<<10))), nil
}

func (s2Codec) NewWriter(dst io.Writer, options WriterOptions) (io.WriteCloser, error) {
	return &s2Writer{encoder: s2.NewWriter(dst, s2.WriterBlockSize(blockSize), s2.WriterConcurrency(options.Threads)), dst: dst}, nil
}

// An s2Writer writes the stream identifier even if it gets no data, because a zero-byte file is read as truncated.
type s2Writer struct {
	encoder *s2.Writer
	dst     io.Writer
	hasData bool
}

func (w *s2Writer) Write(data []byte) (int, error) {
	w.hasData = w.hasData || len(data) > 0
	return w.encoder.Write(data)
}

func (w *s2Writer) Close() error {
	err := w.encoder.Close()
	if err == nil && !w.hasData {
		_, err = io.WriteString(w.dst, s2ChunkHeader+"S2sTwO")
	}
	return err
}
