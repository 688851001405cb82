package writer

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/ffkit/ffkit/record"
)

// quoteScanSize is the length of the end of a target that is searched for an unclosed quote.
// reader.Tail requires less than record.SampleSize.
const quoteScanSize = record.SampleSize / 2

// checkClosingQuote returns an error if content ends inside a quoted field, which would absorb the appended
// records. tail is the end of its size decompressed bytes. The whole file is read only if tail looks unclosed.
func (w *Writer) checkClosingQuote(layout record.Layout, content *io.SectionReader, size int64, tail []byte) error {
	eol, isWhole := []byte(w.encoder.EOL), int64(len(tail)) == size
	if isWhole {
		tail = bytes.TrimPrefix(tail, []byte("\ufeff"))
	} else {
		tail = tail[bytes.IndexAny(tail, "\r\n")+1:]
	}
	isOpen, err := endsInsideQuotes(layout, bytes.NewReader(tail), eol)
	if isOpen && !isWhole {
		// The tail may start inside a quoted field, so only a scan from the start is proof.
		if len(w.codecs) > 0 {
			return nil
		}
		isOpen, err = endsInsideQuotes(layout, io.NewSectionReader(content, 0, content.Size()), eol)
	}
	if err != nil || !isOpen {
		return err
	}
	return &record.Error{File: w.name, Cause: "ends inside a quoted field, which would absorb the appended records", Hint: "close the quote or remove the incomplete last record"}
}

func endsInsideQuotes(layout record.Layout, src io.Reader, eol []byte) (bool, error) {
	src = io.MultiReader(src, bytes.NewReader(eol))
	var pending []byte // the bytes after the last complete record
	var ends []uint32
	for {
		pending = slices.Grow(pending, max(len(pending), quoteScanSize))
		n, err := io.ReadFull(src, pending[len(pending):cap(pending)])
		isEOF := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !isEOF {
			return false, err
		}
		pending = pending[:len(pending)+n]
		ends, _ = layout.ScanRecords(ends[:0], pending)
		if len(ends) > 0 {
			pending = pending[:copy(pending, pending[ends[len(ends)-1]:])]
		}
		if isEOF {
			return len(pending) > 0, nil
		}
	}
}
