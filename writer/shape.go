package writer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// resolveShape returns the shape in which t is written, with a private Schema. A target whose options
// set no layout inherits the schema of its source.
func (w *Writer) resolveShape(t *record.Table) format.Shape {
	shape := w.options.Shape
	requested := shape.Schema.Clone()
	shape.Schema = requested
	if w.options.Delimiter != 0 {
		requested.Delimiter = string([]byte{w.options.Delimiter})
	}
	if w.isTarget && t.OmitHeader && !shape.SetsLayout() {
		requested.Header = cmp.Or(requested.Header, record.NoHeader)
	}
	source := t.Schema
	if !w.isTarget || source == nil {
		return shape
	}
	if shape.SetsLayout() {
		if source.HasCustomDialect() && shape.Kind == "" && len(requested.Columns) == 0 {
			requested.Delimiter = cmp.Or(requested.Delimiter, source.Delimiter) // a different quote does not change the delimiter
		}
		return shape
	}
	isFixedWidth := source.IsFixedWidth() || source.NoEOL && source.Length > 0
	sameColumns := len(t.Columns) == len(source.Columns) && !slices.Contains(record.AlignColumns(source.Names(), t.Columns), -1)
	if isFixedWidth && (shape.Quoting != "" || detect.GetDelimiterForName(w.pattern) != 0 || !sameColumns && (source.IsFixedWidth() || !t.IsPlainLines() && !t.IsWrappedLines())) {
		return shape
	}
	inherited := source.Clone()
	if !sameColumns {
		inherited.Columns = nil
	} else if !isFixedWidth {
		for i, name := range t.Columns {
			inherited.Columns[i] = source.Columns[record.AlignColumns([]string{name}, source.Names())[0]]
			if c := &inherited.Columns[i]; source.Encoding != "" && c.Pad == 0 {
				c.Width = 0 // the width is in bytes of the source's encoding, which the target does not inherit
			}
		}
	}
	if !isFixedWidth {
		inherited.Encoding, inherited.Header = "", 0
	}
	inherited.Encoding, inherited.Header = cmp.Or(requested.Encoding, inherited.Encoding), cmp.Or(requested.Header, inherited.Header)
	inherited.LastEOL = cmp.Or(requested.LastEOL, inherited.LastEOL)
	if requested.EOL != "" || requested.NoEOL {
		inherited.EOL, inherited.NoEOL = requested.EOL, requested.NoEOL
	}
	inherited.Decimal = cmp.Or(requested.Decimal, inherited.Decimal)
	shape.InheritsDecimal = requested.Decimal == 0
	if len(requested.Nulls) > 0 {
		inherited.Nulls = requested.Nulls
	}
	shape.Schema = inherited
	w.usesSourceFormat = true
	return shape
}

// checkInheritedGaps returns an error if the target inherits a fixed-width schema s whose columns do not
// cover the record, because the uncovered bytes would become spaces.
func (w *Writer) checkInheritedGaps(s *record.Schema) error {
	coveredBytes := 0
	for _, c := range s.Columns {
		coveredBytes += c.Width
	}
	if !w.usesSourceFormat || !s.IsFixedWidth() || coveredBytes >= s.RecordLength() {
		return nil
	}
	return &record.Error{
		File: w.name, Cause: "would get spaces for the bytes that no column of " + s.Name + " covers",
		Hint: fmt.Sprintf("if that is right, give the schema as %s too; or write %s", option.OutSchema, option.OutFormat.WithValue(string(format.CSV))), Usage: true,
	}
}
