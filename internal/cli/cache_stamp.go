package cli

import (
	"fmt"
	"strings"

	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// formatCacheStamp returns the part of a lookup cache's stamp that describes how the table is read.
//
// The text is a stored format: a cache is reused only if it matches byte for byte. The labels therefore
// do not follow the Go field names, and a new option must appear only when it is not zero.
func formatCacheStamp(options reader.Options) string {
	hints := options.Hints
	stamp := fmt.Sprintf("{Delimiter:%d Lines:%t Header:%d NoTitle:%t} %s",
		hints.Delimiter, hints.Lines, hints.Header, hints.NoTitle, formatSchemaStamp(options.Schema))
	if options.RepeatedHeader != "" {
		stamp += " RepeatedHeader:" + string(options.RepeatedHeader)
	}
	return stamp
}

func formatSchemaStamp(s *record.Schema) string {
	if s == nil {
		return "<nil>"
	}
	columns := make([]string, len(s.Columns))
	for i, column := range s.Columns {
		columns[i] = formatColumnStamp(column)
	}
	return fmt.Sprintf("&{Name:%s Delimiter:%s Quote:%d NoQuote:%t Escape:%d Header:%d Encoding:%s Nulls:[%s] Decimal:%d "+
		"EOL:%s NoEOL:%t LastEOL:%d Length:%d Ragged:%t HeaderLine:%s Columns:[%s]}",
		s.Name, s.Delimiter, s.Quote, s.NoQuote, s.Escape, s.Header, s.Encoding, strings.Join(s.Nulls, " "), s.Decimal,
		s.EOL, s.NoEOL, s.LastEOL, s.Length, s.Ragged, s.HeaderLine, strings.Join(columns, " "))
}

func formatColumnStamp(c record.Column) string {
	dateFormat := "<nil>"
	if c.Format != nil {
		dateFormat = c.Format.String()
	}
	return fmt.Sprintf("{Name:%s Type:%s Format:%s Required:%t Start:%d Width:%d Align:%s Pad:%d Implied:%d Sign:%s Plus:%t}",
		c.Name, string(c.Type), dateFormat, c.Required, c.Start, c.Width, string(c.Align), c.Pad, c.Implied, string(c.Sign), c.Plus)
}
