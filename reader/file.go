package reader

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/internal/codec"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/pipemeta"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/record"
)

// ErrTruncated means that the command that wrote an input failed or was killed before it finished.
var ErrTruncated = errors.New("the stream is incomplete: the command that wrote it failed or was killed")

// A file splits one open input into blocks.
type file struct {
	name      string
	index     int
	options   *Options
	stream    io.Reader
	closers   []io.Closer
	buffers   []*bufio.Reader
	isRemote  bool     // its errors already include the file name
	pipe      *os.File // set if the input is a pipe
	plainFile *os.File // set if stream reads a regular file with no decoding
	size      int64    // of plainFile, in bytes
	// snapshot is set if the input is a regular file. All reads go through it.
	snapshot *snapshot

	codecs       codec.Stack
	codecReaders []io.Closer // the decoders of codecs
	compression  string      // the name of the innermost codec or archive format, if any
	preamble     []byte      // the title and header, until a verbatim reader has returned them

	charset  charset.Charset
	hasNEL   *atomic.Bool   // set once an EBCDIC NEL line end has been decoded
	decoder  format.Decoder // nil if layout alone describes the records
	footer   *footer
	pipeline *decodePipeline

	head          []byte        // the start of the file, as passed to detection
	mapHeadOffset func(int) int // converts an offset in head to one in pending; nil if they are equal
	headerRows    int           // header rows of a fixed-width file that remain to be skipped

	table        *record.Table // as detected in this file; nil until skipPreamble
	startOffset  int           // of the first record, in head
	prefixFilter *rowPrefixFilter
	headerText   []byte // the raw header, without its line end

	layout   record.Layout
	pending  []byte // read but not yet returned; starts at a record boundary
	offset   int64  // of pending, in plainFile
	line     int64  // line number of pending
	atEOF    bool   // stream has returned io.EOF
	readSize int    // bytes to read for the next block
}

const (
	// maxBlockRecords limits the growth of a block of very short records when each gains a key or a number.
	maxBlockRecords = 16 << 10
	// A small input gets small blocks, because page faults on fresh memory dominate its run time.
	smallInputSize, smallBlockSize = 2 << 20, 32 << 10
	// blockSizeSkew keeps blocks of equal-length records from being a multiple of the page size. Each would then
	// have the header's length as its page offset, and with a short header a copy took 1.7 times as long on an AMD EPYC.
	blockSizeSkew = 1531
)

// readAtLeast appends to data until it has minLength bytes or the stream ends. It never exceeds maxLength.
func (f *file) readAtLeast(data []byte, minLength, maxLength int) ([]byte, error) {
	// The padding lets word-sized loads read past the last field.
	data = slices.Grow(data, max(maxLength-len(data), 0)+record.PaddingBytes)
	for len(data) < minLength && !f.atEOF {
		n, err := f.stream.Read(data[len(data):maxLength])
		data = data[:len(data)+n]
		f.atEOF = err == io.EOF
		if err != nil && !f.atEOF {
			return data, f.wrapError(err)
		}
		if f.atEOF && f.pipe != nil && pipemeta.IsIncomplete(f.pipe) {
			return data, f.wrapError(ErrTruncated)
		}
	}
	return data, nil
}

// wrapError adds the file name to a read error, and a hint if one is known.
func (f *file) wrapError(err error) error {
	changeErr := describeChange(f.name, err)
	if changeErr != nil {
		return changeErr
	}
	if recordErr, ok := errors.AsType[*record.Error](err); ok && recordErr.File == "" && recordErr.Line > 0 {
		recordErr.File = f.name // the decoder knows only the line
		return recordErr
	}
	if _, hasName := errors.AsType[*storage.Error](err); hasName && f.isRemote {
		return err
	}
	if _, isErrno := errors.AsType[syscall.Errno](err); f.compression != "" && !isErrno && err != ErrTruncated {
		return f.newCorruptionError(err)
	}
	return fmt.Errorf("%s: %w", f.name, fileutil.GetCause(err))
}

