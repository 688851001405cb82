package detect

import (
	"strings"

	"github.com/ffkit/ffkit/record"
)

// EncodeLayout returns a code from 1 for a self-describing layout, and zero for any other. It is sent as pipe metadata.
func EncodeLayout(l record.Layout) int {
	return strings.IndexByte(record.Delimiters+"\x00", l.Delimiter) + 1
}

// DecodeLayout returns the hints that select the layout with the given [EncodeLayout] code.
func DecodeLayout(code int) record.Hints {
	if code < 1 || code > len(record.Delimiters) {
		return record.Hints{Lines: code == len(record.Delimiters)+1}
	}
	return record.Hints{Delimiter: record.Delimiters[code-1]}
}
