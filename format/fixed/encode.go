package fixed

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/record"
)

// A fieldLayout is the width and alignment of one column in a record.
type fieldLayout struct {
	column                        int
	width, gap                    int // gap is the number of unused bytes after the field
	isRightAligned, isAutoAligned bool
}

// An encoder writes a table that has the schema's columns, in the schema's order.
type encoder struct {
	table         *record.Table
	schema        *record.Schema
	lengthCounter charset.LengthCounter
	leadingSpaces int // the number of spaces before the first field
	layouts       []fieldLayout
	fillsNulls    bool // write every null as schema.Nulls[0]

	spaces  []byte
	fields  record.Fields
	scratch []byte
}

// NewEncoding implements [format.Format]. It returns a usage error if columns overlap.
func (Format) NewEncoding(options format.EncodingOptions) (format.Encoding, error) {
	t, schema := options.Table, options.Shape.Schema
	prototype := encoder{table: t, schema: schema, lengthCounter: charset.LengthCounter{Charset: options.Charset}, fillsNulls: options.Shape.FillNulls}
	for i, c := range schema.Columns {
		if options.Charset.IsUTF16() && (c.Start|c.Width|schema.Length)%2 != 0 {
			return format.Encoding{}, &record.Error{
				Cause: fmt.Sprintf("column %q or its record has an odd number of bytes, which UTF-16 cannot fill", c.Name),
				Hint:  "widths count bytes; give two for each character", Usage: true,
			}
		}
		prototype.layouts = append(prototype.layouts, fieldLayout{column: i, width: c.Width, isRightAligned: c.Align == record.AlignRight, isAutoAligned: c.Align == record.AlignAuto})
	}
	getStart := func(s fieldLayout) int { return schema.Columns[s.column].Start }
	slices.SortFunc(prototype.layouts, func(a, b fieldLayout) int { return cmp.Compare(getStart(a), getStart(b)) })
	next := schema.RecordLength()
	for i := len(prototype.layouts) - 1; i >= 0; i-- {
		s := &prototype.layouts[i]
		s.gap, next = next-getStart(*s)-s.width, getStart(*s)
		if s.gap < 0 {
			return format.Encoding{}, &record.Error{
				File: schema.Name, Cause: fmt.Sprintf("columns %q and %q overlap", t.Columns[s.column], t.Columns[prototype.layouts[i+1].column]),
				Hint: "a target needs each byte in one column at most", Usage: true,
			}
		}
	}
	prototype.leadingSpaces, prototype.spaces = next, bytes.Repeat([]byte{' '}, schema.RecordLength()+record.PaddingBytes)
	newStep := func() format.Step {
		e := prototype
		return format.NewRewriteStep(e.encodeBlock)
	}
	return format.Encoding{NewStep: newStep, MaxGrowth: schema.RecordLength()}, nil
}

func (e *encoder) encodeBlock(out, in *record.Block) error {
	if err := e.fields.Split(e.table, in); err != nil {
		return err
	}
	data, offsets, width := record.WithPadding(in.Data), e.fields.FieldOffsets(), len(e.layouts)
	canUseFastPath := e.table.HasDefaultValueRules() && !e.lengthCounter.NeedsTranscoding() && !e.table.IsPlainLines() && len(e.schema.Nulls) == 0
	// A line ending other than the table's is unquoted in the input, and would split a record in the target.
	canUseFastPath = canUseFastPath && (e.schema.NoEOL || !hasMismatchedEOL(in.Data, e.table.EOL))
	out.Data = slices.Grow(out.Data, (e.schema.RecordLength()+2)*in.Len()+len(e.spaces))
	for row := range in.Ends {
		_, eol := e.table.SplitEOL(in.Record(row))
		dst, done := slices.Grow(out.Data, len(e.spaces)), false
		if canUseFastPath {
			dst, done = e.appendPlainRecord(dst, data, offsets[row*width:][:width+1], len(eol))
		}
		if !done {
			dst = e.appendSpaces(dst, e.leadingSpaces)
			for _, s := range e.layouts {
				var cause, hint string
				dst, cause, hint = e.appendField(dst, s, e.fields.Raw(row, s.column))
				if cause != "" {
					return in.RowErrorAt(row, cause, hint)
				}
			}
		}
		if e.schema.Ragged && !e.schema.NoEOL {
			dst = dst[:len(out.Data)+len(bytes.TrimRight(dst[len(out.Data):], " "))]
		}
		if e.schema.NoEOL && e.table.EOL != record.CR {
			eol = crlf // a later step strips it; with a bare LF it would also strip a CR that ends the last value
		}
		dst = append(dst, eol[0])
		if len(eol) > 1 {
			dst = append(dst, eol[1])
		}
		out.Data, out.Ends = dst, append(out.Ends, uint32(len(dst)))
	}
	return nil
}

