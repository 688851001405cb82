package ops

import (
	"context"

	"github.com/ffkit/ffkit/ops/internal/profile"
	"github.com/ffkit/ffkit/record"
)

// Profile reads a source to its end, and summarizes its records and columns.
type Profile struct {
	Resources
	Rows int // the number of leading records to return in the summary
}

// A Summary is the result of a [Profile]. It excludes bad rows.
type Summary struct {
	RecordCount int64
	Columns     []ColumnSummary
	FirstRows   [][]string // the values of the first records; a null is empty

	CRLFCount            int64 // the number of records that end with CR LF
	MinLength, MaxLength int   // bytes in a row as it was read, excluding its line ending
	HasBlankRow          bool  // some row is empty or contains only spaces
	NotUTF8, ZeroByte    FirstOccurrence
}

// A ColumnSummary describes the values of one column.
type ColumnSummary struct {
	Name string
	// Type is the declared type, or else the narrowest type of all values. It is empty if all values are null.
	Type      record.ColumnType
	NullCount int64
	// Min and Max are plain numbers, ISO dates, or text in byte order truncated to 256 bytes.
	// They are empty if the column has no value, or has several Formats.
	Min, Max  string
	MaxLength int // bytes in the longest value

	Scale            int                     // the maximum number of decimals
	HasUnit          bool                    // the numbers have a currency or a unit, which the numeric types of a schema reject
	DecimalSeparator record.DecimalSeparator // zero if no number has a point or a comma
	Formats          []*record.DateFormat    // the formats that parse every date; empty for ISO 8601

	// MajorityType is the type of most sample values of a text column, if there is one.
	MajorityType record.ColumnType
	// Mismatch is the first value that is not of that type.
	Mismatch FirstOccurrence
	// HasLeadingZero is set if that value is a number with a leading zero.
	HasLeadingZero bool
}

// A FirstOccurrence is the first line and value that meet some condition. The zero value means that none did.
type FirstOccurrence struct {
	Line  int64
	Value string // truncated to 256 bytes
}

// Exists reports whether any value met the condition.
func (o FirstOccurrence) Exists() bool { return o.Value != "" }

// Run reads src. On an error, the summary covers the preceding rows.
func (p Profile) Run(ctx context.Context, src record.Source) (*Summary, error) {
	s, err := profile.Run(ctx, src, p.Threads, p.Rows)
	result := &Summary{
		RecordCount: s.RecordCount, FirstRows: s.FirstRows, CRLFCount: s.CRLFCount, MinLength: s.MinLength, MaxLength: s.MaxLength,
		HasBlankRow: s.HasBlankRow, NotUTF8: FirstOccurrence(s.NotUTF8), ZeroByte: FirstOccurrence(s.ZeroByte),
	}
	for _, c := range s.Columns {
		result.Columns = append(result.Columns, ColumnSummary{
			Name: c.Name, Type: c.Type, NullCount: c.NullCount, Min: c.Min, Max: c.Max, MaxLength: c.MaxLength,
			Scale: c.Scale, HasUnit: c.HasUnit, DecimalSeparator: c.DecimalSeparator, Formats: c.Formats,
			MajorityType: c.MajorityType, Mismatch: FirstOccurrence(c.Mismatch), HasLeadingZero: c.HasLeadingZero,
		})
	}
	return result, err
}
