// Package writer writes blocks to a stream for the next stage of a pipeline, or to targets that are
// published atomically.
package writer

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/ffkit/ffkit/format"
	_ "github.com/ffkit/ffkit/format/builtin" // registers the formats
	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/codec"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/internal/tempfile"
	"github.com/ffkit/ffkit/record"
)

// ErrClosedPipe is returned when the reader of a pipe has closed it, as head does.
var ErrClosedPipe = errors.New("the pipe was closed")

// Options configure how a target is written.
type Options struct {
	AllowEmpty  bool           // publish even if the input was zero bytes
	AllowRagged bool           // accept records with the wrong number of fields
	Delimiter   byte           // zero keeps the table's
	Threads     int            // for compression, at most 4; zero means 2
	Stdout      io.Writer      // the target "-"; nil means os.Stdout
	Remote      storage.Remote // such as an ftp.Client; nil makes every name a local path

	format.Shape
	HeaderText, FooterText *Text // lines written before the header and after the records
	// Append appends to a local file, under a lock. The header is written only if the file is new.
	Append bool
	// Attempt, if not nil, is the runner's current attempt. An append commits only while it is active, and at most once.
	Attempt *appendfile.Attempt
	WorkDir string // for temporary files: appended data, and records that follow a HeaderText with totals
}

// A Writer is a [record.Sink]. Defer Discard, and call [Commit] after the last Write.
type Writer struct {
	name          string // for messages; a URL has no password
	path          string // as the caller gave it
	pattern       string // the name whose extensions select the format and the codecs
	options       Options
	dst           storage.PendingFile
	pending       *atomicfile.PendingFile   // underlies dst if the target is a local file
	pendingAppend *appendfile.PendingAppend // underlies dst if the target is an append
	stream        *streamDestination        // underlies dst if writes are visible immediately
	isTarget      bool                      // the output ends a pipeline, so it omits what only a later stage needs

	preallocator *fileutil.Preallocator // nil if preallocation has no benefit
	codecs       codec.Stack            // isEmpty unless the target is compressed
	isEmpty      bool

	encoder           *format.Encoder
	usesSourceFormat  bool          // the layout is inherited from the source's schema, not requested
	checks            format.Plan   // validation that precedes encoding
	expectedPrefixes  string        // the bytes that may start the target; cleared after the first line is checked
	rejectedCount     *atomic.Int64 // the group's count of rejected records; nil without a group
	serialEncoder     *blockEncoder
	rejects           record.Rejecter
	accumulator       *format.TotalsAccumulator
	totals            format.Totals
	preamble          []byte         // the BOM, header text and header of a new file
	bufferedRecords   *tempfile.File // buffers the records until the totals of HeaderText are known
	lastEOL           record.Choice
	pendingEOL        []byte // trailing bytes that may be the last line ending; written only if more data follows
	fixedRecordLength int    // the record length if records have no line ending, and otherwise zero
	lineCount         int64  // lines written, including the header

	recordCount     atomic.Int64
	skipsCounting   bool
	skipsDoneMarker bool
	hasRawLines     bool
}

// NewStream returns a writer of a self-describing stream, which the next stage reads without options.
func NewStream(out io.Writer, options Options) *Writer {
	o := newStreamDestination(out, false)
	return &Writer{name: stdoutName, options: options, dst: o, stream: o, isEmpty: true, preallocator: o.newPreallocator()}
}

// Create returns a writer of a target: a path, a URL, or "-" for standard output.
// A name that ends in .gz, .zst or .s2 is compressed, and the extension before that selects the format.
func Create(ctx context.Context, name string, options Options) (*Writer, error) {
	return createWriter(ctx, name, name, options)
}

// createWriter is Create, but takes the codecs and the format from the extensions of pattern.
func createWriter(ctx context.Context, name, pattern string, options Options) (*Writer, error) {
	if err := checkExtension(pattern); err != nil {
		return nil, err
	}
	_, codecs := codec.SplitName(pattern)
	w := &Writer{name: name, path: name, pattern: pattern, codecs: codecs, options: options, isTarget: true, isEmpty: true}
	if err := w.openDestination(ctx, name); err != nil {
		return nil, w.wrapError(err)
	}
	if len(codecs) > 0 {
		w.applyCodecs()
	} else if w.stream != nil {
		w.preallocator = w.stream.newPreallocator()
	}
	return w, nil
}

// AllowEmpty sets Options.AllowEmpty for this writer.
func (w *Writer) AllowEmpty() { w.options.AllowEmpty = true }

// DisableCounting marks the output as metadata: it is written without a shape, and Records stays zero.
func (w *Writer) DisableCounting() {
	w.skipsCounting = true
	w.options.Delimiter = 0
	w.options.Shape, w.options.HeaderText, w.options.FooterText = format.Shape{}, nil, nil
}

// UseForRejects configures the writer for rejected rows. Options.Shape is ignored, except that formulas
// are escaped if it escapes them. The target gets no done marker.
func (w *Writer) UseForRejects() {
	kind := w.options.Kind
	escapesFormulas := w.options.Properties().EscapesFormulas && !HasFormatExtension(w.pattern)
	w.DisableCounting()
	w.skipsDoneMarker = true
	if escapesFormulas {
		w.options.Kind = kind
	}
}

// DisableFailureMarker stops a failed run from appending the truncation marker to a redirected file. Use it
// if no stage reads the output as records.
func (w *Writer) DisableFailureMarker() {
	if w.stream != nil {
		w.stream.mu.Lock()
		defer w.stream.mu.Unlock()
		w.stream.file = nil
	}
}

// RestrictAccess applies limit to the permissions of a local target. Call it before Begin.
func (w *Writer) RestrictAccess(limit *fileutil.AccessLimit) {
	if w.pending != nil {
		w.pending.Access = limit
	} else if w.pendingAppend != nil {
		w.pendingAppend.Access = limit
	}
}

// UseRawLines declares that the records are lines of mixed types. Only the target's encoding, line ending
// and single-byte delimiter apply to them.
func (w *Writer) UseRawLines() {
	s := w.options.Schema.Clone()
	w.options.Shape = format.Shape{Schema: &record.Schema{Encoding: s.Encoding, EOL: s.EOL, NoEOL: s.NoEOL, LastEOL: s.LastEOL}}
	if len(s.Delimiter) == 1 && !s.HasCustomDialect() {
		w.options.Schema.Delimiter = s.Delimiter
	}
	w.options.HeaderText, w.options.FooterText = nil, nil
	w.hasRawLines = true
}

// Expect preallocates disk space for about n more bytes. Call it before Begin.
func (w *Writer) Expect(n int) { w.preallocator.Grow(n) }

// Records returns the number of records written. It is safe for concurrent use.
func (w *Writer) Records() int64 { return w.recordCount.Load() }
