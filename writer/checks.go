package writer

import (
	"slices"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/record"
)

// addChecks prepends the steps that validate the records of t to the encoder's plan.
func (w *Writer) addChecks(t *record.Table) {
	if w.needsFieldCount() && !t.FieldCountChecked && !t.IsPlainLines() {
		w.checks = append(w.checks, func() format.Step {
			return func(b *record.Block) (*record.Block, error) { return b, t.CheckFieldCount(b) }
		})
	}
	w.encoder.Plan = slices.Concat(w.checks, w.encoder.Plan)
}

// needsFieldCount reports whether the writer rejects a record with the wrong number of fields.
func (w *Writer) needsFieldCount() bool {
	options := &w.options
	isCounted := options.HeaderText.hasTotals() || options.FooterText.hasTotals()
	return (w.isTarget || isCounted) && !options.AllowRagged && !w.skipsCounting && !w.hasRawLines
}

// NeedsFieldCount reports whether an open writer rejects a record with the wrong number of fields. The
// source can then do the check instead, because it knows each record's file and line.
func (g *Group) NeedsFieldCount() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(g.openWriters, (*Writer).needsFieldCount)
}

// HasRecordOutput reports whether the group has had a writer of data records.
func (g *Group) HasRecordOutput() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.closedCount > 0 || slices.ContainsFunc(g.openWriters, func(w *Writer) bool { return !w.skipsCounting })
}

// RejectedRecords returns how many records the group's writers have rejected.
func (g *Group) RejectedRecords() int64 { return g.rejectedCount.Load() }
