// Package reader turns files, globs, lists and standard input into one stream of blocks under one
// header.
package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/internal/tempfile"
	"github.com/ffkit/ffkit/record"
)

// DefaultMaxRecord is the default of Options.MaxRecord, in bytes.
const DefaultMaxRecord = 64 << 20

// LargestMaxRecord caps Options.MaxRecord, so that block offsets fit in 32 bits even if quoting doubles a record.
const LargestMaxRecord = 1 << 30

// Options control how inputs are found and read. The zero value detects everything.
type Options struct {
	Hints      record.Hints
	Skip       int // records to skip at the start of each file
	SkipFooter int // records to skip at the end of each file
	MaxRecord  int // maximum record length in bytes

	// Schema describes the inputs; its unset fields are detected. Hints.Header overrides its header.
	Schema     *record.Schema
	KeepEmpty  bool   // a blank row is a record of nulls
	KeepSpaces bool   // as in [record.ValueOptions]
	Union      bool   // files may have different columns, which are aligned by name
	FileColumn string // if not empty, the name of an appended column with each record's file name
	Trailer    Trailer
	// Rejects receives the bad rows of the reader, and of operations on its table. If it is set, a
	// record with the wrong field count is a bad row.
	Rejects record.Rejecter
	// CheckFieldCount makes a record with the wrong field count a bad row, as Rejects and a checked Trailer do.
	// AllowRagged overrides all three.
	CheckFieldCount, AllowRagged bool

	Lists  ListMode
	Stdin  io.Reader      // read for the operand "-"; nil means os.Stdin
	Alias  Alias          // the name of a file that is read through another path
	Remote storage.Remote // such as an ftp.Client; nil makes every name a local path
	// OnList is called with the entries of every local list, before any of them is accessed.
	OnList  func(entries []string)
	Notice  func(string) // called with each warning, such as for a skipped title
	WorkDir string       // for temporary copies of inputs that are not local files
	Output  fs.FileInfo  // the caller's output file, which is refused as an input

	// Targets, if not nil, are the files that the caller writes.
	Targets TargetSet
	// JSONLinesAsText reads a single input of JSON Lines as plain lines. Otherwise that requires Hints.Lines.
	JSONLinesAsText bool

	// Verbatim returns every row of every file, including blank rows and a first block with the title and
	// header. Blocks are not aligned or decoded; the caller can decode each one.
	Verbatim bool
	// DeferAmbiguity keeps rows that may be a title, for a caller that only passes them to another
	// stage. Otherwise they are an error.
	DeferAmbiguity bool
	RepeatedHeader RepeatedHeaderPolicy
	// RefuseEmpty makes an empty input an error. Otherwise it is skipped.
	RefuseEmpty bool

	charset       charset.Charset
	blockSize     int  // zero means record.BlockSize
	isPartitioned bool // the inputs will be read as Parts
}

// A Reader is a [record.Source] over its inputs, in order.
type Reader struct {
	ctx         context.Context
	options     Options
	inputs      []input
	openedCount int // number of inputs opened so far
	tableDefinition
	current          *file
	archive          *archive // set while it has members left
	spareBuffer      []byte   // the previous file's buffer, reused by the next
	remotePrefetcher remotePrefetcher
	localPrefetcher  localPrefetcher
	fileCount        int // number of files opened so far, including archive members
	unifier          *SchemaUnifier
	parent           *Reader // if this reads a part of another Reader, that Reader, which holds the counters

	headerCache  headerCache
	rowSignature *detect.RowSignature // of table; computed when a later file first needs it
	pipeline     *decodePipeline      // the previous file's, reused for files of the same kind
	recoder      *record.Recoder      // set while the current file's layout differs from table's
	spool        *tempfile.File       // copies of the inputs that Union must read twice and cannot reopen

	recordCount, bytesRead atomic.Int64
}

// A tableDefinition is derived from the first file, and applies to all.
type tableDefinition struct {
	table       *record.Table // the layout and columns to which files are aligned
	outputTable *record.Table // the table that the reader returns

	validationPlan, picturePlan format.Plan
	counterPrototype            *totalsCounter
}

