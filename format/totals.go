package format

import (
	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// Totals are a record count and the exact sums of selected columns.
type Totals struct {
	Count int64
	Sums  []exact.Number
}

// Add adds other, which must have the same columns, to t.
func (t *Totals) Add(other Totals) {
	t.Count += other.Count
	for i, n := range other.Sums {
		t.Sums[i] = t.Sums[i].Add(n)
	}
}

// A TotalsAccumulator computes the [Totals] of one block at a time. It is not safe for concurrent use.
type TotalsAccumulator struct {
	Totals // of the last block passed to Compute

	table   *record.Table
	columns []int
	parsers []scalar.ColumnParser
	fields  record.Fields
	scratch []byte
}

// NewTotalsAccumulator returns an accumulator that sums the named columns of t.
func NewTotalsAccumulator(t *record.Table, names []string) (*TotalsAccumulator, error) {
	a := &TotalsAccumulator{table: t}
	for _, name := range names {
		column, err := t.FindColumn(name)
		if err != nil {
			return nil, err
		}
		a.columns, a.parsers = append(a.columns, column), append(a.parsers, scalar.NewColumnParser(t, column))
	}
	return a.Clone(), nil
}

// Clone returns an accumulator of the same columns, with zero totals.
func (a *TotalsAccumulator) Clone() *TotalsAccumulator {
	return &TotalsAccumulator{Sums: make([]exact.Number, len(a.columns)), table: a.table, columns: a.columns, parsers: append([]scalar.ColumnParser(nil), a.parsers...)}
}

// Column returns the table index of the column of Sums[i], and a copy of its parser.
func (a *TotalsAccumulator) Column(i int) (int, scalar.ColumnParser) {
	return a.columns[i], a.parsers[i]
}

// Compute sets the totals to those of the given rows of b, or of all rows if rows is nil. Sums skip nulls.
func (a *TotalsAccumulator) Compute(b *record.Block, rows []int32) error {
	a.Count = int64(len(rows))
	if rows == nil {
		a.Count = int64(b.Len())
	}
	if clear(a.Sums); len(a.columns) == 0 {
		return nil
	}
	if err := a.fields.Split(a.table, b); err != nil {
		return err
	}
	for row := range int(a.Count) {
		if rows != nil {
			row = int(rows[row])
		}
		for i, column := range a.columns {
			if value := a.table.DecodeField(a.fields.Raw(row, column), &a.scratch); len(value) > 0 {
				n, ok := a.parsers[i].ParseNumber(value)
				if !ok {
					cause, hint := a.parsers[i].ExplainInvalidNumber(value)
					return b.RowErrorAt(row, cause, hint)
				}
				a.Sums[i] = a.Sums[i].Add(n)
			}
		}
	}
	return nil
}
