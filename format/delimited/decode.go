package delimited

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/record"
)

// A dialect is the delimiter, quote and escape of delimited text.
type dialect struct {
	delimiter     []byte
	quote, escape byte // zero disables it
}

func newDialect(s *record.Schema) dialect {
	d := dialect{delimiter: []byte(s.Delimiter), quote: cmp.Or(s.Quote, '"'), escape: s.Escape}
	if s.NoQuote {
		d.quote = 0
	}
	if d.escape == d.quote {
		d.escape = 0 // a doubled quote always decodes to one quote
	}
	return d
}

// validate returns a usage error if the delimiter, quote and escape conflict with each other or with values.
func (d dialect) validate() error {
	const hint = "choose a delimiter, a quote and an escape that differ, and are not letters or digits"
	for _, character := range []byte{d.quote, d.escape} {
		switch {
		case character != 0 && bytes.IndexByte(d.delimiter, character) >= 0:
			return newUsageError(fmt.Sprintf("%q is in the delimiter, and cannot also be the quote or the escape", character), hint)
		case isAlphanumeric(character):
			return newUsageError(fmt.Sprintf("%q cannot be a quote or an escape", character), hint)
		}
	}
	if d.escape != 0 && isAlphanumeric(d.delimiter[0]) {
		return newUsageError(fmt.Sprintf("the delimiter %q cannot be escaped", d.delimiter), hint)
	}
	return nil
}

func isAlphanumeric(c byte) bool { return (c|0x20)-'a' < 26 || c-'0' <= 9 }

// An escape followed by escapeLetters[i] decodes to escapedBytes[i].
const escapeLetters, escapedBytes = "nrt", "\n\r\t"

// A decoder converts a dialect with a multi-byte delimiter, an escape or a non-CSV quote to CSV.
type decoder struct {
	dialect
	lineLayout   record.Layout
	specialBytes *record.ByteSet
}

// NewDecoder implements [format.SourceFormat]. If options.Schema has no delimiter, it is set to the one
// that is detected in options.Head.
func (Dialect) NewDecoder(options format.DecoderOptions) (format.Decoder, error) {
	schema, name := options.Schema, options.FileName
	masked := newDialect(schema).maskForDetection(options.Head)
	if schema.Delimiter == "" {
		detection, err := detect.InferTable(name, masked, options.Hints)
		if err != nil {
			return nil, err
		}
		if detection.Table.PlainLinesReason != "" {
			return nil, &record.Error{File: name, Cause: detection.Table.PlainLinesReason, Hint: "name the delimiter with -d"}
		}
		schema.Delimiter = string(cmp.Or(detection.Table.Delimiter, ','))
	}
	d := &decoder{dialect: newDialect(schema), lineLayout: record.Layout{EOL: detect.InferEOL(masked)}}
	d.specialBytes = record.NewByteSet(",\"\r\n" + string([]byte{d.delimiter[0], d.quote, d.escape}))
	return d, d.validate()
}

// maskForDetection returns a copy of text with CSV quotes, in which escape sequences are replaced by letters.
func (d dialect) maskForDetection(text []byte) []byte {
	text = slices.Clone(text)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == d.escape && c != 0 && i+1 < len(text):
			text[i], text[i+1] = 'x', 'x'
		case c == d.quote && c != 0:
			text[i] = '"'
		case c == '"':
			text[i] = 'x'
		}
	}
	return text
}

// EOL returns the file's line ending.
func (d *decoder) EOL() record.EOL { return d.lineLayout.EOL }

// InferColumns does nothing: delimited columns have no properties to infer.
func (d *decoder) InferColumns(*record.Block) {}

// IsBlank reports whether row contains only delimiters and spaces.
func (d *decoder) IsBlank(row []byte) bool {
	text, _ := d.lineLayout.SplitEOL(row)
	for len(text) > 0 {
		if bytes.HasPrefix(text, d.delimiter) {
			text = text[len(d.delimiter):]
		} else if text[0] == ' ' {
			text = text[1:]
		} else {
			return false
		}
	}
	return true
}

// A token locates one field in a block.
type token struct {
	end                   int  // the offset after the field's last byte
	openQuote, closeQuote int  // the offsets of the quotes; closeQuote is zero if the field is unquoted
	isValidCSV            bool // the field's bytes are valid CSV unchanged
	isLast                bool // the field is followed by a line ending
}

