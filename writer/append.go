package writer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/internal/codec"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// readExistingTable returns the table of content, the target's current bytes, read in the layout that shape writes.
func (w *Writer) readExistingTable(content *io.SectionReader, t *record.Table, shape format.Shape) (*record.Table, error) {
	s := shape.Schema
	if content.Size() == 0 {
		return new(record.Table), nil
	}
	if err := w.checkStorage(content, s.Encoding); err != nil {
		return nil, err
	}
	options := reader.Options{Schema: &record.Schema{Encoding: s.Encoding, Quote: s.Quote, NoQuote: s.NoQuote, Escape: s.Escape, Delimiter: s.Delimiter}}
	if w.options.HeaderText != nil {
		options.Skip = 1
	}
	hasHeader := s.Header == record.HasHeader || s.Header != record.NoHeader && t.Header != nil && !t.HasGeneratedNames()
	properties := shape.Properties()
	options.Hints = record.Hints{Header: record.NoHeader}
	if !properties.IsDelimited || t.IsPlainLines() || t.IsWrappedLines() {
		options.Hints.Lines, options.Schema = true, &record.Schema{Encoding: s.Encoding, NoEOL: s.NoEOL, Length: s.RecordLength()}
	} else if hasHeader {
		options.Hints.Header = record.HasHeader
	}
	readTable := func() (*record.Table, error) {
		options.Stdin = io.NewSectionReader(content, 0, content.Size())
		r, err := reader.OpenNamed(context.Background(), w.name, options)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return r.Table(), nil
	}
	if options.Hints.Lines || s.Delimiter != "" {
		return readTable()
	}
	options.Hints.Delimiter = cmp.Or(properties.Delimiter, t.Delimiter)
	detected, err := readTable()
	if err == nil && (detected.IsEmpty() || len(detected.Columns) == len(t.Columns) || shape.Kind != "") {
		return detected, nil
	}
	options.Hints.Delimiter = 0
	return readTable()
}

// checkStorage returns an error if the codecs or byte order mark of content differ from those of the appended bytes.
func (w *Writer) checkStorage(content *io.SectionReader, encoding string) error {
	outputCharset, err := charset.Lookup(encoding)
	if err != nil {
		return err
	}
	codecExtension, head, err := w.readHead(content)
	if err != nil {
		return err
	}
	if codecExtension != w.codecs.Extension() {
		return &record.Error{File: w.name, Cause: "is not compressed as its name says", Hint: "a target is compressed by its extension: " + codec.FormatEncoderExtensions()}
	}
	expectedBOM, _ := outputCharset.Encode([]byte("\ufeff"))
	for bom, name := range map[string]string{"\ufeff": "utf-8", "\xff\xfe": "utf-16", "\xfe\xff": "utf-16be"} {
		if bytes.HasPrefix(head, []byte(bom)) && string(expectedBOM) != bom {
			return &record.Error{File: w.name, Cause: "is in " + name + ", and the records to append are not", Hint: "add " + option.OutEncoding.WithValue(name)}
		}
	}
	if outputCharset.IsUTF16() && len(head) > 1 && !bytes.HasPrefix(head, expectedBOM) && outputCharset.BOM() != "" {
		return &record.Error{File: w.name, Cause: "does not start as " + encoding + " does", Hint: fmt.Sprintf("give its own encoding as %s", option.OutEncoding)}
	}
	return w.checkUnmarkedEncoding(head, outputCharset)
}

func (w *Writer) readHead(content *io.SectionReader) (compression string, head []byte, err error) {
	return reader.ReadHead(w.name, content, encodingSampleSize)
}

// alignToTarget changes shape.Schema to match the target's current delimiter, line ending and column order.
func (w *Writer) alignToTarget(t *record.Table, shape format.Shape) error {
	if shape.Schema.IsFixedWidth() && !shape.Properties().IsPositional {
		shape.Schema.NoEOL = false // the named format has line endings
	}
	w.pendingAppend.CountMatches = func(existing, appended io.Reader) (int, int, error) {
		return w.countMatches(existing, appended, shape.Schema)
	}
	f, err := os.Open(w.pendingAppend.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return w.wrapError(err)
	}
	defer f.Close() //nolint:errcheck // nolint:errcheck // opened read-only
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return w.wrapError(err)
	}
	size := info.Size()
	if committedSize, hasUncommittedData, err := appendfile.GetCommittedSize(w.pendingAppend.Path()); err != nil {
		return w.wrapError(err)
	} else if hasUncommittedData {
		size = committedSize
	}
	existingTable, err := w.readExistingTable(io.NewSectionReader(f, 0, size), t, shape)
	if err != nil || existingTable.IsEmpty() {
		return err
	}
	s := shape.Schema
	if s.EOL == "" && !s.NoEOL && existingTable.EOL != t.EOL {
		s.EOL = existingTable.EOL.String()
	}
	if existingTable.IsPlainLines() {
		return nil
	}
	// A delimiter would turn the widths of a fixed-width schema into limits.
	if !s.HasCustomDialect() && !s.IsFixedWidth() {
		s.Delimiter = string([]byte{existingTable.Delimiter})
	}
	columnNames := t.Columns
	if len(s.Columns) > 0 {
		columnNames = s.Names()
	}
	order := record.AlignColumns(existingTable.Columns, columnNames)
	if len(order) != len(columnNames) || existingTable.Header != nil && slices.Contains(order, -1) {
		return w.newColumnMismatchError(existingTable, columnNames)
	}
	if existingTable.Header != nil && !slices.IsSorted(order) && len(s.Columns) == 0 {
		for _, name := range existingTable.Columns {
			s.Columns = append(s.Columns, record.Column{Name: name})
		}
	}
	return nil
}

