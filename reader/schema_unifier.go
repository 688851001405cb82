package reader

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/pipemeta"
	"github.com/ffkit/ffkit/record"
)

// A SchemaUnifier reads the outputs of programs that each received one partition of a table, and
// aligns them to one table. The first output to be detected determines the columns.
type SchemaUnifier struct {
	InputTable *record.Table // the table that the programs received
	MaxRecord  int

	mu    sync.Mutex
	table *record.Table
}

// NewPipe returns a pipe for a program's output, and requests layout metadata from its writer.
func (u *SchemaUnifier) NewPipe() (r, w *os.File, err error) {
	r, w, err = os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	pipemeta.RequestMetadata(r)
	return r, w, nil
}

// Open reads a pipe that NewPipe returned. If the program wrote nothing, the table is empty.
func (u *SchemaUnifier) Open(ctx context.Context, name string, pipe io.Reader) (*Reader, error) {
	r, err := newReader(ctx, nil, Options{Stdin: pipe, MaxRecord: u.MaxRecord})
	if err != nil {
		return nil, err
	}
	r.inputs[0].name = name
	r.unifier = u
	r.options.blockSize = partBlockSize
	return r, r.openFirst()
}

// detectTable detects the layout of the output f, and makes r align it to the shared table.
func (u *SchemaUnifier) detectTable(r *Reader, f *file) (detect.Result, error) {
	head, err := f.readHead()
	if err != nil || len(head) == 0 {
		return detect.Result{Table: new(record.Table)}, err
	}
	// A program that sends no metadata gets hints from its input, because one partition may be too small for detection.
	if f.pipe == nil || pipemeta.IsMetadataRequested(f.pipe) {
		r.options.Hints = u.inferHints(f, head)
	}
	detection, err := detectFirst(f, head)
	if err != nil || detection.Table.IsEmpty() {
		return detection, err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.table == nil {
		// The user's value options apply to the whole command, but the columns may be new.
		u.table = detection.Table
		u.table.ValueOptions = record.ValueOptions{Nulls: u.InputTable.Nulls, Decimal: u.InputTable.Decimal, Rejects: u.InputTable.Rejects, HasRealNames: u.table.HasRealNames}
	}
	r.table, r.outputTable = u.table, u.table
	if order, ok := computeAlignment(u.table, detection.Table, false); ok {
		r.setRecoder(detection.Table, order)
		return detection, nil
	}
	// Detection may have been ambiguous, so repeat it with the shared table as the reference.
	r.options.Hints = record.Hints{}
	return r.detectAndAlign(f)
}

// inferHints returns the detection hints for an output that starts with head, by comparing it with the input table.
func (u *SchemaUnifier) inferHints(f *file, head []byte) (hints record.Hints) {
	inputTable := u.InputTable
	var metadata pipemeta.Metadata
	switch {
	case inputTable.Header == nil:
		hints = record.Hints{Lines: inputTable.IsPlainLines(), Header: record.NoHeader}
		if !inputTable.IsPlainLines() && bytes.IndexByte(head, inputTable.Delimiter) >= 0 {
			hints.Delimiter = inputTable.Delimiter
		}
	case bytes.HasPrefix(head, inputTable.Header):
		hints = record.Hints{Delimiter: inputTable.Delimiter, Lines: inputTable.IsPlainLines(), Header: record.HasHeader, NoTitle: true}
	case !inputTable.IsPlainLines() && bytes.HasPrefix(head, inputTable.FormatHeader(record.AppendQuoted)):
		hints = record.Hints{Delimiter: inputTable.Delimiter, Header: record.HasHeader, NoTitle: true}
		metadata.QuotedHeader = bytes.Equal(inputTable.Header, inputTable.FormatHeader(inputTable.AppendValue))
	case !inputTable.IsPlainLines():
		hints = u.inferReshapedHints(f.name, head)
	}
	if f.pipe != nil {
		pipemeta.SetMetadata(f.pipe, metadata)
	}
	return hints
}

// inferReshapedHints returns the hints for an output that does not start with the input's header. Its
// first row is a header if it has the input's column names, as after cut or awk. It is a record if it
// has the same field count and none of the names, as after grep.
func (u *SchemaUnifier) inferReshapedHints(name string, head []byte) record.Hints {
	inputTable := u.InputTable
	normalizeName := record.NameNormalizers[len(record.NameNormalizers)-1]
	hints := record.Hints{Delimiter: inputTable.Delimiter, Header: record.HasHeader, NoTitle: true}
	line, _, _ := bytes.Cut(head, []byte{inputTable.EOL.Byte()})
	if delimiterIndex := len(inputTable.Columns[0]); len(inputTable.Columns) > 1 && delimiterIndex < len(line) && bytes.IndexByte(line, inputTable.Delimiter) < 0 {
		// The program may have changed only the delimiter.
		if redelimitedHeader := bytes.ReplaceAll(inputTable.Header, []byte{inputTable.Delimiter}, line[delimiterIndex:delimiterIndex+1]); bytes.HasPrefix(head, redelimitedHeader) {
			hints.Delimiter = line[delimiterIndex]
			return hints
		}
	}
	detection, err := detect.InferTable(name, head, hints)
	if err != nil || detection.Table.IsEmpty() {
		return record.Hints{}
	}
	names := map[string]bool{}
	for _, column := range inputTable.Columns {
		names[normalizeName(column)] = column != ""
	}
	columnCount := len(detection.Table.Columns)
	sharedCount := len(slices.DeleteFunc(slices.Clone(detection.Table.Columns), func(column string) bool { return !names[normalizeName(column)] }))
	if 2*sharedCount > min(columnCount, len(inputTable.Columns)) {
		return hints
	}
	hints.Header = record.DetectHeader
	if sharedCount > 0 || columnCount != len(inputTable.Columns) || columnCount == 1 {
		return record.Hints{}
	}
	// The program may also have renamed every column.
	detection, err = detect.InferTable(name, head, hints)
	if err == nil && (!detection.IsHeaderCertain || detection.Table.Header == nil) {
		hints.Header = record.NoHeader
	}
	return hints
}
