package sortkey

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

type keyPart struct {
	record.Key
	scalar.ValueFormat
	column         int // -1 for a byte range
	from, to       int
	tableSeparator record.DecimalSeparator // the table's decimal separator, or zero

	requiresUTF8 bool

	useNumberFastPath, useTextFastPath, useDateFastPath bool   // the fast paths that Append may use
	reverseMask                                         uint64 // all ones if descending
}

func bindKey(t *record.Table, key record.Key) (keyPart, error) {
	part := keyPart{Key: key, column: key.Position - 1}
	if key.Position > 0 {
		return part, nil
	}
	var isRange bool
	part.from, part.to, isRange = record.ParseByteRange(key.Column)
	if isRange && !slices.Contains(t.Columns, key.Column) {
		return part, part.resolveByteRange(t)
	}
	var err error
	part.column, err = t.FindColumn(key.Column)
	if recordErr, ok := errors.AsType[*record.Error](err); ok {
		if i := strings.LastIndexByte(key.Column, ':'); i >= 0 {
			recordErr.Hint = fmt.Sprintf("%q is not a modifier; those are %s", key.Column[i+1:], record.KeyModifiers)
		} else if strings.HasPrefix(key.Column, "@") {
			recordErr.Hint = "a range of bytes counts from 1, as in @5-14"
		}
	}
	return part, err
}

// resolveByteRange maps a byte range of a fixed-width record to the column at those offsets, because the
// reader has converted the record to CSV.
func (p *keyPart) resolveByteRange(t *record.Table) error {
	if !t.Schema.IsFixedWidth() && !t.Schema.HasCustomDialect() {
		return nil
	}
	for i, name := range t.Columns {
		if c := t.DeclaredColumns[name]; t.Schema.IsFixedWidth() && c.Start == p.from && c.Start+c.Width == p.to {
			p.column = i
			return nil
		}
	}
	return &record.Error{
		Cause: "no column has exactly the bytes " + p.Column,
		Hint:  "name a column, or read the records whole with " + option.Lines.String(), Usage: true,
	}
}

// applyDeclaredType applies the table's decimal separator and the column's declared type, unless modifiers override them.
func (p *keyPart) applyDeclaredType(t *record.Table) {
	p.tableSeparator = t.Decimal
	if p.column < 0 || p.Type != record.Untyped || p.Lenient {
		return
	}
	switch c := t.DeclaredColumns[t.Columns[p.column]]; {
	case c.Type == record.TextColumn:
		p.Type = record.Text
	case c.Type.IsNumeric():
		p.Type = record.Numeric
	case c.Type == record.DateColumn && c.Format != nil:
		p.Type, p.Format = record.Date, c.Format
	}
}

// explainInvalidValue returns the cause and hint for a value that cannot be encoded.
func (p *keyPart) explainInvalidValue(value []byte) (cause, hint string) {
	subject := fmt.Sprintf("%s in column %q", record.QuoteExcerpt(value), p.Column)
	switch {
	case p.Type == record.Date:
		return fmt.Sprintf("%s is not a date of the form %v", subject, p.Format), "fix the value or the format"
	case p.IsNumberLike(value):
		cause, isUnitMismatch := p.ExplainFormatMismatch(value, subject)
		if isUnitMismatch {
			return cause, fmt.Sprintf("fix the value, or compare bytes with %s:text", p.Column)
		}
		return cause, fmt.Sprintf("give %s:decimal-comma or %[1]s:decimal-point, or compare bytes with %[1]s:text", p.Column)
	case p.Type == record.Numeric:
		return subject + " is not a number", "without :num, text sorts after the numbers"
	case scalar.IsDuration(value):
		return scalar.DescribeAmbiguousDuration(subject), fmt.Sprintf("write every duration as H:MM:SS, or compare bytes with %s:text", p.Column)
	case scalar.HasISODatePrefix(value) && string(scalar.FindZoneName(value)) != p.Zone:
		return subject + " is in another named zone than the first rows are", fmt.Sprintf("write offsets such as -05:00, or compare bytes with %s:text", p.Column)
	case !scalar.IsCommonDate(value):
		return subject + " is an impossible date, or names its month or zone in an unknown way",
			fmt.Sprintf("fix the value, name it with %s if it means null, or compare bytes with %s:text", option.Null, p.Column)
	}
	return subject + " is a date in another format than the first rows have",
		fmt.Sprintf("name the format, as in %s:date=DD/MM/YYYY, or compare bytes with %[1]s:text", p.Column)
}
