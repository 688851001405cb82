package format

import "github.com/ffkit/ffkit/record"

// A Kind is the name of a registered [Format].
type Kind string

// The kinds of the built-in formats.
const (
	CSV   Kind = "csv"
	TSV   Kind = "tsv"
	JSONL Kind = "jsonl" // one JSON object per line
	Excel Kind = "excel" // CSV in which no text is executed as a formula
)

// A Quoting selects the fields of a delimited target that are quoted. With the zero value, a quoted
// field stays quoted, unless only CSV required its quotes.
type Quoting string

// The quoting modes.
const (
	QuoteAll    Quoting = "all"
	QuoteNeeded Quoting = "needed"
)

// A Shape specifies how a table is written. The zero value writes it unchanged.
type Shape struct {
	Kind    Kind
	Schema  *record.Schema
	Quoting Quoting
	// Explicit normalizes values for a reader that does not have the table's value options: a null is
	// written as an empty field, and significant spaces are quoted.
	Explicit bool
	// FillNulls writes every null as Schema.Nulls[0]. Otherwise an empty field stays empty in a
	// fixed-width target, and in any target whose null tokens equal the source's.
	FillNulls bool
	// InheritsDecimal is set if Schema.Decimal was copied from the source, and so does not request a conversion.
	InheritsDecimal bool
}

// SetsLayout reports whether s specifies how fields are separated.
func (s Shape) SetsLayout() bool {
	return s.Kind != "" || s.Schema != nil && (s.Schema.Delimiter != "" || len(s.Schema.Columns) > 0 || s.Schema.HasCustomDialect())
}

// Format returns the format that s.Kind names or, if that is empty, the one that s.Schema describes.
// It returns nil if no such format is registered.
func (s Shape) Format() Format {
	if s.Kind != "" {
		return FindByKind(s.Kind)
	}
	return findFormat(func(f Format) bool { return f.MatchTarget(s.Schema) })
}

// Properties returns the properties of s.Format, or the zero value if s.Format is nil.
func (s Shape) Properties() Properties {
	if f := s.Format(); f != nil {
		return f.Properties()
	}
	return Properties{}
}
