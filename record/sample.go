package record

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
)

// A sampleCache caches the field index of a table's sample, so that it is not rebuilt for each column.
// Copies of a table share the cache and may differ in any field, so an entry is validated before use.
type sampleCache = atomic.Pointer[SplitSample]

// A SplitSample indexes the records of a sample that have the table's field count. It is immutable.
type SplitSample struct {
	Fields
	RowCount            int
	sharedSeparator     DecimalSeparator
	sharedSeparatorOnce sync.Once

	table Table // a copy of the table at the time of the split
}

func (s *SplitSample) isValidFor(t *Table) bool {
	a, b := s.table.Sample.Data, t.Sample.Data
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) && s.table.Layout == t.Layout && len(s.table.Columns) == len(t.Columns) &&
		s.table.KeepSpaces == t.KeepSpaces && slices.Equal(s.table.Nulls, t.Nulls)
}

// SplitSample returns the field index of t.Sample, which it caches.
func (t *Table) SplitSample() *SplitSample {
	if t.cache != nil {
		if s := t.cache.Load(); s != nil && s.isValidFor(t) {
			return s
		}
	}
	s := &SplitSample{table: *t}
	sample, _ := (&RejectFilter{Rejects: Discard{}}).FilterBadRows(&t.Sample, func(b *Block) error { return s.Split(t, b) })
	s.RowCount = sample.Len()
	if t.cache != nil {
		t.cache.Store(s)
	}
	return s
}

// SampleValues returns the values of column in the sample records that have the table's field count.
func (t *Table) SampleValues(column int) [][]byte {
	s := t.SplitSample()
	return s.ColumnValues(s.RowCount, column)
}

// ColumnValues returns the values of column in the first rowCount records.
func (s *SplitSample) ColumnValues(rowCount, column int) [][]byte {
	values := make([][]byte, rowCount)
	for row := range values {
		var scratch []byte
		values[row] = s.table.DecodeField(s.Raw(row, column), &scratch)
	}
	return values
}

// SampleSize is the number of bytes at the start of a file from which its layout is detected.
const SampleSize = 64 << 10

// WithSampleOf returns a copy of t with records prepended to its sample, so that external values take part in
// format inference. records[i][j] is a value of column columns[j]; an index of -1 is skipped.
func (t *Table) WithSampleOf(columns []int, records [][][]byte) *Table {
	extended := *t
	extended.Sample = Block{}
	sample := &extended.Sample
	for _, values := range records {
		for column := range t.Columns {
			if column > 0 {
				sample.Data = append(sample.Data, t.Delimiter)
			}
			if i := slices.Index(columns, column); i >= 0 && t.IsPlainLines() {
				sample.Data = append(sample.Data, values[i]...)
			} else if i >= 0 {
				sample.Data = t.AppendValue(sample.Data, values[i])
			}
		}
		sample.Append([]byte(t.EOL.String()))
	}
	sample.AppendRange(&t.Sample, 0, t.Sample.Len())
	return &extended
}

// GetSharedSeparator returns the decimal separator that the sample's columns share. It calls find only once.
func (s *SplitSample) GetSharedSeparator(find func(*SplitSample) DecimalSeparator) DecimalSeparator {
	s.sharedSeparatorOnce.Do(func() { s.sharedSeparator = find(s) })
	return s.sharedSeparator
}

// GetSource returns the table whose sample describes the columns of a derived table, or nil.
func (t *Table) GetSource() *Table { return t.source }

// GetSampleTable returns the table whose sample describes t.
func (t *Table) GetSampleTable() *Table {
	if t.Sample.Len() == 0 {
		return cmp.Or(t.source, t)
	}
	return t
}
