package format

import (
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// NewValidationPlan returns the plan that validates the records of t against t.Schema, and converts numbers
// that have a picture to plain decimal text.
func NewValidationPlan(t *record.Table) Plan {
	var rules []columnRule
	for i, name := range t.Columns {
		rules = append(rules, newColumnRule(t, i, t.DeclaredColumns[name], t.Schema))
	}
	return newCastPlan(t, rules, (*columnRule).decodeValue, t.Schema.Name)
}

// NewPictureDecodePlan is NewValidationPlan restricted to the numeric columns that have a picture.
func NewPictureDecodePlan(t *record.Table) Plan {
	numbers := *t
	numbers.DeclaredColumns = map[string]record.Column{}
	for name, c := range t.DeclaredColumns {
		c.Required = false
		if (*picture)(&c).hasPicture() {
			numbers.DeclaredColumns[name] = c
		}
	}
	return NewValidationPlan(&numbers)
}

// newTargetCastPlan returns the plan that converts t to the columns of a target's schema. order[i] is the
// index in t of schema column i.
func newTargetCastPlan(t *record.Table, schema *record.Schema, order []int) (Plan, error) {
	var rules []columnRule
	for i, c := range schema.Columns {
		r := newColumnRule(t, order[i], c, schema)
		if value := r.findAmbiguousNumber(t); value != nil {
			return nil, &record.Error{
				File: t.Name, Cause: fmt.Sprintf("cannot tell what the comma means in %s in column %q", record.QuoteExcerpt(value), c.Name),
				Hint: fmt.Sprintf("give %s or %s", option.DecimalComma, option.DecimalPoint),
			}
		}
		r.needsRewrite = r.needsRewrite || c.Type == record.DateColumn && r.needsDateConversion(t) ||
			c.Type.IsNumeric() && schema.Decimal != 0 && schema.Decimal != r.parser.DecimalSeparator()
		rules = append(rules, r)
	}
	return newCastPlan(t, rules, (*columnRule).encodeValue, schema.Name), nil
}

func newCastPlan(t *record.Table, rules []columnRule, convert conversion, schema string) Plan {
	needsRewrite := !slices.IsSortedFunc(rules, func(a, b columnRule) int { return a.column - b.column }) ||
		slices.ContainsFunc(rules, func(r columnRule) bool { return r.needsRewrite })
	if !needsRewrite {
		rules = slices.DeleteFunc(rules, func(r columnRule) bool { return r.isNoOp() })
		if len(rules) == 0 {
			return nil
		}
	}
	return Plan{func() Step {
		c := &caster{table: t, rules: slices.Clone(rules), convert: convert, hint: "fix the value, or the column in " + schema}
		if needsRewrite {
			return NewRewriteStep(c.castBlock)
		}
		return func(in *record.Block) (*record.Block, error) { return in, c.castBlock(nil, in) }
	}}
}

type caster struct {
	table   *record.Table
	rules   []columnRule
	convert conversion
	hint    string

	fields  record.Fields
	scratch []byte
}

// castBlock validates the records of in. If out is not nil, it appends the converted records to out.
func (c *caster) castBlock(out, in *record.Block) error {
	t := c.table
	if err := c.fields.Split(t, in); err != nil {
		return err
	}
	for row := range in.Ends {
		for i := range c.rules {
			r := &c.rules[i]
			raw := c.fields.Raw(row, r.column)
			value, cause := t.DecodeField(raw, &c.scratch), ""
			// A null token is not converted. It may be one of the target's tokens, if an earlier stage read the source.
			isNullToken := len(value) == 0 && len(t.Nulls) > 0 && len(t.Unquote(raw, &c.scratch)) > 0 ||
				len(value) > 0 && slices.Contains(r.nullTokens, string(value))
			isNull := isNullToken || len(value) == 0
			needsConversion := !isNull || !isNullToken && r.hasTextPadding()
			if needsConversion {
				value, cause = c.convert(r, value)
			}
			if r.Required && (isNull || cause == "" && len(value) == 0) {
				cause = fmt.Sprintf("column %q has no value, and may not be null", r.Name)
			}
			switch {
			case cause != "":
				return in.RowErrorAt(row, cause, c.hint)
			case out == nil:
			case r.needsRewrite && needsConversion:
				out.Data = append(t.AppendValue(out.Data, value), t.Delimiter)
			default:
				out.Data = append(append(out.Data, raw...), t.Delimiter)
			}
		}
		if out != nil {
			_, eol := t.SplitEOL(in.Record(row))
			out.Data = append(out.Data[:len(out.Data)-1], eol...)
			out.EndNonBlankRecord(t.Layout)
		}
	}
	return nil
}
