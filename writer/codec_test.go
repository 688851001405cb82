package writer_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/internal/codec"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/writer"
)

// hexCodec is a test codec of the encryption layer. It hex-encodes a stream that starts with gzip's magic bytes.
type hexCodec struct{}

func (hexCodec) Name() string           { return "hex" }
func (hexCodec) Extensions() []string   { return []string{".hex"} }
func (hexCodec) Layer() codec.Layer     { return codec.Encryption }
func (hexCodec) Match(head []byte) bool { return bytes.HasPrefix(head, []byte("1f8b")) }

func (hexCodec) NewReader(src *bufio.Reader) (io.ReadCloser, error) {
	return io.NopCloser(hex.NewDecoder(src)), nil
}

func (hexCodec) NewWriter(dst io.Writer, _ codec.WriterOptions) (io.WriteCloser, error) {
	return bufferedWriter{bufio.NewWriter(hex.NewEncoder(dst))}, nil
}

// A bufferedWriter loses data if it is closed before the stream that it wraps.
type bufferedWriter struct{ *bufio.Writer }

func (w bufferedWriter) Close() error { return w.Flush() }

func copyToTarget(t *testing.T, input io.Reader, name string, options writer.Options) {
	t.Helper()
	src, err := reader.Open(t.Context(), nil, reader.Options{Stdin: input})
	if err != nil {
		t.Fatal(err)
	}
	defer src.Close()
	dst, err := writer.Create(t.Context(), name, options)
	if err != nil {
		t.Fatal(err)
	}
	defer dst.Discard()
	if _, err := (ops.Copy{}).Run(t.Context(), src, dst); err != nil {
		t.Fatal(err)
	}
	if err := writer.Commit(dst); err != nil {
		t.Fatal(err)
	}
}

func TestStackedCodecsRoundTrip(t *testing.T) {
	defer codec.Register(hexCodec{})()
	const expected = "id\tname\n1\ta\n2\tb\n"
	name := filepath.Join(t.TempDir(), "out.tsv.gz.hex")
	copyToTarget(t, strings.NewReader("id,name\n1,a\n"), name, writer.Options{Append: true})
	copyToTarget(t, strings.NewReader("id,name\n2,b\n"), name, writer.Options{Append: true})

	encoded, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	decoder, err := gzip.NewReader(hex.NewDecoder(bytes.NewReader(encoded)))
	if err != nil {
		t.Fatal(err)
	}
	if actual, err := io.ReadAll(decoder); err != nil || string(actual) != expected {
		t.Errorf("file content is %q, %v; expected %q", actual, err, expected)
	}

	var actual bytes.Buffer
	copyToTarget(t, bytes.NewReader(encoded), "-", writer.Options{Stdout: &actual})
	if actual.String() != expected {
		t.Errorf("read %q, expected %q", &actual, expected)
	}
}
