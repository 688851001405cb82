package reader

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ffkit/ffkit/format"
	_ "github.com/ffkit/ffkit/format/builtin"
	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// applySchema derives the hints and the charset from o.Schema. It clones the schema, because the reader
// fills in its unset fields from the first file.
func (o *Options) applySchema() (err error) {
	if o.Schema == nil {
		return nil
	}
	s := o.Schema.Clone()
	o.Schema = s
	o.Hints.Header = cmp.Or(o.Hints.Header, s.Header)
	switch {
	case o.isDetectedAsCSV():
		o.Hints.Delimiter = ','
	case s.Delimiter != "":
		o.Hints.Delimiter = s.Delimiter[0]
	}
	o.charset, err = charset.Lookup(s.Encoding)
	return err
}

// isFixedWidth reports whether fields or records are delimited by position.
func (o *Options) isFixedWidth() bool {
	source := format.FindForSource(o.Schema)
	return source != nil && source.Properties().IsPositional
}

// isDetectedAsCSV reports whether detection runs on the CSV output of the format's decoder.
func (o *Options) isDetectedAsCSV() bool {
	source := format.FindForSource(o.Schema)
	return source != nil && !source.Properties().IsPositional
}

// openDecoder sets f.decoder and f.layout for a file that starts with head. The schema must select a format.
func (f *file) openDecoder(head []byte) error {
	schema, hints := f.options.Schema, f.options.Hints
	hints.Delimiter = 0 // it describes the decoder's output
	decoder, err := format.FindForSource(schema).NewDecoder(format.DecoderOptions{FileName: f.name, Head: head, Charset: f.charset, Schema: schema, Hints: hints})
	if err != nil {
		return err
	}
	f.decoder = decoder
	f.layout = record.Layout{EOL: decoder.EOL()}
	return nil
}

// hasDeclaredColumns reports whether the schema lists the columns.
func (o *Options) hasDeclaredColumns() bool { return o.Schema != nil && len(o.Schema.Columns) > 0 }

// isFixedLength reports whether records have a fixed length and no line ends.
func (o *Options) isFixedLength() bool {
	return o.Schema != nil && o.Schema.NoEOL && o.Schema.Length > 0
}

// detectFixedWidth builds f's table from Options.Schema. It detects only the line ending and the column alignment.
func (r *Reader) detectFixedWidth(f *file) (detect.Result, error) {
	s := r.options.Schema
	detection := detect.Result{Table: &record.Table{Name: f.name}}
	if err := f.peek(max(record.SampleSize, 3*s.RecordLength())); err != nil {
		return detection, err
	}
	if err := f.openDecoder(f.pending); err != nil {
		return detection, err
	}
	decoder := f.decoder
	if _, err := f.readHead(); err != nil {
		return detection, err
	}
	// A later file needs no sample if its first row is a record.
	var sample *record.Block
	if ends, _ := f.scanRecords(nil, f.head); r.table == nil || len(ends) == 0 || decoder.IsBlank(f.head[:ends[0]]) {
		var err error
		sample, err = f.peekRecords()
		sample.DropRows(decoder.IsBlank)
		if err != nil || sample.Len() == 0 {
			return detection, err
		}
	}
	if r.options.Hints.Header == record.HasHeader {
		f.headerRows = 1
		if r.table == nil {
			text, _ := f.layout.SplitEOL(sample.Record(0))
			s.Header, s.HeaderLine = record.HasHeader, string(text)
			sample = sample.Slice(new(record.Block), 1, sample.Len())
		}
	}
	if r.table != nil {
		fileTable := *r.table
		fileTable.EOL = f.layout.EOL
		detection.Table = &fileTable
		if fileTable.EOL.Byte() != r.table.EOL.Byte() {
			r.recoder = &record.Recoder{From: &fileTable, To: r.table.Layout}
		}
		return detection, nil
	}
	decoder.InferColumns(sample)
	if f.hasNEL.Load() {
		s.EOL = cmp.Or(s.EOL, format.LineEndings["nel"])
	}
	detection.Table = record.NewHeaderless(f.layout, 1)
	if s.IsFixedWidth() {
		detection.Table = record.NewTable(f.layout.CSV(), f.layout.CSV().BuildHeader(s.Names()))
	}
	detection.Table.Name = f.name
	detection.Table.Sample = convertSample(format.Plan{decoder.NewStep}, sample)
	return detection, nil
}

// convertSample runs plan on sample and returns a copy of the result. Bad rows are discarded.
func convertSample(plan format.Plan, sample *record.Block) record.Block {
	out, _ := newRejectingStep(plan, record.Discard{}).processBlock(sample)
	return record.Block{Data: slices.Clone(out.Data), Ends: slices.Clone(out.Ends)}
}

// convertHeadToCSV converts head from the file's format to CSV for detection, and sets f.mapHeadOffset.
func (f *file) convertHeadToCSV(head []byte) ([]byte, error) {
	if err := f.openDecoder(head); err != nil {
		return nil, err
	}
	rows, err := f.peekRecords()
	if err != nil {
		return nil, err
	}
	converted, _ := f.decoder.NewStep()(rows)
	f.mapHeadOffset = func(offset int) int {
		row, _ := slices.BinarySearch(converted.Ends, uint32(offset)+1)
		return min(rows.Start(row), len(f.pending))
	}
	return converted.Data, nil
}

