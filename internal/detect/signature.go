package detect

import (
	"slices"

	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

const (
	// maxSignatureRows is the number of sample records from which a RowSignature is built.
	maxSignatureRows = 16
	// A later file must have minMatchingRows matching rows within its first maxMatchBytes bytes.
	minMatchingRows, maxMatchBytes = 5, 4 << 10
)

// A RowSignature contains the kinds of the values in a headerless table's records. A later file that matches it
// skips detection, which could mistake its first row for a header or a title.
type RowSignature struct {
	layout record.Layout
	kinds  [][]scalar.Kind
}

// NewRowSignature returns the signature of t. It omits records that contain only text and years, as most headers do.
func NewRowSignature(t *record.Table) *RowSignature {
	s := &RowSignature{layout: t.Layout}
	for i := 0; i < min(t.Sample.Len(), maxSignatureRows) && t.Header == nil && !t.IsPlainLines(); i++ {
		if kinds, hasTypedValue := s.classifyFields(t.Sample.Record(i)); hasTypedValue && len(kinds) == len(t.Columns) {
			s.kinds = append(s.kinds, kinds)
		}
	}
	return s
}

// classifyFields returns the kind of each field of record, and whether it has a date or a number that is not a year.
func (s *RowSignature) classifyFields(record []byte) (kinds []scalar.Kind, hasTypedValue bool) {
	fields := s.layout.SplitRecord(record)
	kinds = make([]scalar.Kind, len(fields))
	var scratch []byte
	for i, raw := range fields {
		c := cell{value: s.layout.Unquote(raw, &scratch)}
		kinds[i] = c.kind()
		hasTypedValue = hasTypedValue || kinds[i] > scalar.TextKind && !c.isYear()
	}
	return kinds, hasTypedValue
}

// MatchesHead reports whether head starts with a record in the signature, followed by records whose kinds differ only by nulls.
func (s *RowSignature) MatchesHead(head []byte) bool {
	if len(s.kinds) == 0 || InferEOL(head) != s.layout.EOL {
		return false
	}
	rows := record.Block{Data: head}
	rows.Ends, _ = s.layout.ScanRecords(nil, head[:min(len(head), maxMatchBytes)])
	if rows.Len() < minMatchingRows {
		return false
	}
	first, hasTypedValue := s.classifyFields(rows.Record(0))
	matches := hasTypedValue && slices.ContainsFunc(s.kinds, func(known []scalar.Kind) bool { return slices.Equal(known, first) })
	for i := 1; i < minMatchingRows && matches; i++ {
		kinds, hasTypedValue := s.classifyFields(rows.Record(i))
		matches = hasTypedValue && slices.EqualFunc(first, kinds, func(a, b scalar.Kind) bool { return a == b || a == scalar.NullKind || b == scalar.NullKind })
	}
	return matches
}