func hasMismatchedEOL(data []byte, eol record.EOL) bool {
	if eol == record.CR {
		return bytes.IndexByte(data, '\n') >= 0
	}
	for {
		offset := bytes.IndexByte(data, '\r')
		if offset < 0 || data[offset+1] != '\n' {
			return offset >= 0
		}
		data = data[offset+2:]
	}
}

var crlf = []byte("\r\n")

// appendPlainRecord is the fast path. It returns false if a field is quoted, has outer spaces or is too wide.
func (e *encoder) appendPlainRecord(dst, data []byte, offsets []uint32, eol int) ([]byte, bool) {
	buffer, offset, spaces := dst[:cap(dst)], len(dst)+e.leadingSpaces, e.spaces
	record.CopyPadded(buffer[len(dst):], spaces, e.leadingSpaces)
	for _, s := range e.layouts {
		from := int(offsets[s.column])
		n := int(offsets[s.column+1]) - from - 1
		if s.column == len(offsets)-2 {
			n -= eol - 1
		}
		value, pad := data[from:], s.width-n
		if pad < 0 || n > 0 && (value[0] <= '"' || value[n-1] == ' ') {
			return dst, false
		}
		if s.isRightAligned || s.isAutoAligned && pad > 0 && isPlainNumber(value[:n]) {
			record.CopyPadded(buffer[offset:], spaces, pad)
			offset, pad = offset+pad, 0
		}
		record.CopyPadded(buffer[offset:], value, n)
		record.CopyPadded(buffer[offset+n:], spaces, pad+s.gap)
		offset += n + pad + s.gap
	}
	return buffer[:offset], true
}

func (e *encoder) appendSpaces(dst []byte, n int) []byte {
	if e.lengthCounter.IsUTF16() {
		n /= 2
	}
	return append(dst, e.spaces[:n]...)
}

func (e *encoder) appendField(dst []byte, s fieldLayout, raw []byte) (_ []byte, cause, hint string) {
	t := e.table
	value := t.DecodeField(raw, &e.scratch)
	if len(value) == 0 && len(e.schema.Nulls) > 0 {
		// An empty field stays empty unless fillsNulls is set, because a token such as 00000000 rarely suits every column.
		if token := t.Unquote(raw, &e.scratch); !e.fillsNulls && slices.Contains(e.schema.Nulls, string(token)) {
			value = token
		} else if e.fillsNulls || len(token) > 0 {
			value, raw = []byte(e.schema.Nulls[0]), nil
		}
	}
	if len(value) > 0 && !t.IsQuoted(raw) && e.lengthCounter.Measure(raw) == s.width {
		value = raw // its spaces preserve its position in the source field
	}
	size := e.lengthCounter.Measure(value)
	switch {
	case size > s.width:
		return dst, fmt.Sprintf("%s in column %q takes %d bytes, and its field has %d", record.QuoteExcerpt(value), t.Columns[s.column], size, s.width),
			"widen the field, or shorten the value"
	case !e.schema.NoEOL && bytes.ContainsAny(value, "\r\n"):
		return dst, fmt.Sprintf("%s in column %q contains a line end, which would split the record", record.QuoteExcerpt(value), t.Columns[s.column]), "fix the value"
	case s.isRightAligned || s.isAutoAligned && isPlainNumber(value):
		return e.appendSpaces(append(e.appendSpaces(dst, s.width-size), value...), s.gap), "", ""
	}
	return e.appendSpaces(append(dst, value...), s.width-size+s.gap), "", ""
}
