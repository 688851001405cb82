package detect

import (
	"bytes"
	"slices"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/internal/scalar"
)

// maxTitleRows is the maximum number of non-blank rows in a title.
const maxTitleRows = 20

// A title is the rows of a sample that precede its table.
type title struct {
	rowCount int // without blank rows
	// ambiguous is set if the rows could also be the table's header or records.
	ambiguous bool
}

// isAboveHeader reports whether t has rows, and a conclusive header follows them in p.
func (t title) isAboveHeader(p *candidate) bool {
	return t.rowCount > 0 && scoreHeader(p.rows[t.rowCount:]).isCertainHeader()
}

// findTitle returns the title of the sample, which has no rows if there is none.
func (p *candidate) findTitle() title {
	if len(p.rows) < 2 || p.hasUniformWidth() && isQuotedAboveUnquotedText(p.rows) {
		return title{}
	}
	maxCellCount := 0 // the maximum number of non-empty cells in a row so far, excluding comments
	for i, r := range p.rows[:min(len(p.rows), maxTitleRows+1)] {
		startsTable := r.canBeHeader() && 2*countRowsWithWidth(p.rows[i+1:], r.width()) >= len(p.rows)-i-1
		above := p.rows[:i]
		if i > 0 && startsTable && (r.countNonEmptyCells() > maxCellCount || countRowsWithWidth(above, r.width()) == 0) {
			if decision := scoreHeader(p.rows[i:]); decision.isCertainHeader() {
				return title{i, !isUnambiguousTitle(above, p.rows[i:], decision)}
			}
		}
		// A header with a few empty names is not a title.
		if startsTable && 2*r.countNonEmptyCells() > r.width() {
			if hasBetterHeaderBelow(p.rows[i:]) {
				return title{i + 1, slices.ContainsFunc(p.rows[:i+1], func(r row) bool { return !r.isComment() })}
			}
			break
		}
		if !r.isComment() {
			maxCellCount = max(maxCellCount, r.countNonEmptyCells())
		}
	}
	return p.findCaption()
}

// isUnambiguousTitle reports whether the rows above table[0], a conclusive header, cannot be data.
func isUnambiguousTitle(above, table []row, header headerDecision) bool {
	above = slices.DeleteFunc(slices.Clone(above), row.isComment)
	if len(above) == 0 {
		return true
	}
	for i, r := range above {
		// The row starts another table, or has the same kind of first value as the records.
		isTable := i+1 < len(above) && r.canBeHeader() && above[i+1].countNonEmptyCells() == r.countNonEmptyCells() && scoreHeader(above[i:]).isCertainHeader()
		if isTable || r.countCommonNames() >= 2 || r.hasFirstCellLike(table[1:]) {
			return false
		}
	}
	isSeparated := table[0].index > above[len(above)-1].index+1
	isSingleCells := !slices.ContainsFunc(above, func(r row) bool { return r.countNonEmptyCells() > 1 })
	// One word above numbers may be a record with a placeholder, so dropping rows then needs more evidence.
	return header.score >= 2*conclusiveScore || isSeparated || isSingleCells && (len(above) == 1 || header.commonNameCount > 0) ||
		len(above) == 1 && header.commonNameCount > 0
}

func (r row) countCommonNames() (n int) {
	for _, c := range r.cells {
		if isCommonName(c.value) {
			n++
		}
	}
	return n
}

// hasFirstCellLike reports whether the first cell of r is a number, date or code like the first cells of records.
func (r row) hasFirstCellLike(records []row) bool {
	headerCell, values := r.cell(0), appendNonNullCells(nil, records[:min(len(records), scalar.MaxInferenceRows)], 0)
	kind := headerCell.kind()
	return isMajority(values, func(c cell) bool {
		return kind > scalar.TextKind && c.kind() == kind || haveSameForm(headerCell.value, c.value)
	})
}

// hasBetterHeaderBelow reports whether rows[1] is more likely to be the header than rows[0], as it is
// below a title that has as many cells as the table.
func hasBetterHeaderBelow(rows []row) bool {
	if len(rows) < 3 || rows[0].countCommonNames() >= 2 {
		return false
	}
	second := scoreHeader(rows[1:])
	if !rows[1].canBeHeader() || !second.isCertainHeader() {
		return false
	}
	if rows[0].countCommonNames() > 0 {
		// A label and its value, as in Account;DE123.
		return second.score >= 2*conclusiveScore && rows[0].hasCell(func(c cell) bool { return ascii.HasDigit(c.value) })
	}
	return isProseAbove(rows[0], rows[1]) || second.commonNameCount >= 2 || second.commonNameCount == 1 && rows[0].isComment()
}

// isProseAbove reports whether r has a space after its delimiter, and next does not.
func isProseAbove(r, next row) bool {
	spacedDelimiter := []byte{r.candidate.Delimiter, ' '}
	return bytes.Contains(r.text(), spacedDelimiter) && !bytes.Contains(next.text(), spacedDelimiter)
}

// findCaption returns, as an ambiguous title, the leading comments and single cells above a wider
// table that has no conclusive header.
func (p *candidate) findCaption() title {
	i := slices.IndexFunc(p.rows, func(r row) bool { return !r.isCaption() })
	if i < 1 || i > maxTitleRows {
		return title{}
	}
	table := p.rows[i:]
	width := table[0].width()
	if table[0].countNonEmptyCells() < 2 || 2*countRowsWithWidth(table, width) <= len(table) {
		return title{}
	}
	if countRowsWithWidth(p.rows[:i], width) == i {
		// Rows of the table's width are a title only if they are a sentence, or a phrase that a spreadsheet padded.
		first := p.rows[0]
		isPaddedPhrase := first.countNonEmptyCells() == 1 && bytes.ContainsRune(first.cell(0).value, ' ')
		isSentence := first.isComment() && isProseAbove(first, table[0]) && bytes.Count(first.cell(0).value, []byte{' '}) > 1
		if isSentence {
			return title{i, true}
		}
		if !isPaddedPhrase || !table[0].canBeHeader() || !scoreHeader(table).isHeader {
			return title{}
		}
	}
	return title{i, true}
}

// isCaption reports whether r is a comment, or a text alone in the first cell.
func (r row) isCaption() bool {
	return r.isComment() || r.countNonEmptyCells() == 1 && r.cell(0).kind() == scalar.TextKind
}

// isComment reports whether r starts with a comment prefix. An identifier such as #1001 is not a comment.
func (r row) isComment() bool {
	text := r.text()
	for _, prefix := range []string{"#", "//", "-- "} {
		if rest, found := bytes.CutPrefix(text, []byte(prefix)); found {
			return len(rest) == 0 || !ascii.IsDigit(rest[0]) && rest[0] != r.candidate.Delimiter && !scalar.IsMissingMarker(r.cell(0).value)
		}
	}
	return false
}
