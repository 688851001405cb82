package codec

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"io"
)

// bzip2Codec is read-only, because the standard library has no bzip2 encoder.
type bzip2Codec struct{}

func (bzip2Codec) Name() string         { return "bzip2" }
func (bzip2Codec) Extensions() []string { return []string{".bz2"} }
func (bzip2Codec) Layer() Layer         { return Compression }

// Match also requires a block or end-of-stream marker, because text can start with "BZh".
func (bzip2Codec) Match(head []byte) bool {
	const blockMarker, endMarker = "1AY&SY", "\x17\x72\x45\x38\x50\x90"
	return len(head) >= 10 && bytes.HasPrefix(head, []byte("BZh")) && (string(head[4:10]) == blockMarker || string(head[4:10]) == endMarker)
}

func (bzip2Codec) NewReader(src *bufio.Reader) (io.ReadCloser, error) {
	return io.NopCloser(bzip2.NewReader(&bzip2Input{Reader: src})), nil
}

// A bzip2Input hides padding from the bzip2 decoder, which reads a byte at a time and does not
// report where a stream ends.
type bzip2Input struct {
	*bufio.Reader
	high, low uint64 // the last 16 bytes read, as one big-endian number
}

func (b *bzip2Input) ReadByte() (byte, error) {
	c, err := b.Reader.ReadByte()
	if c == 0 && err == nil && b.isAfterFooter() {
		_ = b.UnreadByte() // cannot fail after a successful ReadByte
		return 0, skipPadding(b.Reader)
	}
	b.high, b.low = b.high<<8|b.low>>56, b.low<<8|uint64(c)
	return c, err
}

// isAfterFooter reports whether the last bytes are a 48-bit end marker, a 32-bit CRC and up to 7 bits of alignment.
func (b *bzip2Input) isAfterFooter() bool {
	const endMarker = 0x177245385090
	for shift := 32; shift < 40; shift++ {
		if (b.high<<(64-shift)|b.low>>shift)&(1<<48-1) == endMarker {
			return true
		}
	}
	return false
}
