package aggregate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// Config holds the options of one run, which ops.Aggregate documents.
type Config struct {
	spill.Resources
	expr.Scope
	Groups      []record.Key
	Outputs     []expr.Assignment
	Sorted      bool
	AllowRagged bool

	State      *State // nil unless the run is incremental
	Batch      string
	RepeatHint string // replaces the default hint for a repeated Batch with different records

	Estimator *spill.MemoryEstimator // if not nil, it observes the run, and State is not updated
}

// Run aggregates src into dst, and returns the bytes written to work files.
func (a Config) Run(ctx context.Context, src record.Source, dst record.Sink) (spilledBytes int64, err error) {
	t := src.Table()
	if t.IsEmpty() {
		return 0, dst.Begin(t)
	}
	if a.State != nil {
		t = a.State.addFormatExamples(t)
	}
	keys, grouping, err := a.bindGroups(t)
	if err != nil {
		return 0, err
	}
	out, err := a.buildTable(t, keys)
	if err == nil {
		err = t.HeaderGuess.RequireConfirmed()
	}
	if err != nil {
		return 0, err
	}
	if a.Sorted && a.State == nil {
		a.CacheSize = cmp.Or(a.CacheSize, spill.SortedCacheSize)
	}
	a.Resources = a.ForHashTable()
	g := newGrouper(ctx, a.Resources, grouping, len(a.Groups), a.Estimator, &spilledBytes)
	defer g.close()
	g.writer = newGroupWriter(g, out, dst, a.MaxValue)
	if a.Sorted {
		g.order = &groupOrder{isStreaming: a.State == nil && len(a.Groups) > 0}
	}
	if a.State != nil {
		g.countsDistinct = false // the state must store the values themselves
		err = a.State.restoreGroups(g, keys, t, a.Batch)
	} else if folds := g.groups.folds; a.Estimator == nil && slices.Contains(folds, expr.Percentile) && !slices.Contains(folds, expr.Distinct) {
		g.list.open(a.CacheSize)
	}
	if err == nil {
		err = worker.ForEachRow(ctx, a.Threads, src, false, func() worker.RowProcessor {
			w := newGroupWorker(g, t, keys.Clone())
			w.ChecksFieldCount = !a.AllowRagged && !t.FieldCountChecked
			return w
		})
	}
	if err = cmp.Or(err, grouping.CheckMixedTypes()); err == nil && a.State != nil && a.Estimator == nil {
		g.writer.stateWriter, err = a.State.beginUpdate(t, grouping, a.RepeatHint)
	}
	if err == nil {
		err = g.finish()
	}
	if err == nil {
		err = g.writer.finish()
	}
	return spilledBytes, err
}

func (a Config) bindGroups(t *record.Table) (*sortkey.Encoder, *expr.Grouping, error) {
	keys, err := worker.NewEqualityEncoder(t, a.Groups)
	if err != nil {
		return nil, nil, err
	}
	sampled := t
	if a.State != nil {
		sampled = t.WithSampleOf(keys.Columns(), a.State.getSampleKeys(len(a.Groups)))
	}
	keys, err = sortkey.NewEncoder(sampled, a.Groups)
	if err != nil {
		return nil, nil, err
	}
	columns := keys.Columns()
	for i := range columns {
		if !keys.IsTextual(i) {
			columns[i] = -1
		}
	}
	grouping, err := expr.CompileGrouping(t, a.Scope, columns, a.Outputs)
	if err == nil && a.State != nil {
		err = a.State.checkDefinition(a.formatDefinition(t, keys), grouping)
	}
	return keys, grouping, err
}

// formatDefinition returns the text that stored totals must match for this run to add to them. Parameter
// values and the sort order of the groups may differ between runs. The text is part of the stored format.
func (a Config) formatDefinition(t *record.Table, keys *sortkey.Encoder) (text string) {
	for i, name := range listKeyNames(t, a.Groups, keys) {
		k := a.Groups[i]
		text += fmt.Sprintf("-g %q", name)
		for _, modifier := range []struct {
			name  string
			isSet bool
		}{{":nocase", k.NoCase}, {":num", k.Type == record.Numeric}, {":date", k.Type == record.Date}} {
			if modifier.isSet {
				text += modifier.name
			}
		}
		text += " "
	}
	for _, o := range a.Outputs {
		value, _ := a.Expand(o.Value) // cannot fail after a successful compilation
		text += fmt.Sprintf("-e %q = %v ", o.Name, value)
	}
	return text
}

// listKeyNames returns the column name or byte range of each key.
func listKeyNames(t *record.Table, keys []record.Key, encoder *sortkey.Encoder) (names []string) {
	for i, column := range encoder.Columns() {
		names = append(names, keys[i].Column)
		if column >= 0 {
			names[i] = t.Columns[column]
		}
	}
	return names
}

func (a Config) buildTable(t *record.Table, keys *sortkey.Encoder) (*record.Table, error) {
	names := listKeyNames(t, a.Groups, keys)
	for _, o := range a.Outputs {
		if slices.Contains(names, o.Name) {
			return nil, &record.Error{
				Cause: fmt.Sprintf("two columns would have the name %q", o.Name),
				Hint:  fmt.Sprintf("give each %s a name of its own", option.Expression), Usage: true,
			}
		}
		names = append(names, o.Name)
	}
	if len(names) == 0 {
		hint := fmt.Sprintf("give %s, or %s", option.Expression.WithValue("'n = COUNT(*)'"), option.Group.WithValue("COLUMN"))
		return nil, &record.Error{Cause: "nothing to compute", Hint: hint, Usage: true}
	}
	out := t.Derive(t.WithHeader().BuildHeader(names))
	if t.Header == nil && len(a.Outputs) == 0 && !t.IsPlainLines() {
		out.Header = nil
	}
	return out, nil
}
