package fixed

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A decoder converts fixed-width records to CSV. It trims the padding of a value that matches its column's
// alignment. A misaligned value keeps all its spaces, unquoted, so that a target can reproduce its position.
// If the schema has no columns, each record is a plain line.
type decoder struct {
	schema       *record.Schema
	charset      charset.Charset
	lineLayout   record.Layout
	recordLength int
}

// NewDecoder implements [format.SourceFormat]. It detects the line ending in options.Head.
func (Format) NewDecoder(options format.DecoderOptions) (format.Decoder, error) {
	schema := options.Schema
	d := &decoder{schema: schema, charset: options.Charset, recordLength: schema.RecordLength()}
	if !isFixedLength(schema) {
		d.lineLayout.EOL = detect.InferEOL(maskQuotes(options.Head))
		return d, nil
	}
	following := options.Head[min(schema.Length, len(options.Head)):]
	if !d.charset.NeedsTranscoding() && len(bytes.Trim(following, "\r\n\x1a")) > 0 && (following[0] == '\n' || following[0] == '\r') {
		return nil, &record.Error{
			File: options.FileName, Line: 1, Cause: "record is followed by a line end",
			Hint: fmt.Sprintf("%s is for files that have none; leave it out", option.RecordLength),
		}
	}
	return d, nil
}

// maskQuotes returns text with its quotes replaced by spaces, so that they hide no line ending from detection.
func maskQuotes(text []byte) []byte {
	if bytes.IndexByte(text, '"') < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte{'"'}, []byte{' '})
}

// EOL returns the file's line ending.
func (d *decoder) EOL() record.EOL { return d.lineLayout.EOL }

// ScanRecords appends the end offset of each complete record in data to ends. The caller must append an LF
// to each fixed-length record before passing it to another method.
func (d *decoder) ScanRecords(ends []uint32, data []byte) ([]uint32, record.ScanResult) {
	if !isFixedLength(d.schema) {
		return d.lineLayout.ScanRecords(ends, data)
	}
	r := charset.LengthCounter{Charset: d.charset}
	for offset := 0; ; {
		n, encodedLength := r.MeasurePrefix(data[offset:], d.recordLength)
		// A record that ends inside a character is returned, so that a later step rejects it with its record number.
		if n == 0 || encodedLength < d.recordLength && offset+n == len(data) {
			return ends, record.ScanResult{}
		}
		offset += n
		ends = append(ends, uint32(offset))
	}
}

// IsBlank reports whether row contains only spaces. Without columns, no row is blank.
func (d *decoder) IsBlank(row []byte) bool {
	for _, c := range row {
		if c != ' ' && c != '\r' && c != '\n' && c != '\x1a' {
			return false
		}
	}
	return len(d.schema.Columns) > 0
}

func (d *decoder) splitEOL(row []byte) (text, eol []byte) {
	if isFixedLength(d.schema) {
		return row[:len(row)-1], lineFeed
	}
	return d.lineLayout.SplitEOL(row)
}

var lineFeed = []byte{'\n'}

// InferColumns sets the alignment of each schema column that has none: right if every sample value that is
// shorter than its field is a right-aligned number, and otherwise left.
func (d *decoder) InferColumns(sample *record.Block) {
	if !slices.ContainsFunc(d.schema.Columns, func(c record.Column) bool { return c.Align == "" }) {
		return
	}
	splitter := d.newFieldSplitter()
	left, right := make([]bool, len(splitter.spans)), make([]bool, len(splitter.spans))
	for row := range sample.Len() {
		text, _ := d.splitEOL(sample.Record(row))
		if cause, _ := splitter.computeRecordSpans(text); cause != "" {
			continue
		}
		for i, s := range splitter.recordSpans {
			field := text[s.start:s.end]
			if value := bytes.Trim(field, " "); len(value) > 0 && len(value) < len(field) {
				right[i] = true
				left[i] = left[i] || field[len(field)-1] == ' ' || !scalar.IsNumber(value)
			}
		}
	}
	for i := range d.schema.Columns {
		if c := &d.schema.Columns[i]; c.Align == "" && right[i] && !left[i] {
			c.Align = record.AlignRight
		} else if c.Align == "" {
			c.Align = record.AlignLeft
		}
	}
}

// NewStep returns a step that converts records to CSV.
func (d *decoder) NewStep() format.Step {
	if len(d.schema.Columns) == 0 {
		return d.checkLines
	}
	return format.NewRewriteStep(d.newFieldSplitter().convertBlock)
}

