package detect

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A candidate is the sample, split with one candidate delimiter.
type candidate struct {
	record.Layout
	data    []byte
	offsets []uint32 // zero, then the offset just past each field
	rows    []row    // the non-blank rows
}

// A row is a range of a candidate's fields. Its cells are built on demand, because few are inspected.
type row struct {
	candidate            *candidate
	startField, endField int32
	index                int32 // the number of preceding rows, including blank ones
	isPartial            bool  // the row does not end within the sample, so its last field is treated as empty
}

func (d *detector) splitSample(delimiter byte) *candidate {
	p := &candidate{Delimiter: delimiter, EOL: d.eol, data: d.data[d.startOffset:]}
	lines := bytes.Count(p.data, []byte{d.eol.Byte()})
	p.offsets, _ = p.ScanFields(make([]uint32, 1, 1+lines+bytes.Count(p.data, []byte{delimiter})+record.ScanSpareCapacity), p.data)
	p.rows = make([]row, 0, min(len(p.offsets), lines))
	next := row{candidate: p}
	for _, fieldEnd := range p.offsets[1:] {
		next.endField++
		if p.data[fieldEnd-1] == delimiter {
			continue
		}
		if !p.IsBlank(p.data[next.start():fieldEnd]) {
			p.rows = append(p.rows, next)
		}
		next.startField, next.index = next.endField, next.index+1
	}
	// If the first record exceeds the sample or has an unterminated quote, use it as a partial row.
	if len(p.rows) == 0 && next.start() < len(p.data) {
		p.rows = []row{{candidate: p, startField: next.startField, endField: next.endField + 1, isPartial: true}}
	}
	return p
}

func (r row) start() int { return int(r.candidate.offsets[r.startField]) }

func (r row) end() int { return int(r.candidate.offsets[r.endField]) }

// text returns the row without its line end.
func (r row) text() []byte {
	if r.isPartial {
		return r.candidate.data[r.start():]
	}
	text, _ := r.candidate.SplitEOL(r.candidate.data[r.start():r.end()])
	return text
}

func (r row) values() (values []string) {
	for _, c := range r.cells {
		values = append(values, string(c.value))
	}
	return values
}

// endsInConsecutiveIntegers reports whether the last three cells are n, n+1 and n+2, after other cells.
func (r row) endsInConsecutiveIntegers() bool {
	const length = 3
	if r.width() <= length {
		return false
	}
	previous := 0
	for i := range length {
		n, err := strconv.Atoi(string(r.cell(r.width() - length + i).value))
		if err != nil || i > 0 && n != previous+1 {
			return false
		}
		previous = n
	}
	return true
}

func (r row) width() int { return int(r.endField - r.startField) }

func (r row) cell(column int) cell {
	p, last := r.candidate, column == r.width()-1
	if last && r.isPartial {
		return cell{}
	}
	start, end := p.offsets[int(r.startField)+column], p.offsets[int(r.startField)+column+1]
	raw := p.data[start : end-1]
	if last {
		raw, _ = p.SplitEOL(p.data[start:end])
	}
	var scratch []byte
	c := cell{value: p.Unquote(raw, &scratch)}
	if trimmed := ascii.TrimSpaces(raw); len(trimmed) > 0 && trimmed[0] == '"' {
		c.quoted = len(c.value) < len(trimmed)
		c.hasRedundantQuotes, c.isMalformed = c.quoted && !p.NeedsQuotes(c.value), !c.quoted
	}
	return c
}

func (r row) cells(yield func(int, cell) bool) {
	for column := 0; column < r.width() && yield(column, r.cell(column)); column++ {
	}
}

// hasCell reports whether matches returns true for any cell.
func (r row) hasCell(matches func(cell) bool) bool {
	for _, c := range r.cells {
		if matches(c) {
			return true
		}
	}
	return false
}

// hasMalformedCell reports whether any field has text after its closing quote, which suggests a wrong delimiter.
func (p *candidate) hasMalformedCell() bool {
	return bytes.IndexByte(p.data, '"') >= 0 &&
		slices.ContainsFunc(p.rows, func(r row) bool { return r.hasCell(func(c cell) bool { return c.isMalformed }) })
}

