package reader

import (
	"os"
	"slices"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/pipemeta"
	"github.com/ffkit/ffkit/record"
)

// detectFirst detects the layout of f from head and the pipe metadata, without reference to an earlier file.
func detectFirst(f *file, head []byte) (detect.Result, error) {
	hints, name := f.options.Hints, f.getDetectionName()
	var metadata pipemeta.Metadata
	if f.pipe != nil {
		metadata = pipemeta.GetMetadata(f.pipe)
	}
	if metadata.Layout != 0 && hints.Delimiter == 0 && !hints.Lines {
		hints = detect.DecodeLayout(metadata.Layout)
		hints.Header = f.options.Hints.Header
	}
	headerFromMetadata := metadata.Layout != 0 && hints.Header == record.DetectHeader && f.options.Skip == 0
	hintsWithoutHeader := hints
	if headerFromMetadata {
		hints.Header, hints.NoTitle = record.HasHeader, true
		if metadata.NoHeader {
			hints.Header = record.NoHeader
		}
	}
	if hints.Header == record.DetectHeader && f.options.hasDeclaredColumns() {
		// A row that has the schema's column names is a header, even if it looks like data.
		hintsWithHeader := hints
		hintsWithHeader.Header = record.HasHeader
		detection, err := detect.InferTable(name, head, hintsWithHeader)
		if err == nil && !slices.Contains(record.AlignColumns(f.options.Schema.Names(), detection.Table.Columns), -1) {
			hints = hintsWithHeader
		}
	}
	detection, err := detect.InferTable(name, head, hints)
	if err == nil && detection.Ambiguity != nil && detection.TitleRowCount > 0 && f.options.DeferAmbiguity {
		// The next stage may be ffroute, which treats such rows as header records.
		hints.NoTitle = true
		detection, err = detect.InferTable(name, head, hints)
		if err == nil && detection.Table.Header != nil {
			detection.Table.HeaderGuess = &record.HeaderGuess{FirstRow: detection.Table.Columns, IsHeader: true}
		}
	}
	if err != nil {
		return detection, err
	}
	t := detection.Table
	if metadata.QuotedHeader && t.Header != nil && !t.IsPlainLines() {
		t.Header = t.FormatHeader(t.AppendValue)
	}
	if headerFromMetadata && t.Header != nil {
		t.HasRealNames = metadata.Header != pipemeta.GeneratedHeader
		if metadata.Header == pipemeta.GuessedHeader || metadata.Header == pipemeta.ReportedGuess {
			t.HeaderGuess = &record.HeaderGuess{FirstRow: t.Columns, IsHeader: true, Reported: metadata.Header == pipemeta.ReportedGuess}
			if unhinted, err := detect.InferTable(name, head, hintsWithoutHeader); err == nil && !f.options.DeferAmbiguity && !f.options.Verbatim {
				detection.Ambiguity = unhinted.Ambiguity
			}
		}
	}
	t.Name = f.name
	if t.HeaderGuess != nil {
		t.HeaderGuess.File = f.name
	}
	if detection.Ambiguity != nil {
		detection.Ambiguity.File = f.name
	}
	return detection, nil
}

// getDetectionName returns the name whose extension guides detection. For a file that was redirected to
// standard input, that is the file's path, if /proc provides it.
func (f *file) getDetectionName() string {
	if f.name != standardInput.name || f.options.Stdin != nil || f.pipe != nil {
		return f.name
	}
	path, _ := os.Readlink("/proc/self/fd/0") // empty on failure
	if detect.GetDelimiterForName(path) == 0 {
		return f.name
	}
	return path
}

// UseFirstRowAsHeader repeats detection with a header, if the first row was guessed to be a record and
// one of its values was then used as a column name. It returns false otherwise, and after the first Next.
func (r *Reader) UseFirstRowAsHeader() (bool, error) {
	f := r.current
	if f == nil || f.decoder != nil || r.RecordCount() > 0 || r.options.Union || !r.table.HeaderGuess.IsRefuted() {
		return false, nil
	}
	hints := &r.options.Hints
	hints.Header, hints.Delimiter, hints.NoTitle = record.HasHeader, r.table.Delimiter, true
	if r.table.IsPlainLines() {
		// Treat a single column as a table, as detection does for a file named *.csv.
		hints.Delimiter = ','
		if detection, err := detect.InferTable("", f.head, *hints); err != nil || new(record.Fields).Split(detection.Table, &detection.Table.Sample) != nil {
			return false, nil //nolint:nilerr // the lines are not a table, so the caller reports its original error
		}
	}
	r.tableDefinition, r.pipeline, r.rowSignature = tableDefinition{}, nil, nil
	f.head = f.head[min(f.startOffset, len(f.head)):]
	detection, err := r.detectTable(f)
	if err == nil {
		err = r.prepareFile(f, detection)
	}
	r.extendSample()
	return true, err
}
