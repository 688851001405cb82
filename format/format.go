// Package format defines how ffkit converts between its internal delimited text and file formats. It
// has the [Format] interface and registry, the [Shape] and [Encoder] of a target, and the parser of
// schema files. Each format is a subpackage. Importing reader or writer registers all of them.
package format

import (
	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/record"
)

// A Format is a file format that targets can be written in. It may also implement [SourceFormat] and [LineFormat].
type Format interface {
	// Properties describes the format. The result is constant.
	Properties() Properties
	// MatchTarget reports whether a target with this schema and no [Kind] has the format. schema may be nil.
	MatchTarget(schema *record.Schema) bool
	// NewEncoding returns the steps that write the records of options.Table in the format.
	NewEncoding(options EncodingOptions) (Encoding, error)
}

// Properties are the facts about a [Format] that the reader, the writer and the commands depend on.
type Properties struct {
	Kind   Kind   // the value of Shape.Kind that selects it; empty if only a schema does
	Title  string // its name in messages, such as "JSON Lines"
	Remark string // an optional clause that follows Kind in help text

	// Extensions are the lower-case extensions of a target's name that select the format.
	Extensions []string
	// OptionalExtensions are those of other formats that a target may have if Shape.Kind selects this one.
	OptionalExtensions []string

	IsDelimited     bool // a schema's delimiter, quote, escape and null tokens apply
	Delimiter       byte // the default delimiter; zero keeps the table's
	EscapesFormulas bool // no text is executed as a spreadsheet formula
	IsPositional    bool // fields are at the byte offsets that the schema gives
	// HasNamedFields is set if each record is an LF-terminated line that names its fields and has its own
	// number syntax. Such a format has no header.
	HasNamedFields bool
}

// EncodingOptions are the arguments of [Format.NewEncoding].
type EncodingOptions struct {
	Table *record.Table // already has the schema's columns, in the schema's order
	// Shape has a private, non-nil Schema, in which the format stores the defaults that it applies.
	Shape    Shape
	Charset  charset.Charset // applied by a later step; needed to measure widths
	IsTarget bool            // the output ends a pipeline, so no later stage has to detect its layout
}

// An Encoding converts the records of one table to a format, as UTF-8 with a line ending.
type Encoding struct {
	NewStep       func() Step // nil if the records need no conversion
	NewHeaderStep func() Step // converts the header; nil means NewStep
	MaxGrowth     int         // approximate maximum of the bytes that are added to a record

	// Layout, Delimiter and Quote describe a delimited format. Quote may be zero.
	Layout    record.Layout
	Delimiter string
	Quote     byte
}

// A SourceFormat is a [Format] that can be read, and that a [record.Layout] cannot describe.
type SourceFormat interface {
	Format
	// MatchSource reports whether a source with this schema needs the format's decoder. schema may be nil.
	MatchSource(schema *record.Schema) bool
	// NewDecoder returns the decoder of one file.
	NewDecoder(options DecoderOptions) (Decoder, error)
}

// DecoderOptions are the arguments of [SourceFormat.NewDecoder].
type DecoderOptions struct {
	FileName string
	Head     []byte          // the start of the file, already decoded from Charset
	Charset  charset.Charset // needed to measure widths
	Schema   *record.Schema  // the decoder stores what it detects here
	Hints    record.Hints
}

// A Decoder splits one file into records, and converts them to CSV.
type Decoder interface {
	// EOL returns the file's line ending.
	EOL() record.EOL
	// ScanRecords has the contract of [record.Layout.ScanRecords].
	ScanRecords(ends []uint32, data []byte) ([]uint32, record.ScanResult)
	// IsBlank reports whether row has no values.
	IsBlank(row []byte) bool
	// InferColumns sets the column properties that the schema omits from sample, a block of undecoded records.
	InferColumns(sample *record.Block)
	// NewStep returns a step that converts records to CSV. Each worker has its own.
	NewStep() Step
}

// A LineFormat is a [Format] whose records can be recognized without a schema, one line at a time.
type LineFormat interface {
	Format
	// MatchLine reports whether line is a record of the format.
	MatchLine(line []byte) bool
	// CheckColumns returns "" if line is a record with the named columns, and otherwise a phrase that says what it is not.
	CheckColumns(line []byte, names []string) (problem string)
	// NewLineCheck returns a step that rejects each plain line of t that is not valid in the format.
	NewLineCheck(t *record.Table) Step
}
