package detect

import (
	"bytes"
	"slices"
	"unicode"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// HasMergedRows reports whether a multi-line record is more likely to be several rows of width fields,
// merged by a stray quote that a later quote closes. That is the case if 80% of its lines have width
// fields, and the kinds of their values match.
func HasMergedRows(l record.Layout, record []byte, width int) bool {
	if width < 2 {
		return false
	}
	delimiter := []byte{l.Delimiter}
	lines := make([][]byte, 0, 4)
	raggedCount := 0
	for line := range bytes.SplitSeq(record[:len(record)-1], []byte{l.EOL.Byte()}) {
		line = bytes.TrimSuffix(line, []byte{'\r'})
		if len(line) == 0 {
			continue
		}
		if bytes.Count(line, delimiter) == width-1 {
			lines = append(lines, line)
		} else {
			raggedCount++
		}
		if raggedCount > len(lines) {
			return false
		}
	}
	if 4*raggedCount > len(lines) {
		return false
	}
	if len(lines) < 2 || l.Delimiter == ',' && len(lines) == 2 && !hasInchOrDittoMark(lines[0], lines[1]) {
		return false // a comma is too common in text for two lines to be evidence
	}
	first := bytes.Split(lines[0], delimiter)
	matchingCount, conflictingCount := 0, 0 // fields below a number or a date of the first line
	for _, line := range lines[1:] {
		for column, field := range bytes.Split(line, delimiter) {
			expected, actual := scalar.ClassifyValue(ascii.TrimSpaces(first[column])), scalar.ClassifyValue(ascii.TrimSpaces(field))
			if expected > scalar.TextKind && actual == expected {
				matchingCount++
			} else if expected > scalar.TextKind && actual != scalar.NullKind {
				conflictingCount++
			}
		}
	}
	if matchingCount+conflictingCount > 0 {
		return matchingCount >= 4*conflictingCount
	}
	// All-text lines must each contain a letter. A space after a comma indicates prose, such as an address.
	isProse := bytes.Contains(record, []byte(", ")) && l.Delimiter == ','
	return !isProse && !slices.ContainsFunc(lines, func(line []byte) bool { return !bytes.ContainsFunc(line, unicode.IsLetter) })
}

// hasInchOrDittoMark reports whether the closing quote of two comma-separated lines follows a digit, as
// in 5", or whether both quotes are fields of their own.
func hasInchOrDittoMark(first, second []byte) bool {
	isDitto := func(line []byte) bool {
		return bytes.HasSuffix(line, []byte(`,"`)) || bytes.Contains(line, []byte(`,",`))
	}
	i := bytes.IndexByte(second, '"')
	return i > 0 && ascii.IsDigit(second[i-1]) || isDitto(first) && isDitto(second)
}
