package reader

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/pipemeta"
	"github.com/ffkit/ffkit/record"
)

const (
	dosEOF  = '\x1a'
	utf8BOM = "\xef\xbb\xbf"
)

// trimDOSEOF removes the end-of-file bytes of DOS from data, which ends the file.
func (f *file) trimDOSEOF(data []byte) []byte {
	trimmed := bytes.TrimRight(data, string(dosEOF))
	endsLine := len(trimmed) == 0 || trimmed[len(trimmed)-1] == '\n' || trimmed[len(trimmed)-1] == '\r'
	if f.options.Hints.Lines || f.options.isFixedLength() || f.options.isFixedWidth() && !endsLine {
		return data
	}
	return trimmed
}

// isValidatedStream reports whether the input is the output of one ffkit stage, whose rows are all records.
func (f *file) isValidatedStream() bool {
	return f.pipe != nil && pipemeta.HasSingleWriter(f.pipe)
}

var lineEndBuffers = sync.Pool{New: func() any { return new([]uint32) }}

// countLines returns the number of lines in b, some of whose records span lines. It returns an error
// for a record that is several rows joined by a stray quote, unless the quote character was specified.
func (f *file) countLines(b *record.Block) (int, error) {
	if f.table == nil || f.decoder != nil || f.options.Schema != nil && f.options.Schema.Quote != 0 {
		return bytes.Count(b.Data, []byte{f.layout.EOL.Byte()}), nil
	}
	buffer := lineEndBuffers.Get().(*[]uint32)
	defer lineEndBuffers.Put(buffer)
	lineEnds, _ := record.Layout{EOL: f.layout.EOL}.ScanRecords((*buffer)[:0], b.Data)
	*buffer = lineEnds
	line := 0
	for i, end := range b.Ends {
		first := line
		for lineEnds[line] < end {
			line++
		}
		if line > first && detect.HasMergedRows(f.layout, b.Record(i), len(f.table.Columns)) && !f.isValidatedStream() {
			return 0, b.ErrorAt(i, fmt.Sprintf("a quote in this record is not closed until line %d, and each line up to there looks like a whole record", f.line+int64(line)),
				fmt.Sprintf("if the quotes are ordinary characters, give %s; if the field does span lines, give %s", option.Quote.WithValue("none"), option.Quote.WithValue(`'"'`)))
		}
		line++
	}
	return len(lineEnds), nil
}
