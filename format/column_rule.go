package format

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A columnRule validates the values of one schema column, and converts them between the stream's format
// and the file's.
type columnRule struct {
	picture
	column           int // index in the table
	parser           scalar.ColumnParser
	decimalSeparator record.DecimalSeparator
	needsRewrite     bool
	maxWidth         int                   // in bytes, for a delimited file; zero means no limit
	lengthCounter    charset.LengthCounter // measures text in the file's charset
	nullTokens       []string              // the file's null tokens

	text, reencoded []byte
}

func newColumnRule(t *record.Table, column int, c record.Column, schema *record.Schema) columnRule {
	r := columnRule{picture: picture(c), column: column, decimalSeparator: cmp.Or(schema.Decimal, record.DecimalPoint)}
	r.lengthCounter.Charset, _ = charset.Lookup(schema.Encoding) // the caller has validated the name
	r.nullTokens = schema.Nulls
	if r.lengthCounter.IsUTF16() {
		r.Width /= 2
	}
	if !schema.IsFixedWidth() {
		r.maxWidth, r.Width = c.Width, r.Width*boolToInt(c.Pad != 0)
	}
	if c.Type.IsNumeric() || c.Type == record.DateColumn {
		r.parser = scalar.NewColumnParser(t, column).WithoutUnit()
	}
	r.needsRewrite = r.hasPicture() || r.Pad != 0
	return r
}

func (r *columnRule) isNoOp() bool {
	return !r.needsRewrite && !r.Required && r.maxWidth == 0 && (r.Type == "" || r.Type == record.TextColumn)
}

// measureInPads returns the encoded length of value in units of one pad character.
func (r *columnRule) measureInPads(value []byte) int {
	return r.lengthCounter.Measure(value) >> boolToInt(r.lengthCounter.IsUTF16())
}

func (r *columnRule) isTooWide(value []byte) bool {
	return r.maxWidth > 0 && r.lengthCounter.Measure(value) > r.maxWidth
}

func (r *columnRule) rejectTooWide(value, text []byte) ([]byte, string) {
	return r.rejectValue(value, fmt.Sprintf("takes %d bytes, and its field has %d", r.lengthCounter.Measure(text), r.maxWidth))
}

func (r *columnRule) hasTextPadding() bool { return r.Pad != 0 && !r.Type.IsNumeric() }

// A conversion returns the converted text of value, or the cause of a bad row.
type conversion func(r *columnRule, value []byte) (text []byte, cause string)

func (r *columnRule) rejectValue(value []byte, problem string) ([]byte, string) {
	return nil, fmt.Sprintf("%s in column %q %s", record.QuoteExcerpt(value), r.Name, problem)
}

func (r *columnRule) parseValueAsNumber(value []byte) (n exact.Number, cause string) {
	n, ok := r.parser.ParseNumber(value)
	switch {
	case !ok:
		cause, _ = r.parser.ExplainInvalidNumber(value)
	case r.Type == record.IntegerColumn && n.Scale() > 0 && n.Trim().Scale() > 0:
		_, cause = r.rejectValue(value, "is not a whole number")
	}
	return n, cause
}

func (r *columnRule) validateDate(value []byte) (cause string) {
	ok, dateFormat := false, "YYYY-MM-DD"
	if r.Format != nil {
		_, ok = r.Format.Parse(value)
	} else {
		_, ok = record.ParseISODate(value)
	}
	if !ok {
		if r.Format != nil {
			dateFormat = r.Format.String()
		}
		_, cause = r.rejectValue(value, "is not a date of the form "+dateFormat)
	}
	return cause
}

// decodeValue is the conversion for a source.
func (r *columnRule) decodeValue(value []byte) (text []byte, cause string) {
	switch {
	case r.isTooWide(value):
		return r.rejectTooWide(value, value)
	case r.hasPicture():
		return r.decodePicture(bytes.Trim(value, " "))
	case r.Type.IsNumeric():
		_, cause = r.parseValueAsNumber(value)
	case r.Type == record.DateColumn:
		cause = r.validateDate(value)
	case r.Pad != 0 && len(value) > 0:
		return r.trimPadding(value)
	}
	return value, cause
}

// trimPadding removes r.Pad from value. It requires value to fill its field, so that the file round-trips.
func (r *columnRule) trimPadding(value []byte) (text []byte, cause string) {
	switch {
	case r.measureInPads(value) != r.Width:
		return r.rejectValue(value, fmt.Sprintf("is not padded with %q to the width of its field", r.Pad))
	case r.Align == record.AlignRight:
		text = bytes.TrimLeft(value, string(r.Pad))
	default:
		text = bytes.TrimRight(value, string(r.Pad))
	}
	if len(text) == 0 && r.Pad == '0' {
		return value[:1], "" // an all-zero field is the value 0
	}
	return text, ""
}

