package profile

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// A Summary is the result of [Run]. ops.Summary documents its fields.
type Summary struct {
	RecordCount int64
	Columns     []ColumnSummary
	FirstRows   [][]string

	CRLFCount            int64
	MinLength, MaxLength int
	HasBlankRow          bool
	NotUTF8, ZeroByte    Occurrence
}

// An Occurrence is the first line and value that meet some condition. The zero value means that none did.
type Occurrence struct {
	Line  int64
	Value string
}

func (s Occurrence) exists() bool { return s.Value != "" }

func (s *Occurrence) set(b *record.Block, row int, value []byte) {
	*s = Occurrence{b.Line(row), string(truncateValue(value))}
}

func (s *Occurrence) merge(other Occurrence) {
	if other.exists() && (!s.exists() || other.Line < s.Line) {
		*s = other
	}
}

// Run reads src, and keeps the values of its first maxRows records. On an error, the summary covers the preceding rows.
func Run(ctx context.Context, src record.Source, threads, maxRows int) (*Summary, error) {
	t := src.Table()
	prototype := newProfiler(t)
	var mu sync.Mutex
	var jobs []*profiler
	var first [][]string
	err := worker.ForEachBlock(ctx, threads, src, func() worker.Steps {
		job := prototype.clone()
		mu.Lock()
		defer mu.Unlock()
		jobs = append(jobs, job)
		return worker.Steps{
			OnValidate: func(b *record.Block) error { return job.fields.Split(t, b) },
			OnWork:     job.addBlock,
			OnEmit: func(b *record.Block) error {
				for row := 0; row < b.Len() && len(first) < maxRows; row++ {
					first = append(first, job.getValues(row))
				}
				return nil
			},
		}
	})
	mu.Lock()
	defer mu.Unlock()
	for _, job := range jobs {
		prototype.merge(job)
	}
	summary := &prototype.Summary
	summary.FirstRows = first
	summary.MinLength = min(summary.MinLength, summary.MaxLength)
	for i := range prototype.columns {
		c := prototype.columns[i].buildSummary()
		if len(c.Formats) > 0 && !prototype.columns[i].dates.isDeclared {
			applySampleSeparators(c.Formats, t.SampleValues(i))
		}
		summary.Columns = append(summary.Columns, c)
	}
	return summary, err
}

// applySampleSeparators gives each inferred format the separators of the first of values that it parses.
func applySampleSeparators(formats []*record.DateFormat, values [][]byte) {
	for i, format := range formats {
		for _, value := range values {
			if _, ok := format.ParsePlausible(value); ok {
				formats[i] = format.WithSeparatorsOf(value)
				break
			}
		}
	}
}

// A profiler accumulates statistics for one worker's blocks, which arrive in input order.
type profiler struct {
	Summary
	table   *record.Table
	columns []columnProfile

	fields  record.Fields
	scratch []byte
}

func newProfiler(t *record.Table) *profiler {
	p := &profiler{table: t, MinLength: math.MaxInt}
	// Each column gets its own table; otherwise a wide sample would be split again for every column.
	var fields record.Fields
	sample, _ := (&record.RejectFilter{Rejects: record.Discard{}}).FilterBadRows(&t.Sample, func(b *record.Block) error { return fields.Split(t, b) })
	p.columns = make([]columnProfile, len(t.Columns))
	for i := range p.columns {
		columnTable := &record.Table{Layout: t.Layout, ValueOptions: t.ValueOptions, Name: t.Name, Columns: t.Columns[i : i+1]}
		for row := range sample.Len() {
			columnTable.Sample.Data = append(append(columnTable.Sample.Data, fields.Raw(row, i)...), t.EOL.Byte())
			columnTable.Sample.EndRecord()
		}
		p.columns[i] = newColumnProfile(columnTable)
	}
	return p
}

// clone copies a profiler to which no block has been added.
func (p *profiler) clone() *profiler {
	clone := *p
	clone.columns = slices.Clone(p.columns)
	return &clone
}

// addBlock adds b, whose fields must be in p.fields.
func (p *profiler) addBlock(b *record.Block) error {
	p.RecordCount += int64(b.Len())
	p.addRowLengths(b)
	p.checkEncoding(b)
	t, literal := p.table, p.table.HasDefaultValueRules()
	for i := range p.columns {
		c := &p.columns[i]
		for row := range b.Ends {
			value := p.fields.Raw(row, i)
			if n := len(value); !literal || n > 0 && (value[0] <= '"' || value[n-1] == ' ') {
				value = t.DecodeField(value, &p.scratch)
			}
			c.addValue(b, row, value)
		}
	}
	return nil
}

func (p *profiler) addRowLengths(b *record.Block) {
	raw, layout := cmp.Or(b.Origin.Raw, b), p.table.Layout
	for row := range raw.Ends {
		text, _ := layout.SplitEOL(raw.Record(row))
		p.MinLength = min(p.MinLength, len(text))
		p.MaxLength = max(p.MaxLength, len(text))
		if len(text) == 0 || text[0] == ' ' {
			p.HasBlankRow = p.HasBlankRow || len(bytes.TrimLeft(text, " ")) == 0
		}
	}
	for row := range b.Ends {
		_, eol := layout.SplitEOL(b.Record(row))
		p.CRLFCount += int64(len(eol) - 1)
	}
}

func (p *profiler) checkEncoding(b *record.Block) {
	findFirst := func(s *Occurrence, matches func([]byte) bool) {
		if s.exists() || !matches(b.Data) {
			return
		}
		for row := range b.Ends {
			for i := range p.columns {
				if raw := p.fields.Raw(row, i); matches(raw) {
					s.set(b, row, raw)
					return
				}
			}
		}
	}
	findFirst(&p.NotUTF8, func(text []byte) bool { return !utf8.Valid(text) })
	findFirst(&p.ZeroByte, func(text []byte) bool { return bytes.IndexByte(text, 0) >= 0 })
}

func (p *profiler) getValues(row int) []string {
	values := make([]string, len(p.columns))
	for i := range values {
		values[i] = string(p.table.DecodeField(p.fields.Raw(row, i), &p.scratch))
	}
	return values
}

func (p *profiler) merge(other *profiler) {
	p.RecordCount += other.RecordCount
	p.CRLFCount += other.CRLFCount
	p.MinLength = min(p.MinLength, other.MinLength)
	p.MaxLength = max(p.MaxLength, other.MaxLength)
	p.HasBlankRow = p.HasBlankRow || other.HasBlankRow
	p.NotUTF8.merge(other.NotUTF8)
	p.ZeroByte.merge(other.ZeroByte)
	for i := range p.columns {
		p.columns[i].merge(&other.columns[i])
	}
}