func (p *candidate) width() int {
	if len(p.rows) == 0 {
		return 0
	}
	return p.rows[0].width()
}

// countRowsWithWidth returns the number of rows that have width fields.
func countRowsWithWidth(rows []row, width int) (n int) {
	for _, r := range rows {
		if r.width() == width {
			n++
		}
	}
	return n
}

func (p *candidate) startsWithGeneratedName() bool {
	return p.width() > 0 && bytes.IndexByte(p.rows[0].text(), '_') >= 0 && record.IsGeneratedHeader(p.rows[0].values())
}

func (p *candidate) isSingleColumn() bool {
	if p.width() != 1 || countRowsWithWidth(p.rows, 1) != len(p.rows) {
		return false
	}
	first, rest := p.rows[0].cell(0), p.rows[1:]
	if first.quoted && p.Delimiter == ',' {
		return true
	}
	// If the first row named several columns, a value such as 1,200 below it would be two numbers.
	if len(rest) == 0 || first.kind() != scalar.TextKind || bytes.ContainsAny(first.value, record.Delimiters) {
		return false
	}
	return !slices.ContainsFunc(rest, func(r row) bool {
		return r.cell(0).kind() == scalar.TextKind && !r.cell(0).isMeasureUnder(first)
	})
}

// isNamedTextColumn reports whether the rows are single texts below a common column name.
func (p *candidate) isNamedTextColumn() bool {
	if p.Delimiter != ',' || len(p.rows) < 2 || !isCommonName(p.rows[0].text()) {
		return false
	}
	hasDelimiter := func(r row) bool {
		return r.width() > 1 || !r.isFullyQuoted() && bytes.ContainsAny(r.text(), record.Delimiters)
	}
	return !slices.ContainsFunc(p.rows, hasDelimiter) && scoreHeader(p.rows).commonNameCount > 0
}

// startsWithQuotedRow reports whether the first row has several cells and all are quoted, as in a header that ffkit writes.
func (p *candidate) startsWithQuotedRow() bool {
	return p.width() > 1 && p.rows[0].isFullyQuoted()
}

func (r row) isFullyQuoted() bool {
	return !r.hasCell(func(c cell) bool { return !c.quoted })
}

// isQuotedAboveUnquotedText reports whether every cell of the first row is quoted, some redundantly, and a later
// row has unquoted text.
func isQuotedAboveUnquotedText(rows []row) bool {
	isUnquotedText := func(c cell) bool { return !c.quoted && c.kind() == scalar.TextKind }
	return rows[0].isFullyQuoted() && rows[0].hasCell(func(c cell) bool { return c.hasRedundantQuotes }) &&
		slices.ContainsFunc(rows[1:], func(r row) bool { return r.hasCell(isUnquotedText) })
}

func (p *candidate) hasUniformWidth() bool {
	return p.width() > 1 && countRowsWithWidth(p.rows, p.width()) == len(p.rows)
}

func (p *candidate) hasHeaderWithMajorityWidth() bool {
	if p.width() < 2 || !p.rows[0].canBeHeader() {
		return false
	}
	matchingCount := countRowsWithWidth(p.rows[1:], p.width())
	for _, r := range p.rows[1:] {
		// Some programs end each record with a delimiter, but not the header.
		if r.width() == p.width()+1 && len(r.cell(p.width()).value) == 0 {
			matchingCount++
		}
	}
	return 2*matchingCount >= len(p.rows)-1
}

func (r row) countNonEmptyCells() (n int) {
	for _, c := range r.cells {
		if len(c.value) > 0 {
			n++
		}
	}
	return n
}

// canBeHeader reports whether the non-empty cells are two or more distinct texts or years.
func (r row) canBeHeader() bool {
	if r.width() < 2 {
		return false
	}
	seen := make(map[string]bool, r.width())
	for _, c := range r.cells {
		if len(c.value) == 0 {
			continue
		}
		if seen[string(c.value)] || c.kind() == scalar.NumberKind && !c.isYear() || c.kind() == scalar.DateKind {
			return false
		}
		seen[string(c.value)] = true
	}
	return len(seen) >= 2
}
