package codec

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// A Stack lists the codecs of one file, outermost first: that of a.csv.gz.pgp ends with gzip.
type Stack []Codec

// SplitName returns name without its codec extensions, and the codecs that they select.
func SplitName(name string) (base string, stack Stack) {
	for {
		extension := path.Ext(name)
		c := FindByExtension(extension)
		if c == nil || !stack.CanWrap(c.Layer()) {
			return name, stack
		}
		name = strings.TrimSuffix(name, extension)
		stack = append(stack, c)
	}
}

// CanWrap reports whether the decoded content of s may be encoded with a codec of the given layer.
func (s Stack) CanWrap(layer Layer) bool {
	return len(s) == 0 || s[len(s)-1].Layer() > layer
}

// Extension returns the canonical suffix of a file with these codecs, such as ".gz.pgp". It is empty if s is.
func (s Stack) Extension() string {
	var suffix string
	for _, c := range s {
		suffix = c.Extensions()[0] + suffix
	}
	return suffix
}

// FindReadOnly returns the outermost codec that is not an [Encoder], or nil.
func (s Stack) FindReadOnly() Codec {
	for _, c := range s {
		if _, ok := c.(Encoder); !ok {
			return c
		}
	}
	return nil
}

// NewWriter returns a writer that encodes to dst with every codec of s. Close ends all the streams
// and does not close dst.
func (s Stack) NewWriter(dst io.Writer, options WriterOptions) (io.WriteCloser, error) {
	w := &stackWriter{Writer: dst}
	for _, c := range s {
		encoder, ok := c.(Encoder)
		if !ok {
			return nil, fmt.Errorf("%s is a read-only codec", c.Name())
		}
		stream, err := encoder.NewWriter(w.Writer, options)
		if err != nil {
			return nil, err
		}
		w.Writer = stream
		w.streams = append(w.streams, stream)
	}
	return w, nil
}

type stackWriter struct {
	io.Writer             // the innermost stream
	streams   []io.Closer // outermost first
}

// Close closes the innermost stream first, because each flushes into the one that wraps it.
func (w *stackWriter) Close() error {
	for _, stream := range slices.Backward(w.streams) {
		if err := stream.Close(); err != nil {
			return err
		}
	}
	return nil
}
