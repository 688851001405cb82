package reader

import (
	"bytes"
	"fmt"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// validateBlock returns an error if b has an oversized record or the truncation marker of a failed writer.
func (f *file) validateBlock(b *record.Block) error {
	if endsWithMarker(b.Data) || (f.layout.IsPlainLines() || f.decoder != nil) && hasMarkerLine(b) {
		return f.wrapError(ErrTruncated)
	}
	for i := 0; len(b.Data) > f.options.MaxRecord && i < b.Len(); i++ {
		if text, _ := f.layout.SplitEOL(b.Record(i)); len(text) > f.options.MaxRecord {
			return f.newTooLongError(b.Line(i), false)
		}
	}
	return nil
}

// hasMarkerLine reports whether a line of b is the truncation marker, as when a later run has appended
// to a failed one. In delimited text, the marker is instead detected by its unclosed quote.
func hasMarkerLine(b *record.Block) bool {
	start := uint32(0)
	for _, end := range b.Ends {
		if int(end-start) == len(record.TruncationMarker)+1 && string(b.Data[start:end-1]) == record.TruncationMarker {
			return true
		}
		start = end
	}
	return false
}

func endsWithMarker(data []byte) bool {
	return bytes.HasSuffix(bytes.TrimRight(data, "\r\n"), []byte(record.TruncationMarker))
}

func (f *file) newTooLongError(line int64, inQuotes bool) error {
	err := &record.Error{
		File: f.name, Line: line,
		Cause: fmt.Sprintf("record is longer than the limit of %d bytes", f.options.MaxRecord),
		Hint:  fmt.Sprintf("if that length is intended, raise %s", option.MaxRecord),
	}
	if inQuotes {
		err.Hint = fmt.Sprintf("look for a quote that is never closed; if that length is intended, raise %s", option.MaxRecord)
	}
	return err
}

// newQuoteError returns the error for data, which starts at a record boundary and has an unclosed quote.
func (f *file) newQuoteError(data []byte, scan record.ScanResult) error {
	if bytes.Contains(data, []byte(record.TruncationMarker)) {
		return f.wrapError(ErrTruncated)
	}
	cause := "a quote in this record is never closed"
	if scan.StrayQuoteOffset != 0 {
		line := f.line + int64(bytes.Count(data[:scan.StrayQuoteOffset], []byte{f.layout.EOL.Byte()}))
		cause = fmt.Sprintf("a quote in this record is not closed until the middle of a field on line %d", line)
	}
	return &record.Error{
		File: f.name, Line: f.line, Cause: cause,
		Hint: fmt.Sprintf("close the quote, or check that the file is complete; %s reads it with no quoting", option.Lines),
	}
}
