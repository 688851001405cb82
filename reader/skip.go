package reader

import (
	"bytes"
	"io"

	"github.com/ffkit/ffkit/record"
)

// skipRows discards the first n rows, before the layout is known.
func (f *file) skipRows(n int) error {
	if n == 0 {
		return nil
	}
	if err := f.peek(record.SampleSize); err != nil {
		return err
	}
	if f.decoder == nil {
		f.layout = f.guessLayout()
	}
	quoted := f.decoder == nil && !f.layout.IsPlainLines()
	if quoted {
		// Lines are read with no quoting, so that an unclosed quote is not an error.
		defer func(layout record.Layout) { f.layout = layout }(f.layout)
		f.layout.Delimiter = 0
	}
	for b := new(record.Block); n > 0; {
		limit, rowCount := n, 0
		if quoted {
			if err := f.peek(record.SampleSize); err != nil {
				return err
			}
			limit, rowCount = f.measureRows(n)
		}
		for limit > 0 {
			if err := f.readBlock(b, limit); err == io.EOF {
				return nil
			} else if err != nil {
				return err
			}
			limit -= b.Len()
			if !quoted {
				rowCount += b.Len()
			}
		}
		n -= rowCount
	}
	return nil
}

// measureRows returns the line count and the row count, from 1 to maxRows, of the next rows.
func (f *file) measureRows(maxRows int) (lineCount, rowCount int) {
	eol := f.layout.EOL.Byte()
	for rest := f.pending; rowCount < maxRows; rowCount++ {
		end := bytes.IndexByte(rest, eol) + 1
		if end == 0 {
			break
		}
		if bytes.Count(rest[:end], []byte{'"'})%2 == 1 {
			if rowCount > 0 {
				break // the caller refills the buffer from this line
			}
			return f.countQuotedLines(rest), 1
		}
		rest = rest[end:]
	}
	return max(rowCount, 1), max(rowCount, 1)
}

// countQuotedLines returns the number of lines in the row that starts data. That is 1, unless a
// quoted cell spans lines, as in a spreadsheet's title, and what it spans is not the table.
func (f *file) countQuotedLines(data []byte) int {
	eol := []byte{f.layout.EOL.Byte()}
	delimiters := []byte(record.Delimiters)
	if givenDelimiter := f.options.Hints.Delimiter; givenDelimiter != 0 {
		delimiters = []byte{givenDelimiter}
	}
	for _, delimiter := range delimiters {
		layout := record.Layout{Delimiter: delimiter, EOL: f.layout.EOL}
		ends, _ := layout.ScanRecords(nil, data)
		if len(ends) == 0 {
			continue
		}
		lines := bytes.Split(data[:ends[0]-1], eol)
		nextLine, _, _ := bytes.Cut(data[ends[0]:], eol)
		if len(lines) > 1 && !looksLikeRows(lines[1:], nextLine) {
			return len(lines)
		}
	}
	return 1
}

// looksLikeRows reports whether lines, which a quote spans, split into fields like the line that follows them.
func looksLikeRows(lines [][]byte, nextLine []byte) bool {
	if len(lines) < 2 {
		return false
	}
	for _, delimiter := range []byte(record.Delimiters) {
		count := func(line []byte) int { return bytes.Count(line, []byte{delimiter}) }
		n := count(lines[len(lines)-2])
		if n > 0 && n == count(lines[len(lines)-1]) && (len(nextLine) == 0 || n == count(nextLine)) {
			return true
		}
	}
	return false
}
