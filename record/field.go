package record

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/internal/option"
)

// Fields indexes the fields of a block's records. Its slices are valid until the block changes.
type Fields struct {
	layout     Layout
	data       []byte
	offsets    []uint32 // zero, then the offset just past each field's separator
	fieldCount int
}

// Split indexes the fields of b. It returns a bad-row error for the first record whose field count differs from len(t.Columns).
func (f *Fields) Split(t *Table, b *Block) error {
	f.layout, f.data, f.fieldCount = t.Layout, b.Data, len(t.Columns)
	if capacity := min(b.Len()*f.fieldCount, len(b.Data)) + min(len(b.Data), ScanSpareCapacity) + 2*flattenPadding; cap(f.offsets) < capacity {
		f.offsets = make([]uint32, capacity+capacity/8) // incremental growth would touch several times as much memory
	}
	f.offsets, _ = t.ScanFields(append(f.offsets[:0], 0), b.Data)
	offset := 0
	for i, end := range b.Ends {
		if offset+f.fieldCount >= len(f.offsets) || f.offsets[offset+f.fieldCount] != end {
			n := 1
			for f.offsets[offset+n] < end {
				n++
			}
			return newFieldCountError(t, b, i, n)
		}
		offset += f.fieldCount
	}
	return nil
}

func newFieldCountError(t *Table, b *Block, i, fieldCount int) error {
	reference, noun := "the header", "fields"
	if t.Header == nil || t.HasGeneratedNames() {
		reference = "the first record"
	}
	if fieldCount == 1 {
		noun = "field"
	}
	return b.RowErrorAt(i, fmt.Sprintf("record has %d %s, %s has %d", fieldCount, noun, reference, len(t.Columns)),
		"fix or remove the record; a value that contains the delimiter needs quotes around it, and a trailer needs "+option.SkipFooter.WithValue("1"))
}

// Raw returns the bytes of a field, including any quotes and outer spaces.
func (f *Fields) Raw(row, column int) []byte {
	i := row*f.fieldCount + column
	start, end := f.offsets[i], f.offsets[i+1]-1
	if column == f.fieldCount-1 && end > start && f.data[end-1] == '\r' {
		end--
	}
	return f.data[start:end]
}

// FieldOffsets returns zero, followed by the offset just past the delimiter or line end of every field.
func (f *Fields) FieldOffsets() []uint32 { return f.offsets }

// FirstField returns the raw first field of record, which may have any number of fields.
func (l Layout) FirstField(record []byte) []byte {
	from := 0
	if l.IsPlainLines() {
		from = len(record)
	} else if record[0] <= '"' {
		from = l.findQuotedEnd(record)
	} else if len(record) >= 8 {
		// Most first fields are short, so testing one 8-byte word is cheaper than calling IndexByte.
		x := binary.LittleEndian.Uint64(record) ^ ascii.LowBits*uint64(l.Delimiter)
		if found := (x - ascii.LowBits) &^ x & ascii.HighBits; found != 0 {
			return record[:bits.TrailingZeros64(found)/8]
		}
	}
	if i := bytes.IndexByte(record[from:], l.Delimiter); i >= 0 {
		return record[:from+i]
	}
	text, _ := l.SplitEOL(record)
	return text
}

// findQuotedEnd returns the offset just past the closing quote of the first field of data, or zero
// if that field is unquoted or unterminated.
func (l Layout) findQuotedEnd(data []byte) int {
	offset := 0
	for offset < len(data) && data[offset] == ' ' && l.Delimiter != ' ' {
		offset++
	}
	end := 0
	for offset < len(data) && data[offset] == '"' {
		i := bytes.IndexByte(data[offset+1:], '"')
		if i < 0 {
			return 0
		}
		offset += i + 2
		end = offset
	}
	return end
}

// Unquote returns the value of the field raw, without quotes or outer spaces. The result aliases raw,
// or *scratch if doubled quotes had to be unescaped.
func (l Layout) Unquote(raw []byte, scratch *[]byte) []byte {
	if IsPlainField(raw) || l.IsPlainLines() {
		return raw
	}
	raw = ascii.TrimSpaces(raw)
	if len(raw) < 2 || raw[0] != '"' || raw[len(raw)-1] != '"' {
		return raw
	}
	inner := raw[1 : len(raw)-1]
	i := bytes.IndexByte(inner, '"')
	if i < 0 {
		return inner
	}
	value := (*scratch)[:0]
	for ; i >= 0; i = bytes.IndexByte(inner, '"') {
		if i+1 == len(inner) || inner[i+1] != '"' {
			return raw // text follows the closing quote, so the quotes are literal
		}
		value, inner = append(value, inner[:i+1]...), inner[i+2:]
	}
	*scratch = append(value, inner...)
	return *scratch
}

// IsQuoted reports whether raw is enclosed in quotes that are not part of its value.
func (l Layout) IsQuoted(raw []byte) bool {
	raw = ascii.TrimSpaces(raw)
	return !l.IsPlainLines() && len(raw) > 0 && raw[0] == '"' && l.findQuotedEnd(raw) == len(raw)
}

// IsPlainField is a fast, conservative test that raw equals its value: it has no quotes or outer spaces to remove.
func IsPlainField(raw []byte) bool { return len(raw) > 0 && raw[0] > '"' && raw[len(raw)-1] != ' ' }

// NeedsQuotes reports whether value must be quoted to be read back unchanged.
func (l Layout) NeedsQuotes(value []byte) bool {
	if len(value) == 0 {
		return false
	}
	if value[0] == ' ' || value[len(value)-1] == ' ' {
		return true
	}
	return bytes.IndexByte(value, l.Delimiter) >= 0 || bytes.IndexByte(value, '"') >= 0 ||
		bytes.IndexByte(value, '\n') >= 0 || bytes.IndexByte(value, '\r') >= 0
}

// AppendValue appends a value as a field, quoted if it needs to be.
func (l Layout) AppendValue(dst, value []byte) []byte {
	if l.NeedsQuotes(value) {
		return AppendQuoted(dst, value)
	}
	return append(dst, value...)
}

// AppendQuoted appends a value as a quoted field.
func AppendQuoted(dst, value []byte) []byte {
	dst = append(dst, '"')
	for i := bytes.IndexByte(value, '"'); i >= 0; i = bytes.IndexByte(value, '"') {
		dst, value = append(append(dst, value[:i+1]...), '"'), value[i+1:]
	}
	return append(append(dst, value...), '"')
}

// SplitRecord returns the raw fields of one record. It allocates, so use it for headers and [Fields] for blocks.
func (l Layout) SplitRecord(record []byte) [][]byte {
	offsets, _ := l.ScanFields(nil, record)
	fields := make([][]byte, len(offsets))
	start := uint32(0)
	for i, fieldEnd := range offsets {
		fields[i], start = record[start:fieldEnd-1], fieldEnd
	}
	if last := len(fields) - 1; last >= 0 {
		fields[last] = bytes.TrimSuffix(fields[last], []byte{'\r'})
	}
	return fields
}

// Width returns the number of fields in each record.
func (f *Fields) Width() int { return f.fieldCount }
