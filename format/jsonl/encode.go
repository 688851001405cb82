package jsonl

import (
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A member is the JSON object member of one column.
type member struct {
	key    []byte // the preceding { or comma, the name and the colon, with spare capacity for record.Move
	isText bool   // values are written as strings even if they parse as numbers
	// hasAmbiguousPoint is set if 1.234 may mean 1234, so such a value is written as a string.
	hasAmbiguousPoint bool
}

type encoder struct {
	table      *record.Table
	members    []member
	keysLength int // the total length of the keys and of a null for each

	fields      record.Fields
	isValidUTF8 bool // the current block is valid UTF-8
	specialMask record.Bitmap
	scratch     []byte
	number      []byte
}

// getSpecialBytes returns the bytes that prevent copying a field between quotes unchanged. For a block that
// is not valid UTF-8, getSpecialOrNonASCIIBytes adds all non-ASCII bytes.
var getSpecialBytes, getSpecialOrNonASCIIBytes = newLazyByteSet("\"\\"), newLazyByteSet("\"\\\x80")

func newLazyByteSet(members string) func() *record.ByteSet {
	return sync.OnceValue(func() *record.ByteSet {
		for c := range ' ' {
			members += string(c)
		}
		return record.NewByteSet(members)
	})
}

// NewEncoding implements [format.Format]. Column names must be unique and valid UTF-8.
func (Format) NewEncoding(options format.EncodingOptions) (format.Encoding, error) {
	t := options.Table
	prototype, seen := encoder{table: t}, map[string]bool{}
	isTextColumn := scalar.FindTextColumns(t)
	for i, name := range t.Columns {
		if seen[name] || !utf8.ValidString(name) {
			return format.Encoding{}, &record.Error{
				File: t.Name, Cause: fmt.Sprintf("the name of column %d, %q, is a duplicate or is not UTF-8, so JSON cannot have it", i+1, name),
				Hint: fmt.Sprintf("rename the column, or name the file's %s", option.Encoding),
			}
		}
		key := append(appendJSONString([]byte{"{,"[min(i, 1)]}, []byte(name)), ':')
		prototype.members, seen[name] = append(prototype.members, member{slices.Grow(key, record.PaddingBytes), isTextColumn[i], t.Decimal == 0 && !scalar.IsPointDecimalSeparator(t, i)}), true
		prototype.keysLength += len(key) + len("null")
	}
	newStep := func() format.Step {
		e := prototype
		return format.NewRewriteStep(e.encodeBlock)
	}
	return format.Encoding{NewStep: newStep, MaxGrowth: prototype.keysLength}, nil
}

func (e *encoder) encodeBlock(out, in *record.Block) error {
	if err := e.fields.Split(e.table, in); err != nil {
		return err
	}
	getByteSet := getSpecialBytes
	e.isValidUTF8 = utf8.Valid(in.Data)
	if !e.isValidUTF8 {
		getByteSet = getSpecialOrNonASCIIBytes
	}
	e.specialMask, _ = getByteSet().BuildBitmap(e.specialMask, in.Data)
	data, offsets, isLiteral := record.WithPadding(in.Data), e.fields.FieldOffsets(), e.table.HasDefaultValueRules() && !e.table.IsPlainLines() && e.table.Decimal != record.DecimalComma
	out.Data = slices.Grow(out.Data, len(in.Data)+(e.keysLength+2)*in.Len())
	from := 0
	for row, end := range in.Ends {
		text, _ := e.table.SplitEOL(in.Data[from:end])
		stop := from + len(text)
		nextSpecial := e.specialMask.NextSetBit(from, stop)
		if !isLiteral {
			nextSpecial = from
		}
		// The longest escape sequence, \uXXXX, has six bytes.
		dst := slices.Grow(out.Data, 6*len(text)+e.keysLength+record.PaddingBytes)
		buffer, offset := dst[:cap(dst)], len(dst)
		for i := range e.members {
			m := &e.members[i]
			record.CopyPadded(buffer[offset:], m.key[:cap(m.key)], len(m.key))
			offset += len(m.key)
			offsets = offsets[1:]
			n := min(int(offsets[0])-1, stop) - from
			value, isQuoted := data[from:], false
			if nextSpecial == from && isLiteral && n > 2 && value[0] == '"' && value[n-1] == '"' && e.specialMask.NextSetBit(from+1, stop) == from+n-1 {
				nextSpecial = e.specialMask.NextSetBit(from+n, stop)
				value, n, isQuoted = value[1:], n-2, true
			}
			switch {
			case n == 0:
				offset += copy(buffer[offset:], "null")
			case !isQuoted && (nextSpecial < from+n || value[0] == ' ' || value[n-1] == ' '):
				encoded, ok := e.appendValue(buffer[:offset], m, value[:n])
				if !ok {
					return in.RowErrorAt(row, fmt.Sprintf("%s in column %q is not UTF-8, which JSON must be", record.QuoteExcerpt(value[:n]), e.table.Columns[i]),
						fmt.Sprintf("name the file's %s", option.Encoding))
				}
				offset = len(encoded)
				if isLiteral {
					nextSpecial = e.specialMask.NextSetBit(from+n, stop)
				}
			case !m.isText && m.isNumber(value[:n]):
				record.CopyPadded(buffer[offset:], value, n)
				offset += n
			default:
				buffer[offset] = '"'
				record.CopyPadded(buffer[offset+1:], value, n)
				buffer[offset+n+1] = '"'
				offset += n + 2
			}
			from = int(offsets[0])
		}
		buffer[offset], buffer[offset+1] = '}', '\n'
		out.Data, out.Ends = buffer[:offset+2], append(out.Ends, uint32(offset+2))
	}
	return nil
}

func (e *encoder) appendValue(dst []byte, m *member, raw []byte) (_ []byte, ok bool) {
	value := e.table.DecodeField(raw, &e.scratch)
	if len(value) == 0 {
		return append(dst, "null"...), true
	}
	number := value
	if e.table.Decimal == record.DecimalComma {
		// Swap points and commas, so that 1.234 is not read as a fraction.
		e.number = append(e.number[:0], value...)
		for i, c := range value {
			if c == '.' || c == ',' {
				e.number[i] = '.' + ',' - c
			}
		}
		number = e.number
	}
	if !m.isText && m.isNumber(number) {
		return append(dst, number...), true
	}
	return appendJSONString(dst, value), e.isValidUTF8 || utf8.Valid(value)
}

// isNumber reports whether a value of a numeric column is written as a JSON number.
func (m *member) isNumber(value []byte) bool {
	return isLosslessNumber(value) && (!m.hasAmbiguousPoint || !scalar.IsAmbiguousNumber(value))
}

// isLosslessNumber reports whether value is a JSON number that every parser round-trips: it has no leading
// zero, no exponent, and no more digits than a float64 represents exactly.
func isLosslessNumber(value []byte) bool {
	const maxFloat64Digits = 15
	if value[0] == '-' {
		value = value[1:]
		if len(value) == 0 {
			return false
		}
	}
	point := len(value)
	for i, c := range value {
		if c-'0' > 9 {
			if c != '.' || point < i {
				return false
			}
			point = i
		}
	}
	return point > 0 && point != len(value)-1 && (value[0] != '0' || point == 1) && len(value) <= maxFloat64Digits+min(len(value)-point, 1)
}

func appendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c >= ' ':
			dst = append(dst, c)
		case c == '\n' || c == '\r' || c == '\t':
			dst = append(dst, '\\', "tn  r"[c-'\t'])
		default:
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return append(dst, '"')
}
