package sortkey

import (
	"fmt"

	"github.com/ffkit/ffkit/record"
)

// Columns returns the column index of each key part, or -1 for a byte range.
func (e *Encoder) Columns() []int {
	columns := make([]int, len(e.parts))
	for i := range e.parts {
		columns[i] = e.parts[i].column
	}
	return columns
}

// IsTextual reports whether records with equal keys in part also have identical values in it.
func (e *Encoder) IsTextual(part int) bool {
	p := &e.parts[part]
	return !p.NoCase && p.Type != record.Numeric && p.Type != record.Date
}

// NeedsSplit reports whether a part uses a column after the first, so every record must have the table's field count.
func (e *Encoder) NeedsSplit() bool { return e.needsSplit }

// LoadIndexed is like Load for a block whose fields are already indexed. fields may be nil unless NeedsSplit is true.
func (e *Encoder) LoadIndexed(b *record.Block, fields *record.Fields) {
	e.utf8.Reset(b)
	e.block, e.fields = b, record.Fields{}
	if fields != nil {
		e.fields = *fields
	}
}

// Value returns the value of a key part in record row of the loaded block. It is valid until the next call.
func (e *Encoder) Value(part, row int) []byte { return e.getValue(&e.parts[part], row) }

// HasNull reports whether any part of a record's key is null.
func (e *Encoder) HasNull(row int) bool {
	for i := range e.parts {
		if len(e.Value(i, row)) == 0 {
			return true
		}
	}
	return false
}

// AppendPart appends the encoding of value as the key part with the given index.
func (e *Encoder) AppendPart(dst []byte, part int, value []byte) ([]byte, error) {
	dst, ok := e.appendPart(dst, &e.parts[part], value)
	if !ok {
		cause, hint := e.parts[part].explainInvalidValue(value)
		return nil, &record.Error{Cause: cause, Hint: hint}
	}
	return dst, nil
}

// SampleKeys returns the key values of each record in the table's sample.
func (e *Encoder) SampleKeys() (keys [][][]byte) {
	e = e.Clone()
	sample, _ := (&record.RejectFilter{Rejects: record.Discard{}}).FilterBadRows(&e.table.Sample, e.Load)
	for row := range sample.Len() {
		values := make([][]byte, len(e.parts))
		for i := range values {
			e.unquoted = nil // the previous value may alias the buffer
			values[i] = e.Value(i, row)
		}
		keys = append(keys, values)
	}
	return keys
}

// Describe returns a string that changes whenever the encoding of a table's records would.
func (e *Encoder) Describe() (text string) {
	for _, p := range e.parts {
		text += fmt.Sprintln(p.column, p.from, p.to, p.Type, p.Order, p.NoCase, p.NullsLow, p.Separator, p.Format)
	}
	return text
}
