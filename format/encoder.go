package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// An Encoder has the plan and the header that write one table in a [Shape].
type Encoder struct {
	Plan
	Charset charset.Charset
	Header  []byte // in Charset; nil if no header is written
	EOL     string // in UTF-8

	// Layout describes the output if IsStreamable is set, which means that a later stage can read it without options.
	Layout       record.Layout
	IsStreamable bool
	// Delimiter and Quote are those of a delimited target, in any charset. Quote may be zero.
	Delimiter string
	Quote     byte
	// MaxGrowth is the approximate maximum of the bytes that encoding adds to a record.
	MaxGrowth int
	// Columns has the schema's definition of each table column. It is nil if the schema has no columns.
	Columns []record.Column
	// Decimal is the decimal separator of the schema's numeric columns, or zero.
	Decimal record.DecimalSeparator

	table      *record.Table // describes the output of the steps added so far
	headerPlan Plan          // the steps that also apply to the header
}

// NewEncoder returns the encoder of t. If isTarget is set, the output ends a pipeline: a generated header
// is omitted, and plain lines lose their CSV quoting.
func NewEncoder(t *record.Table, shape Shape, isTarget bool) (*Encoder, error) {
	outputFormat := shape.Format()
	if outputFormat == nil {
		return nil, &record.Error{Cause: fmt.Sprintf("the format %q is not registered", shape.Kind), Usage: true}
	}
	properties, schema := outputFormat.Properties(), shape.Schema.Clone()
	shape.Schema = schema
	e := &Encoder{table: t, EOL: t.EOL.String()}
	if err := e.addValidation(schema); err != nil {
		return nil, err
	}
	if schema.IsFixedWidth() && !properties.IsPositional {
		// The format separates the fields, so the schema supplies only their names and types.
		schema.Columns, schema.NoEOL = nil, false
	}
	isPlainLines := e.table.IsPlainLines() || e.table.IsWrappedLines()
	if schema.NoEOL && !properties.IsPositional && !t.IsEmpty() && (!isPlainLines || !properties.IsDelimited) {
		return nil, &record.Error{
			Cause: "records with no line ends could not be separated",
			Hint:  fmt.Sprintf("give the target fixed widths, or a line end with %s", option.OutEOL), Usage: true,
		}
	}
	e.IsStreamable = properties.IsDelimited && !schema.HasCustomDialect() && !e.Charset.NeedsTranscoding() && e.Charset.BOM() == "" && !schema.NoEOL
	isTarget = isTarget || !e.IsStreamable || properties.EscapesFormulas
	encoding, err := outputFormat.NewEncoding(EncodingOptions{Table: e.table, Shape: shape, Charset: e.Charset, IsTarget: isTarget})
	if err != nil {
		return nil, err
	}
	e.addEncoding(encoding)
	if properties.HasNamedFields {
		e.EOL = "\n"
		e.addOutputSteps(record.Layout{}, schema)
		return e, nil
	}
	e.preserveNumbers(t, schema, shape.InheritsDecimal)
	e.addOutputSteps(e.table.Layout, schema)

	hasHeader := e.table.Header != nil && (!isTarget || !e.table.HasGeneratedNames()) && !properties.IsPositional
	switch {
	case schema.Header == record.NoHeader || !hasHeader && schema.Header != record.HasHeader:
	case properties.IsPositional && schema.HeaderLine != "":
		e.Header, err = e.Charset.Encode([]byte(schema.HeaderLine + e.EOL))
	default:
		err = e.encodeHeader(e.table)
	}
	return e, err
}

// addValidation sets e.Charset, and adds the steps that check values against it and against the schema's columns.
func (e *Encoder) addValidation(schema *record.Schema) (err error) {
	e.Charset, err = charset.Lookup(schema.Encoding)
	if err != nil {
		return err
	}
	if e.Charset.NeedsValidation() {
		e.Plan = append(e.Plan, newEncodableCheck(e.Charset, e.table))
	}
	if len(schema.Columns) == 0 {
		return nil
	}
	return e.applySchemaColumns(schema)
}

// addEncoding adds the format's own step.
func (e *Encoder) addEncoding(encoding Encoding) {
	e.Layout, e.Delimiter, e.Quote = encoding.Layout, encoding.Delimiter, encoding.Quote
	e.MaxGrowth = encoding.MaxGrowth
	switch {
	case encoding.NewHeaderStep != nil:
		e.Plan = append(e.Plan, encoding.NewStep)
		e.headerPlan = append(e.headerPlan, encoding.NewHeaderStep)
	case encoding.NewStep != nil:
		e.addStep(encoding.NewStep)
	}
}

