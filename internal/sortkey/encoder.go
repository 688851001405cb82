package sortkey

import (
	"fmt"
	"slices"
	"time"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// An Encoder encodes records as keys whose byte order is the requested sort order. No key is
// a prefix of another, and two keys are equal only if the records compare equal. It is not safe for
// concurrent use; call [Encoder.Clone] for each goroutine.
type Encoder struct {
	table         *record.Table
	parts         []keyPart
	needsSplit    bool // a part uses a column after the first, so every record must have the table's field count
	hasNullTokens bool // the table has null tokens, so even a plain field may be null

	block                    *record.Block
	fields                   record.Fields
	utf8                     scalar.UTF8Checker
	unquoted, folded, digits []byte
}

// NewEncoder binds keys to the columns of t.
func NewEncoder(t *record.Table, keys []record.Key) (*Encoder, error) {
	e := &Encoder{table: t, hasNullTokens: len(t.Nulls) > 0}
	for _, key := range keys {
		part, err := bindKey(t, key)
		if err != nil {
			return nil, err
		}
		comparesBytes := key.Type == record.Text && !key.ImplicitType || key.Lenient || part.column < 0 || t.IsPlainLines() || t.IsWrappedLines()
		part.requiresUTF8 = !comparesBytes
		part.applyDeclaredType(t)
		e.parts = append(e.parts, part)
	}
	err := e.inferFormats()
	for i := range e.parts {
		p := &e.parts[i]
		if p.Order == record.Descending {
			p.reverseMask = ^p.reverseMask
		}
		p.useNumberFastPath = (p.Type == record.Untyped || p.Type == record.Numeric) && p.Separator == record.DecimalPoint && p.Unit == scalar.Unit{} && !p.Hexadecimal
		p.useTextFastPath = (p.Type == record.Text || p.Type == record.Untyped && p.IsTextColumn) && !p.NoCase && p.reverseMask == 0
		p.useDateFastPath = p.Type == record.Untyped && p.DateLayout == nil && p.IsDateColumn && !p.NoCase && p.reverseMask == 0
	}
	return e, err
}

// ForAllColumns returns one copy of template for each column of t, in order.
func ForAllColumns(t *record.Table, template record.Key) []record.Key {
	keys := make([]record.Key, len(t.Columns))
	for i := range keys {
		keys[i] = template
		keys[i].Column, keys[i].Position = t.Columns[i], i+1
	}
	return keys
}

// inferFormats infers each part's value format from the table's sample.
func (e *Encoder) inferFormats() error {
	t := e.table
	e.needsSplit = slices.ContainsFunc(e.parts, func(p keyPart) bool { return p.column > 0 })
	// Skip records with the wrong field count. They are reported with their line number when they are read.
	sample, err := (&record.RejectFilter{Rejects: record.Discard{}}).FilterBadRows(&t.Sample, e.Load)
	if err != nil {
		return err
	}
	for i := range e.parts {
		p := &e.parts[i]
		if p.Lenient || p.Type != record.Untyped && p.Type != record.Numeric {
			p.ValueFormat = scalar.ValueFormat{Separator: record.DecimalPoint, IsTextColumn: true}
			continue
		}
		values := make([][]byte, sample.Len())
		for row := range values {
			e.unquoted = nil // the previous value may alias the buffer
			values[row] = e.getValue(p, row)
			if p.NoCase {
				values[row] = record.AppendFolded(nil, values[row])
			}
		}
		p.ValueFormat, err = scalar.InferValueFormat(t, p.Column, values)
		if err != nil && p.Type == record.Untyped {
			return err
		}
		if p.Type == record.Numeric {
			p.DateLayout, p.IsTextColumn, p.Hexadecimal = nil, false, false
		}
		if p.Decimal != 0 {
			p.SetSeparator(p.Decimal)
			p.IsTextColumn = false
		} else if p.tableSeparator != 0 {
			p.SetSeparator(p.tableSeparator)
		}
		p.AllHavePoint = p.AmbiguousPoint && p.Type == record.Untyped && scalar.ClassifySamples(values).HasOnlyAmbiguousPoints()
		// If the user named no key column, mixed units such as 500 g and 1 kg sort as text instead of failing.
		if p.Position > 0 && p.Type == record.Untyped && !p.IsTextColumn && (p.Unit.Kind == scalar.LedgerSignUnit || scalar.ClassifySamples(values).HasMixedUnitWords()) {
			p.ValueFormat = scalar.ValueFormat{Separator: record.DecimalPoint, IsTextColumn: true}
		}
	}
	return nil
}

// Clone returns an encoder of the same keys for another goroutine.
func (e *Encoder) Clone() *Encoder {
	return &Encoder{table: e.table, parts: e.parts, needsSplit: e.needsSplit, hasNullTokens: e.hasNullTokens}
}

// Load makes b the block that Append and AppendLabel read.
func (e *Encoder) Load(b *record.Block) error {
	e.block = b
	e.utf8.Reset(b)
	if e.needsSplit {
		return e.fields.Split(e.table, b)
	}
	return nil
}

// getValue returns the value of part p in record row. It is valid until the next call.
func (e *Encoder) getValue(p *keyPart, row int) []byte {
	t := e.table
	switch {
	case p.column < 0:
		text, _ := t.SplitEOL(e.block.Record(row))
		if t.IsWrappedLines() {
			text = t.Unquote(text, &e.unquoted)
		}
		return ascii.TrimSpaces(text[min(p.from, len(text)):min(p.to, len(text))])
	case e.needsSplit:
		return t.DecodeField(e.fields.Raw(row, p.column), &e.unquoted)
	}
	return t.DecodeField(t.FirstField(e.block.Record(row)), &e.unquoted)
}

// Append appends the key of record row of the loaded block.
func (e *Encoder) Append(dst []byte, row int) ([]byte, error) {
	for i := range e.parts {
		p := &e.parts[i]
		var value []byte
		if e.needsSplit && p.column >= 0 {
			value = e.fields.Raw(row, p.column)
		} else if p.column == 0 {
			value = e.table.FirstField(e.block.Record(row))
		}
		if !record.IsPlainField(value) || e.hasNullTokens {
			value = e.getValue(p, row)
		}
		// Fast paths for ISO dates, short numbers and plain text.
		var ok bool
		switch {
		case len(value) == 0:
		case p.useDateFastPath && len(value) == len(time.DateOnly) && scalar.HasISODatePrefix(value):
			dst, ok = appendTextKey(dst, tagText, value), true
		case value[0] <= '9' && p.useNumberFastPath && (!p.AmbiguousPoint || scalar.HasThreeDecimals(value) == p.AllHavePoint):
			dst, ok = appendShortNumberKey(dst, value, p.Type == record.Untyped, p.reverseMask)
		case value[0] > '9' && p.useTextFastPath && (!p.requiresUTF8 || e.utf8.IsValid(value)):
			dst, ok = appendTextKey(dst, tagText, value), true
		}
		if !ok {
			if p.requiresUTF8 && !e.utf8.IsValid(value) {
				return nil, e.newEncodingError(p, row, value)
			}
			dst, ok = e.appendPart(dst, p, value)
			if !ok {
				cause, hint := p.explainInvalidValue(value)
				return nil, e.block.RowErrorAt(row, cause, hint)
			}
		}
	}
	return dst, nil
}

func (e *Encoder) newEncodingError(p *keyPart, row int, value []byte) error {
	cause, hint := scalar.ExplainInvalidUTF8(value, p.Column)
	return e.block.RowErrorAt(row, cause, fmt.Sprintf("%s, or compare bytes with %s:text", hint, p.Column))
}

// AppendValue appends the encoding of value as the first part of a key. An invalid value is a usage error.
func (e *Encoder) AppendValue(dst, value []byte) ([]byte, error) {
	dst, ok := e.appendPart(dst, &e.parts[0], value)
	if !ok {
		cause, hint := e.parts[0].explainInvalidValue(value)
		return nil, &record.Error{Cause: cause, Hint: hint, Usage: true}
	}
	return dst, nil
}

func (e *Encoder) appendPart(dst []byte, p *keyPart, value []byte) (_ []byte, ok bool) {
	start := len(dst)
	if p.NoCase {
		e.folded = record.AppendFolded(e.folded[:0], value)
		value = e.folded
	}
	switch {
	case len(value) == 0 && p.NullsLow:
		dst = append(dst, tagNullLow)
	case len(value) == 0:
		dst = append(dst, tagNullHigh)
	case p.Type == record.Text, p.Type == record.Untyped && p.IsTextColumn && value[0] > '9':
		dst = appendTextKey(dst, tagText, value)
	case p.Type == record.Untyped && p.Hexadecimal:
		dst = appendHexadecimalKey(&p.ValueFormat, dst, value)
	case p.Type == record.Natural:
		dst = appendNaturalKey(dst, value)
	case p.Type == record.Date:
		t, isDate := p.Format.Parse(value)
		if !isDate {
			return dst, false
		}
		dst = AppendDateKey(dst, t)
	default:
		dst, ok = e.appendByKind(dst, p, value)
		if !ok {
			return dst, false
		}
	}
	if p.Order == record.Descending {
		dst = complementFrom(dst, start)
	}
	return dst, true
}

// appendByKind appends the key of a value of an untyped or numeric part.
func (e *Encoder) appendByKind(dst []byte, p *keyPart, value []byte) (_ []byte, ok bool) {
	needsTieBreak := p.Type == record.Untyped
	if p.DateLayout != nil {
		if t, isDate := p.DateLayout.Parse(value); isDate {
			return appendTextKey(AppendDateKey(dst, t), tagText, value), true
		}
	} else if needsTieBreak && scalar.HasISODatePrefix(value) {
		// Times in one named zone sort as text. Times in different named zones cannot be compared.
		if zone := scalar.FindZoneName(value); !p.IsTextColumn && len(value) > 10 && string(zone) != p.Zone {
			return dst, false
		}
		if !p.IsTextColumn && !p.TimeSeparator.CanSortAsText(value) {
			e.digits, ok = p.TimeSeparator.AppendSortable(e.digits[:0], value)
			if ok {
				value = e.digits
			}
		}
		return appendTextKey(dst, tagText, value), true
	}
	if needsTieBreak && !p.IsTextColumn {
		if d, isDuration := p.ParseColumnDuration(value); isDuration {
			return appendDurationKey(dst, d, value), !p.HasOtherPartCount(d)
		}
	}
	var n scalar.Number
	if p.IsTextColumn {
		n, ok = scalar.ParseNumber(value)
	} else {
		n, ok = p.ParseQuantity(value, &e.digits)
	}
	switch {
	case ok && needsTieBreak:
		return appendNumberTieBreak(appendNumberKey(dst, n), n, value), true
	case ok:
		return appendNumberKey(dst, n), true
	case !needsTieBreak, !p.IsTextColumn && (p.IsNumberLike(value) || p.LooksLikeDate(value)):
		return dst, false
	}
	return appendTextKey(dst, tagText, value), true
}