// peek reads until f.pending has at least n bytes or the stream ends.
func (f *file) peek(n int) (err error) {
	if f.plainFile != nil && f.size > 0 && f.size-f.offset < int64(max(n, record.SampleSize)) {
		// A small file gets a small buffer and one read, unless it has grown.
		length := int(max(f.size-f.offset, 0)) + 1
		if f.pending, err = f.readAtLeast(f.pending, length, length); err != nil || f.atEOF {
			return err
		}
	}
	f.pending, err = f.readAtLeast(f.pending, n, n)
	return err
}

func (f *file) scanRecords(ends []uint32, data []byte) ([]uint32, record.ScanResult) {
	if f.decoder != nil {
		return f.decoder.ScanRecords(ends, data)
	}
	return f.layout.ScanRecords(ends, data)
}

func (f *file) isBlankRow(row []byte) bool {
	if f.decoder != nil {
		return f.decoder.IsBlank(row)
	}
	return !f.layout.IsPlainLines() && row[len(row)-1] == f.layout.EOL.Byte() && f.layout.IsBlank(row)
}

// updateReadSize sets f.readSize from the average record length of last.
func (f *file) updateReadSize(last *record.Block) {
	size := record.BlockSize
	if f.index == 0 && max(f.size, f.offset) < smallInputSize {
		size = smallBlockSize
	}
	if last.Len() > 0 {
		f.readSize = min(f.options.blockSize, min(size, maxBlockRecords*(len(last.Data)/last.Len()))-blockSizeSkew)
	}
}

// readNext fills b with at least one undecoded row, or returns io.EOF.
func (f *file) readNext(b *record.Block) error {
	if f.preamble != nil {
		return f.readPreamble(b)
	}
	for b.Reset(); b.Len() == 0; {
		if err := f.readBlock(b, 0); err == io.EOF {
			return cmp.Or(f.validateFooter(), err)
		} else if err != nil {
			return err
		}
		if f.options.Trailer.Match != nil {
			if err := f.dropMatches(b); err != nil {
				return err
			}
		}
		if !f.options.Verbatim {
			if err := f.dropNonRecords(b); err != nil {
				return err
			}
		}
	}
	if f.pipeline != nil {
		b.Origin.Decode = f.decodeBlock
	}
	if f.footer != nil && f.footer.validator != nil {
		validator := f.footer.validator // footer.validator may belong to a later batch by the time b is decoded
		validator.addPendingBlock()
		b.Origin.Decode = func(b *record.Block) error { return f.decodeBatchBlock(b, validator) }
	}
	return nil
}

func (f *file) dropBlanks(b *record.Block) {
	if f.decoder == nil {
		b.DropBlankRows(f.layout)
		return
	}
	for row := range b.Len() {
		if f.decoder.IsBlank(b.Record(row)) {
			b.DropRows(f.decoder.IsBlank)
			return
		}
	}
}

func (f *file) decodeBlock(b *record.Block) error { return f.decodeBatchBlock(b, nil) }

// decodeBatchBlock decodes b, and adds its totals to validator unless that is nil.
func (f *file) decodeBatchBlock(b *record.Block, validator *trailerValidator) error {
	if f.options.Verbatim {
		f.dropBlanks(b)
	}
	return f.pipeline.decodeBlock(b, validator)
}

// readPreamble fills b with the title and the header, for Options.Verbatim.
func (f *file) readPreamble(b *record.Block) error {
	b.Reset()
	b.Data = append(b.Data, f.preamble...)
	f.preamble = nil
	b.Ends, _ = f.layout.ScanRecords(b.Ends, b.Data)
	b.Origin.Name, b.Origin.Index, b.Origin.IsPreamble = f.name, f.index, true
	return nil
}

// readBlock fills b with at least one row, and at most limit rows unless limit is zero.
func (f *file) readBlock(b *record.Block, limit int) error {
	b.Reset()
	b.Origin.Name, b.Origin.Index, b.Origin.Line = f.name, f.index, f.line
	data, scan, err := f.readRecords(b)
	if err != nil {
		return err
	}
	if limit > 0 {
		b.Ends = b.Ends[:min(limit, b.Len())]
	}
	b.Ends = f.limitToBatch(data, b.Ends)
	size := b.Start(b.Len())
	b.Data, f.pending = data[:size], append(f.pending[:0], data[size:]...)
	b.Origin.OneLinePerRecord = !scan.Multiline
	if f.options.isFixedLength() {
		addLineEnds(b)
	}
	if err := f.validateBlock(b); err != nil {
		return err
	}
	// Pages that are spliced into a pipe change if the file does. The end of the file is copied
	// instead, which flushes them all out before the last read verifies the file. The margin
	// covers the pipe and the blocks that workers hold.
	if f.plainFile != nil && len(b.Data) == size && f.offset+int64(size)+3*pipemeta.MaxPipeSize <= f.size {
		b.Origin.File, b.Origin.Offset = f.plainFile, f.offset
	}
	f.offset += int64(size)
	lineCount := b.Len()
	if scan.Multiline {
		if lineCount, err = f.countLines(b); err != nil {
			return err
		}
	}
	f.line += int64(lineCount)
	f.updateReadSize(b)
	return nil
}