// decodePicture converts value to plain decimal text. It accepts only what the picture would write, so
// that the file round-trips.
func (r *columnRule) decodePicture(value []byte) (text []byte, cause string) {
	n, isNegative, ok := r.parseNumber(value, r.decimalSeparator)
	if !ok || r.Type == record.IntegerColumn && n.Scale() > 0 {
		return r.rejectValue(value, "is not a number with the sign and decimals that the schema gives it")
	}
	r.reencoded, _ = r.appendNumber(r.reencoded[:0], n, isNegative, r.decimalSeparator)
	if reencoded := bytes.TrimRight(r.reencoded, " "); !bytes.Equal(reencoded, value) {
		return r.rejectValue(value, fmt.Sprintf("has another padding or sign than the schema, which would write %s", record.QuoteExcerpt(reencoded)))
	}
	r.text = scalar.AppendLocalizedNumber(r.decimalSeparator, append(r.text[:0], "-"[:boolToInt(isNegative)]...), n.Abs())
	return r.text, ""
}

// encodeValue is the conversion for a target.
func (r *columnRule) encodeValue(value []byte) (text []byte, cause string) {
	switch {
	case r.Type.IsNumeric():
		n, cause := r.parseValueAsNumber(value)
		if cause != "" {
			return nil, cause
		}
		text = value
		if !r.needsRewrite {
			break
		}
		if r.Type == record.IntegerColumn {
			n = n.Trim()
		}
		r.text, cause = r.appendNumber(r.text[:0], n, n.Sign() < 0 || value[0] == '-', r.decimalSeparator)
		if cause != "" {
			return r.rejectValue(value, cause)
		}
		text = r.text
	case r.Type == record.DateColumn && r.needsRewrite:
		text, cause = r.reformatDate(value)
		if cause != "" {
			return nil, cause
		}
	case r.Type == record.DateColumn:
		text, cause = value, r.validateDate(value)
		if cause != "" {
			return nil, cause
		}
	case r.Pad == 0 || r.Pad == '0' && len(value) == 0:
		text = value
	default:
		r.text = r.padValue(append(r.text[:0], value...), 0, r.measureInPads(value))
		text = r.text
	}
	if r.isTooWide(text) {
		return r.rejectTooWide(value, text)
	}
	return text, ""
}

func (r *columnRule) reformatDate(value []byte) (text []byte, cause string) {
	t, ok := r.parser.ParseDate(value)
	if !ok {
		cause, _ = r.parser.ExplainInvalidDate(value)
		return nil, cause
	}
	var reparsed time.Time
	if r.Format == nil {
		r.text, reparsed = record.AppendISODate(r.text[:0], t), t
	} else {
		r.text = r.Format.Append(r.text[:0], t)
		reparsed, _ = r.Format.Parse(r.text)
	}
	if !reparsed.Equal(t) {
		return r.rejectValue(value, fmt.Sprintf("would lose a part in the format %v", r.Format))
	}
	return r.text, ""
}

// findAmbiguousNumber returns a sample value whose comma t reads as a thousands separator by default, while
// the target uses a decimal comma, as the source may also have. It returns nil if the sample is unambiguous.
func (r *columnRule) findAmbiguousNumber(t *record.Table) (ambiguous []byte) {
	if !r.Type.IsNumeric() || r.decimalSeparator != record.DecimalComma || t.Decimal != 0 || r.parser.DecimalSeparator() == r.decimalSeparator {
		return nil
	}
	parser := r.parser // r.parser must stay unused, because r is copied for each worker
	for _, value := range t.SampleValues(r.column) {
		_, isParsed := parser.ParseNumber(value)
		switch _, isUnambiguous := scalar.ParseLocalized(value); {
		case isParsed && isUnambiguous && bytes.ContainsAny(value, ".,"):
			return nil
		case isParsed && !isUnambiguous && bytes.IndexByte(value, ',') >= 0:
			ambiguous = value
		}
	}
	return ambiguous
}

// needsDateConversion reports whether the column's dates have a different format than the target's.
func (r *columnRule) needsDateConversion(t *record.Table) bool {
	if declared := t.DeclaredColumns[t.Columns[r.column]]; declared.Type == record.DateColumn {
		return fmt.Sprint(declared.Format) != fmt.Sprint(r.Format)
	}
	values := slices.DeleteFunc(t.SampleValues(r.column), func(value []byte) bool { return len(value) == 0 })
	isValid := func(value []byte) bool { return r.validateDate(value) == "" }
	if len(values) == 0 {
		return fmt.Sprint(r.parser.DateFormat()) != fmt.Sprint(r.Format)
	}
	// Dates that parse in the target's format need no conversion, unless the sample proves a different format.
	return !slices.ContainsFunc(values, isValid) || r.parser.DateFormat() != nil && slices.ContainsFunc(values, func(value []byte) bool {
		_, ok := r.parser.ParseDate(value)
		return ok && !isValid(value)
	})
}
