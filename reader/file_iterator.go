package reader

import (
	"bytes"
	"context"
	"io"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/record"
)

// A FileIterator returns the inputs one at a time, each with its own table and detection report.
// Archive members count as inputs.
type FileIterator struct{ parent *Reader }

// NewFileIterator checks that every input exists. Options that combine files or check trailers must be unset.
func NewFileIterator(ctx context.Context, operands []string, options Options) (*FileIterator, error) {
	options.Notice = nil
	r, err := newReader(ctx, operands, options)
	return &FileIterator{r}, err
}

// Reader returns the underlying Reader, for its progress counters and Close. It must not be read.
func (s *FileIterator) Reader() *Reader { return s.parent }

// A DetectionReport holds what the reader detected about one input, other than its table.
type DetectionReport struct {
	Name        string
	Compression string // empty if there is none
	BOM         string // the byte order mark, if any

	DelimiterReason, HeaderReason string // empty for a fixed-width schema
	HasHeader                     bool
	TitleRows                     int // title rows that detection skipped
	LeadingLines                  int // lines above the header or the first record, including those of Options.Skip

	// The remaining fields are valid once the input has been read.
	BlankRows   int64 // blank rows that were dropped
	HasFinalEOL bool  // the input ends with a line end
	HasNEL      bool  // EBCDIC NEL line ends were seen
}

// A FileSource is one input of a [FileIterator], as a [record.DeferredSource] source.
type FileSource struct {
	DetectionReport
	reader *Reader
	file   *file
}

// Next closes the previous input and returns the next, whose bad rows go to rejects, or io.EOF. After
// an error, another call continues with the following input.
func (s *FileIterator) Next(rejects record.Rejecter) (*FileSource, error) {
	parent := s.parent
	parent.closeFile()
	f, err := parent.openDecompressed()
	if err != nil {
		return nil, err
	}
	f.index = parent.fileCount
	parent.current = f
	parent.fileCount++
	fileReader := &Reader{ctx: parent.ctx, options: parent.options, parent: parent}
	fileReader.options.Rejects = rejects
	if fileReader.options.Schema != nil {
		fileReader.options.Schema = fileReader.options.Schema.Clone() // detection fills it in separately for each file
	}
	f.options = &fileReader.options
	source := &FileSource{Name: f.name, Compression: f.compression, reader: fileReader, file: f}
	return source, source.detectTable()
}

func (s *FileSource) detectTable() error {
	f, r := s.file, s.reader
	if err := f.peek(4); err != nil {
		return err
	}
	for _, bom := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		if bytes.HasPrefix(f.pending, []byte(bom)) {
			s.BOM = bom
		}
	}
	if err := f.openCharsetDecoder(false); err != nil {
		return err
	}
	s.trackLineEnds(f.pending)
	f.stream = observedReader{f.stream, s.trackLineEnds}

	delimiterGiven := r.options.Schema != nil && r.options.Schema.Delimiter != "" || r.options.Hints.Lines ||
		r.options.Hints.Delimiter != 0 && !r.options.Schema.HasCustomDialect()
	detection, err := r.detectTable(f)
	if err != nil {
		return err
	}
	r.table = detection.Table
	if r.table.IsEmpty() {
		return nil
	}
	s.setReasons(detection, delimiterGiven)
	if err := r.prepareFile(f, detection); err != nil {
		return err
	}
	s.LeadingLines = int(f.line) - 1
	if s.HasHeader {
		s.LeadingLines -= max(bytes.Count(detection.Table.Header, []byte{detection.Table.EOL.Byte()}), 1)
	}
	// The file must keep blank rows, so that this source can count them as it drops them.
	keepEmptyOptions := r.options
	keepEmptyOptions.KeepEmpty = true
	f.options = &keepEmptyOptions
	return nil
}

// setReasons copies the reasons from found. Detection reports every hint as given by the user, so it
// corrects the reasons for hints that the reader derived.
func (s *FileSource) setReasons(detection detect.Result, delimiterGiven bool) {
	const pipeMetadataReason = "the command that wrote the pipe says so"
	o := &s.reader.options
	s.DelimiterReason, s.HeaderReason, s.TitleRows = detection.DelimiterReason, detection.HeaderReason, detection.TitleRowCount
	s.HasHeader = detection.Table.Header != nil
	if o.isFixedWidth() {
		s.HasHeader = o.Hints.Header == record.HasHeader
	}
	if s.DelimiterReason == detect.ReasonGiven && !delimiterGiven {
		s.DelimiterReason = pipeMetadataReason
		if o.Schema.HasCustomDialect() {
			s.DelimiterReason = "it fits the first rows"
		}
	}
	if s.HeaderReason == detect.ReasonGiven && o.Hints.Header == record.DetectHeader {
		s.HeaderReason = pipeMetadataReason
	}
}

func (s *FileSource) trackLineEnds(text []byte) {
	if n := len(text); n > 0 {
		s.HasFinalEOL = text[n-1] == '\n' || text[n-1] == '\r'
		s.HasNEL = s.file.hasNEL.Load()
	}
}

// Table returns the input's table, which is empty if the input has no rows.
func (s *FileSource) Table() *record.Table { return s.reader.Table() }

// Next fills b with at least one record, or returns io.EOF.
func (s *FileSource) Next(b *record.Block) error {
	for {
		err := s.NextUndecoded(b)
		if err == nil {
			err = b.Decode()
		}
		if err != nil || b.Len() > 0 {
			return err
		}
	}
}

// NextUndecoded implements [record.DeferredSource].
func (s *FileSource) NextUndecoded(b *record.Block) error {
	for !s.Table().IsEmpty() {
		if err := s.file.readNext(b); err != nil {
			return err
		}
		if rows := b.Len(); !s.reader.options.KeepEmpty {
			s.file.dropBlanks(b)
			s.BlankRows += int64(rows - b.Len())
		}
		if b.Len() > 0 {
			s.reader.getRoot().recordCount.Add(int64(b.Len()))
			return nil
		}
	}
	return io.EOF
}

// An observedReader passes all data that is read to onRead.
type observedReader struct {
	io.Reader
	onRead func([]byte)
}

func (w observedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.onRead(p[:n])
	return n, err
}