// Open checks that every input exists, and detects the table of the first one that is not empty. With no
// operands it reads standard input.
func Open(ctx context.Context, operands []string, options Options) (*Reader, error) {
	r, err := newReader(ctx, operands, options)
	if err != nil {
		return nil, err
	}
	if options.Union {
		err = r.buildUnionTable()
	}
	if err == nil {
		err = r.openFirst()
	}
	if err == nil {
		err = r.checkUnfollowedList(operands)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	r.extendSample()
	return r, nil
}

// OpenNamed reads options.Stdin, and uses name for it in messages.
func OpenNamed(ctx context.Context, name string, options Options) (*Reader, error) {
	r, err := newReader(ctx, nil, options)
	if err != nil {
		return nil, err
	}
	r.inputs[0].name = name
	if err := r.openFirst(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// newReader applies the defaults of options and resolves operands. It opens no data file.
func newReader(ctx context.Context, operands []string, options Options) (*Reader, error) {
	options.MaxRecord = min(cmp.Or(options.MaxRecord, DefaultMaxRecord), LargestMaxRecord)
	options.blockSize = cmp.Or(options.blockSize, record.BlockSize)
	if err := cmp.Or(options.applySchema(), options.Trailer.validate()); err != nil {
		return nil, err
	}
	r := &Reader{ctx: ctx, options: options}
	return r, r.resolveOperands(operands)
}

// openFirst opens the first input that is not empty. If there is none, it sets an empty table.
func (r *Reader) openFirst() error {
	err := r.advanceFile()
	if err == io.EOF {
		r.table = cmp.Or(r.table, &record.Table{Name: r.inputs[0].name})
		return nil
	}
	return err
}

func (r *Reader) getRoot() *Reader { return cmp.Or(r.parent, r) }

// Table returns the table of the first input that is not empty.
func (r *Reader) Table() *record.Table { return cmp.Or(r.outputTable, r.table) }

// Next fills b with records of one input.
func (r *Reader) Next(b *record.Block) error {
	for {
		err := r.NextUndecoded(b)
		if err == nil && !r.options.Verbatim {
			err = b.Decode()
		}
		if err != nil || b.Len() > 0 {
			return err
		}
	}
}

// NextUndecoded implements [record.DeferredSource].
func (r *Reader) NextUndecoded(b *record.Block) error {
	for r.current != nil {
		err := r.current.readNext(b)
		if err == nil {
			r.getRoot().recordCount.Add(int64(b.Len()))
			return nil
		}
		if err == io.EOF {
			err = r.advanceFile()
		}
		if err != nil {
			return err
		}
	}
	return io.EOF
}

// advanceFile opens the next input that is not empty, or returns io.EOF.
func (r *Reader) advanceFile() error {
	for {
		r.closeFile()
		var err error
		if r.current, err = r.openNext(); err != nil {
			return err
		}
		r.current.index = r.fileCount
		r.fileCount++
		detection, err := r.detectTable(r.current)
		if err != nil {
			return err
		}
		if !detection.Table.IsEmpty() {
			return r.prepareFile(r.current, detection)
		}
		if err := r.current.skipEmpty(r.newFooter(r.current)); err != nil {
			return err
		}
		if r.options.RefuseEmpty {
			return &record.Error{File: r.current.name, Cause: "has no records", Hint: fmt.Sprintf("check that the file is complete; %s skips it", option.AllowEmptyInput)}
		}
	}
}

// prepareFile positions f, which is not empty, at its first record and sets up its decoding.
func (r *Reader) prepareFile(f *file, detection detect.Result) error {
	if r.table == nil { // once it is set, other goroutines read it
		r.table = detection.Table
	}
	if r.outputTable == nil {
		if err := r.buildOutputTable(); err != nil {
			return err
		}
	}
	err := cmp.Or(f.checkHeader(detection.Table), f.skipPreamble(detection))
	f.footer = r.newFooter(f)
	f.pipeline = r.getPipeline(f, detection.Table)
	return err
}

// detectTable detects f's table by the method that the options select.
func (r *Reader) detectTable(f *file) (detect.Result, error) {
	if r.unifier != nil {
		return r.unifier.detectTable(r, f)
	}
	if r.options.isFixedWidth() {
		return r.detectFixedWidth(f)
	}
	detection, err := r.detectAndAlign(f)
	if _, isMismatch := errors.AsType[*record.Error](err); isMismatch && r.options.Verbatim && r.table != nil && detection.Table != nil {
		// Header records such as HDR,20270104 differ from file to file, and name no columns.
		fileTable, detectErr := detectFirst(f, f.head)
		if detectErr == nil && (!detect.HasColumnNames(fileTable.Table) || !detect.HasColumnNames(r.table)) && fileTable.Table.EOL.Byte() == r.table.EOL.Byte() && !r.table.IsWrappedLines() {
			return fileTable, nil
		}
	}
	return detection, err
}

func (r *Reader) closeFile() {
	if r.current != nil {
		r.current.close()
		r.spareBuffer = r.current.pending[:0]
	}
	r.current, r.recoder = nil, nil
}

// Close releases whatever is open.
func (r *Reader) Close() {
	r.closeFile()
	r.archive.close()
	r.remotePrefetcher.close()
	r.localPrefetcher.close()
	r.spool.Close()
	r.archive, r.spool = nil, nil
}

// RecordCount returns the number of records read so far. It is safe for concurrent use.
func (r *Reader) RecordCount() int64 { return r.recordCount.Load() }

// Progress returns the number of bytes read and the total size, which is zero if unknown. It is safe
// for concurrent use.
func (r *Reader) Progress() (bytesRead, total int64) {
	for _, in := range r.inputs {
		if in.size < 0 {
			return r.bytesRead.Load(), 0
		}
		total += in.size
	}
	return r.bytesRead.Load(), total
}