func (d *decoder) checkLines(in *record.Block) (*record.Block, error) {
	r := charset.LengthCounter{Charset: d.charset}
	for row := range in.Len() {
		switch text, _ := d.splitEOL(in.Record(row)); {
		case bytes.ContainsAny(text, "\r\n"):
			return nil, in.RowErrorAt(row, "record contains a line end", fmt.Sprintf("check the %s, or name the fields with %s", option.RecordLength, option.Widths))
		case r.Measure(text) != d.recordLength && !d.schema.Ragged:
			return nil, in.RowErrorAt(row, fmt.Sprintf("record has %d bytes, the layout has %d", r.Measure(text), d.recordLength),
				fmt.Sprintf("check the %s, and that the file is complete", option.RecordLength))
		}
	}
	return in, nil
}

// A span is the byte range and the alignment of a field in a record.
type span struct {
	start, end                    int
	isRightAligned, isAutoAligned bool
}

type fieldSplitter struct {
	*decoder
	lengthCounter      charset.LengthCounter
	spans, recordSpans []span

	nonSpaceMask, specialMask, nonASCIIMask record.Bitmap
}

func (d *decoder) newFieldSplitter() *fieldSplitter {
	c := &fieldSplitter{decoder: d, lengthCounter: charset.LengthCounter{Charset: d.charset}}
	for _, column := range d.schema.Columns {
		c.spans = append(c.spans, span{column.Start, column.Start + column.Width, column.Align == record.AlignRight, column.Align == record.AlignAuto})
	}
	return c
}

var (
	nonASCII         = record.NewByteSet("\x80")
	csvSpecial       = record.NewByteSet(",\"\r\n")
	getNonSpaceBytes = sync.OnceValue(func() *record.ByteSet {
		var members []byte
		for c := range 0x81 {
			if c != ' ' {
				members = append(members, byte(c))
			}
		}
		return record.NewByteSet(string(members))
	})
)

func (c *fieldSplitter) convertBlock(out, in *record.Block) error {
	var hasNonASCII bool
	c.nonSpaceMask, _ = getNonSpaceBytes().BuildBitmap(c.nonSpaceMask, in.Data)
	c.specialMask, _ = csvSpecial.BuildBitmap(c.specialMask, in.Data)
	c.nonASCIIMask, hasNonASCII = nonASCII.BuildBitmap(c.nonASCIIMask, in.Data)
	data, base := record.WithPadding(in.Data), 0
	// Columns may overlap, and a field of only quotes doubles in length.
	maxRecordSize, growth := record.PaddingBytes+4, 2
	if c.charset.NeedsTranscoding() {
		growth = utf8.UTFMax // also covers quotes, which decode to one byte
	}
	for _, s := range c.spans {
		maxRecordSize += growth*(s.end-s.start) + 3
	}
	out.Data = slices.Grow(out.Data, len(in.Data)+len(c.spans)*in.Len())
	for row, end := range in.Ends {
		text, eol := c.splitEOL(in.Data[base:end])
		spans, stop := c.spans, base+len(text)
		if len(text) != c.recordLength || c.charset.IsUTF16() || hasNonASCII && c.nonASCIIMask.NextSetBit(base, stop) < stop {
			if cause, hint := c.computeRecordSpans(text); cause != "" {
				return in.RowErrorAt(row, cause, hint)
			}
			spans = c.recordSpans
		}
		start := len(out.Data)
		buffer := slices.Grow(out.Data, maxRecordSize)
		buffer = c.appendFields(buffer, data, base, spans, c.specialMask.NextSetBit(base, stop) < stop)
		if len(buffer)-start == len(spans) {
			buffer = slices.Insert(buffer, start, '"', '"') // a reader would skip a blank row
		}
		buffer[len(buffer)-1] = eol[0]
		if len(eol) > 1 {
			buffer = append(buffer, eol[1])
		}
		out.Data, out.Ends, base = buffer, append(out.Ends, uint32(len(buffer))), int(end)
	}
	return nil
}

