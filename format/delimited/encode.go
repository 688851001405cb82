package delimited

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A fieldEncoder writes a dialect field by field. Records may have any number of fields.
type fieldEncoder struct {
	dialect
	table           *record.Table
	quoting         format.Quoting
	nullToken       []byte // the token to write for a null; nil leaves nulls unchanged
	escapesFormulas bool   // prefix ' to text that a spreadsheet would execute
	specialBytes    *record.ByteSet

	fieldOffsets            []uint32
	specialMask             record.Bitmap // the positions of the block's special bytes
	scratch, escapedFormula []byte
}

func (e fieldEncoder) newStep() format.Step {
	e.specialBytes = e.newSpecialByteSet()
	return format.NewRewriteStep(e.encodeBlock)
}

func (d dialect) newSpecialByteSet() *record.ByteSet {
	return record.NewByteSet("\r\n" + string([]byte{d.delimiter[0], d.quote, d.escape}))
}

func (e *fieldEncoder) encodeBlock(out, in *record.Block) error {
	t := e.table
	e.fieldOffsets, _ = t.ScanFields(append(e.fieldOffsets[:0], 0), in.Data)
	e.specialMask, _ = e.specialBytes.BuildBitmap(e.specialMask, in.Data)
	offsets, data := e.fieldOffsets, record.WithPadding(in.Data)
	for row, end := range in.Ends {
		fieldCount := slices.Index(offsets, end)
		_, eol := t.SplitEOL(in.Record(row))
		encoded, ok := e.appendPlainRecord(out.Data, data, offsets[:fieldCount+1], len(eol))
		if !ok {
			var badField int
			encoded, badField = e.appendRecord(out.Data, data, offsets[:fieldCount+1], len(eol))
			if badField >= 0 {
				raw := data[offsets[badField]:min(offsets[badField+1]-1, end-uint32(len(eol)))]
				return in.RowErrorAt(row, fmt.Sprintf("%s in column %s contains the delimiter or a line end, and the target has no quotes",
					record.QuoteExcerpt(t.Unquote(raw, &e.scratch)), format.DescribeColumn(t, badField)), fmt.Sprintf("give the target quotes or %s, or fix the value", option.OutEscape))
			}
		}
		out.Data, offsets = append(encoded, eol...), offsets[fieldCount:]
		out.EndRecord()
	}
	return nil
}

// appendRecord appends a record without its line ending. badField is the index of a field that the dialect
// cannot represent, or -1.
func (e *fieldEncoder) appendRecord(dst, data []byte, offsets []uint32, eolLength int) (_ []byte, badField int) {
	t, fieldCount, start := e.table, len(offsets)-1, len(dst)
	getField := func(i int) []byte { return data[offsets[i]:min(offsets[i+1]-1, offsets[fieldCount]-uint32(eolLength))] }
	// If a record has quotes that CSV does not require, all its quotes are intentional and are preserved.
	preservesQuotes := t.Delimiter == e.delimiter[0] && len(e.delimiter) == 1 && e.escape == 0
	for i := 0; i < fieldCount && !preservesQuotes; i++ {
		raw := getField(i)
		preservesQuotes = len(raw) > 2 && raw[0] == '"' && t.IsQuoted(raw) && !t.NeedsQuotes(t.Unquote(raw, &e.scratch))
	}
	hasValue := false
	for i := range fieldCount {
		if i > 0 {
			dst = append(dst, e.delimiter...)
		}
		fieldStart := len(dst)
		var ok bool
		dst, ok = e.appendField(dst, getField(i), preservesQuotes)
		if !ok {
			return dst, i
		}
		hasValue = hasValue || len(bytes.TrimLeft(dst[fieldStart:], " ")) > 0
	}
	if !hasValue && e.quote != 0 {
		dst = slices.Insert(dst, start, e.quote, e.quote) // a reader would skip a blank row
	}
	return dst, -1
}

// appendPlainRecord is the fast path of appendRecord. It returns false if a value needs quoting, escaping or trimming.
func (e *fieldEncoder) appendPlainRecord(dst, data []byte, offsets []uint32, eolLength int) ([]byte, bool) {
	size := int(offsets[len(offsets)-1]-offsets[0]) + len(offsets)*(len(e.delimiter)+len(e.nullToken)+2)
	dst = slices.Grow(dst, size+record.PaddingBytes)
	buffer, offset, quoteLength := dst[:cap(dst)], len(dst), 0
	if e.quoting == format.QuoteAll && e.quote != 0 {
		quoteLength = 1
	}
	for i := 1; i < len(offsets); i++ {
		from, end := int(offsets[i-1]), int(offsets[i])-1
		if i == len(offsets)-1 {
			end -= eolLength - 1
		}
		// An explicit quoting mode overrides the field's existing quotes.
		if end-from > 2 && data[from] == '"' && data[end-1] == '"' && e.quoting != "" && e.quote == '"' && !e.table.IsPlainLines() {
			from, end = from+1, end-1
		}
		isNull := e.nullToken != nil && e.needsNullToken(data[from:end])
		if i == 1 && (from == end || isNull) || e.specialMask.NextSetBit(from, end) < end ||
			from < end && (data[from] <= '"' || data[end-1] == ' ' || e.escapesFormulas && data[from] <= '@' && isFormula(data[from:end])) {
			return dst, false
		}
		if isNull {
			offset += copy(buffer[offset:], e.nullToken)
		} else {
			buffer[offset] = e.quote
			record.CopyPadded(buffer[offset+quoteLength:], data[from:], end-from)
			offset += end - from + 2*quoteLength
			if quoteLength > 0 {
				buffer[offset-1] = e.quote
			}
		}
		buffer[offset] = e.delimiter[0]
		if len(e.delimiter) > 1 {
			copy(buffer[offset:], e.delimiter)
		}
		offset += len(e.delimiter)
	}
	return buffer[:offset-len(e.delimiter)], true
}

