package writer

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/pipemeta"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// A streamDestination is a destination whose writes are visible immediately, such as a pipe or a device.
// It cannot roll back, so it signals to the reader instead: the layout, and whether the stream is truncated.
type streamDestination struct {
	out          io.Writer
	pipe         *os.File // set if out is a pipe or a socket
	file         *os.File // set if out is a regular file, which also gets the failure marker
	ownedFile    *os.File // set if this destination must close out
	markComplete func()

	// The start of the stream is buffered in head until it is as long as the next stage's detection sample.
	isBuffering    bool
	head           []byte
	layout         record.Layout
	headerLength   int
	canQuoteHeader bool
	table          *record.Table

	mu           sync.Mutex
	bytesWritten int64
	isClosed     bool
	charset      charset.Charset // of the records
}

func newStreamDestination(out io.Writer, isOwned bool) *streamDestination {
	o := &streamDestination{out: out, markComplete: func() {}}
	f, ok := out.(*os.File)
	if !ok {
		return o
	}
	if isOwned {
		o.ownedFile = f
	}
	info, err := f.Stat()
	if err == nil && info.Mode().IsRegular() {
		o.file = f
	} else if err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 {
		o.pipe, o.markComplete = f, pipemeta.MarkIncomplete(f)
		pipemeta.GrowPipeBuffer(f)
	}
	return o
}

func (o *streamDestination) newPreallocator() *fileutil.Preallocator {
	if f, ok := o.out.(*os.File); ok {
		return fileutil.NewPreallocator(f)
	}
	return nil
}

// getFileID returns the device and inode of the file or pipe. It is empty for a device such as /dev/null,
// which many targets may share.
func (o *streamDestination) getFileID() string {
	if f, ok := o.out.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode()&fs.ModeDevice == 0 {
			id := info.Sys().(*syscall.Stat_t)
			return fmt.Sprint(id.Dev, id.Ino)
		}
	}
	return ""
}

// beginBuffering starts the stream with header, which may be empty, and buffers it for flushHead.
func (o *streamDestination) beginBuffering(t *record.Table, layout record.Layout, header []byte, canQuoteHeader bool) {
	o.isBuffering, o.table, o.layout, o.canQuoteHeader = true, t, layout, canQuoteHeader
	o.head, o.headerLength = slices.Clone(header), len(header)
}

func (o *streamDestination) Write(data []byte) (int, error) {
	if !o.isBuffering {
		return o.writeThrough(data)
	}
	o.head = append(o.head, data...)
	if len(o.head) < detect.GetSampleLength(o.head) {
		return len(data), nil
	}
	return len(data), o.flushHead()
}

func (o *streamDestination) writeThrough(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isClosed {
		return 0, fs.ErrClosed
	}
	n, err := o.out.Write(data)
	o.bytesWritten += int64(n)
	return n, err
}

// spliceRange moves up to n bytes at offset in file to the pipe without copying, and returns the count moved.
func (o *streamDestination) spliceRange(file *os.File, offset int64, n int) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pipe == nil || o.isBuffering || o.isClosed {
		return 0
	}
	moved := pipemeta.Splice(o.pipe, file, offset, n)
	o.bytesWritten += int64(moved)
	return moved
}

// flushHead writes the buffered start of the stream, so that the next stage detects it correctly. If necessary
// it quotes the header, which survives any intermediate program, and sets the pipe's metadata.
func (o *streamDestination) flushHead() error {
	head := o.head
	o.isBuffering, o.head = false, nil
	if len(head) == 0 {
		return nil
	}
	var isMisdetected, needsMetadata bool
	if o.canQuoteHeader && o.headerLength > 0 || o.pipe != nil {
		isMisdetected, needsMetadata = o.simulateDetection(head)
	}
	if o.pipe != nil {
		pipemeta.RegisterWriter(o.pipe)
		needsMetadata = needsMetadata || reader.LooksForeign(head)
	}
	if needsMetadata || o.pipe != nil && pipemeta.IsMetadataRequested(o.pipe) {
		metadata := pipemeta.Metadata{Layout: detect.EncodeLayout(o.layout), NoHeader: o.headerLength == 0, Header: o.getHeaderOrigin()}
		if isMisdetected && o.canQuoteHeader && o.headerLength > 0 && !o.layout.IsPlainLines() && o.layout.IsSelfDescribing() {
			t := record.NewTable(o.layout, head[:o.headerLength])
			metadata.QuotedHeader = bytes.Equal(t.Header, t.FormatHeader(t.AppendValue))
			head = append(t.FormatHeader(record.AppendQuoted), head[o.headerLength:]...)
		}
		if o.pipe != nil {
			pipemeta.SetMetadata(o.pipe, metadata)
		}
	}
	_, err := o.writeThrough(head)
	return err
}

// simulateDetection runs the next stage's detection on head. It reports whether that finds a wrong layout
// or header, and whether any of its conclusions about the header differs from this stage's.
func (o *streamDestination) simulateDetection(head []byte) (isMisdetected, differs bool) {
	detected, err := detect.InferTable("", head, record.Hints{})
	if err != nil || detected.Table.Delimiter != o.layout.Delimiter || detected.Start != o.headerLength || len(detected.Table.Header) != o.headerLength {
		return true, true
	}
	guess := detected.Table.HeaderGuess
	return false, detected.Ambiguity != nil || guess != nil && !guess.Reported || o.table.HeaderGuess.MayHideRecord() ||
		o.headerLength > 0 && detected.Table.HasGeneratedNames() != o.table.HasGeneratedNames()
}

func (o *streamDestination) getHeaderOrigin() pipemeta.HeaderOrigin {
	switch guess := o.table.HeaderGuess; {
	case guess.MayHideRecord() && guess.Reported:
		return pipemeta.ReportedGuess
	case guess.MayHideRecord():
		return pipemeta.GuessedHeader
	case o.table.HasGeneratedNames():
		return pipemeta.GeneratedHeader
	}
	return pipemeta.RealHeader
}

func (o *streamDestination) Prepare() error { return o.flushHead() }

func (o *streamDestination) Commit() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isClosed {
		return fs.ErrClosed
	}
	o.isClosed = true
	o.markComplete()
	if o.ownedFile != nil {
		return o.ownedFile.Close()
	}
	return nil
}

func (o *streamDestination) Abort() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.isClosed {
		o.writeFailureMarker()
	}
	o.isClosed = true
	if o.ownedFile != nil {
		_ = o.ownedFile.Close()
	}
}
