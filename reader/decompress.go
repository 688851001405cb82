package reader

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/ffkit/ffkit/internal/codec"
	"github.com/ffkit/ffkit/internal/pipemeta"
	"github.com/ffkit/ffkit/record"
)

// detectCompression returns the name of the codec or archive format whose magic bytes start head, or "".
func detectCompression(head []byte) string {
	if c := codec.Detect(head); c != nil {
		return c.Name()
	}
	hasPrefix := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case slices.ContainsFunc(zipMagics, hasPrefix):
		return "zip"
	case hasPrefix("\xfd7zXZ"):
		return "xz"
	}
	return ""
}

// zipMagics start a zip archive. The last two start a split archive.
var zipMagics = []string{"PK\x03\x04", "PK\x05\x06", "PK\x07\x08", "PK00PK\x03\x04"}

// openCodecs wraps f.stream in the decoder of each codec that its magic bytes select, outermost first. It
// reports whether the decoded content is a zip archive.
func (f *file) openCodecs() (isZip bool, err error) {
	for f.codecs.CanWrap(codec.Compression) {
		if err := f.peek(codec.MagicLength); err != nil {
			return false, err
		}
		c := codec.Detect(f.pending)
		if c == nil || !f.codecs.CanWrap(c.Layer()) {
			return f.detectArchive()
		}
		f.compression = c.Name()
		f.codecs = append(f.codecs, c)
		decoder, err := c.NewReader(f.takeBufferedStream())
		if err != nil {
			return false, f.wrapError(err)
		}
		f.stream = decoder
		f.codecReaders = append(f.codecReaders, decoder)
	}
	return false, nil
}

// detectArchive reports whether content that matches no codec is a zip archive. It rejects xz and truncated files.
func (f *file) detectArchive() (isZip bool, err error) {
	switch detectCompression(f.pending) {
	case "zip":
		f.compression = "zip"
		return true, nil
	case "xz":
		return false, &record.Error{File: f.name, Cause: "is compressed with xz, which ffkit does not read", Hint: "unpack it first with xz -d"}
	}
	// No compressed file is this short, so a truncated one must not be read as an empty file.
	extension := strings.ToLower(path.Ext(f.name))
	isShort := len(f.codecs) == 0 && len(f.pending) < codec.MagicLength && !slices.Contains(f.pending, '\n')
	if isShort && (extension == ".zip" || codec.FindByExtension(extension) != nil) {
		f.compression = extension[1:]
		return false, f.newCorruptionError(io.ErrUnexpectedEOF)
	}
	return false, nil
}

func (f *file) newCorruptionError(err error) error {
	if f.pipe != nil && pipemeta.IsIncomplete(f.pipe) && errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s: %w", f.name, ErrTruncated)
	}
	if codecErr, ok := errors.AsType[*codec.Error](err); ok {
		return &record.Error{File: f.name, Cause: codecErr.Cause, Hint: codecErr.Hint}
	}
	cause := fmt.Sprintf("the %s data cannot be read: %v", f.compression, err)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, zip.ErrFormat) {
		cause = fmt.Sprintf("the %s data is truncated or damaged", f.compression)
	}
	return &record.Error{File: f.name, Cause: cause, Hint: "get the file again, once it is complete"}
}
