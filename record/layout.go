package record

import "strings"

// An EOL is the line end of a file's first record, and the one that ffkit adds to its records.
// LF and CRLF may be mixed in one file.
type EOL uint8

// The line ends.
const (
	LF EOL = iota
	CRLF
	CR
)

// String returns the line end's bytes.
func (e EOL) String() string { return [...]string{"\n", "\r\n", "\r"}[e] }

// Byte returns the byte that ends a line.
func (e EOL) Byte() byte {
	if e == CR {
		return '\r'
	}
	return '\n'
}

// Delimiters lists the delimiters that are detected automatically.
const Delimiters = ",\t|;"

// A Layout specifies the bytes that terminate fields and records.
type Layout struct {
	Delimiter byte // zero for plain lines
	EOL       EOL
}

// IsPlainLines reports whether records are plain lines, with one field and no quoting.
func (l Layout) IsPlainLines() bool { return l.Delimiter == 0 }

// IsSelfDescribing reports whether a reader can detect the layout automatically.
func (l Layout) IsSelfDescribing() bool {
	return l.IsPlainLines() || strings.IndexByte(Delimiters, l.Delimiter) >= 0
}

// CSV returns the comma-delimited layout with the same line end.
func (l Layout) CSV() Layout { return Layout{Delimiter: ',', EOL: l.EOL} }

// SplitEOL splits a record into its text and its line end.
func (l Layout) SplitEOL(record []byte) (text, eol []byte) {
	n := len(record) - 1
	if n > 0 && record[n-1] == '\r' && l.EOL != CR {
		n--
	}
	return record[:n], record[n:]
}

// IsBlank reports whether record contains only delimiters and spaces.
func (l Layout) IsBlank(record []byte) bool {
	text, _ := l.SplitEOL(record)
	for _, c := range text {
		if c != l.Delimiter && c != ' ' {
			return false
		}
	}
	return true
}

// TruncationMarker ends the output of a stage that failed. Any CSV reader sees an unterminated
// quote. ffkit also matches its text, so readers of plain lines fail too.
const TruncationMarker = `"ffkit: this stream is incomplete because the command that wrote it failed`
