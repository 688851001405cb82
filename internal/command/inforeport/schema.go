package inforeport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/display"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
)

var columnHelp = []string{
	"",
	"A column takes: name, type (text, integer, decimal, date), format (DD/MM/YYYY), nullable: false.",
	"A fixed one also: start (from 1), width, align (left, right, auto), pad (zero), implied-decimals,",
	"sign (leading, trailing, overpunch), plus: true.",
}

// FormatSchema returns a schema file that reads the file and writes it back in the same layout.
// skipsFooter says that the footer was skipped, which the schema cannot express.
func (f *File) FormatSchema(skipsFooter bool) []byte {
	s := f.buildLayoutSchema()
	comments := format.Comments{
		Top:    []string{"A schema of " + display.Escape(f.Name) + ", to edit. Read with --schema, and write with --out-schema."},
		Keys:   map[string]string{},
		Bottom: columnHelp,
	}
	for key, reason := range map[string]string{"delimiter": f.describeDelimiter().Reason, "header": f.describeHeader().Reason, "decimal-mark": f.describeDecimalSeparator().Reason} {
		comments.Keys[key] = display.Escape(reason)
	}
	if losses := f.listLosses(skipsFooter); len(losses) > 0 {
		comments.Top = append(comments.Top, "Not written back: "+strings.Join(losses, ", ")+".")
	}
	switch unnamedIndex := slices.IndexFunc(f.Columns, func(c ops.ColumnSummary) bool { return !format.IsValidColumnName(c.Name) }); {
	case f.Table.IsPlainLines() && (s.Length > 0 || f.hasUniformLineLength()) && !f.HasBlankRow && !f.HasHeader:
		s.Columns = []record.Column{{Name: "record", Type: record.TextColumn, Width: cmp.Or(s.Length, f.MaxLength)}}
		comments.Columns = []string{"all have this length; split it into its fields"}
	case f.Table.IsPlainLines() && f.DelimiterReason == detect.ReasonGiven:
		comments.Top = append(comments.Top, "Give --lines with it. Plain lines have no columns.")
	case f.Table.IsPlainLines():
		comments.Top = append(comments.Top, "It is read as plain lines, which have no columns.")
	case unnamedIndex >= 0:
		s.Columns = nil
		comments.Top = append(comments.Top, fmt.Sprintf("It has no columns, because the name of column %d is empty or not UTF-8.", unnamedIndex+1))
	default:
		s.Columns, comments.Columns = f.buildSchemaColumns()
	}
	if s.IsFixedWidth() {
		f.addFillerColumns(s)
	}
	return format.MarshalSchema(s, comments)
}

func (f *File) buildLayoutSchema() *record.Schema {
	s := f.cloneSchema()
	s.Delimiter = f.describeDelimiter().Value
	s.Encoding = f.getEncodingName()
	s.Decimal = f.getDecimalSeparator()
	s.Header = record.NoHeader
	if f.HasHeader {
		s.Header = record.HasHeader
	}
	s.EOL = format.LineEndings[f.describeLineEnd().Value]
	s.LastEOL = 0
	s.NoEOL = s.NoEOL && s.Length > 0
	if s.NoEOL && f.HasFinalEOL {
		s.LastEOL = record.Yes
	} else if !s.NoEOL && !f.HasFinalEOL {
		s.LastEOL = record.No
	}
	return s
}

// buildSchemaColumns returns the declared columns, with the inferred type for each that has none, and a comment for each.
func (f *File) buildSchemaColumns() (columns []record.Column, comments []string) {
	countByName := map[string]int{}
	for _, c := range f.Columns {
		countByName[c.Name]++
	}
	for _, summary := range f.Columns {
		c := f.Table.DeclaredColumns[summary.Name]
		c.Name = summary.Name
		comment := formatTypeNote(summary)
		switch {
		case c.Type != "" || c.Pad != 0 || len(summary.Formats) > 1:
		case countByName[c.Name] > 1:
			comment = "columns of one name can have no type"
		case summary.HasUnit:
			comment = "numbers with a currency or a unit can have no type"
		case len(summary.Formats) == 1:
			c.Type, c.Format = summary.Type, summary.Formats[0]
		default:
			c.Type = summary.Type
		}
		columns = append(columns, c)
		comments = append(comments, display.Escape(joinClauses(formatCount(summary.NullCount, "null"), comment)))
	}
	return columns, comments
}

// addFillerColumns extends the fixed-width schema s to the file's line length, and adds a column for
// each gap, because a target writes spaces for bytes that are in no column.
func (f *File) addFillerColumns(s *record.Schema) {
	length := s.RecordLength()
	if !s.NoEOL && !f.getCharset().NeedsTranscoding() && f.MinLength >= length {
		s.Ragged = false // Ragged would trim the trailing spaces of every line
		if f.MinLength == f.MaxLength && f.BadRows.Count == 0 {
			length = f.MaxLength
		}
	}
	byStart := slices.SortedFunc(slices.Values(s.Columns), func(a, b record.Column) int { return a.Start - b.Start })
	end := 0
	for _, c := range append(byStart, record.Column{Start: length}) {
		if c.Start > end {
			s.Columns = append(s.Columns, record.Column{Name: fmt.Sprintf("filler_%d", end+1), Start: end, Width: c.Start - end})
		}
		end = max(end, c.Start+c.Width)
	}
}

// listLosses describes the parts of the file that a schema cannot reproduce.
func (f *File) listLosses(skipsFooter bool) (losses []string) {
	fixed := f.cloneSchema().IsFixedWidth()
	for _, loss := range []struct {
		applies     bool
		description string
	}{
		{f.LeadingLines > 0, formatCount(f.LeadingLines, "line") + " of title (see --skip)"},
		{skipsFooter, "the footer (read with --skip-footer)"},
		{f.BlankRows > 0, formatCount(f.BlankRows, "blank row") + " (see --keep-empty)"},
		{f.BadRows.Count > 0, formatCount(f.BadRows.Count, "bad row") + " (see --rejects)"},
		{f.BOM == "\xfe\xff", "the byte order mark"},
		{fixed && f.HasHeader, "the header's own format"},
		{fixed && f.MinLength != f.MaxLength && !f.getCharset().NeedsTranscoding() && f.BadRows.Count == 0, "any spaces at the end of uneven lines"},
		{f.cloneSchema().HasCustomDialect(), "any quotes and escapes that are not needed"},
	} {
		if loss.applies {
			losses = append(losses, loss.description)
		}
	}
	return losses
}
