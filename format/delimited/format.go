// Package delimited implements the delimited formats: CSV, TSV, CSV for Excel, and dialects with a
// multi-byte delimiter, an escape character or another quote character.
package delimited

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// The delimited formats that have a name. A schema's delimiter overrides theirs.
var (
	CSV   format.Format = preset{Kind: format.CSV, Title: "CSV", IsDelimited: true, Delimiter: ','}
	TSV   format.Format = preset{Kind: format.TSV, Title: "TSV", IsDelimited: true, Delimiter: '\t'}
	Excel format.Format = preset{
		Kind: format.Excel, Title: "CSV for Excel", Remark: "in which no text runs as a formula",
		IsDelimited: true, Delimiter: ',', EscapesFormulas: true,
	}
)

// A preset is a delimited format that only its name selects.
type preset format.Properties

func (p preset) Properties() format.Properties { return format.Properties(p) }
func (preset) MatchTarget(*record.Schema) bool { return false }

func (p preset) NewEncoding(options format.EncodingOptions) (format.Encoding, error) {
	return newEncoding(p.Properties(), options)
}

// Dialect is delimited text as a schema describes it. It is the default [format.Format] of a target.
type Dialect struct{}

// Properties implements [format.Format].
func (Dialect) Properties() format.Properties {
	return format.Properties{Title: "delimited text", IsDelimited: true}
}

// MatchTarget returns true for every schema.
func (Dialect) MatchTarget(*record.Schema) bool { return true }

// MatchSource reports whether schema has a dialect that a [record.Layout] cannot describe.
func (Dialect) MatchSource(schema *record.Schema) bool { return schema.HasCustomDialect() }

// NewEncoding implements [format.Format].
func (d Dialect) NewEncoding(options format.EncodingOptions) (format.Encoding, error) {
	return newEncoding(d.Properties(), options)
}

// newEncoding selects the cheapest conversion: none, a change of delimiter, or encoding each field.
func newEncoding(properties format.Properties, options format.EncodingOptions) (encoding format.Encoding, err error) {
	t, shape, schema := options.Table, options.Shape, options.Shape.Schema
	defaultDelimiter := properties.Delimiter
	if defaultDelimiter == 0 && !t.IsPlainLines() && (options.IsTarget || t.IsSelfDescribing()) {
		defaultDelimiter = t.Delimiter
	}
	schema.Delimiter = cmp.Or(schema.Delimiter, string([]byte{cmp.Or(defaultDelimiter, ',')}))
	encoder, err := newEncoder(options, properties.EscapesFormulas)
	if err != nil {
		return encoding, err
	}
	encoding = format.Encoding{Layout: record.Layout{Delimiter: schema.Delimiter[0], EOL: t.EOL}, Delimiter: schema.Delimiter, Quote: encoder.quote}
	isPlainLines := t.IsPlainLines() || t.IsWrappedLines()
	// A number with a decimal comma needs its quotes only while the delimiter is a comma.
	unquotesNumbers := schema.Decimal == record.DecimalComma && t.Delimiter == ',' && schema.Delimiter != ","
	switch {
	case encoder.escapesFormulas || shape.Quoting != "" || !isPlainLines && (schema.HasCustomDialect() || encoder.nullToken != nil || unquotesNumbers):
		encoding.MaxGrowth = len(t.Columns) * (len(schema.Delimiter) + len(encoder.nullToken) + 2)
		encoding.NewStep, encoding.NewHeaderStep = encoder.newStep, encoder.newHeaderEncoder().newStep
		return encoding, nil
	case shape.Kind != "":
		// In a named format, plain lines are written as one column.
	case t.IsPlainLines(), t.IsWrappedLines() && options.IsTarget:
		encoding.Layout.Delimiter = 0
	case isPlainLines:
		encoding.Layout = t.Layout
	}
	if encoding.Layout != t.Layout {
		encoding.NewStep = format.NewRecodeConstructor(t, encoding.Layout, nil)
	}
	return encoding, nil
}

// newEncoder returns the field encoder for options.Shape.Schema, whose delimiter must be set.
func newEncoder(options format.EncodingOptions, escapesFormulas bool) (fieldEncoder, error) {
	t, shape, schema := options.Table, options.Shape, options.Shape.Schema
	e := fieldEncoder{dialect: newDialect(schema), table: t, quoting: shape.Quoting, escapesFormulas: escapesFormulas}
	if err := e.validate(); err != nil {
		return e, err
	}
	isExplicitStream := shape.Explicit && !t.HasDefaultValueRules() && !t.IsPlainLines() && !options.IsTarget
	if len(schema.Nulls) > 0 && (shape.FillNulls || !slices.Equal(schema.Nulls, t.Nulls)) {
		e.nullToken = []byte(schema.Nulls[0])
		if e.collidesWithDelimiter(e.nullToken) || strings.ContainsAny(schema.Nulls[0], "\r\n") || strings.Count(schema.Nulls[0], `"`)%2 != 0 {
			return e, newUsageError(fmt.Sprintf("the null token, %q, contains the delimiter, a quote or a line end", e.nullToken),
				fmt.Sprintf("choose another with %s", option.OutNull))
		}
	} else if isExplicitStream {
		e.nullToken = []byte{}
	}
	if !isExplicitStream {
		// Significant spaces need no quotes in a file that is read with the options of its source.
		relaxed := *t
		relaxed.KeepSpaces = t.KeepSpaces && (shape.Quoting != "" || strings.Contains(schema.Delimiter, " "))
		e.table = &relaxed
	}
	return e, nil
}

// newHeaderEncoder returns a copy of e for column names, which are never null.
func (e fieldEncoder) newHeaderEncoder() fieldEncoder {
	header := *e.table
	header.ValueOptions = record.ValueOptions{}
	e.table = &header
	e.nullToken = nil
	return e
}

func newUsageError(cause, hint string) error {
	return &record.Error{Cause: cause, Hint: hint, Usage: true}
}