// addOutputSteps adds the steps that apply the schema's line ending and charset to records that end as in layout.
func (e *Encoder) addOutputSteps(layout record.Layout, schema *record.Schema) {
	if eol := schema.EOL; eol != "" || schema.NoEOL {
		if schema.NoEOL && schema.Length > 0 && !schema.IsFixedWidth() {
			e.Plan = append(e.Plan, func() Step { return newLengthCheck(layout, e.Charset, schema.Length) })
		}
		e.addStep(func() Step { return newEOLStep(layout, eol) })
		e.EOL = eol
		e.Layout.EOL = detect.InferEOL([]byte(eol))
	}
	if e.Charset.NeedsTranscoding() {
		e.addStep(func() Step { return newCharsetStep(e.Charset) })
	}
}

func (e *Encoder) addStep(newStep func() Step) {
	e.Plan, e.headerPlan = append(e.Plan, newStep), append(e.headerPlan, newStep)
}

func (e *Encoder) encodeHeader(table *record.Table) error {
	header := record.Block{Origin: record.Origin{Name: table.Name}}
	if table.Header != nil {
		header.Append(table.Header)
	} else {
		header.Append(table.WithHeader().Header)
	}
	if _, err := e.Charset.Encode(header.Data); err != nil {
		return &record.Error{File: table.Name, Cause: "the header " + err.Error(), Hint: fmt.Sprintf("rename the column, or choose another %s", option.OutEncoding)}
	}
	encoded, err := e.headerPlan.NewStep()(&header)
	if recordErr, ok := errors.AsType[*record.Error](err); ok {
		return &record.Error{File: recordErr.File, Cause: "in the header, " + recordErr.Cause, Hint: recordErr.Hint}
	}
	if err == nil {
		e.Header = encoded.Data
	}
	return err
}

// applySchemaColumns adds the steps that convert e.table to the schema's columns, which are matched by name.
func (e *Encoder) applySchemaColumns(schema *record.Schema) error {
	t := e.table
	if t.IsPlainLines() {
		e.Plan, t = append(e.Plan, NewRecodeConstructor(t, t.CSV(), nil)), t.WithHeader()
	}
	names := schema.Names()
	order := record.AlignColumns(names, t.Columns)
	hasGeneratedNames := (&record.Table{Columns: names}).HasGeneratedNames()
	if (hasGeneratedNames || t.HasGeneratedNames()) && len(names) == len(t.Columns) && slices.Contains(order, -1) {
		for i := range order {
			order[i] = i
		}
	}
	if err := CheckColumnMatch(t, schema, order); err != nil {
		return err
	}
	plan, err := newTargetCastPlan(t, schema, order)
	if err != nil {
		return err
	}
	e.Plan, e.Decimal = append(e.Plan, plan...), schema.Decimal
	e.Columns = make([]record.Column, len(order))
	for i, column := range order {
		e.Columns[column] = schema.Columns[i]
		if hasGeneratedNames {
			names[i] = t.Columns[column]
		}
	}
	e.table = t
	if !slices.Equal(names, t.Columns) {
		e.table = t.Derive(t.BuildHeader(names))
	}
	declared := *e.table
	declared.Decimal = cmp.Or(schema.Decimal, declared.Decimal)
	declared.DeclaredColumns, e.table = map[string]record.Column{}, &declared
	for i, c := range schema.Columns {
		declared.DeclaredColumns[names[i]] = c
	}
	return nil
}

// CheckColumnMatch returns an error unless the columns of t and schema match one to one. order[i] is the
// index in t of schema column i, or -1.
func CheckColumnMatch(t *record.Table, schema *record.Schema, order []int) error {
	recordErr := &record.Error{File: t.Name, Hint: "a schema names every column, and no other. The input has " + t.FormatColumnList()}
	if i := slices.Index(order, -1); i >= 0 {
		recordErr.Cause = fmt.Sprintf("has no column %q, which %s has", schema.Columns[i].Name, schema.Name)
		return recordErr
	}
	for i, name := range t.Columns {
		if len(order) < len(t.Columns) && !slices.Contains(order, i) {
			recordErr.Cause = fmt.Sprintf("has a column %q, which %s lacks", name, schema.Name)
			return recordErr
		}
	}
	return nil
}

// newLengthCheck returns a step that rejects a record unless it has length bytes in encoding, without its line ending.
func newLengthCheck(from record.Layout, encoding charset.Charset, length int) Step {
	r := charset.LengthCounter{Charset: encoding}
	return func(in *record.Block) (*record.Block, error) {
		for row := range in.Len() {
			if text, _ := from.SplitEOL(in.Record(row)); r.Measure(text) != length {
				return nil, in.RowErrorAt(row, fmt.Sprintf("record has %d bytes, the target's have %d", r.Measure(text), length), "fix the record, or give the target columns with widths")
			}
		}
		return in, nil
	}
}

// newEOLStep returns a step that replaces the line ending of every record with eol.
func newEOLStep(from record.Layout, eol string) Step {
	return NewRewriteStep(func(out, in *record.Block) error {
		for row := range in.Len() {
			text, _ := from.SplitEOL(in.Record(row))
			out.Data = append(append(out.Data, text...), eol...)
			out.EndRecord()
		}
		return nil
	})
}
