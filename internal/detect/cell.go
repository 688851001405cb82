package detect

import (
	"bytes"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/internal/scalar"
)

// A cell is one field of the sample.
type cell struct {
	value              []byte
	quoted             bool
	hasRedundantQuotes bool // the cell is quoted, but has the same value without quotes
	isMalformed        bool // text follows the closing quote
}

func (c cell) kind() scalar.Kind { return scalar.ClassifyValue(c.value) }

// isMeasureUnder reports whether c is a measurement such as "60 days", and headerCell has no digit, unlike "30 days".
func (c cell) isMeasureUnder(headerCell cell) bool {
	return scalar.MayHaveDigit(c.value) && !ascii.HasDigit(headerCell.value) && scalar.IsMeasure(c.value)
}

func (c cell) isYear() bool {
	v := c.value
	return len(v) == 4 && (string(v[:2]) == "19" || string(v[:2]) == "20") && ascii.IsDigit(v[2]) && ascii.IsDigit(v[3])
}

// An identifierKind is a text format that is common in values and rare in column names.
type identifierKind uint8

const (
	identifierNone identifierKind = iota
	identifierEmail
	identifierURL
	identifierPath
	identifierHex // a hash or a UUID
)

func classifyIdentifier(value []byte) identifierKind {
	at := bytes.IndexByte(value, '@')
	switch {
	case len(value) < 2 || bytes.IndexByte(value, ' ') >= 0:
		return identifierNone
	case bytes.Contains(value, []byte("://")):
		return identifierURL
	case value[0] == '/':
		return identifierPath
	case at > 0 && bytes.IndexByte(value[at:], '.') > 0:
		return identifierEmail
	case len(value) >= 16 && len(bytes.Trim(value, "0123456789abcdefABCDEF-")) == 0:
		return identifierHex
	}
	return identifierNone
}