// scanField scans the field at data[offset:]. It returns false if data ends before the field does.
func (d *decoder) scanField(data []byte, specialMask record.Bitmap, offset int, scan *record.ScanResult) (t token, ok bool) {
	t.isValidCSV, t.openQuote = true, offset
	for t.openQuote < len(data) && data[t.openQuote] == ' ' && d.delimiter[0] != ' ' {
		t.openQuote++
	}
	inQuotes := d.quote != 0 && t.openQuote < len(data) && data[t.openQuote] == d.quote
	if inQuotes {
		offset, t.isValidCSV = t.openQuote+1, false
	}
	eol := d.lineLayout.EOL.Byte()
	for ; ; offset++ {
		offset = specialMask.NextSetBit(offset, len(data))
		if offset >= len(data) {
			scan.Unterminated = inQuotes
			return t, false
		}
		switch c := data[offset]; {
		case c == d.escape && c != 0:
			if offset++; bytes.HasPrefix(data[offset:], []byte("\r\n")) {
				offset++
			}
			t.isValidCSV, scan.Multiline = false, true
		case inQuotes && c == d.quote && offset+1 < len(data) && data[offset+1] == c:
			offset++
		case inQuotes && c == d.quote:
			inQuotes, t.closeQuote = false, offset
		case inQuotes:
			scan.Multiline = scan.Multiline || c == eol
		case c == eol || c == d.delimiter[0] && bytes.HasPrefix(data[offset:], d.delimiter):
			t.end, t.isLast = offset, c == eol
			if t.isLast && offset > t.openQuote && data[offset-1] == '\r' && eol != '\r' {
				t.end--
			}
			if t.closeQuote != 0 && len(bytes.TrimLeft(data[t.closeQuote+1:t.end], " ")) > 0 {
				// Text follows the closing quote, so the quotes are literal. If they enclose a line ending, that is an error.
				if bytes.IndexByte(data[t.openQuote:t.closeQuote], eol) >= 0 {
					scan.StrayQuoteOffset = t.closeQuote
					return t, false
				}
				t.closeQuote = 0
			}
			return t, true
		case c == ',' || c == '"' || c == '\n' || c == '\r' && (offset+1 == len(data) || data[offset+1] != '\n'):
			t.isValidCSV = false
		}
	}
}

// ScanRecords appends the end offset of each complete record in data to ends.
func (d *decoder) ScanRecords(ends []uint32, data []byte) (_ []uint32, scan record.ScanResult) {
	if (d.quote == 0 || bytes.IndexByte(data, d.quote) < 0) && (d.escape == 0 || bytes.IndexByte(data, d.escape) < 0) {
		return d.lineLayout.ScanRecords(ends, data)
	}
	specialMask, _ := d.specialBytes.BuildBitmap(nil, data)
	for offset := 0; ; {
		t, ok := d.scanField(data, specialMask, offset, &scan)
		if !ok {
			return ends, scan
		}
		offset = t.end + len(d.delimiter)
		if t.isLast {
			offset = t.end + 1 + bytes.IndexByte(data[t.end:], d.lineLayout.EOL.Byte())
			ends = append(ends, uint32(offset))
		}
	}
}

// NewStep returns a step that converts records to CSV. A quoted field stays quoted.
func (d *decoder) NewStep() format.Step {
	var specialMask record.Bitmap
	var value []byte
	return format.NewRewriteStep(func(out, in *record.Block) error {
		data, offset := in.Data, 0
		specialMask, _ = d.specialBytes.BuildBitmap(specialMask, data)
		buffer := slices.Grow(out.Data, len(data))
		for _, end := range in.Ends {
			for offset < int(end) {
				t, _ := d.scanField(data, specialMask, offset, new(record.ScanResult))
				switch {
				case t.isValidCSV:
					buffer = append(buffer, data[offset:t.end]...)
				case t.closeQuote != 0:
					value = d.appendUnescaped(value[:0], data[t.openQuote+1:t.closeQuote], true)
					buffer = append(record.AppendQuoted(append(buffer, data[offset:t.openQuote]...), value), data[t.closeQuote+1:t.end]...)
				default:
					value = d.appendUnescaped(value[:0], data[offset:t.end], false)
					if bytes.ContainsAny(value, ",\"\r\n") {
						buffer = record.AppendQuoted(buffer, value)
					} else {
						buffer = append(buffer, value...)
					}
				}
				offset = t.end + len(d.delimiter)
				if t.isLast {
					buffer, offset = append(buffer, data[t.end:end]...), int(end)
				} else {
					buffer = append(buffer, ',')
				}
			}
			out.Ends = append(out.Ends, uint32(len(buffer)))
		}
		out.Data = buffer
		return nil
	})
}

// appendUnescaped appends the value of text to dst. An escape before any other letter or digit is kept, as in \N.
func (d dialect) appendUnescaped(dst, text []byte, isQuoted bool) []byte {
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == d.escape && c != 0 && i+1 < len(text) {
			next := text[i+1]
			if letter := strings.IndexByte(escapeLetters, next); letter >= 0 {
				c, i = escapedBytes[letter], i+1
			} else if !isAlphanumeric(next) {
				c, i = next, i+1
			}
		} else if isQuoted && c == d.quote {
			i++
		}
		dst = append(dst, c)
	}
	return dst
}
