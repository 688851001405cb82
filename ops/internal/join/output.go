package join

import (
	"fmt"
	"strings"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// A matchWriter writes the output for the stream's records. It implements [worker.RowProcessor] except for Process.
type matchWriter struct {
	worker.Splitter
	*joinPlan
	encoder       *sortkey.Encoder
	out           *worker.OutputBuffer
	unmatchedOut  *worker.OutputBuffer // nil unless unmatched records have a sink
	hasOverflowed bool                 // one record's matches did not fit in out
}

func (p *joinPlan) newMatchWriter() matchWriter {
	w := matchWriter{Splitter: worker.NewSplitter(p.stream, true), joinPlan: p, encoder: p.keys.Clone(), out: worker.NewOutputBuffer(p.dst)}
	if p.unmatched != nil {
		w.unmatchedOut = worker.NewOutputBuffer(p.unmatched)
	}
	return w
}

func (w *matchWriter) Start(b *record.Block) error {
	err := w.Splitter.Start(b)
	w.encoder.LoadIndexed(b, w.Fields)
	w.out.ReserveFor(b)
	return err
}

// writeMatch writes the stream record row with tail appended.
func (w *matchWriter) writeMatch(row int, tail []byte) {
	text, eol := w.stream.SplitEOL(w.Input.Record(row))
	data := worker.AppendRecordText(w.out.Data, w.stream, text)
	w.out.Data = sortkey.AppendShort(sortkey.AppendShort(data, tail), eol)
	if len(text) == 0 {
		w.out.EndNonBlankRecord(w.table.Layout)
	} else {
		w.out.EndRecord()
	}
	w.out.AddOrigin(w.Input, row)
}

// writeMatchInOrder is writeMatch followed by a flush if out is full.
func (w *matchWriter) writeMatchInOrder(row int, tail []byte) error {
	w.writeMatch(row, tail)
	return w.out.DrainIfFull()
}

// writeUnmatched handles a stream record that has no match.
func (w *matchWriter) writeUnmatched(row int) error {
	if w.requiresMatch {
		hint := fmt.Sprintf("add it there, or give %s in place of %s", option.Default, option.RequireMatch)
		return w.newRowError(row, "no row of "+w.master.Name+" matches", hint)
	}
	if w.keepsStream {
		w.writeMatch(row, w.defaultTail)
	}
	if w.unmatchedOut != nil {
		w.unmatchedOut.Data = append(w.unmatchedOut.Data, w.Input.Record(row)...)
		w.unmatchedOut.EndRecordFrom(w.Input, row)
	}
	return nil
}

func (w *matchWriter) newConflictError(row int) error {
	hint := fmt.Sprintf("choose one with %s or last, or get them all with ffjoin", option.OnMultiple.WithValue("first"))
	return w.newRowError(row, "rows of "+w.master.Name+" with different values match", hint)
}

func (w *matchWriter) newRowError(row int, cause, hint string) error {
	var window record.Block
	encoder := w.keys.Clone()
	values := []string{"the record"}
	if encoder.Load(w.Input.Slice(&window, row, row+1)) == nil && len(encoder.Columns()) > 0 {
		values = values[:0]
		for part := range encoder.Columns() {
			values = append(values, record.QuoteExcerpt(encoder.Value(part, 0)))
		}
	}
	return w.Input.RowErrorAt(row, cause+" "+strings.Join(values, ", "), hint)
}

func (w *matchWriter) IsFull() bool { return w.hasOverflowed || w.out.IsFull() }

func (w *matchWriter) Prepare() error {
	if err := w.out.Prepare(); err != nil || w.unmatchedOut == nil {
		return err
	}
	return w.unmatchedOut.Prepare()
}

func (w *matchWriter) Flush() error {
	w.hasOverflowed = false
	if err := w.out.Flush(); err != nil || w.unmatchedOut == nil {
		return err
	}
	return w.unmatchedOut.Flush()
}
