package inforeport

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ffkit/ffkit/internal/display"
)

// A jsonReport is the machine-readable report. docs/ffinfo.md describes its keys.
type jsonReport struct {
	File        string           `json:"file"`
	Compression string           `json:"compression,omitempty"`
	Layout      property[string] `json:"layout"`
	Delimiter   property[string] `json:"delimiter,omitzero"`
	TitleLines  property[int]    `json:"title_lines"`
	Header      property[bool]   `json:"header"`
	Encoding    property[string] `json:"encoding"`
	LineEnd     property[string] `json:"line_end,omitzero"`
	LastLineEnd bool             `json:"last_line_end"`
	DecimalMark property[string] `json:"decimal_mark,omitzero"`

	Records      int64       `json:"records"`
	BlankRows    int64       `json:"blank_rows"`
	BadRows      int64       `json:"bad_rows"`
	FirstBadRows []jsonError `json:"first_bad_rows"`
	ReadError    jsonError   `json:"stopped,omitzero"`

	Columns      []jsonColumn `json:"columns"`
	FirstRecords [][]*string  `json:"first_records"`
}

type jsonError struct {
	Line   int64  `json:"line"`
	Reason string `json:"reason"`
}

type jsonColumn struct {
	Name     string   `json:"name"`
	Type     *string  `json:"type"`
	Nulls    int64    `json:"nulls"`
	Min      *string  `json:"min"`
	Max      *string  `json:"max"`
	MaxBytes int      `json:"max_bytes"`
	Decimals int      `json:"decimals,omitempty"`
	Formats  []string `json:"formats,omitempty"`
	Note     string   `json:"note,omitempty"`
}

func convertEmptyToNull(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}

// FormatJSON returns the report as one line of JSON.
func (f *File) FormatJSON() []byte {
	j := jsonReport{
		File: f.Name, Compression: f.Compression, Layout: f.describeLayout(), Delimiter: f.describeDelimiter(), TitleLines: f.describeTitle(),
		Header: f.describeHeader(), Encoding: f.describeEncoding(), LastLineEnd: f.HasFinalEOL, DecimalMark: f.describeDecimalSeparator(),
		Records: f.RecordCount, BlankRows: f.BlankRows, BadRows: f.BadRows.Count,
		FirstBadRows: []jsonError{}, Columns: []jsonColumn{}, FirstRecords: [][]*string{},
	}
	if !f.Table.IsEmpty() {
		j.LineEnd = f.describeLineEnd()
	}
	if f.ReadErr != nil {
		j.ReadError = jsonError{f.ReadErr.Line, f.ReadErr.Cause}
	}
	for _, dataErr := range f.BadRows.FirstErrors {
		j.FirstBadRows = append(j.FirstBadRows, jsonError{dataErr.Line, dataErr.Cause})
	}
	for _, c := range f.Columns {
		j.Columns = append(j.Columns, jsonColumn{
			c.Name, convertEmptyToNull(string(c.Type)), c.NullCount, convertEmptyToNull(c.Min), convertEmptyToNull(c.Max), c.MaxLength, c.Scale, listDateFormats(c), formatTypeNote(c),
		})
	}
	for _, row := range f.FirstRows {
		values := make([]*string, len(row))
		for i, value := range row {
			values[i] = convertEmptyToNull(value)
		}
		j.FirstRecords = append(j.FirstRecords, values)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(j) // these types always encode, and a bytes.Buffer write cannot fail
	return escapeNonGraphic(text.String())
}

// escapeNonGraphic escapes the characters that are valid in a JSON string but can control a terminal.
func escapeNonGraphic(line string) (escaped []byte) {
	for _, r := range line {
		if r == '\n' || !display.IsNonGraphic(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}