// appendFields appends each field of the record at data[base:], followed by a comma. dst must have the capacity.
func (c *fieldSplitter) appendFields(dst, data []byte, base int, spans []span, hasSpecial bool) []byte {
	buffer, offset, nonSpaceMask := dst[:cap(dst)], len(dst), c.nonSpaceMask
	for _, s := range spans {
		from, end := base+s.start, base+s.end
		lo, hi := from, from
		if width := s.end - s.start; width > record.MinLoadedBits {
			lo, hi = c.findWideValue(from, end)
		} else if w := nonSpaceMask.LoadBits(from) & (1<<(width&63) - 1); w != 0 {
			lo, hi = from+bits.TrailingZeros64(w), from+bits.Len64(w)
		}
		right := s.isRightAligned || s.isAutoAligned && hi > lo && hi-lo < end-from && isPlainNumber(data[lo:hi])
		needsQuotes := hasSpecial && c.specialMask.NextSetBit(lo, hi) < hi
		if hi > lo && (right && hi != end || !right && lo != from) {
			if right || !needsQuotes {
				hi = end
			}
			if !right || !needsQuotes {
				lo = from
			}
		}
		if needsQuotes {
			offset = len(record.AppendQuoted(buffer[:offset], data[lo:hi]))
		} else {
			record.CopyPadded(buffer[offset:], data[lo:], hi-lo)
			offset += hi - lo
		}
		buffer[offset] = ','
		offset++
	}
	return buffer[:offset]
}

func isPlainNumber(value []byte) bool {
	_, ok := scalar.ParseNumber(value)
	return ok
}

// findWideValue returns the range of the non-space bytes of a field that is wider than record.WindowBits.
func (c *fieldSplitter) findWideValue(from, end int) (lo, hi int) {
	lo = c.nonSpaceMask.NextSetBit(from, end)
	if lo == end {
		return from, from
	}
	for hi = end; ; hi -= record.MinLoadedBits {
		start := max(hi-record.MinLoadedBits, lo)
		if w := c.nonSpaceMask.LoadBits(start) & (1<<(hi-start) - 1); w != 0 {
			return lo, start + bits.Len64(w)
		}
	}
}

// computeRecordSpans sets c.recordSpans for a record that is short, long or not ASCII. If the record is
// invalid, it returns the cause and a hint.
func (c *fieldSplitter) computeRecordSpans(text []byte) (cause, hint string) {
	columns, size := c.schema.Columns, c.lengthCounter.Measure(text)
	isASCII := !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf })
	if !isASCII && !c.charset.NeedsTranscoding() {
		hint = "; widths count bytes, and the record has characters that take several"
	}
	if size < c.recordLength && !c.schema.Ragged && !c.IsBlank(text) {
		cause = fmt.Sprintf("record has %d bytes, the layout has %d", size, c.recordLength)
		if i := slices.IndexFunc(columns, func(c record.Column) bool { return c.Start+c.Width > size }); i >= 0 {
			cause += fmt.Sprintf(": column %q is truncated", columns[i].Name)
		}
		return cause, fmt.Sprintf("check that the file is complete; if its lines lost their last spaces, add %s%s", option.AllowShort, hint)
	}
	if n, _ := c.lengthCounter.MeasurePrefix(text, c.recordLength); size > c.recordLength && (!isASCII || len(bytes.TrimLeft(text[n:], " ")) > 0) {
		return fmt.Sprintf("record has %d bytes, the layout has %d: %s follows column %q", size, c.recordLength, record.QuoteExcerpt(text[n:]), columns[len(columns)-1].Name),
			fmt.Sprintf("check the widths, or add a column for the rest; records with no line ends need %s%s", option.RecordLength, hint)
	}
	c.recordSpans = append(c.recordSpans[:0], c.spans...)
	offset, encodedOffset := 0, 0
	findOffset := func(targetOffset int) (int, bool) {
		if targetOffset < encodedOffset {
			offset, encodedOffset = 0, 0
		}
		n, encodedLength := c.lengthCounter.MeasurePrefix(text[offset:], targetOffset-encodedOffset)
		offset, encodedOffset = offset+n, encodedOffset+encodedLength
		return offset, offset == len(text) || encodedOffset == targetOffset && (utf8.RuneStart(text[offset]) || !utf8.Valid(text))
	}
	for i := range c.recordSpans {
		s := &c.recordSpans[i]
		var isValidStart, isValidEnd bool
		s.start, isValidStart = findOffset(s.start)
		s.end, isValidEnd = findOffset(s.end)
		if !isValidStart || !isValidEnd {
			return fmt.Sprintf("the edge of column %q falls inside a character", columns[i].Name),
				fmt.Sprintf("check the widths, which count bytes, and the %s", option.Encoding)
		}
	}
	return "", ""
}
