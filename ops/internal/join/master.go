package join

import (
	"bytes"
	"errors"
	"slices"

	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// A master row is stored as its tail: the fields to append, each preceded by a delimiter. If keepsMaster is set,
// the tail is a frame, followed by the row number and by a stream record that has only the key fields set.

// A masterIterator calls visit with batches of a master's keys and rows, in order.
type masterIterator func(visit func(keys *hashtab.Keys, rows *record.Block) error) error

// nullKey is the key of master rows that can match nothing. No value encodes to it.
var nullKey = []byte{1}

// addTableName sets the File of err to t.Name, unless it is already set.
func addTableName(t *record.Table, err error) error {
	if recordErr, ok := errors.AsType[*record.Error](err); ok && recordErr.File == "" {
		recordErr.File = t.Name
	}
	return err
}

func (p *joinPlan) newMasterIterator(master record.Source) masterIterator {
	return func(visit func(*hashtab.Keys, *record.Block) error) error {
		var rowNumber int64
		return worker.ForEachRow(p.ctx, p.Threads, master, p.keepsMaster, func() worker.RowProcessor {
			return p.newMasterWorker(&rowNumber, func(w *masterWorker) error { return visit(&w.keys, &w.rows) })
		})
	}
}

type masterWorker struct {
	worker.Splitter
	*joinPlan
	encoder   *sortkey.Encoder
	rowNumber *int64
	visit     func(*masterWorker) error

	// converter is nil unless numbers need the stream's decimal mark. Output indexes the records after it.
	converter *scalar.NumberConverter
	converted record.Block
	output    *record.Fields

	keys          hashtab.Keys
	rows          record.Block
	tail, scratch []byte
}

func (p *joinPlan) newMasterWorker(rowNumber *int64, visit func(*masterWorker) error) *masterWorker {
	w := &masterWorker{Splitter: worker.NewSplitter(p.master, true), joinPlan: p, encoder: p.masterKeys.Clone(), rowNumber: rowNumber, visit: visit}
	w.keys.Reset()
	w.converter = p.newMasterConverter()
	w.output = w.Fields
	if w.converter != nil {
		w.output = new(record.Fields)
	}
	return w
}

// newMasterConverter returns the converter of the master's columns that are written, or nil if they need none.
func (p *joinPlan) newMasterConverter() *scalar.NumberConverter {
	return scalar.NewMergeConverter(p.master, p.stream, func(column int) (int, bool) {
		if part := slices.Index(p.masterKeys.Columns(), column); part >= 0 && p.keepsMaster && !p.masterKeys.IsTextual(part) {
			return p.keys.Columns()[part], true
		}
		return -1, slices.Contains(p.columns, column)
	})
}

func (w *masterWorker) Start(b *record.Block) error {
	err := w.Splitter.Start(b)
	w.encoder.LoadIndexed(b, w.Fields)
	if err != nil || w.converter == nil {
		return err
	}
	converted, err := w.converter.Convert(&w.converted, b)
	if err != nil {
		return err
	}
	return w.output.Split(w.master, converted)
}

func (w *masterWorker) Process(from int, _ bool) (to int, err error) {
	for to = from; to < w.Input.Len() && !w.IsFull(); to++ {
		if w.policy == "" && w.encoder.HasNull(to) {
			if !w.keepsMaster {
				continue
			}
			w.keys.Append(nullKey)
		} else if _, err := w.keys.AppendRows(w.encoder, to, to+1); err != nil {
			return to, err
		}
		w.rows.Data = w.appendRow(w.rows.Data, to)
		w.rows.EndRecord()
	}
	return to, nil
}

func (w *masterWorker) appendRow(dst []byte, row int) []byte {
	if !w.keepsMaster {
		return w.appendTail(dst, row)
	}
	w.tail = w.appendTail(w.tail[:0], row)
	dst = spill.AppendRowNumber(spill.AppendFrame(dst, w.tail), *w.rowNumber)
	*w.rowNumber++
	l, columns, masterColumns := w.table.Layout, w.joinPlan.keys.Columns(), w.encoder.Columns()
	for column := range w.stream.Columns {
		if column > 0 {
			dst = append(dst, l.Delimiter)
		}
		if part := slices.Index(columns, column); part >= 0 && masterColumns[part] >= 0 {
			dst = w.appendField(dst, row, masterColumns[part])
		} else if part >= 0 {
			dst = l.AppendValue(dst, w.encoder.Value(part, row))
		}
	}
	return dst
}

func (w *masterWorker) appendTail(dst []byte, row int) []byte {
	for _, column := range w.columns {
		dst = w.appendField(append(dst, w.table.Delimiter), row, column)
	}
	return dst
}

// appendField copies the raw field, or encodes its value again if the output layout would parse it differently.
func (w *masterWorker) appendField(dst []byte, row, column int) []byte {
	raw, out := w.output.Raw(row, column), w.table
	if w.master.Delimiter == out.Delimiter && w.master.EOL.Byte() == out.EOL.Byte() && slices.Equal(w.master.Nulls, out.Nulls) {
		return sortkey.AppendShort(dst, raw)
	}
	return out.AppendValue(dst, w.master.DecodeField(raw, &w.scratch))
}

func (w *masterWorker) IsFull() bool   { return len(w.rows.Data) >= worker.FlushSize }
func (w *masterWorker) Prepare() error { return nil }

func (w *masterWorker) Flush() error {
	defer w.keys.Reset()
	defer w.rows.Reset()
	return w.visit(w)
}

func (p *joinPlan) getTail(row []byte) []byte {
	if p.keepsMaster {
		row, _ = spill.CutFrame(row)
	}
	return row
}

// appendNormalizedTail appends tail in a form in which tails that differ only in quotes and spaces are equal.
func (p *joinPlan) appendNormalizedTail(dst, tail []byte) []byte {
	if !bytes.ContainsAny(tail, `" `) && p.table.HasDefaultValueRules() {
		return append(dst, tail...)
	}
	var scratch []byte
	for _, raw := range p.table.SplitRecord(append(slices.Clip(tail), p.table.EOL.Byte()))[1:] {
		dst = p.table.AppendValue(append(dst, p.table.Delimiter), p.table.DecodeField(raw, &scratch))
	}
	return dst
}

// unmatchedMasterRows buffers the master rows that have no match, to write them in master order.
type unmatchedMasterRows struct {
	*joinPlan
	sorter *spill.ItemSorter
}

func (l *unmatchedMasterRows) addRow(row []byte) error {
	tail, rest := spill.CutFrame(row)
	l.sorter.AddItem(rest[:spill.RowNumberSize], rest[spill.RowNumberSize:], tail)
	return l.sorter.Err
}

func (l *unmatchedMasterRows) writeRows() error {
	p := worker.NewOutputBuffer(l.dst)
	err := l.sorter.DrainItems(func(_, text []byte) error {
		p.Data = append(append(p.Data, text...), l.table.EOL.String()...)
		p.EndNonBlankRecord(l.table.Layout)
		return p.DrainIfFull()
	})
	if err != nil {
		return err
	}
	return p.Drain()
}
