// Package display formats untrusted text for a terminal, escaping the characters that could control it.
package display

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
)

// IsNonGraphic reports whether r is a control or invisible character. The zero-width joiner and
// non-joiner are excluded, because emoji and some scripts need them.
func IsNonGraphic(r rune) bool { return !unicode.IsGraphic(r) && r != '\u200c' && r != '\u200d' }

// Escape replaces non-graphic characters and invalid UTF-8 bytes with Go escapes: \n, \x1b, \u202e.
func Escape(text string) string {
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if IsNonGraphic(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.Quote(text[:size])
			escaped.WriteString(quoted[1 : len(quoted)-1])
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

// A Column describes one column of a table.
type Column struct {
	Title      string
	AlignRight bool // align the cells to the right
	MaxWidth   int  // in terminal cells; zero means maxColumnWidth
}

const (
	columnGap = "  "
	ellipsis  = "…"
	// A column is truncated to as few as minColumnWidth cells to fit other columns, and never exceeds maxColumnWidth.
	minColumnWidth, maxColumnWidth = 12, 100
)

// FormatTable returns the rows under their titles, aligned, escaped and truncated to width cells. A zero
// width means no limit. Trailing columns that do not fit are left out; omitted is their count.
func FormatTable(columns []Column, rows [][]string, width int) (text string, omitted int) {
	cells := make([][]string, len(rows)+1)
	widths := make([]int, len(columns))
	for i, c := range columns {
		for row := range cells {
			cell := c.Title
			if row > 0 {
				cell = rows[row-1][i]
			}
			// The byte limit bounds the work for a huge value or a long run of combining marks.
			if maxBytes := 8 * maxColumnWidth; len(cell) > maxBytes {
				cell = cell[:maxBytes] + ellipsis
			}
			cell = Escape(cell)
			cells[row] = append(cells[row], cell)
			widths[i] = min(max(widths[i], displaywidth.String(cell), 1), cmp.Or(c.MaxWidth, maxColumnWidth))
		}
	}
	if width > 0 {
		widths = fitWidths(widths, width)
	}
	separatorRow := make([]string, len(widths))
	for i, n := range widths {
		separatorRow[i] = strings.Repeat("-", n)
	}
	var lines strings.Builder
	for _, row := range slices.Insert(cells, 1, separatorRow) {
		var line strings.Builder
		for i, n := range widths {
			cell := displaywidth.TruncateString(row[i], n, ellipsis)
			if pad := strings.Repeat(" ", max(n-displaywidth.String(cell), 0)); columns[i].AlignRight {
				line.WriteString(pad + cell + columnGap)
			} else {
				line.WriteString(cell + pad + columnGap)
			}
		}
		lines.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return lines.String(), len(columns) - len(widths)
}

// fitWidths returns the widths of the leading columns that fit in lineWidth, narrowing the widest first.
func fitWidths(widths []int, lineWidth int) []int {
	sumWidths := func(widths []int, maxWidth int) (n int) {
		for _, w := range widths {
			n += min(w, maxWidth) + len(columnGap)
		}
		return n - len(columnGap)
	}
	columnCount := min(len(widths), 1)
	for columnCount < len(widths) && sumWidths(widths[:columnCount+1], minColumnWidth) <= lineWidth {
		columnCount++
	}
	widths = widths[:columnCount]
	for sumWidths(widths, maxColumnWidth) > lineWidth {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}

// FormatHangingIndent returns label followed by the escaped text, which is indented by indent cells and
// word-wrapped at width cells. A zero width means no wrapping.
func FormatHangingIndent(label string, indent int, text string, width int) string {
	var lines strings.Builder
	line := label + strings.Repeat(" ", max(indent-len(label), 0))
	for i, word := range strings.Split(Escape(text), " ") {
		if i > 0 && width > 0 && displaywidth.String(line)+1+displaywidth.String(word) > width {
			lines.WriteString(line + "\n")
			line = strings.Repeat(" ", indent)
		} else if i > 0 {
			line += " "
		}
		line += word
	}
	return lines.String() + line + "\n"
}
