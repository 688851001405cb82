package record

import (
	"slices"
	"strconv"
)

// LineColumn is the generated name of the one column that plain lines have.
const LineColumn = "_line"

// HasGeneratedNames reports whether the source had no header, in which case a target writes none.
func (t *Table) HasGeneratedNames() bool {
	return t.IsWrappedLines() || !t.HasRealNames && slices.ContainsFunc(t.Columns, isGeneratedName)
}

// parseGeneratedPosition returns n for the name _n, and zero for any other name.
func parseGeneratedPosition(name string) int {
	if len(name) < 2 || name[0] != '_' || name[1] < '1' {
		return 0
	}
	n, _ := strconv.Atoi(name[1:]) // zero if the suffix is not an integer
	return n
}

func isGeneratedName(name string) bool { return name == LineColumn || parseGeneratedPosition(name) > 0 }

// IsGeneratedHeader reports whether names that were read from a header are generated ones. A real
// column may be named _25 or _2024, so every name must be one that ffkit generates by default, and at least
// one must be a position within len(names).
func IsGeneratedHeader(names []string) bool {
	hasPosition := false
	for _, name := range names {
		n := parseGeneratedPosition(name)
		if !isGeneratedName(name) && name != "seq" && name != "rank" {
			return false
		}
		hasPosition = hasPosition || name == LineColumn || 0 < n && n <= len(names)
	}
	return hasPosition
}
