// Package inforeport formats the profile of one file as ffinfo's text report, JSON report or schema file.
package inforeport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// A File holds the detected layout and the profile of one input.
type File struct {
	reader.DetectionReport
	*ops.Summary
	Table   *record.Table
	BadRows *ops.BadRows
	ReadErr *record.Error // the error that stopped the read, or nil
}

// A property is a detected or specified value, with the reason for it.
type property[T string | bool | int] struct {
	Value  T      `json:"value"`
	Reason string `json:"why,omitempty"`
}

// The values of the layout property.
const (
	emptyLayout     = "empty"
	fixedLayout     = "fixed"
	linesLayout     = "lines"
	delimitedLayout = "delimited"
)

// longLineLength is the length above which a file's only line may be many fixed-length records.
const longLineLength = 160

// cloneSchema returns the schema from the flags and the schema file, as completed by the reader.
func (f *File) cloneSchema() *record.Schema { return f.Table.Schema.Clone() }

func (f *File) describeLayout() property[string] {
	switch s := f.cloneSchema(); {
	case f.Table.IsEmpty():
		return property[string]{emptyLayout, "it has no rows, or only blank ones"}
	case s.IsFixedWidth() || s.NoEOL && s.Length > 0:
		return property[string]{fixedLayout, fmt.Sprintf("records of %s, %s", formatCount(s.RecordLength(), "byte"), detect.ReasonGiven)}
	case !f.Table.IsPlainLines():
		return property[string]{Value: delimitedLayout}
	case f.hasUniformLineLength():
		return property[string]{linesLayout, fmt.Sprintf("%s; all have %d bytes, so --widths may name fixed fields", f.DelimiterReason, f.MaxLength)}
	case f.RecordCount == 1 && f.MaxLength > longLineLength:
		return property[string]{linesLayout, fmt.Sprintf("one line of %d bytes; --record-length may split it into records", f.MaxLength)}
	case f.DelimiterReason != detect.ReasonGiven:
		return property[string]{linesLayout, f.DelimiterReason + "; if it is a table, try -d, --skip or --skip-footer"}
	}
	return property[string]{linesLayout, f.DelimiterReason}
}

// hasUniformLineLength reports whether the file has several rows that all have the same length in undecoded bytes.
func (f *File) hasUniformLineLength() bool {
	return f.RecordCount > 1 && f.MinLength == f.MaxLength && f.MaxLength > 0 && f.MaxLength <= format.MaxRecordLength && !f.getCharset().NeedsTranscoding()
}

func (f *File) describeDelimiter() property[string] {
	if f.describeLayout().Value != delimitedLayout {
		return property[string]{}
	}
	return property[string]{cmp.Or(f.cloneSchema().Delimiter, string([]byte{f.Table.Delimiter})), f.DelimiterReason}
}

func (f *File) describeHeader() property[bool] {
	if f.describeLayout().Value == fixedLayout {
		return property[bool]{f.HasHeader, "fixed records have none, unless one is given"}
	}
	return property[bool]{f.HasHeader, f.HeaderReason}
}

func (f *File) describeTitle() property[int] {
	switch {
	case f.TitleRows > 0:
		return property[int]{f.LeadingLines, "the rows above the header have fewer values; --skip sets how many are skipped"}
	case f.LeadingLines > 0:
		return property[int]{f.LeadingLines, "skipped, blank, or a sep= line"}
	}
	return property[int]{}
}

// getEncodingName returns the encoding in which the file is read and written back, or "" if its bytes
// are not decoded.
func (f *File) getEncodingName() string {
	name := f.cloneSchema().Encoding
	switch encoding, _ := charset.Lookup(name); {
	case f.BOM != "":
		return map[string]string{"\xef\xbb\xbf": "utf-8-bom", "\xff\xfe": "utf-16", "\xfe\xff": "utf-16be"}[f.BOM]
	case !encoding.NeedsTranscoding():
		return ""
	case encoding.BOM() != "":
		return "utf-16le"
	}
	return name
}

func (f *File) getCharset() charset.Charset {
	encoding, _ := charset.Lookup(f.getEncodingName())
	return encoding
}