func (w *Writer) newColumnMismatchError(existingTable *record.Table, names []string) error {
	if err := w.compareTextClasses(classifyText(existingTable.Header), classifyText([]byte(strings.Join(names, ",")))); err != nil {
		return err
	}
	description := "the columns " + existingTable.FormatColumnList()
	if existingTable.Header == nil {
		description = fmt.Sprintf("%d columns", len(existingTable.Columns))
	}
	return &record.Error{
		File: w.name, Cause: fmt.Sprintf("has %s, but the records to append have the columns %s", description, (&record.Table{Columns: names}).FormatColumnList()),
		Hint: fmt.Sprintf("append to a file with the same columns; if this one has no header, add %s=false", option.OutHeader),
	}
}

// buildAppendPrefix returns the bytes that must precede the appended records. It runs under the target's
// lock and validates content again, because the target may have changed since Begin.
func (w *Writer) buildAppendPrefix(t *record.Table, shape format.Shape, content *io.SectionReader) ([]byte, error) {
	existingTable, err := w.readExistingTable(content, t, shape)
	if err != nil {
		return nil, err
	}
	if err := w.checkAppendedEncoding(content, shape.Schema); err != nil {
		return nil, err
	}
	eol, _ := w.encoder.Charset.Encode([]byte(w.encoder.EOL))
	var size int64
	var tail, prefix []byte
	if content.Size() > 0 {
		size, tail, err = reader.ReadTail(w.name, content, quoteScanSize)
	}
	switch length := int64(shape.Schema.RecordLength()); {
	case err != nil:
		return nil, err
	case existingTable.IsEmpty() && (size == 0 || size == int64(len(w.encoder.Charset.BOM()))):
		prefix = w.preamble[size:]
	case len(eol) == 0 && length > 0 && size%length != 0:
		return nil, &record.Error{File: w.name, Cause: fmt.Sprintf("is not a whole number of records of %d bytes", length), Hint: "check the layout of the target"}
	case len(eol) > 0 && !bytes.HasSuffix(tail, eol[len(eol)-len(eol)/len([]rune(w.encoder.EOL)):]):
		prefix = eol
		fallthrough
	default:
		if err := w.checkExistingLayout(existingTable, t, shape); err != nil {
			return nil, err
		}
		if err := w.checkNoRecordIsLost(existingTable, t, shape.Schema, content, size, tail); err != nil {
			return nil, err
		}
		if existingTable.IsEmpty() {
			prefix = slices.Concat(prefix, w.encoder.Header) // the target has only blank rows or the header text
		}
	}
	if len(w.codecs) == 0 || len(prefix) == 0 {
		return prefix, nil
	}
	var encoded bytes.Buffer
	p, err := w.codecs.NewWriter(&encoded, codec.WriterOptions{Threads: 1})
	if err == nil {
		_, err = p.Write(prefix)
		err = cmp.Or(err, p.Close())
	}
	return encoded.Bytes(), err
}

// checkNoRecordIsLost returns an error if appending to existingTable would omit a header that may be a
// record, or would continue a quoted field.
func (w *Writer) checkNoRecordIsLost(existingTable, t *record.Table, s *record.Schema, content *io.SectionReader, size int64, tail []byte) error {
	if !existingTable.IsEmpty() && w.encoder.Header != nil && !w.hasRawLines {
		if err := t.HeaderGuess.RequireConfirmed(); err != nil {
			return err
		}
	}
	if existingTable.IsPlainLines() || s.HasCustomDialect() || s.NoQuote || w.encoder.Charset.IsUTF16() {
		return nil
	}
	return w.checkClosingQuote(existingTable.Layout, content, size, tail)
}

func (w *Writer) checkExistingLayout(existingTable, t *record.Table, shape format.Shape) error {
	s, names := shape.Schema, t.Columns
	if len(s.Columns) > 0 {
		names = s.Names()
	}
	var sampleRecord []byte
	if existingTable.Sample.Len() > 0 {
		sampleRecord, _ = existingTable.SplitEOL(existingTable.Sample.Record(existingTable.Sample.Len() - 1))
	}
	recordErr := &record.Error{File: w.name, Hint: "append to a file with the same layout and columns"}
	var problem string
	if lineFormat, ok := shape.Format().(format.LineFormat); ok {
		problem = lineFormat.CheckColumns(sampleRecord, names)
	}
	detected := format.FindByLine(sampleRecord)
	switch encoded, _ := w.encoder.Charset.Encode(sampleRecord); {
	case existingTable.IsEmpty():
		return nil
	case problem != "":
		recordErr.Cause = fmt.Sprintf("has the record %s, which is %s of the columns %s", record.QuoteExcerpt(sampleRecord), problem, t.FormatColumnList())
	case shape.Properties().IsPositional && !s.Ragged && len(sampleRecord) > 0 && len(encoded) != s.RecordLength():
		recordErr.Cause = fmt.Sprintf("has records of %d bytes, and those to append have %d", len(encoded), s.RecordLength())
	case existingTable.IsPlainLines():
		return nil
	case existingTable.Header == nil && detected != nil:
		recordErr.Cause = "is " + detected.Properties().Title + ", and the records to append are not"
	case len(existingTable.Columns) != len(names) || !s.HasCustomDialect() && existingTable.Delimiter != w.encoder.Layout.Delimiter:
		return w.newColumnMismatchError(existingTable, names)
	default:
		if order := record.AlignColumns(existingTable.Columns, names); existingTable.Header != nil && (order[0] < 0 || !slices.IsSorted(order)) {
			return w.newColumnMismatchError(existingTable, names)
		}
		return w.checkDecimalMarks(existingTable, t, names)
	}
	return recordErr
}
