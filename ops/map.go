package ops

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// Map computes, drops and renames columns, applying its options in field order. Fields that it does
// not compute are copied byte for byte.
type Map struct {
	Resources
	expr.Scope
	Variables []expr.Assignment
	// Assignments each replace a column in place or append one, and can refer to earlier assignments.
	Assignments []expr.Assignment
	// Unpivot writes one record per listed column, and replaces those columns with two: name and value.
	Unpivot []string
	Keep    []string // if not empty, the columns to write, in this order
	Drop    []string
	Rename  []Renaming
}

// A Renaming renames the column Old to New.
type Renaming struct{ Old, New string }

// Run maps src into dst.
func (m Map) Run(ctx context.Context, src record.Source, dst record.Sink) (Result, error) {
	t := src.Table()
	if t.IsEmpty() {
		return Result{}, dst.Begin(t)
	}
	plan, err := m.buildPlan(t)
	if err != nil {
		return Result{}, err
	}
	program, err := expr.Compile(t, expr.Spec{Scope: m.Scope, Variables: m.Variables, Outputs: plan.outputs, AllowRunningTotals: true, AdjacentColumns: plan.copiedColumns})
	if err == nil {
		err = dst.Begin(plan.table)
	}
	if err != nil {
		return Result{}, err
	}
	getEvaluator := newEvaluatorFactory(program)
	return Result{}, worker.ForEachRow(ctx, m.Threads, src, program.Ordered, func() worker.RowProcessor {
		return &mapWorker{
			Splitter: worker.NewSplitter(t, true), OutputBuffer: worker.NewOutputBuffer(dst), evaluator: getEvaluator(), plan: plan,
			values: worker.NewValueWriter(plan.table.Layout), maxRecordSize: cmp.Or(m.MaxValue, expr.DefaultMaxValue),
			isCopyOnly: len(m.Variables) == 0 && plan.isCopyOnly(t),
		}
	})
}

type mapWorker struct {
	worker.Splitter
	*worker.OutputBuffer
	evaluator     *expr.Evaluator
	plan          *mapPlan
	values        *worker.ValueWriter
	maxRecordSize int
	isCopyOnly    bool // the plan only copies fields
	// The evaluator holds results for the rows in [firstEvaluated, evaluatedEnd).
	firstEvaluated, evaluatedEnd int
	// isStalled is set at a row whose output is too large to buffer, and which must wait until flushing is allowed.
	isStalled bool
}

func (m *mapWorker) Start(b *record.Block) error {
	m.evaluatedEnd = 0
	m.ReserveFor(b)
	return m.Splitter.Start(b)
}

func (m *mapWorker) IsFull() bool { return m.isStalled || m.OutputBuffer.IsFull() }

func (m *mapWorker) Flush() error {
	m.isStalled = false
	return m.OutputBuffer.Flush()
}

func (m *mapWorker) Process(from int, inOrder bool) (to int, err error) {
	if from == 0 {
		m.evaluator.Load(m.Input, m.Fields)
	}
	if from >= m.evaluatedEnd {
		m.evaluatedEnd, err = m.evaluator.Run(from, m.Input.Len())
		if err != nil {
			return from, err
		}
		m.firstEvaluated = from
	}
	for to = from; to < m.evaluatedEnd && (to == from || !m.IsFull()); to++ {
		if m.isCopyOnly {
			to = m.copyRows(to, m.evaluatedEnd)
			if to == m.evaluatedEnd {
				break
			}
		}
		isBuffered, err := m.bufferRow(to)
		if err != nil {
			m.evaluator.Rollback(to)
			m.evaluatedEnd = to
			return to, err
		}
		if isBuffered {
			continue
		}
		m.isStalled = !inOrder
		if m.isStalled {
			break
		}
		if err := m.streamRow(to); err != nil {
			return to, err
		}
	}
	return to, nil
}

// bufferRow buffers all output records of row, or none if one is bad or their total size exceeds the flush size.
func (m *mapWorker) bufferRow(row int) (isBuffered bool, err error) {
	initialLen, limit := m.Len(), len(m.Data)+worker.FlushSize
	isBuffered = true
	for i, segments := range m.plan.records {
		err = m.writeRecord(row, segments)
		isBuffered = isBuffered && err == nil && (len(m.Data) <= limit || i+1 == len(m.plan.records))
		if !isBuffered {
			m.Truncate(initialLen)
		}
		if err != nil {
			break
		}
	}
	return isBuffered, err
}

// streamRow writes the output records of a validated row, flushing as needed.
func (m *mapWorker) streamRow(row int) (err error) {
	for i := 0; i < len(m.plan.records) && err == nil; i++ {
		if err = m.writeRecord(row, m.plan.records[i]); err == nil {
			err = m.DrainIfFull()
		}
	}
	return err
}

// writeRecord appends the record that segments describes for row.
func (m *mapWorker) writeRecord(row int, segments []segment) error {
	l, in, start := m.plan.table.Layout, m.Input.Data, len(m.Data)
	columnCount := len(m.InputTable.Columns)
	offsets := m.Fields.FieldOffsets()[row*columnCount:][:columnCount+1]
	text, eol := m.InputTable.SplitEOL(m.Input.Record(row))
	data := m.Data
	for i := range segments {
		switch p := &segments[i]; {
		case p.output >= 0:
			result := &m.evaluator.Results[p.output]
			value := result.Texts.Values[row-m.firstEvaluated]
			if result.NeedsNoQuotes {
				data = sortkey.AppendShort(data, value)
				break
			}
			data = m.values.Append(data, value)
			if l.IsPlainLines() && bytes.IndexByte(value, l.EOL.Byte()) >= 0 {
				return m.Input.RowErrorAt(row, "a computed line contains a line end", "remove it with REPLACECHR")
			}
		case p.to == 0:
			data = append(data, p.constant...)
		case m.InputTable.IsPlainLines():
			data = m.values.Append(data, text) // as a field, a line may need quotes
		case p.to == columnCount:
			data = append(data, text[offsets[p.from]-offsets[0]:]...)
		default:
			data = sortkey.AppendShort(data, in[offsets[p.from]:offsets[p.to]-1])
		}
		data = append(data, l.Delimiter)
		if len(data)-start > m.maxRecordSize+1 {
			return m.Input.RowErrorAt(row, fmt.Sprintf("the record would be longer than %d bytes", m.maxRecordSize), fmt.Sprintf("raise %s if that is intended", option.MaxRecord))
		}
	}
	data[len(data)-1] = eol[0]
	if len(eol) > 1 {
		data = append(data, eol[1])
	}
	m.Data = data
	m.EndNonBlankRecord(l)
	m.AddOrigin(m.Input, row)
	return nil
}
