package detect

import (
	"bytes"
	"fmt"
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
)

// A headerScore sums the evidence that a row is a header (positive) or a record (negative).
type headerScore int

// The weight of each kind of evidence, for one column. A name over numbers is conclusive alone, but
// weighs less than a number over numbers, because a word in a numeric column is more common than a
// number as a column name.
const (
	conclusiveScore headerScore = 4 // the minimum absolute score of a decision that is not a guess

	textOverValues     headerScore = 4
	textOverSomeValues headerScore = 3
	textOverCodes      headerScore = 3
	dateOverNonDates   headerScore = 3
	seriesLabel        headerScore = 2 // one of several years, or of consecutive integers
	commonName         headerScore = 2
	unlikeColumn       headerScore = 2 // another letter case, or absent from a column of few values
	maxUnlikeColumns   headerScore = 3 // for the whole row: never conclusive alone
	quotedOverUnquoted headerScore = 1

	emptyCell            headerScore = -1
	textLikeColumn       headerScore = -1 // a cell that is capitalized like its column, and unlike its row
	integerOverFractions headerScore = -1
	singleYear           headerScore = -1
	missingValue         headerScore = -2
	numberOverText       headerScore = -2
	duplicateCell        headerScore = -2
	duplicateRow         headerScore = -2
	maxRecurrence        headerScore = -3 // -1 for each time that the value occurs below
	integerOverNumbers   headerScore = -5
	codeOverCodes        headerScore = -5
	fractionOverNumbers  headerScore = -8
	dateOverDates        headerScore = -8
)

// A headerDecision is the result of scoring the first row of a sample.
type headerDecision struct {
	score           headerScore
	isHeader        bool
	commonNameCount int // the number of cells that are common column names
}

func (v headerDecision) isConclusive() bool {
	return v.score >= conclusiveScore || v.score <= -conclusiveScore
}

func (v headerDecision) isCertainHeader() bool { return v.score >= conclusiveScore }

// scoreHeader decides whether rows[0] is a header, by comparing it with the following rows.
func scoreHeader(rows []row) headerDecision {
	if isQuotedAsHeader(rows) {
		return headerDecision{score: math.MaxInt16, isHeader: true}
	}
	first := rows[0]
	names := first.values()
	var below []row
	repeated := false
	for _, r := range rows[1:min(len(rows), scalar.MaxInferenceRows+1)] {
		if !r.isPartial && AlignHeaderRow(r.candidate.Layout, r.candidate.data[r.start():r.end()], names) != nil {
			repeated = true // left by concatenating files; not evidence about any column
			if len(below) > 0 {
				break // the rows after it may have another column order
			}
		} else if r.width() == first.width() {
			below = append(below, r)
		}
	}
	var v headerDecision
	var unlikeScore headerScore
	isSeries := isLabelSeries(first, below)
	seen := make(map[string]bool, first.width())
	var values []cell
	for column, headerCell := range first.cells {
		values = appendNonNullCells(values[:0], below, column)
		switch kind := headerCell.kind(); {
		case len(headerCell.value) == 0:
			if column > 0 && len(values) > 0 { // an index column often has no name
				v.score += emptyCell
			}
		case kind == scalar.NullKind:
			v.score += missingValue
		case kind == scalar.TextKind:
			score := scoreText(headerCell, values)
			if score >= 0 && isCommonName(headerCell.value) && !isMajority(values, func(c cell) bool { return isCommonName(c.value) }) {
				score += commonName
				v.commonNameCount++
			}
			if score >= 0 && isUnlikeColumn(headerCell, values) {
				unlikeScore += unlikeColumn
			}
			if seen[string(headerCell.value)] {
				score += duplicateCell
			}
			seen[string(headerCell.value)] = true
			v.score += score
		case kind == scalar.NumberKind && isSeries:
			v.score += seriesLabel
		default:
			v.score += scoreTypedValue(headerCell, values)
		}
		if headerCell.hasRedundantQuotes && len(values) > 0 && countCells(values, func(c cell) bool { return c.quoted }) == 0 {
			v.score += quotedOverUnquoted
		}
	}
	if v.commonNameCount == 0 && v.score == conclusiveScore && continuesTextColumn(first, below) {
		v.score += textLikeColumn
	}
	v.score += min(unlikeScore, maxUnlikeColumns)
	if repeated && !v.isCertainHeader() {
		v.score += duplicateRow
	}
	// Most files have a header, so in a row of three or more cells the weakest evidence does not decide.
	v.isHeader = v.score >= 0 || v.score == -1 && first.width() > 2 && !first.hasCell(func(c cell) bool { return c.kind() > scalar.TextKind })
	return v
}

// scoreText scores a text cell of the first row against the non-null values of its column.
func scoreText(headerCell cell, values []cell) headerScore {
	if recurrences := countCells(values, func(c cell) bool { return bytes.Equal(c.value, headerCell.value) }); recurrences > 0 {
		return max(-headerScore(recurrences), maxRecurrence)
	}
	if len(values) == 0 {
		return 0
	}
	if isMajority(values, func(c cell) bool { return haveSameForm(headerCell.value, c.value) }) {
		return codeOverCodes
	}
	switch typed := countCells(values, func(c cell) bool { return c.kind() > scalar.TextKind || c.isMeasureUnder(headerCell) }); {
	case 5*typed >= 4*len(values):
		return textOverValues
	case 2*typed >= len(values):
		return textOverSomeValues
	case !ascii.HasDigit(headerCell.value) && isMajority(values, func(c cell) bool { return haveSameForm(values[0].value, c.value) }):
		return textOverCodes
	}
	return 0
}

