package writer

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/record"
)

// setFailureCharset sets the encoding of the failure marker, which must match that of the records.
func (o *streamDestination) setFailureCharset(encoding charset.Charset) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.charset = encoding
}

// writeFailureMarker ends an incomplete stream with [record.TruncationMarker]. The caller holds o.mu. Write errors
// are ignored, because the run has already failed.
func (o *streamDestination) writeFailureMarker() {
	marker := []byte(record.TruncationMarker)
	if o.pipe == nil {
		marker = append(marker, '\n') // a later run may append to the file
	}
	if encoded, err := o.charset.Encode(marker); err == nil && o.bytesWritten > 0 {
		marker = encoded
	}
	switch {
	case o.pipe != nil && o.bytesWritten > 0:
		_, _ = o.pipe.Write(marker)
	case o.file != nil && (o.bytesWritten > 0 || !isSharedOutput(o.file)):
		if n, err := o.file.Write(marker); err != nil {
			o.overwriteTail(marker, int64(n))
		}
	}
}

// isSharedOutput reports whether file is opened for appending or is also standard error. A run that wrote
// nothing to such a file leaves it unchanged.
func isSharedOutput(file *os.File) bool {
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	info, _ := file.Stat()
	standardError, _ := os.Stderr.Stat()
	return err != nil || flags&unix.O_APPEND != 0 || os.SameFile(info, standardError)
}

// overwriteTail writes marker over the end of this stream, when the file cannot grow. partialLength is how
// much of the marker an earlier attempt wrote.
func (o *streamDestination) overwriteTail(marker []byte, partialLength int64) {
	end, err := o.file.Seek(0, io.SeekCurrent)
	info, statErr := o.file.Stat()
	if err != nil || statErr != nil || info.Size() != end || o.bytesWritten+partialLength < int64(len(marker)) {
		return
	}
	start := end - int64(len(marker))
	if _, err := o.file.Seek(start, io.SeekStart); err == nil && o.file.Truncate(start) == nil {
		_, _ = o.file.Write(marker)
	}
}
