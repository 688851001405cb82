package record

import "slices"

// A Schema defines the layout and, optionally, the columns of a source or a target. A zero field
// is detected for a source, and inherited from the input for a target.
type Schema struct {
	Name string // where the schema was defined, for error messages

	Delimiter string
	Quote     byte // zero means the double quote
	NoQuote   bool
	Escape    byte // makes the next character literal; zero means none
	Header    HeaderChoice
	Encoding  string
	Nulls     []string // values that mean null; a target writes the first
	Decimal   DecimalSeparator

	EOL     string // a target's line end
	NoEOL   bool   // records have no line ends
	LastEOL Choice // whether a line end follows the last record; by default, unless NoEOL
	Length  int    // the length of a fixed-width record in bytes, if it exceeds the end of the last column
	Ragged  bool   // a fixed-width record may omit its trailing spaces

	// HeaderLine is the verbatim header of a fixed-width source. A target writes it instead of the column names.
	HeaderLine string

	Columns []Column
}

// A Choice is an optional boolean. The zero value means unset.
type Choice uint8

// The choices.
const (
	Yes Choice = iota + 1
	No
)

// A Column is one field of a schema.
type Column struct {
	Name     string
	Type     ColumnType
	Format   *DateFormat // of a date; nil means ISO 8601
	Required bool        // null is not allowed

	Start, Width int // in bytes, from zero
	Align        Alignment
	Pad          byte // zero means a space
	Implied      int  // the number of implied decimal places
	Sign         SignPosition
	Plus         bool // non-negative numbers are written with a plus sign
}

// A ColumnType constrains a column's values. The empty type allows any value.
type ColumnType string

// The types.
const (
	TextColumn    ColumnType = "text"
	IntegerColumn ColumnType = "integer"
	DecimalColumn ColumnType = "decimal"
	DateColumn    ColumnType = "date"
)

// IsNumeric reports whether t is IntegerColumn or DecimalColumn.
func (t ColumnType) IsNumeric() bool { return t == IntegerColumn || t == DecimalColumn }

// An Alignment is the alignment of a value in a fixed-width field. If it is empty, a source infers it
// from its first records, and a target uses AlignLeft.
type Alignment string

// The alignments.
const (
	AlignLeft  Alignment = "left"
	AlignRight Alignment = "right"
	AlignAuto  Alignment = "auto" // numbers right, and text left
)

// A SignPosition is the position of a number's sign. The empty value means a leading minus.
type SignPosition string

// The sign positions.
const (
	SignLeading   SignPosition = "leading"
	SignTrailing  SignPosition = "trailing"
	SignOverpunch SignPosition = "overpunch" // in the last digit, as COBOL writes it
)

// IsFixedWidth reports whether fields are located by byte offset. s may be nil.
func (s *Schema) IsFixedWidth() bool {
	return s != nil && s.Delimiter == "" && len(s.Columns) > 0 && s.Columns[0].Width > 0
}

// HasCustomDialect reports whether fields are delimited, quoted or escaped in a way that a [Layout]
// cannot describe. s may be nil.
func (s *Schema) HasCustomDialect() bool {
	return s != nil && !s.IsFixedWidth() && (len(s.Delimiter) > 1 || s.NoQuote || s.Escape != 0 || s.Quote != 0 && s.Quote != '"' || s.Delimiter == "\x00")
}

// RecordLength returns the length of a fixed-width record in bytes.
func (s *Schema) RecordLength() int {
	n := s.Length
	for _, c := range s.Columns {
		n = max(n, c.Start+c.Width)
	}
	return n
}

// Names returns the names of the columns.
func (s *Schema) Names() []string {
	names := make([]string, len(s.Columns))
	for i, c := range s.Columns {
		names[i] = c.Name
	}
	return names
}

// Clone returns a copy whose fields and Columns may be modified. If s is nil, it returns a zero Schema.
func (s *Schema) Clone() *Schema {
	var clone Schema
	if s != nil {
		clone = *s
		clone.Columns = slices.Clone(s.Columns)
	}
	return &clone
}

// A HeaderChoice specifies whether the first record is a header.
type HeaderChoice uint8

// The choices.
const (
	DetectHeader HeaderChoice = iota
	HasHeader
	NoHeader
)

// A DecimalSeparator is the character before a number's fraction. Thousands may be separated by whichever
// of point and comma it is not, by a space or by an apostrophe.
type DecimalSeparator byte

// The decimal separators.
const (
	DecimalPoint DecimalSeparator = '.'
	DecimalComma DecimalSeparator = ','
)

// GetDelimiterByte returns the schema's delimiter if it is one byte, and otherwise zero.
func (s *Schema) GetDelimiterByte() byte {
	if len(s.Delimiter) != 1 {
		return 0
	}
	return s.Delimiter[0]
}