// addLineEnds appends LF to each record of b, so that later stages can treat records as lines.
func addLineEnds(b *record.Block) {
	b.Data = slices.Grow(b.Data, b.Len()+record.PaddingBytes)[:len(b.Data)+b.Len()]
	for row := b.Len() - 1; row >= 0; row-- {
		end := row + b.Start(row) + copy(b.Data[b.Start(row)+row:], b.Data[b.Start(row):b.Ends[row]])
		b.Data[end], b.Ends[row] = '\n', uint32(end+1)
	}
}

// isExhausted reports whether rest is empty, or is only the line ends and DOS EOF bytes that end a fixed-length file.
func (f *file) isExhausted(rest []byte) bool {
	return len(rest) == 0 || f.options.isFixedLength() && len(bytes.Trim(rest, "\r\n\x1a")) == 0
}

// readRecords reads into b's buffer until it holds a complete record, and sets b.Ends.
func (f *file) readRecords(b *record.Block) (data []byte, scan record.ScanResult, err error) {
	data = append(b.Data, f.pending...)
	minLength := min(len(data)+1, f.readSize)
	maxLength := f.readSize
	for {
		if !f.atEOF {
			if data, err = f.readAtLeast(data, minLength, maxLength); err != nil {
				return nil, scan, err
			}
		}
		if f.atEOF && !f.options.Verbatim {
			data = f.trimDOSEOF(data)
		}
		b.Ends, scan = f.scanRecords(b.Ends, data)
		if b.Start(b.Len()) < len(data) && f.dropPartialTail(data[b.Start(b.Len()):], scan) {
			data = data[:b.Start(b.Len())]
			f.pending = f.pending[:0]
		}
		if f.atEOF && f.options.isFixedLength() && !f.isExhausted(data[b.Start(b.Len()):]) {
			b.Ends = append(b.Ends, uint32(len(bytes.TrimRight(data, "\r\n\x1a")))) // the decoder rejects it as too short
		}
		switch {
		case f.footer != nil && f.withholdFooter(b, data) && !endsWithMarker(data):
			return nil, scan, io.EOF
		case b.Len() > 0:
			return data, scan, nil
		case f.atEOF && f.isExhausted(data):
			return nil, scan, io.EOF
		case f.atEOF && endsWithMarker(data):
			return nil, scan, f.wrapError(ErrTruncated)
		case scan.StrayQuoteOffset != 0 || f.atEOF && scan.Unterminated:
			return nil, scan, f.newQuoteError(data, scan)
		case len(data) > f.options.MaxRecord+1:
			return nil, scan, f.newTooLongError(f.line, scan.Unterminated)
		case f.atEOF && f.options.Schema.HasCustomDialect() && data[len(data)-1] == f.layout.EOL.Byte():
			return nil, scan, &record.Error{
				File: f.name, Line: f.line, Cause: "the last record ends in an escape",
				Hint: fmt.Sprintf("check that the file is complete, and that it needs %s", option.Escape),
			}
		case f.atEOF:
			data = append(data, f.getMissingEOL(data)...)
		default:
			// Doubling keeps the total cost of rescanning a long record linear.
			minLength = min(2*len(data), f.options.MaxRecord+2)
			maxLength = max(minLength, f.readSize)
		}
	}
}

// getMissingEOL returns the bytes that terminate the last record of data.
func (f *file) getMissingEOL(data []byte) string {
	if data[len(data)-1] == '\r' {
		return "\n"
	}
	return f.layout.EOL.String()
}
