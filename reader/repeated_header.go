package reader

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// A RepeatedHeaderPolicy selects how to handle a row that equals the header of its file, as after cat.
type RepeatedHeaderPolicy string

// The values of RepeatedHeaderPolicy. With the zero value, such a row is dropped if it cannot be a
// record, and is otherwise an error.
const (
	DropRepeatedHeader RepeatedHeaderPolicy = "drop"
	KeepRepeatedHeader RepeatedHeaderPolicy = "keep"
)

// A rowPrefixFilter excludes, by their first two bytes, nearly all rows that are records. It is
// indexed by the first byte, and has bit c%32 for each second byte c, so it ignores the case of letters.
type rowPrefixFilter [256]uint32

// add makes the filter pass the rows that start with text, in either letter case.
func (p *rowPrefixFilter) add(text []byte) {
	if len(text) == 0 {
		return
	}
	secondBytes := ^uint32(0)
	if len(text) > 1 {
		secondBytes = 1 << (text[1] % 32)
	}
	p[text[0]] |= secondBytes
	if text[0] >= 'A' {
		p[text[0]^0x20] |= secondBytes
	}
}

// mayMatch reports whether a row, which has at least its line end, passes.
func (p *rowPrefixFilter) mayMatch(row []byte) bool {
	if row[0] == '"' && len(row) > 2 {
		row = row[1:]
	}
	mask := p[row[0]]
	return mask != 0 && (len(row) < 2 || mask>>(row[1]%32)&1 != 0)
}

// findCandidate returns the index of the first row of b, from first on, that passes, or b.Len().
func (p *rowPrefixFilter) findCandidate(b *record.Block, first int) int {
	data, start := b.Data, uint32(b.Start(first))
	for i, end := range b.Ends[first:] {
		if p[data[start]] != 0 && p.mayMatch(data[start:end]) {
			return first + i
		}
		start = end
	}
	return b.Len()
}

// newRowPrefixFilter returns the filter for blank rows, for a DOS end-of-file byte, and for the names of f's header in any order.
func (f *file) newRowPrefixFilter() *rowPrefixFilter {
	filter := new(rowPrefixFilter)
	filter.add([]byte{dosEOF})
	for _, startOfBlankRow := range []byte{' ', '\r', '\n', f.layout.Delimiter} {
		filter[startOfBlankRow] = ^uint32(0)
	}
	filter['"'] = ^uint32(0) // mayMatch tests the bytes after it
	if len(f.headerText) > 0 {
		filter.add([]byte(utf8BOM))
		filter.add(bytes.TrimPrefix(f.headerText, []byte{'"'}))
		for _, name := range f.table.Columns {
			filter.add([]byte(name))
		}
	}
	return filter
}

// A rowClass says whether a row that is not blank is a record.
type rowClass uint8

const (
	recordRow         rowClass = iota
	dosEOFRow                  // only end-of-file bytes
	identicalHeader            // the header's bytes
	reformattedHeader          // the header's names with other quotes or letter case
	reorderedHeader            // the header's names in another order
)

func (f *file) classifyRow(row []byte) rowClass {
	isTable := f.decoder != nil || !f.layout.IsPlainLines()
	switch {
	case isTable && row[0] == dosEOF && len(bytes.Trim(row, "\x1a\r\n")) == 0:
		return dosEOFRow
	case detect.IsRepeatedHeader(row, f.headerText):
		return identicalHeader
	case len(f.headerText) == 0 || f.decoder != nil || !isTable || len(row) > 2*len(f.headerText)+8:
		return recordRow
	}
	order := detect.AlignHeaderRow(f.layout, row, f.table.Columns)
	switch {
	case order == nil:
		return recordRow
	case slices.IsSorted(order):
		return reformattedHeader
	}
	return reorderedHeader
}

// dropNonRecords removes repeated headers and DOS end-of-file rows from b, and blank rows unless they are kept.
// The serial part of reading runs it, so the common case is one table lookup per row.
func (f *file) dropNonRecords(b *record.Block) error {
	dropsBlanks := !f.options.KeepEmpty && (f.decoder != nil || !f.layout.IsPlainLines())
	if dropsBlanks && f.decoder != nil {
		f.dropBlanks(b)
		dropsBlanks = false
	}
	for i := f.prefixFilter.findCandidate(b, 0); i < b.Len(); i = f.prefixFilter.findCandidate(b, i+1) {
		row := b.Record(i)
		if dropsBlanks && f.layout.IsBlank(row) {
			f.dropBlanks(b)
			dropsBlanks = false
			i-- // the rows before i are unchanged
		} else if f.classifyRow(row) != recordRow {
			if dropsBlanks {
				f.dropBlanks(b)
			}
			return f.dropNonRecordsFrom(b, i)
		}
	}
	return nil
}

func (f *file) dropNonRecordsFrom(b *record.Block, first int) error {
	policy := f.options.RepeatedHeader
	isUnambiguous := policy != KeepRepeatedHeader && detect.IsHeaderDistinctive(f.table)
	switch {
	case policy != "":
	case isUnambiguous:
		policy = DropRepeatedHeader
	case f.table.IsWrappedLines() || f.isValidatedStream():
		policy = KeepRepeatedHeader
	}
	for i := first; i < b.Len(); i++ {
		switch class := f.classifyRow(b.Record(i)); {
		case class == identicalHeader && policy == "":
			return b.ErrorAt(i, "cannot tell whether this row is a record or the header again, as after cat",
				fmt.Sprintf("give ffkit the files themselves, or %s or keep", option.RepeatedHeader.WithValue("drop")))
		case class == reorderedHeader && isUnambiguous:
			return b.ErrorAt(i, "this row is the header with its columns in another order, as after cat",
				fmt.Sprintf("give ffkit the files themselves, and it aligns them; if the row is a record, give %s", option.RepeatedHeader.WithValue("keep")))
		}
	}
	b.DropRows(func(row []byte) bool {
		class := f.classifyRow(row)
		return class == dosEOFRow || class == identicalHeader && policy == DropRepeatedHeader || class == reformattedHeader && isUnambiguous
	})
	return nil
}
