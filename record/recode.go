package record

import (
	"bytes"
	"slices"
)

// A Recoder rewrites records in a different layout or column order. A field whose value is the same
// in the new layout is copied unchanged.
type Recoder struct {
	From  *Table
	To    Layout
	Order []int // for each output column, its index in From, or -1 for an empty field; nil keeps the order and allows any field count

	fields  Fields
	offsets []uint32
	scratch []byte
}

// Recode replaces the contents of out with the records of in.
func (r *Recoder) Recode(out, in *Block) error {
	out.Reset()
	switch {
	case r.From.IsPlainLines() && !r.To.IsPlainLines() && r.From.EOL.Byte() == r.To.EOL.Byte():
		r.quoteLines(out, in)
	case r.From.IsPlainLines() || r.To.IsPlainLines():
		r.recodeLines(out, in)
	case r.Order == nil:
		r.recodeFields(out, in)
	default:
		return r.reorderColumns(out, in)
	}
	return nil
}

// quoteLines is the fast path of recodeLines for plain lines to a table with the same line end. It
// searches the whole block, not each line, for the bytes that need quotes.
func (r *Recoder) quoteLines(out, in *Block) {
	data, dst := in.Data, slices.Grow(out.Data, len(in.Data)+2*in.Len())
	delimiter, quote := byteFinder{target: r.To.Delimiter, offset: -1}, byteFinder{target: '"', offset: -1}
	otherEOL := byteFinder{target: '\r' + '\n' - r.From.EOL.Byte(), offset: -1}
	start := 0
	for _, end := range in.Ends {
		line := data[start:end]
		text, eol := r.From.SplitEOL(line)
		switch textEnd := start + len(text); {
		case quote.findNext(data, start) < textEnd:
			dst = append(AppendQuoted(dst, text), eol...)
		case len(text) == 0 || text[0] == ' ' || text[len(text)-1] == ' ' || delimiter.findNext(data, start) < textEnd || otherEOL.findNext(data, start) < textEnd:
			dst = append(append(append(dst, '"'), text...), '"', eol[0])
			if len(eol) > 1 {
				dst = append(dst, eol[1])
			}
		default:
			dst = append(dst, line...)
		}
		out.Ends = append(out.Ends, uint32(len(dst)))
		start = int(end)
	}
	out.Data = dst
}

// A byteFinder caches the offset of the next occurrence of one byte.
type byteFinder struct {
	target byte
	offset int
}

func (s *byteFinder) findNext(data []byte, from int) int {
	if s.offset < from {
		s.searchFrom(data, from)
	}
	return s.offset
}

func (s *byteFinder) searchFrom(data []byte, from int) {
	s.offset = from + bytes.IndexByte(data[from:], s.target)
	if s.offset < from {
		s.offset = len(data)
	}
}

// recodeLines converts plain lines to a table of one column, or the reverse.
func (r *Recoder) recodeLines(out, in *Block) {
	for i := range in.Ends {
		text, _ := r.From.SplitEOL(in.Record(i))
		value := r.From.Unquote(text, &r.scratch)
		if r.To.IsPlainLines() {
			out.Data = append(out.Data, value...)
		} else {
			out.Data = r.To.AppendValue(out.Data, value)
		}
		r.endRecord(out, in.Record(i))
	}
}

func (r *Recoder) recodeFields(out, in *Block) {
	r.offsets, _ = r.From.ScanFields(r.offsets[:0], in.Data)
	if r.From.EOL.Byte() == r.To.EOL.Byte() && r.From.Delimiter != ' ' && r.To.Delimiter != ' ' && bytes.IndexByte(in.Data, r.To.Delimiter) < 0 {
		// No field can need new quotes, so only the delimiters change.
		out.Data, out.Ends = append(out.Data, in.Data...), append(out.Ends, in.Ends...)
		var replacements [256]byte
		replacements[r.From.Delimiter], replacements[r.To.EOL.Byte()] = r.To.Delimiter, r.To.EOL.Byte()
		data := out.Data
		for _, fieldEnd := range r.offsets {
			data[fieldEnd-1] = replacements[data[fieldEnd-1]]
		}
		return
	}
	start, row := uint32(0), 0
	for _, fieldEnd := range r.offsets {
		if fieldEnd != in.Ends[row] {
			out.Data = append(r.appendField(out.Data, in.Data[start:fieldEnd-1]), r.To.Delimiter)
		} else {
			last, _ := r.From.SplitEOL(in.Data[start:fieldEnd])
			out.Data = r.appendField(out.Data, last)
			r.endRecord(out, in.Record(row))
			row++
		}
		start = fieldEnd
	}
}

func (r *Recoder) reorderColumns(out, in *Block) error {
	if err := r.fields.Split(r.From, in); err != nil {
		return err
	}
	for row := range in.Ends {
		for i, column := range r.Order {
			if i > 0 {
				out.Data = append(out.Data, r.To.Delimiter)
			}
			if column >= 0 {
				out.Data = r.appendField(out.Data, r.fields.Raw(row, column))
			}
		}
		r.endRecord(out, in.Record(row))
	}
	return nil
}

func (r *Recoder) appendField(dst, raw []byte) []byte {
	for _, c := range raw {
		if c == r.To.Delimiter || c == '\n' || c == '\r' {
			if r.From.IsQuoted(raw) && r.To.Delimiter != ' ' {
				break
			}
			return r.To.AppendValue(dst, r.From.Unquote(raw, &r.scratch))
		}
	}
	return append(dst, raw...)
}

// endRecord terminates the output record with the line end of source if r.To allows it, and otherwise with r.To.EOL.
func (r *Recoder) endRecord(out *Block, source []byte) {
	if _, eol := r.From.SplitEOL(source); bytes.HasSuffix(eol, []byte{r.To.EOL.Byte()}) {
		out.Data = append(out.Data, eol...)
	} else {
		out.Data = append(out.Data, r.To.EOL.String()...)
	}
	out.EndNonBlankRecord(r.To)
}
