package reader

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// readHead returns the start of the file for detection, without skipped rows or the footer. The result is cached.
func (f *file) readHead() ([]byte, error) {
	if f.head != nil {
		return f.head, nil
	}
	if err := f.skipRows(f.options.Skip); err != nil {
		return nil, err
	}
	for n := detect.GetSampleLength(f.pending); len(f.pending) < n && !f.atEOF; n = detect.GetSampleLength(f.pending) {
		if err := f.peek(n); err != nil {
			return nil, err
		}
	}
	if f.atEOF && endsWithMarker(f.pending) {
		return nil, f.wrapError(ErrTruncated)
	}
	text := f.pending
	if f.atEOF {
		text = f.trimDOSEOF(text)
	}
	var err error
	f.head = f.trimFooter(text)
	if f.options.isDetectedAsCSV() && len(f.head) > 0 {
		f.head, err = f.convertHeadToCSV(f.head)
	}
	return f.head, err
}

// guessLayout returns the layout by which records are counted before detection.
func (f *file) guessLayout() record.Layout {
	o := f.options
	l := record.Layout{Delimiter: o.Hints.Delimiter, EOL: detect.InferEOL(f.pending)}
	if o.isDetectedAsCSV() {
		l.Delimiter = 0
	} else if l.IsPlainLines() && !o.Hints.Lines {
		l = l.CSV()
	}
	return l
}

// skipPreamble advances past the title and header that detection found.
func (f *file) skipPreamble(detection detect.Result) error {
	if f.mapHeadOffset != nil {
		detection.Start = f.mapHeadOffset(detection.Start)
	} else if f.decoder == nil {
		f.layout = detection.Table.Layout
	}
	if detection.Ambiguity != nil && (!f.options.Verbatim || detection.TitleRowCount == 0) {
		return detection.Ambiguity
	}
	f.table = detection.Table
	f.startOffset = detection.Start
	f.setHeaderText(detection)
	defer func() { f.prefixFilter = f.newRowPrefixFilter() }() // a fixed-width header is read last
	if f.options.Verbatim && f.decoder != nil && detection.Start > 0 {
		f.preamble = slices.Clone(f.pending[:detection.Start])
	} else if f.options.Verbatim && detection.Start > 0 && (detection.Table.Header == nil || !detection.Table.HasGeneratedNames()) {
		// Use the table's header, which has a line end and none of the quotes that an upstream stage added.
		title := bytes.TrimSuffix(f.pending[:detection.Start], detection.Table.Header)
		if len(title) == detection.Start && detection.Table.Header != nil {
			title = nil
			if ends, _ := f.layout.ScanRecords(nil, f.pending[:detection.Start-1]); len(ends) > 0 {
				title = f.pending[:ends[len(ends)-1]]
			}
		}
		f.preamble = slices.Concat(title, detection.Table.Header)
	} else if detection.TitleRowCount > 0 && f.options.Notice != nil {
		n := detection.TitleRowCount + f.options.Skip
		f.options.Notice(fmt.Sprintf("%s: skipped a title above the header; %s does so silently", f.name, option.Skip.WithValue(strconv.Itoa(n))))
	}
	f.line += int64(bytes.Count(f.pending[:detection.Start], []byte{f.layout.EOL.Byte()}))
	f.pending = f.pending[detection.Start:]
	f.offset += int64(detection.Start)
	f.updateReadSize(&detection.Table.Sample)
	for b := new(record.Block); f.headerRows > 0; {
		if err := f.readBlock(b, 1); err != nil {
			return err
		}
		if !f.isBlankRow(b.Data) {
			f.headerRows--
			f.headerText = slices.Clone(bytes.TrimRight(b.Data, "\r\n"))
		}
		if f.options.Verbatim {
			f.preamble = append(f.preamble, b.Data...)
		}
	}
	return nil
}

// setHeaderText stores the raw header, so that a repeated header can be recognized.
func (f *file) setHeaderText(detection detect.Result) {
	header, preamble := detection.Table.Header, f.pending[:detection.Start]
	if header == nil || detection.Start == 0 {
		return
	}
	if f.decoder != nil || !bytes.HasSuffix(preamble, header) {
		rows := record.Block{Data: preamble}
		rows.Ends, _ = f.scanRecords(nil, preamble)
		if rows.Len() == 0 {
			return
		}
		header = slices.Clone(rows.Record(rows.Len() - 1))
	}
	f.headerText = bytes.TrimRight(header, "\r\n")
}

// skipEmpty consumes a file that has no data records, and validates its footer, which may be nil.
func (f *file) skipEmpty(state *footer) error {
	f.footer = state
	if state == nil {
		return nil
	}
	if f.decoder == nil {
		f.layout = f.guessLayout()
	}
	for b := new(record.Block); ; {
		if err := f.readBlock(b, 0); err == io.EOF {
			return f.validateFooter()
		} else if err != nil {
			return err
		}
		if f.options.Trailer.Match != nil {
			if err := f.dropMatches(b); err != nil {
				return err
			}
		}
	}
}