// needsNullToken reports whether value is a null that must be replaced by e.nullToken.
func (e *fieldEncoder) needsNullToken(value []byte) bool {
	if len(value) == 0 {
		return len(e.nullToken) > 0
	}
	for _, null := range e.table.Nulls {
		if string(value) == null {
			return true
		}
	}
	return false
}

func (e *fieldEncoder) appendField(dst, raw []byte, preservesQuotes bool) (_ []byte, ok bool) {
	t := e.table
	value, isQuoted := t.DecodeField(raw, &e.scratch), t.IsQuoted(raw)
	if len(value) == 0 {
		value = t.Unquote(raw, &e.scratch)
		if e.nullToken != nil && e.needsNullToken(value) {
			return append(dst, e.nullToken...), true
		}
	}
	isEscapedFormula := e.escapesFormulas && isFormula(value)
	if isEscapedFormula {
		e.escapedFormula = append(append(e.escapedFormula[:0], '\''), value...)
		value = e.escapedFormula
	}
	hasOuterSpace := len(value) > 0 && (value[0] == ' ' || value[len(value)-1] == ' ')
	hasSpecial := false
	for i := 0; i < len(value) && !hasSpecial; i++ {
		hasSpecial = e.specialBytes.Has(value[i])
	}
	hasSeparator := hasSpecial && (bytes.IndexByte(value, '\n') >= 0 || bytes.IndexByte(value, '\r') >= 0 || e.collidesWithDelimiter(value))
	keepsQuotes := e.quoting == "" && isQuoted && (preservesQuotes || !t.NeedsQuotes(value))
	needsQuotes := hasOuterSpace || hasSeparator && e.escape == 0 || hasSpecial && e.escape == 0 && bytes.IndexByte(value, e.quote) >= 0 && (value[0] == e.quote || len(e.delimiter) == 1 && (isQuoted || e.quoting != ""))
	switch {
	case e.quote != 0 && (e.quoting == format.QuoteAll || keepsQuotes || needsQuotes):
		return append(e.appendEscaped(append(dst, e.quote), value, true), e.quote), true
	case hasSeparator && e.escape == 0:
		return dst, false
	case e.quoting == "" && !isQuoted && !isEscapedFormula && (len(raw) == len(value) || !e.collidesWithDelimiter(raw)):
		value = raw // preserves the surrounding spaces
	}
	if hasSpecial && e.escape != 0 {
		return e.appendEscaped(dst, value, false), true
	}
	return append(dst, value...), true
}

// collidesWithDelimiter reports whether field contains the delimiter, or ends with a prefix of it that would match early.
func (d dialect) collidesWithDelimiter(field []byte) bool {
	if len(d.delimiter) == 1 {
		return bytes.IndexByte(field, d.delimiter[0]) >= 0
	}
	return bytes.Index(slices.Concat(field, d.delimiter), d.delimiter) < len(field)
}

func (e *fieldEncoder) appendEscaped(dst, value []byte, isQuoted bool) []byte {
	if len(value) == 2 && value[0] == e.escape && value[1] == 'N' {
		return append(dst, value...) // the null token of database exports
	}
	hasSeparator := !isQuoted && e.collidesWithDelimiter(value)
	for _, c := range value {
		if c > '\r' && c != e.escape && c != e.quote && c != e.delimiter[0] {
			dst = append(dst, c)
			continue
		}
		letter := strings.IndexByte(escapedBytes, c)
		switch {
		case c == 0 && e.delimiter[0] != 0:
		case e.escape == 0 && c == e.quote:
			dst = append(dst, c)
		case e.escape == 0:
		case !isQuoted && letter >= 0 && (c != '\t' || e.delimiter[0] == c):
			dst, c = append(dst, e.escape), escapeLetters[letter]
		case c == e.escape || c == e.quote || hasSeparator && c == e.delimiter[0]:
			dst = append(dst, e.escape)
		}
		dst = append(dst, c)
	}
	return dst
}

// isFormula reports whether a spreadsheet would execute value as a formula. A signed number is not a formula.
func isFormula(value []byte) bool {
	text := bytes.TrimLeft(value, " ")
	return len(text) > 0 && strings.IndexByte("=+-@\t\r\n", text[0]) >= 0 && !scalar.IsNumber(text)
}