// peekRecords returns the buffered rows without the footer, and consumes none. It reads more while all are blank.
func (f *file) peekRecords() (*record.Block, error) {
	for {
		// The probe has no size limit, so that an oversized record does not make the file look empty.
		// That record is rejected later, when it is read.
		options := *f.options
		options.MaxRecord = LargestMaxRecord
		probe := *f
		probe.options = &options
		probe.pending = slices.Clone(f.trimFooter(f.pending))
		probe.footer = nil
		probe.atEOF = true
		b := new(record.Block)
		for chunk := new(record.Block); (f.atEOF || b.Len() == 0) && probe.readBlock(chunk, 0) == nil; {
			b.AppendRange(chunk, 0, chunk.Len())
		}
		buffered := record.Block{Data: f.pending}
		buffered.Ends, _ = f.scanRecords(nil, f.pending)
		switch {
		case f.hasNonBlankRow(&buffered) || f.atEOF && (f.hasNonBlankRow(b) || len(probe.pending) == 0):
			return b, nil
		case f.atEOF || len(f.pending) > f.options.MaxRecord:
			return b, f.findFirstRecordError()
		}
		if err := f.peek(2 * len(f.pending)); err != nil {
			return b, err
		}
	}
}

func (f *file) hasNonBlankRow(rows *record.Block) bool {
	for i := range rows.Len() {
		if !f.isBlankRow(rows.Record(i)) {
			return true
		}
	}
	return false
}

// findFirstRecordError returns the error that prevents reading f's first record, or nil at EOF.
func (f *file) findFirstRecordError() error {
	for b := new(record.Block); ; {
		if err := f.readBlock(b, 0); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		} else if f.hasNonBlankRow(b) {
			return &record.Error{
				File: f.name, Cause: fmt.Sprintf("starts with over %d bytes of blank rows", f.options.MaxRecord),
				Hint: fmt.Sprintf("remove them, or raise %s", option.MaxRecord),
			}
		}
	}
}

// checkHeader returns an error if t's header has bytes that are invalid in f's charset.
func (f *file) checkHeader(t *record.Table) error {
	if !f.charset.NeedsTranscoding() || f.charset.IsUTF16() {
		return nil
	}
	header := record.Block{Origin: record.Origin{Name: f.name}}
	header.Append(slices.Concat(t.Header, []byte(f.options.Schema.HeaderLine)))
	_, err := format.NewDecodedCheck(f.charset)(&header)
	if recordErr, ok := errors.AsType[*record.Error](err); ok {
		recordErr.Cause = "in the header, " + recordErr.Cause
		recordErr.BadRow = false
	}
	return err
}

// buildOutputTable derives r.outputTable from r.table, by applying the schema and adding the file column.
func (r *Reader) buildOutputTable() (err error) {
	o, t := &r.options, r.table
	t.ValueOptions = record.ValueOptions{KeepSpaces: o.KeepSpaces, KeepEmpty: o.KeepEmpty, Schema: o.Schema, Rejects: o.Rejects, HasRealNames: t.HasRealNames, HeaderGuess: t.HeaderGuess}
	t.FieldCountChecked = o.shouldCheckFieldCount()
	if o.Schema != nil {
		t.Nulls, t.Decimal = o.Schema.Nulls, o.Schema.Decimal
	}
	t.MixedSources = len(r.inputs) > 1
	if o.hasDeclaredColumns() {
		if t, err = applyDeclaredColumns(t, o.Schema); err != nil {
			return err
		}
		r.validationPlan = format.NewValidationPlan(t)
		r.picturePlan = format.NewPictureDecodePlan(t)
		t.Sample = convertSample(r.validationPlan, &t.Sample)
	}
	if name := o.FileColumn; name != "" {
		if slices.Contains(t.Columns, name) {
			return &record.Error{File: t.Name, Cause: fmt.Sprintf("there is already a column named %q", name), Hint: fmt.Sprintf("give %s another name", option.FileColumn), Usage: true}
		}
		sample := convertSample(r.newFileColumnPlan(), &record.Block{Data: t.Sample.Data, Ends: t.Sample.Ends, Origin: record.Origin{Name: t.Name}})
		t = t.ExtendColumns(name)
		t.Sample = sample
	}
	r.outputTable = t
	r.counterPrototype, err = o.Trailer.bindCounter(t)
	return err
}

// applyDeclaredColumns returns a copy of t with the column declarations of s. The columns keep t's order.
func applyDeclaredColumns(t *record.Table, s *record.Schema) (*record.Table, error) {
	declared := *t
	if t.IsPlainLines() && len(s.Columns) > 1 || t.HasGeneratedNames() && len(t.Columns) != len(s.Columns) {
		return nil, &record.Error{
			File: t.Name, Line: 1, Cause: fmt.Sprintf("record has %d fields, %s has %d columns", len(t.Columns), s.Name, len(s.Columns)),
			Hint: "check the schema's delimiter and columns",
		}
	}
	if t.HasGeneratedNames() {
		if t.IsPlainLines() {
			return nil, &record.Error{File: t.Name, Cause: "was read as plain lines, which have no columns", Hint: "give " + s.Name + " a delimiter"}
		}
		declared.Columns = s.Names()
		declared.Header = t.BuildHeader(s.Names())
		declared.OmitHeader = !s.IsFixedWidth()
	}
	order := record.AlignColumns(s.Names(), declared.Columns)
	if err := format.CheckColumnMatch(&declared, s, order); err != nil {
		if recordErr, ok := errors.AsType[*record.Error](err); ok && slices.Max(order) < 0 && len(order) == len(t.Columns) {
			recordErr.Hint += fmt.Sprintf("; if that is its first record, give %s, or header: false in the schema", option.NoHeader)
		}
		return nil, err
	}
	declared.HeaderGuess.Confirm() // the schema either matches the names or supplies them
	declared.DeclaredColumns = map[string]record.Column{}
	for i, column := range order {
		declared.DeclaredColumns[declared.Columns[column]] = s.Columns[i]
	}
	return &declared, nil
}
