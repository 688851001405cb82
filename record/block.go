package record

import (
	"bytes"
	"os"
	"slices"
)

// BlockSize is the default size of a block in bytes. A block, its field index and its output fit
// in a 1 MiB L2 cache.
const BlockSize = 256 << 10

// A Block is a sequence of complete records, each with its line end. Blocks are reused, so a slice of
// Data is valid only until the block is refilled.
type Block struct {
	Data   []byte
	Ends   []uint32 // the offset just past each record
	Origin Origin

	raw *Block // storage for Origin.Raw
}

// An Origin identifies the input and the lines from which a block's records were read.
type Origin struct {
	Name  string  // the input's name in error messages
	Index int     // the zero-based index of the input within its source
	Line  int64   // the line of the first record; zero if unknown
	Lines []int64 // each record's line number if records were dropped or rewritten; otherwise empty

	OneLinePerRecord bool   // no record spans lines
	Raw              *Block // the original records, if they have been rewritten

	// IsPreamble marks a block of title or header rows, from a source that returns every row of its inputs.
	IsPreamble bool
	// Decode, if not nil, converts the block's rows to records of the source's table. It may be
	// called from any goroutine, and may leave the block empty. See [DeferredSource].
	Decode func(*Block) error

	// File, if not nil, contains the same bytes as Data at Offset, so a sink may use a zero-copy
	// transfer. It may already be closed.
	File   *os.File
	Offset int64
}

// Len returns the number of records.
func (b *Block) Len() int { return len(b.Ends) }

// Start returns the offset of record i. Start(Len()) is the length of the data.
func (b *Block) Start(i int) int {
	if i == 0 {
		return 0
	}
	return int(b.Ends[i-1])
}

// Record returns record i, with its line end.
func (b *Block) Record(i int) []byte { return b.Data[b.Start(i):b.Ends[i]] }

// Reset empties the block and keeps its capacity.
func (b *Block) Reset() {
	b.Data, b.Ends = b.Data[:0], b.Ends[:0]
	b.Origin = Origin{Lines: b.Origin.Lines[:0]}
}

// ResetFrom empties b for records derived from src. The caller must append each record's line number to Origin.Lines.
func (b *Block) ResetFrom(src *Block) {
	b.Reset()
	b.Origin.Name, b.Origin.Index, b.Origin.Raw = src.Origin.Name, src.Origin.Index, src.Origin.Raw
}

// CopyOriginFrom gives b the origin of src. Their records must correspond one to one.
func (b *Block) CopyOriginFrom(src *Block) {
	lines := append(b.Origin.Lines[:0], src.Origin.Lines...)
	if len(lines) == 0 && !src.Origin.OneLinePerRecord {
		lines = src.appendLineNumbers(lines)
	}
	b.Origin = src.Origin
	b.Origin.Lines, b.Origin.File, b.Origin.Decode = lines, nil, nil
	if b.Origin.Raw == nil && src.Origin.Line+int64(len(lines)) > 0 {
		b.Origin.Raw = src
	}
}

// Decode completes the decoding of a block from a [DeferredSource]. It does nothing for other blocks.
func (b *Block) Decode() error {
	decode := b.Origin.Decode
	if decode == nil {
		return nil
	}
	b.Origin.Decode = nil
	return decode(b)
}

// MoveToRaw moves the records to a block that b owns, and returns that block. The caller can then
// refill b with converted records and reference the originals in Origin.Raw.
func (b *Block) MoveToRaw() *Block {
	raw := b.raw
	if raw == nil {
		raw = new(Block)
	}
	*raw, *b = *b, *raw
	raw.raw, b.raw = nil, raw
	return raw
}

// Swap exchanges the records and origins of b and other.
func (b *Block) Swap(other *Block) {
	*b, *other = *other, *b
	b.raw, other.raw = other.raw, b.raw
}

// Slice makes view share the records in [from, to) and returns it. It returns b if the range covers every record.
func (b *Block) Slice(view *Block, from, to int) *Block {
	if to-from == b.Len() {
		return b
	}
	start := b.Start(from)
	view.Data, view.Ends = b.Data[start:b.Start(to):b.Start(to)], view.Ends[:0]
	for _, end := range b.Ends[from:to] {
		view.Ends = append(view.Ends, end-uint32(start))
	}
	view.Origin = Origin{Name: b.Origin.Name, Index: b.Origin.Index, Raw: b.Origin.Raw}
	if len(b.Origin.Lines) > 0 {
		view.Origin.Lines = b.Origin.Lines[from:to:to]
	} else if b.Origin.OneLinePerRecord {
		view.Origin.Line, view.Origin.OneLinePerRecord = b.Origin.Line+int64(from), true
	}
	return view
}

