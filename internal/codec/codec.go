// Package codec provides stackable stream wrappers, such as compression formats, and their registry.
// A source selects its codecs by magic bytes, and a target by the extensions of its name.
package codec

import (
	"bufio"
	"io"
	"slices"
	"strings"
)

// MagicLength is the number of leading bytes that [Codec.Match] may inspect.
const MagicLength = 10

// A Layer is the position of a codec in a [Stack]. A codec wraps only codecs of a lower layer, which
// bounds the depth of a stack and the memory of its decoders.
type Layer int

// The layers, innermost first.
const (
	Compression Layer = iota
	Encryption
)

// A Codec decodes one stream format. If it can also encode the format, it implements [Encoder].
type Codec interface {
	// Name returns the name that messages use, such as "gzip".
	Name() string
	// Extensions returns the lower-case file extensions, such as ".gz". The first is canonical.
	Extensions() []string
	// Layer returns the codec's position in a stack.
	Layer() Layer
	// Match reports whether head, the first MagicLength bytes of a stream or all of a shorter one, starts this format.
	Match(head []byte) bool
	// NewReader returns the decoded content of src. Close releases the decoder for reuse. It may wait
	// for a pending read of src, so the caller closes the underlying input first.
	NewReader(src *bufio.Reader) (io.ReadCloser, error)
}

// An Encoder is a [Codec] that targets can use.
type Encoder interface {
	Codec
	// NewWriter returns a writer that encodes to dst. Close ends the stream and does not close dst.
	// Concatenated streams must decode as one, because an append adds a stream to the file.
	NewWriter(dst io.Writer, options WriterOptions) (io.WriteCloser, error)
}

// WriterOptions configure an [Encoder].
type WriterOptions struct {
	Threads int // at least 1
	// PreferSpeed lets the encoder use a few MiB more memory for a higher throughput.
	PreferSpeed bool
}

// An Error is a decoding failure for which the codec has its own message and hint.
type Error struct{ Cause, Hint string }

// Error returns the cause.
func (e *Error) Error() string { return e.Cause }

// registry lists the codecs in the order in which messages name them.
var registry = []Codec{
	gzipCodec{},
	zstdCodec{},
	s2Codec{},
	bzip2Codec{},
}

// Register adds c to the registry until unregister is called. It is for tests, and is not safe for concurrent use.
func Register(c Codec) (unregister func()) {
	previous := registry
	registry = append(slices.Clip(registry), c)
	return func() { registry = previous }
}

// Detect returns the codec whose magic bytes start head, or nil.
func Detect(head []byte) Codec {
	head = head[:min(len(head), MagicLength)]
	for _, c := range registry {
		if c.Match(head) {
			return c
		}
	}
	return nil
}

// FindByExtension returns the codec that has extension, in any letter case, or nil.
func FindByExtension(extension string) Codec {
	extension = strings.ToLower(extension)
	for _, c := range registry {
		if slices.Contains(c.Extensions(), extension) {
			return c
		}
	}
	return nil
}

// FormatEncoderExtensions returns the extensions of the encoders for a message: ".gz, .zst or .s2".
func FormatEncoderExtensions() string {
	var extensions []string
	for _, c := range registry {
		if _, ok := c.(Encoder); ok {
			extensions = append(extensions, c.Extensions()[0])
		}
	}
	last := len(extensions) - 1
	return strings.Join(extensions[:last], ", ") + " or " + extensions[last]
}
