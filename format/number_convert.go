package format

import (
	"slices"

	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// newConversionPlan returns the plan that applies converter, which may be nil.
func newConversionPlan(converter *scalar.NumberConverter) Plan {
	if converter == nil {
		return nil
	}
	return Plan{func() Step {
		clone, out := converter.Clone(), new(record.Block)
		return func(in *record.Block) (*record.Block, error) { return clone.Convert(out, in) }
	}}
}

// NewAlignmentPlan returns the plan that converts the records of from to the layout, column order and decimal
// separators of to. order is as in [record.Recoder]. from is read with the value options of to.
func NewAlignmentPlan(from, to *record.Table, order []int) Plan {
	var plan Plan
	if from.Delimiter != to.Delimiter {
		source := *from
		source.ValueOptions = to.ValueOptions
		plan = newConversionPlan(scalar.NewMergeConverter(&source, to, func(column int) (int, bool) {
			if order == nil {
				return column, true
			}
			index := slices.Index(order, column)
			return index, index >= 0
		}))
	}
	return append(plan, NewRecodeConstructor(from, to.Layout, order))
}

// preserveNumbers prepends the step that converts numbers of t which would be read as different values from
// a target with this schema. It skips the columns that the schema's types convert.
func (e *Encoder) preserveNumbers(t *record.Table, schema *record.Schema, inheritsDecimal bool) {
	separator := schema.Decimal
	if inheritsDecimal {
		separator = 0
	}
	isTyped := func(column int) bool {
		if e.Columns == nil {
			return false
		}
		c := e.Columns[column]
		return c.Type != "" && (!c.Type.IsNumeric() || schema.Decimal != 0 || c.Pad != 0 || (*picture)(&c).hasPicture())
	}
	e.Plan = append(newConversionPlan(scalar.NewOutputConverter(t, schema.GetDelimiterByte(), separator, isTyped)), e.Plan...)
}
