package record

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/ffkit/ffkit/internal/option"
)

// AlignColumns returns the index in available of each name in requested, or -1 if it is absent. Duplicate
// names are paired in order, and exact matches take precedence over normalized ones.
func AlignColumns(requested, available []string) []int {
	order := slices.Repeat([]int{-1}, len(requested))
	isMatched := make([]bool, len(available))
	for _, normalize := range NameNormalizers {
		unmatched := map[string][]int{}
		for j, name := range available {
			if !isMatched[j] {
				unmatched[normalize(name)] = append(unmatched[normalize(name)], j)
			}
		}
		for i, name := range requested {
			if indexes := unmatched[normalize(name)]; order[i] < 0 && len(indexes) > 0 {
				order[i] = indexes[0]
				isMatched[indexes[0]] = true
				unmatched[normalize(name)] = indexes[1:]
			}
		}
	}
	return order
}

// FindColumn returns the index of a column given by name or by one-based position. A name matches exactly
// first, then ignoring letter case and outer spaces.
func (t *Table) FindColumn(name string) (int, error) {
	t.HeaderGuess.ObserveName(name)
	for _, normalize := range NameNormalizers {
		normalized := normalize(name)
		isMatch := func(column string) bool { return normalize(column) == normalized }
		if i := slices.IndexFunc(t.Columns, isMatch); i >= 0 {
			if j := slices.IndexFunc(t.Columns[i+1:], isMatch); j >= 0 {
				return 0, &Error{
					Cause: fmt.Sprintf("columns %d and %d are both named %q", i+1, i+j+2, name),
					Hint:  "give the column's position instead", Usage: true,
				}
			}
			return i, nil
		}
	}
	if n, err := strconv.Atoi(name); err == nil && 1 <= n && n <= len(t.Columns) {
		return n - 1, nil
	}
	return 0, t.newUnknownColumnError(name)
}

// NameNormalizers are the normalizations under which column names are matched, in order of precedence:
// none, then case folding and trimming of outer spaces.
var NameNormalizers = [...]func(name string) string{
	func(name string) string { return name },
	func(name string) string { return string(AppendFolded(nil, []byte(strings.TrimSpace(name)))) },
}

func (t *Table) newUnknownColumnError(name string) error {
	err := &Error{Cause: fmt.Sprintf("no column %q", name), Usage: true}
	if t.IsPlainLines() || t.IsWrappedLines() {
		err.Cause += fmt.Sprintf(": %s was read as plain lines", t.Name)
		if t.PlainLinesReason != "" {
			err.Cause += ", because " + t.PlainLinesReason
		}
		err.Hint = fmt.Sprintf("if it is a table, give the command that reads it %s or %s; a byte range such as @1-5 works on lines",
			option.Delimiter.WithValue("DELIMITER"), option.HasHeader)
		return err
	}
	separator := "."
	if closest := FindClosestMatch(name, t.Columns); closest != "" {
		separator = fmt.Sprintf("; did you mean %q?", closest)
	}
	err.Cause += separator + " Columns: " + t.FormatColumnList()
	if t.HasGeneratedNames() {
		err.Hint = "the input was read as having no header; if it has one, give the command that reads it " + option.HasHeader.String()
	}
	return err
}

// FormatColumnList returns up to 30 comma-separated column names for an error message.
func (t *Table) FormatColumnList() string {
	const maxColumns = 30
	var names []string
	for _, name := range t.Columns[:min(len(t.Columns), maxColumns)] {
		quoted := QuoteExcerpt([]byte(name))
		if quoted == `"`+name+`"` && name != "" && !strings.Contains(name, ",") {
			quoted = name
		}
		names = append(names, quoted)
	}
	if len(t.Columns) > maxColumns {
		names = append(names, fmt.Sprintf("and %d more", len(t.Columns)-maxColumns))
	}
	return strings.Join(names, ", ")
}

// FindClosestMatch returns the candidate with the smallest edit distance from word, or "" if none is close.
func FindClosestMatch(word string, candidates []string) string {
	best, limit := "", min(len(word)/3+2, len(word))
	for _, c := range candidates {
		if len(c) > len(word)+limit {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(c)); d < limit {
			best, limit = c, d
		}
	}
	return best
}