// scoreTypedValue scores a number or a date in the first row against the non-null values of its column.
func scoreTypedValue(headerCell cell, values []cell) headerScore {
	kind := headerCell.kind()
	isSameKind := len(values) == 0 || isMajority(values, func(c cell) bool { return c.kind() == kind })
	switch {
	case kind == scalar.DateKind && isSameKind:
		return dateOverDates
	case kind == scalar.DateKind:
		return dateOverNonDates
	case headerCell.isYear() && !isMajority(values, cell.isYear):
		return singleYear
	case !isSameKind:
		return numberOverText
	case ascii.CountLeadingDigits(headerCell.value) == len(headerCell.value):
		if len(values) > 1 && countCells(values, func(c cell) bool { return bytes.ContainsAny(c.value, ".,") }) == len(values) {
			return integerOverFractions
		}
		return integerOverNumbers
	}
	return fractionOverNumbers
}

// isLabelSeries reports whether the numbers of first are the labels of a pivoted table: two or more
// years over other values, or a name followed by three or more consecutive integers.
func isLabelSeries(first row, below []row) bool {
	years, others := 0, 0
	for column, headerCell := range first.cells {
		if headerCell.isYear() && !isMajority(appendNonNullCells(nil, below, column), cell.isYear) {
			years++
		} else if headerCell.kind() == scalar.NumberKind && !headerCell.isYear() {
			others++
		}
	}
	if years >= 2 && others == 0 {
		return true
	}
	return first.cell(0).kind() != scalar.NumberKind && first.endsInConsecutiveIntegers() && len(below) > 0 && !below[0].endsInConsecutiveIntegers()
}

// isUnlikeColumn reports whether headerCell, which is not among values, differs from them in letter case,
func isUnlikeColumn(headerCell cell, values []cell) bool {
	if len(values) < 2 || values[0].kind() != scalar.TextKind {
		return false
	}
	style := getLetterCase(values[0].value)
	if getLetterCase(headerCell.value) != style && countCells(values, func(c cell) bool { return getLetterCase(c.value) == style }) == len(values) {
		return true
	}
	const minValuesPerMember = 4
	distinct := map[string]bool{}
	for _, c := range values {
		distinct[string(c.value)] = true
		if len(distinct)*minValuesPerMember > len(values) {
			return false
		}
	}
	return true
}

// continuesTextColumn reports whether the cells of first differ in letter case, and a capitalized one is
// like all the text below it, as in Smith,absent over Jones,34. The names in a header usually have one letter case.
func continuesTextColumn(first row, below []row) bool {
	capitalized := letterCase{startsUpper: true, hasLower: true}
	isCapitalized := func(c cell) bool { return getLetterCase(c.value) == capitalized }
	if !first.hasCell(func(c cell) bool { return !isCapitalized(c) }) {
		return false
	}
	for column, headerCell := range first.cells {
		values := appendNonNullCells(nil, below, column)
		if isCapitalized(headerCell) && len(values) > 1 && countCells(values, isCapitalized) == len(values) {
			return true
		}
	}
	return false
}

// A letterCase records whether a text starts with an uppercase letter, and whether it contains a lowercase one.
type letterCase struct{ startsUpper, hasLower bool }

func getLetterCase(text []byte) letterCase {
	first, _ := utf8.DecodeRune(text)
	return letterCase{unicode.IsUpper(first), bytes.ContainsFunc(text, unicode.IsLower)}
}

// isQuotedAsHeader reports whether every cell of the first row is quoted, some redundantly, above unquoted
// rows. ffkit marks the header of a stream in this way, so it overrides all other evidence.
func isQuotedAsHeader(rows []row) bool {
	if !rows[0].isFullyQuoted() {
		return false
	}
	for column, headerCell := range rows[0].cells {
		values := appendNonNullCells(nil, rows[1:min(len(rows), scalar.MaxInferenceRows+1)], column)
		if headerCell.hasRedundantQuotes && len(values) > 0 && countCells(values, func(c cell) bool { return c.quoted }) == 0 {
			return true
		}
	}
	return isQuotedAboveUnquotedText(rows)
}

// appendNonNullCells appends the cells of column that are neither empty nor a missing-value marker.
func appendNonNullCells(cells []cell, rows []row, column int) []cell {
	for _, r := range rows {
		if column >= r.width() {
			continue
		}
		if c := r.cell(column); len(c.value) > 0 && !scalar.IsMissingMarker(c.value) {
			cells = append(cells, c)
		}
	}
	return cells
}

func countCells(cells []cell, matches func(cell) bool) (n int) {
	for _, c := range cells {
		if matches(c) {
			n++
		}
	}
	return n
}

// isMajority reports whether more than half of cells match. It returns as soon as the result is known.
func isMajority(cells []cell, matches func(cell) bool) bool {
	matched := 0
	for i, c := range cells {
		if matches(c) {
			matched++
		}
		if 2*matched > len(cells) || 2*(i+1-matched) >= len(cells) {
			break
		}
	}
	return 2*matched > len(cells)
}

// haveSameForm reports whether a and b are codes with the same pattern, or identifiers of the same kind.
func haveSameForm(a, b []byte) bool {
	form := classifyIdentifier(a)
	return scalar.HaveSamePattern(a, b) || form != identifierNone && form == classifyIdentifier(b)
}

// formatReason returns the human-readable reason for the decision.
func (v headerDecision) formatReason() string {
	switch {
	case v.isCertainHeader():
		return "the first row differs in kind from the values below it"
	case v.isHeader:
		return fmt.Sprintf("a guess: little in the first row looks like data; %s overrides it", option.NoHeader)
	case v.isConclusive():
		return fmt.Sprintf("the first row looks like data; %s overrides it", option.HasHeader)
	}
	return fmt.Sprintf("a guess: the first row is somewhat like the data; %s overrides it", option.HasHeader)
}
