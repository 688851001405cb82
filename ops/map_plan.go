package ops

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// A segment is one or more consecutive fields of an output record.
type segment struct {
	output   int    // index of the output that computes the value, or -1
	from, to int    // otherwise the range of input columns to copy, if to > 0
	constant []byte // otherwise a constant field
}

type mapPlan struct {
	table         *record.Table
	outputs       []expr.Output
	records       [][]segment // the output records of each row
	copiedColumns []int       // input columns that are written unchanged
}

// A mapColumn is an output column during planning.
type mapColumn struct {
	name        string
	headerField []byte    // the header field as read; nil if the name is new
	segments    []segment // one, or one per output record of a row
}

// mapColumns is the column list during planning.
type mapColumns struct {
	source  *record.Table
	columns []mapColumn
}

func (c *mapColumns) listNames() (names []string) {
	for _, column := range c.columns {
		names = append(names, column.name)
	}
	return names
}

func (c *mapColumns) findColumn(name string) (int, error) {
	current := *c.source
	current.Columns = c.listNames()
	return current.FindColumn(name)
}

// findAll returns the index of each column in names. A duplicate is an error that refers to the option id.
func (c *mapColumns) findAll(id option.ID, names []string) (indexes []int, err error) {
	for _, name := range names {
		i, err := c.findColumn(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(indexes, i) {
			return nil, &record.Error{
				Cause: fmt.Sprintf("%s names the column %q twice", id, name),
				Hint:  fmt.Sprintf("to copy a column, use %s", option.Expression.WithValue("'copy = name'")), Usage: true,
			}
		}
		indexes = append(indexes, i)
	}
	return indexes, nil
}

func (c *mapColumns) removeColumns(indexes []int) {
	var kept []mapColumn
	for i, column := range c.columns {
		if !slices.Contains(indexes, i) {
			kept = append(kept, column)
		}
	}
	c.columns = kept
}

func (m Map) buildPlan(t *record.Table) (*mapPlan, error) {
	p, c, withHeader := new(mapPlan), &mapColumns{source: t}, t.WithHeader()
	for i, headerField := range withHeader.SplitRecord(withHeader.Header) {
		c.columns = append(c.columns, mapColumn{t.Columns[i], headerField, []segment{{output: -1, from: i, to: i + 1}}})
	}
	normalize, normalizedNames := record.NameNormalizers[len(record.NameNormalizers)-1], map[string]bool{}
	for _, name := range t.Columns {
		normalizedNames[normalize(name)] = true
	}
	for _, a := range m.Assignments {
		i := len(c.columns)
		if normalizedNames[normalize(a.Name)] { // a failed find is slow, because its error suggests a similar name
			found, err := c.findColumn(a.Name)
			if _, parseErr := strconv.Atoi(a.Name); err == nil && (parseErr != nil || c.columns[found].name == a.Name) {
				i = found
			} else if slices.Contains(c.listNames(), a.Name) {
				return nil, err
			}
		}
		if i == len(c.columns) {
			c.columns = append(c.columns, mapColumn{name: a.Name})
			normalizedNames[normalize(a.Name)] = true
		}
		c.columns[i].segments = []segment{{output: len(p.outputs)}}
		p.outputs = append(p.outputs, expr.Output{Value: a.Value, Name: c.columns[i].name})
	}
	if err := c.unpivot(m.Unpivot, withHeader.Layout); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.selectColumns(m.Keep, m.Drop), c.renameColumns(m.Rename)); err != nil {
		return nil, err
	}
	p.table, p.records = c.buildTable(), c.buildRecords(max(len(m.Unpivot), 1))
	p.copiedColumns = c.listCopiedColumns(p.outputs)
	return p, nil
}

// listCopiedColumns returns the input columns whose values are written unchanged.
func (c *mapColumns) listCopiedColumns(outputs []expr.Output) (columns []int) {
	for _, column := range c.columns {
		for _, p := range column.segments {
			if p.to > 0 {
				columns = append(columns, p.from)
			} else if p.output >= 0 && outputs[p.output].Value.Op == expr.Name {
				if i, err := c.source.FindColumn(outputs[p.output].Value.Text); err == nil {
					columns = append(columns, i)
				}
			}
		}
	}
	return columns
}

func (c *mapColumns) unpivot(names []string, l record.Layout) error {
	indexes, err := c.findAll(option.Unpivot, names)
	if len(indexes) == 0 {
		return err
	}
	var name, value mapColumn
	for _, i := range indexes {
		name.segments = append(name.segments, segment{output: -1, constant: l.AppendValue(nil, []byte(c.columns[i].name))})
		value.segments = append(value.segments, c.columns[i].segments[0])
	}
	c.removeColumns(indexes)
	usedNames := worker.NewNameSet(c.listNames())
	name.name, value.name = usedNames.AddUnique("name"), usedNames.AddUnique("value")
	c.columns = append(c.columns, name, value)
	return nil
}

func (c *mapColumns) selectColumns(keep, drop []string) error {
	dropped, err := c.findAll(option.Drop, drop)
	kept, keepErr := c.findAll(option.Keep, keep)
	if err = cmp.Or(err, keepErr); err != nil {
		return err
	}
	if all := c.columns; len(keep) == 0 {
		c.removeColumns(dropped)
	} else {
		c.columns = nil
		for _, i := range kept {
			if !slices.Contains(dropped, i) {
				c.columns = append(c.columns, all[i])
			}
		}
	}
	if len(c.columns) == 0 {
		return &record.Error{Cause: "no column is left", Usage: true}
	}
	return nil
}

// renameColumns applies all renamings at once, so two columns may swap names.
func (c *mapColumns) renameColumns(renamings []Renaming) error {
	var oldNames []string
	for _, r := range renamings {
		oldNames = append(oldNames, r.Old)
	}
	indexes, err := c.findAll(option.Rename, oldNames)
	for j, i := range indexes {
		c.columns[i].name, c.columns[i].headerField = renamings[j].New, nil
	}
	for _, i := range indexes {
		if name := c.columns[i].name; slices.Contains(slices.Delete(c.listNames(), i, i+1), name) {
			return &record.Error{Cause: fmt.Sprintf("%s would give two columns the name %q", option.Rename, name), Hint: "drop or rename the other", Usage: true}
		}
	}
	return err
}

func (c *mapColumns) buildTable() *record.Table {
	t, l := c.source, c.source.WithHeader().Layout
	if t.IsPlainLines() && len(c.columns) == 1 && c.columns[0].headerField != nil {
		return t
	}
	var header []byte
	for _, column := range c.columns {
		if column.headerField == nil {
			column.headerField = l.AppendValue(nil, []byte(column.name))
		}
		header = append(append(header, column.headerField...), l.Delimiter)
	}
	header = header[:len(header)-1]
	if len(header) == 0 {
		header = []byte(`""`)
	}
	derived := t.Derive(append(header, l.EOL.String()...))
	derived.OmitHeader = t.OmitHeader
	if t.Header == nil && !slices.ContainsFunc(c.columns, func(column mapColumn) bool { return column.headerField == nil }) {
		derived.Header = nil
	}
	return derived
}

// buildRecords returns the segments of each of n output records. Adjacent copied columns form one segment.
func (c *mapColumns) buildRecords(n int) [][]segment {
	records := make([][]segment, n)
	for i := range records {
		for _, column := range c.columns {
			p, last := column.segments[min(i, len(column.segments)-1)], len(records[i])-1
			if last >= 0 && p.to > 0 && p.from > 0 && records[i][last].to == p.from {
				records[i][last].to = p.to
			} else {
				records[i] = append(records[i], p)
			}
		}
	}
	return records
}
