// Package detect infers the layout of a text file from its first bytes: the line end, the delimiter, any title
// rows above the table, and whether the first row is a header. It reports the reason for each decision, and any
// ambiguity that would change the records.
package detect

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// maxSampleSize limits the sample, in bytes, of a file whose first lines are very long.
const maxSampleSize = 4 << 20

// A Result describes a file, as inferred from its first bytes.
type Result struct {
	Table         *record.Table
	Start         int // the offset of the first record, past any title and header
	TitleRowCount int // the number of title rows that were skipped, including blank ones

	// IsHeaderCertain is set if the table has a header, and the evidence for it is conclusive.
	IsHeaderCertain bool
	// Ambiguity is set if the sample has another interpretation that would change its
	// records. Table is the more likely interpretation.
	Ambiguity *record.Error

	// Human-readable reasons for the choice of delimiter and header.
	DelimiterReason, HeaderReason string
}

// ReasonGiven is the reason for a property that Hints specified.
const ReasonGiven = "as given"

// GetSampleLength returns the number of bytes that InferTable needs of a file that starts with head. If that
// exceeds len(head) and the file is longer, the caller must read more and call it again.
func GetSampleLength(head []byte) int {
	n := record.SampleSize
	for n < maxSampleSize && n <= len(head) && max(bytes.Count(head[:n], []byte{'\n'}), bytes.Count(head[:n], []byte{'\r'})) < 3 {
		n *= 2
	}
	return n
}

// InferTable detects the layout and header of the named file. head is the start of the file, without a
// byte order mark. It must be the whole file, or at least [GetSampleLength] bytes.
func InferTable(name string, head []byte, hints record.Hints) (Result, error) {
	if len(head) == 0 {
		return Result{Table: &record.Table{Name: name}}, nil
	}
	n := GetSampleLength(head)
	d := detector{name: name, hints: hints, data: head[:min(n, len(head))], isWholeFile: len(head) < n}
	d.eol = InferEOL(d.data)
	if d.isWholeFile && d.data[len(d.data)-1] != d.eol.Byte() {
		d.data = append(slices.Clip(d.data), d.eol.String()...)
	}
	result, err := d.detectTable()
	if err != nil {
		return Result{}, err
	}
	t := result.Table
	t.Name = name
	t.Sample.Ends, _ = t.ScanRecords(nil, d.data[result.Start:])
	t.Sample.Data = slices.Clone(d.data[result.Start:][:t.Sample.Start(t.Sample.Len())])
	t.Sample.DropBlankRows(t.Layout)
	isHeader := func(row []byte) bool { return AlignHeaderRow(t.Layout, row, t.Columns) != nil }
	for i := 0; i < t.Sample.Len() && t.Header != nil; i++ {
		if isHeader(t.Sample.Record(i)) {
			t.Sample.DropRows(isHeader)
			break
		}
	}
	result.Start = min(result.Start, len(head))
	return result, nil
}

type detector struct {
	name        string
	hints       record.Hints
	data        []byte
	isWholeFile bool
	eol         record.EOL
	startOffset int // the offset just past a sep= line
}

func (d *detector) detectTable() (Result, error) {
	end := bytes.IndexByte(d.data, d.eol.Byte()) + 1
	firstLine := bytes.TrimRight(d.data[:end], "\r\n")
	if string(firstLine) == record.LineColumn {
		return d.newTableResult(d.splitSample(','), title{}, reasonGeneratedNames), nil
	}
	if d.hints.Lines {
		return d.newLinesResult(""), nil
	}
	reason := ReasonGiven
	isFullySpecified := d.hints.NoTitle && d.hints.Delimiter != 0 // in that case sep=; is an ordinary record
	if sep, ok := bytes.CutPrefix(bytes.Trim(firstLine, `"`), []byte("sep=")); ok && !isFullySpecified && len(sep) == 1 && sep[0] != '"' {
		d.startOffset = end
		if d.hints.Delimiter == 0 {
			d.hints.Delimiter, reason = sep[0], "the first line names it with sep="
		}
	}
	if d.hints.Delimiter != 0 {
		p := d.splitSample(d.hints.Delimiter)
		return d.newTableResult(p, d.findTitle(p), reason), nil
	}

	// Every absent delimiter gives the same single-field rows, so only the first is parsed.
	var candidates []*candidate
	sawAbsent := false
	for _, delimiter := range []byte(record.Delimiters) {
		absent := bytes.IndexByte(d.data, delimiter) < 0
		if !absent || !sawAbsent {
			candidates = append(candidates, d.splitSample(delimiter))
		}
		sawAbsent = sawAbsent || absent
	}
	return d.chooseDelimiter(candidates)
}

