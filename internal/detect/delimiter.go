package detect

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/internal/codec"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// findLongDelimiter returns the multi-byte delimiter, such as ~|~ or ||, that appears to contain the
// detected single-byte delimiter. It returns "" if there is none.
func findLongDelimiter(rows []row, hasHeader bool) string {
	const punctuation = "~^#@!*$%&+=:`\\"
	delimiter, width := string(rows[0].candidate.Delimiter), rows[0].width()
	rows = slices.DeleteFunc(slices.Clone(rows[:min(len(rows), scalar.MaxInferenceRows)]), func(r row) bool { return r.width() != width || r.isPartial })
	if width < 2 || len(rows) == 0 {
		return ""
	}
	// matchesAllRows reports whether longDelimiter accounts for every delimiter of every row.
	matchesAllRows := func(longDelimiter string) bool {
		perField := strings.Count(longDelimiter, delimiter)
		return !slices.ContainsFunc(rows, func(r row) bool { return perField*bytes.Count(r.text(), []byte(longDelimiter)) < width-1 })
	}
	left, right, _ := strings.Cut(string(rows[0].text()), delimiter)
	before := left[len(strings.TrimRight(left, punctuation)):]
	after := right[:len(right)-len(strings.TrimLeft(right, punctuation))]
	// Punctuation on only one side may be part of the values, as in 5%|6% or id,#tag.
	isAffix := before != "" && after != "" || hasHeader && strings.ContainsAny(before+after, "~^")
	doubled := delimiter + after + delimiter
	switch {
	case strings.HasPrefix(right[len(after):], delimiter) && (hasHeader || after != "") && matchesAllRows(before+doubled) && rows[0].countNonEmptyCells() > 1:
		return before + doubled
	case isAffix && matchesAllRows(before+delimiter+after):
		return before + delimiter + after
	}
	return ""
}

// chooseDelimiter applies the rules in order, until one selects a candidate.
func (d *detector) chooseDelimiter(candidates []*candidate) (Result, error) {
	const reasonUniformWidth = "it gives the first rows one width"
	rules := []struct {
		matches func(*candidate) bool
		reason  string
	}{
		{(*candidate).startsWithGeneratedName, reasonGeneratedNames},
		{(*candidate).isSingleColumn, "the first rows are one column, under a name or in quotes"},
		{func(p *candidate) bool { return d.hints.Header == record.DetectHeader && p.isNamedTextColumn() }, "the first rows are one column, under a common column name"},
		{func(p *candidate) bool { return p.hasUniformWidth() && !p.hasMalformedCell() }, reasonUniformWidth},
		{(*candidate).hasUniformWidth, reasonUniformWidth},
		{(*candidate).hasHeaderWithMajorityWidth, "it gives a row of names, and half or more of the next rows are as wide"},
		{func(p *candidate) bool { return d.findTitle(p).isAboveHeader(p) }, "it gives a table below a title"},
		{func(p *candidate) bool { return p.width() > 1 && p.rows[0].countCommonNames() == p.width() }, "it splits the first row into common column names"},
		{func(p *candidate) bool { return d.hints.Header == record.HasHeader && p.width() > 1 }, "it splits the header"},
		{(*candidate).startsWithQuotedRow, "it splits the first row into quoted fields"},
	}
	for _, rule := range rules {
		matching := slices.DeleteFunc(slices.Clone(candidates), func(p *candidate) bool { return !rule.matches(p) })
		if len(matching) == 0 {
			continue
		}
		p, reason := matching[0], rule.reason
		if len(matching) > 1 && p.width() > 1 {
			i := slices.IndexFunc(matching, func(p *candidate) bool { return p.Delimiter == GetDelimiterForName(d.name) })
			if i < 0 {
				return Result{}, &record.Error{
					File:  d.name,
					Cause: fmt.Sprintf("cannot tell whether the delimiter is %q or %q", p.Delimiter, matching[1].Delimiter),
					Hint:  fmt.Sprintf("name it with %s, or read plain lines with %s", option.Delimiter, option.Lines),
				}
			}
			p, reason = matching[i], "several fit, and the file's name implies this one"
		}
		return d.newTableResult(p, d.findTitle(p), reason), nil
	}
	if delimiter := GetDelimiterForName(d.name); delimiter != 0 {
		p := d.splitSample(delimiter)
		return d.newTableResult(p, d.findTitle(p), "none fits the first rows, and the file's name implies this one"), nil
	}
	return d.newLinesResult("no delimiter (comma, tab, | or ;) gives its lines one width"), nil
}

// GetDelimiterForName returns the delimiter that a file name such as a.csv or a.tsv.gz implies, or zero.
func GetDelimiterForName(name string) byte {
	name, _ = codec.SplitName(strings.ToLower(name))
	switch path.Ext(strings.TrimSuffix(name, ".zip")) {
	case ".csv":
		return ','
	case ".tsv":
		return '\t'
	case ".psv":
		return '|'
	}
	return 0
}
