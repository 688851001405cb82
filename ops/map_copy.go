package ops

import (
	"slices"

	"github.com/ffkit/ffkit/record"
)

// isCopyOnly reports whether each row yields one record that consists only of input fields.
func (p *mapPlan) isCopyOnly(source *record.Table) bool {
	return len(p.outputs) == 0 && len(p.records) == 1 && !source.IsPlainLines() &&
		!slices.ContainsFunc(p.records[0], func(p segment) bool { return p.to == 0 })
}

// copyRows is the fast path for a copy-only plan. It writes the rows in [from, to), and returns the first
// row that needs the general path, such as one whose output is blank.
func (m *mapWorker) copyRows(from, to int) (row int) {
	l, segments, columnCount := m.plan.table.Layout, m.plan.records[0], len(m.InputTable.Columns)
	in := m.Input.Data[:cap(m.Input.Data)]
	if len(in)-len(m.Input.Data) < record.PaddingBytes || len(m.Input.Data) > m.maxRecordSize {
		return from
	}
	// No field is copied twice, so the output is no longer than the input.
	offset := len(m.Data)
	out := slices.Grow(m.Data, m.Input.Start(to)-m.Input.Start(from)+record.PaddingBytes)
	out = out[:cap(out)]
	ends := slices.Grow(m.Ends, to-from)
	offsets := m.Fields.FieldOffsets()[from*columnCount:]
	for row = from; row < to; row, offsets = row+1, offsets[columnCount:] {
		start, end := offset, int(offsets[columnCount])-1
		eol := end
		if end > int(offsets[columnCount-1]) && in[end-1] == '\r' && in[eol] == '\n' {
			end--
		}
		for i := range segments {
			first := int(offsets[segments[i].from])
			n := min(int(offsets[segments[i].to])-1, end) - first
			record.CopyPadded(out[offset:], in[first:], n)
			out[offset+n] = l.Delimiter
			offset += n + 1
		}
		out[offset-1] = in[end]
		if end < eol {
			out[offset] = '\n'
			offset++
		}
		if (out[start] <= ' ' || out[start] == l.Delimiter) && l.IsBlank(out[start:offset]) {
			offset = start
			break
		}
		ends = append(ends, uint32(offset))
	}
	m.Data, m.Ends = out[:offset], ends
	m.AddOrigins(m.Input, from, row)
	return row
}