const reasonGeneratedNames = "the first row has the names that ffkit generates"

func (d *detector) findTitle(p *candidate) title {
	if d.hints.NoTitle || d.hints.Header == record.NoHeader || p.startsWithGeneratedName() {
		return title{}
	}
	return p.findTitle()
}

func (d *detector) newLinesResult(plainLinesReason string) Result {
	l, reason := record.Layout{EOL: d.eol}, cmp.Or(plainLinesReason, ReasonGiven)
	if end := bytes.IndexByte(d.data, d.eol.Byte()) + 1; d.hints.Header == record.HasHeader && end > 0 {
		return Result{Table: record.NewTable(l, d.data[:end]), Start: end, IsHeaderCertain: true, DelimiterReason: reason, HeaderReason: ReasonGiven}
	}
	t := record.NewHeaderless(l, 1)
	t.PlainLinesReason = plainLinesReason
	if firstLine, _, _ := bytes.Cut(d.data, []byte{d.eol.Byte()}); plainLinesReason != "" && d.hints.Header == record.DetectHeader {
		// The first line becomes the header if the user references it as a column name.
		t.HeaderGuess = &record.HeaderGuess{File: d.name, FirstRow: []string{string(bytes.TrimSpace(firstLine))}, Reported: true}
	}
	return Result{Table: t, DelimiterReason: reason, HeaderReason: "plain lines have none, unless one is given"}
}

// newTableResult returns the result for the rows of p that follow title.
func (d *detector) newTableResult(p *candidate, title title, delimiterReason string) Result {
	if len(p.rows) == 0 {
		if d.isWholeFile {
			return Result{Table: &record.Table{}, Start: len(d.data)}
		}
		return Result{Table: record.NewHeaderless(p.Layout, 1), Start: d.startOffset, DelimiterReason: delimiterReason, HeaderReason: "the first rows are blank"}
	}
	rows := p.rows[title.rowCount:]
	first := rows[0]
	result := Result{Start: d.startOffset + first.start(), DelimiterReason: delimiterReason, HeaderReason: ReasonGiven}
	if title.rowCount > 0 {
		result.TitleRowCount = int(first.index)
	}
	var hasHeader, isGuess bool
	switch {
	case first.isPartial:
		result.HeaderReason = "the first record does not end within the sample"
	case d.hints.Header == record.HasHeader:
		hasHeader = true
	case p.startsWithGeneratedName():
		hasHeader, result.HeaderReason = true, reasonGeneratedNames
	case d.hints.Header == record.DetectHeader:
		decision := scoreHeader(rows)
		hasHeader, isGuess = decision.isHeader, !decision.isConclusive()
		result.HeaderReason = decision.formatReason()
	}
	if hasHeader {
		result.Table = record.NewTable(p.Layout, p.data[first.start():first.end()])
		result.Start = d.startOffset + first.end()
	} else {
		result.Table = record.NewHeaderless(p.Layout, first.width())
	}
	result.IsHeaderCertain = hasHeader && !isGuess
	if isGuess {
		result.Table.HeaderGuess = &record.HeaderGuess{File: d.name, FirstRow: first.values(), IsHeader: hasHeader}
	}
	result.Ambiguity = d.findAmbiguity(result, title, rows)
	return result
}

// findAmbiguity returns an error that describes another interpretation of the sample, or nil.
func (d *detector) findAmbiguity(result Result, title title, rows []row) *record.Error {
	if title.ambiguous {
		skip := result.TitleRowCount + min(d.startOffset, 1)
		return &record.Error{
			File: d.name, Cause: fmt.Sprintf("cannot tell whether the rows above %s are a title or part of the table", record.QuoteExcerpt(rows[0].text())),
			Hint: fmt.Sprintf("%s drops them, and %s keeps them", option.Skip.WithValue(strconv.Itoa(skip)), option.Skip.WithValue("0")),
		}
	}
	if d.hints.Delimiter != 0 {
		return nil
	}
	longDelimiter := findLongDelimiter(rows, result.Table.Header != nil)
	if longDelimiter == "" {
		return nil
	}
	return &record.Error{
		File: d.name, Cause: fmt.Sprintf("cannot tell whether the delimiter is %q or %q", longDelimiter, string(result.Table.Delimiter)),
		Hint: fmt.Sprintf("name it with %s, as in %s", option.Delimiter, option.Delimiter.WithValue("'"+longDelimiter+"'")),
	}
}