func (f *File) describeEncoding() property[string] {
	const hint = "; name it with --encoding, such as windows-1252, or IBM037 for EBCDIC"
	switch name := f.getEncodingName(); {
	case f.BOM != "" && !f.NotUTF8.Exists():
		return property[string]{name, "it starts with a byte order mark"}
	case f.getCharset().NeedsTranscoding():
		return property[string]{name, detect.ReasonGiven}
	case f.ZeroByte.Exists():
		return property[string]{"unknown", fmt.Sprintf("line %d has a zero byte; it may be binary, or need --encoding utf-16le or utf-16be", f.ZeroByte.Line)}
	case !utf8.Valid(f.Table.Header):
		return property[string]{"unknown", "the header is not UTF-8" + hint}
	case f.NotUTF8.Exists():
		return property[string]{"unknown", formatOccurrence(f.NotUTF8) + " is not UTF-8" + hint}
	}
	return property[string]{"utf-8", "every record is valid in it"}
}

const mixedValue = "mixed"

// describeLineEnd returns a key of [format.LineEndings], or mixedValue.
func (f *File) describeLineEnd() property[string] {
	lastLineNote := "the last line has none"
	if f.HasFinalEOL || f.ReadErr != nil {
		lastLineNote = ""
	}
	switch s, eol := f.cloneSchema(), f.Table.EOL; {
	case s.NoEOL && s.Length > 0:
		return property[string]{"none", detect.ReasonGiven}
	case f.HasNEL:
		return property[string]{"nel", lastLineNote}
	case eol == record.CR:
		return property[string]{"cr", lastLineNote}
	case eol == record.LF && f.CRLFCount == 0:
		return property[string]{"lf", lastLineNote}
	case eol == record.CRLF && f.CRLFCount == f.RecordCount:
		return property[string]{"crlf", lastLineNote}
	}
	return property[string]{mixedValue, joinClauses(fmt.Sprintf("of the records, %d have crlf and %d lf", f.CRLFCount, f.RecordCount-f.CRLFCount), lastLineNote)}
}

// getDecimalSeparator returns the file's decimal separator, or zero if it has none or both.
func (f *File) getDecimalSeparator() record.DecimalSeparator {
	return map[string]record.DecimalSeparator{"point": record.DecimalPoint, "comma": record.DecimalComma}[f.describeDecimalSeparator().Value]
}

func (f *File) describeDecimalSeparator() property[string] {
	findFirstColumn := func(separator record.DecimalSeparator) string {
		if i := slices.IndexFunc(f.Columns, func(c ops.ColumnSummary) bool { return c.DecimalSeparator == separator }); i >= 0 {
			return "column " + record.QuoteExcerpt([]byte(f.Columns[i].Name))
		}
		return ""
	}
	switch point, comma := findFirstColumn(record.DecimalPoint), findFirstColumn(record.DecimalComma); {
	case f.Table.Decimal == record.DecimalPoint:
		return property[string]{"point", detect.ReasonGiven}
	case f.Table.Decimal == record.DecimalComma:
		return property[string]{"comma", detect.ReasonGiven}
	case point != "" && comma != "":
		return property[string]{mixedValue, fmt.Sprintf("%s is read with a point, and %s with a comma; --decimal-comma or --decimal-point sets one", point, comma)}
	case point != "":
		return property[string]{"point", "it reads the numbers of " + point}
	case comma != "":
		return property[string]{"comma", "only it reads the numbers of " + comma}
	}
	return property[string]{}
}

// formatTypeNote explains why the type of c is ambiguous or is text. It returns "" if there is nothing to explain.
func formatTypeNote(c ops.ColumnSummary) string {
	switch {
	case len(c.Formats) > 1:
		return "every date can be read as " + strings.Join(listDateFormats(c), " or as ") + "; a schema's format selects one"
	case !c.Mismatch.Exists():
		return ""
	case c.HasLeadingZero:
		return "text, because " + formatOccurrence(c.Mismatch) + " has a leading zero"
	case c.MajorityType == record.DateColumn:
		return "text, because " + formatOccurrence(c.Mismatch) + " is not a date like the others"
	case scalar.IsNumber([]byte(c.Mismatch.Value)):
		return "text, because " + formatOccurrence(c.Mismatch) + " has a mark or a unit that the first numbers do not determine; try --decimal-comma or --decimal-point"
	}
	return "text, because " + formatOccurrence(c.Mismatch) + " is not a number; if it means no value, name it with --null"
}

func listDateFormats(c ops.ColumnSummary) (names []string) {
	for _, dateFormat := range c.Formats {
		names = append(names, dateFormat.String())
	}
	return names
}

func formatOccurrence(s ops.FirstOccurrence) string {
	return fmt.Sprintf("%s on line %d", record.QuoteExcerpt([]byte(s.Value)), s.Line)
}

func formatCount[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// joinClauses joins the non-empty clauses with semicolons.
func joinClauses(clauses ...string) string {
	return strings.Join(slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" }), "; ")
}