// Append adds a record, which must have its line end.
func (b *Block) Append(record []byte) {
	b.Data = append(b.Data, record...)
	b.EndRecord()
}

// EndRecord ends a record that consists of the bytes appended to Data since the previous record.
func (b *Block) EndRecord() { b.Ends = append(b.Ends, uint32(len(b.Data))) }

// EndNonBlankRecord is like EndRecord, but quotes the first field of a row whose fields are all empty,
// because a reader would skip that row as blank.
func (b *Block) EndNonBlankRecord(l Layout) {
	if start := b.Start(b.Len()); !l.IsPlainLines() && (b.Data[start] <= ' ' || b.Data[start] == l.Delimiter) && l.IsBlank(b.Data[start:]) {
		b.Data = slices.Insert(b.Data, start, '"', '"')
	}
	b.EndRecord()
}

// AppendRange appends the records of src with indexes in [lo, hi).
func (b *Block) AppendRange(src *Block, lo, hi int) {
	shift := uint32(len(b.Data) - src.Start(lo))
	b.Data = append(b.Data, src.Data[src.Start(lo):src.Start(hi)]...)
	for _, end := range src.Ends[lo:hi] {
		b.Ends = append(b.Ends, end+shift)
	}
}

// AppendRows is like AppendRange, but also copies the line numbers in src.Origin.Lines.
func (b *Block) AppendRows(src *Block, lo, hi int) {
	b.AppendRange(src, lo, hi)
	if len(src.Origin.Lines) > 0 {
		b.Origin.Lines = append(b.Origin.Lines, src.Origin.Lines[lo:hi]...)
	}
}

// Line returns the line on which record i begins, or zero if that is unknown.
func (b *Block) Line(i int) int64 {
	switch {
	case len(b.Origin.Lines) > 0:
		return b.Origin.Lines[i]
	case b.Origin.Line == 0:
		return 0
	case b.Origin.OneLinePerRecord:
		return b.Origin.Line + int64(i)
	}
	return b.Origin.Line + int64(bytes.Count(b.Data[:b.Start(i)], b.Data[len(b.Data)-1:]))
}

// StoreLineNumbers fills Origin.Lines, so that errors report correct lines after the block is modified.
func (b *Block) StoreLineNumbers() {
	b.Origin.File = nil
	if len(b.Origin.Lines) == 0 {
		b.Origin.Lines = b.appendLineNumbers(b.Origin.Lines)
	}
}

func (b *Block) appendLineNumbers(lines []int64) []int64 {
	for i, line := 0, b.Origin.Line; i < b.Len() && line > 0; i++ {
		lines = append(lines, line)
		if b.Origin.OneLinePerRecord {
			line++
		} else {
			line += int64(bytes.Count(b.Record(i), b.Data[len(b.Data)-1:]))
		}
	}
	return lines
}

// DropBlankRows removes the rows that are blank in layout l. Plain lines are never removed.
func (b *Block) DropBlankRows(l Layout) {
	if !l.IsPlainLines() && b.HasBlankRow(l) {
		b.DropRows(l.IsBlank)
	}
}

// DropRows calls shouldDrop on each row in order, and removes the rows for which it returns true.
func (b *Block) DropRows(shouldDrop func(row []byte) bool) {
	b.StoreLineNumbers()
	lines := b.Origin.Lines
	start, size, keptCount := uint32(0), 0, 0
	for i, end := range b.Ends {
		if row := b.Data[start:end]; !shouldDrop(row) {
			size += copy(b.Data[size:], row)
			b.Ends[keptCount] = uint32(size)
			if len(lines) > 0 {
				lines[keptCount] = lines[i]
			}
			keptCount++
		}
		start = end
	}
	b.Data, b.Ends, b.Origin.Lines = b.Data[:size], b.Ends[:keptCount], lines[:min(keptCount, len(lines))]
}

// HasBlankRow reports whether any row is blank in layout l.
func (b *Block) HasBlankRow(l Layout) bool {
	data, start := b.Data, uint32(0)
	for _, end := range b.Ends {
		if c := data[start]; (c <= ' ' || c == l.Delimiter) && l.IsBlank(data[start:end]) {
			return true
		}
		start = end
	}
	return false
}

// ErrorAt returns an error with the file name and line number of record i.
func (b *Block) ErrorAt(i int, cause, hint string) *Error {
	return &Error{File: b.Origin.Name, Line: b.Line(i), Cause: cause, Hint: hint}
}

// RowErrorAt is like ErrorAt, but marks the error as a bad row, which a [Rejecter] may accept.
func (b *Block) RowErrorAt(i int, cause, hint string) *Error {
	rowErr := b.ErrorAt(i, cause, hint)
	rowErr.BadRow = true
	return rowErr
}
