package writer

import (
	"slices"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/record"
)

// maxEncodedBlockSize is the approximate limit of an encoded block. A block that would exceed it is encoded in batches.
const maxEncodedBlockSize = 3 * record.BlockSize

// A blockEncoder encodes one block at a time for a Writer. Each worker has its own.
type blockEncoder struct {
	w            *Writer
	step         format.Step
	accumulator  *format.TotalsAccumulator
	rejectFilter record.RejectFilter

	in, out         *record.Block // out is nil if Write must do the encoding
	numbered, batch record.Block
}

// NewBlockEncoder implements [record.ConcurrentSink]. It returns nil if blocks need no encoding.
func (w *Writer) NewBlockEncoder() record.BlockEncoder {
	if len(w.encoder.Plan) == 0 && w.accumulator == nil {
		return nil
	}
	return w.newBlockEncoder()
}

func (w *Writer) newBlockEncoder() *blockEncoder {
	d := &blockEncoder{w: w, step: w.encoder.NewStep(), rejectFilter: record.RejectFilter{Rejects: w.rejects}}
	if w.accumulator != nil {
		d.accumulator = w.accumulator.Clone()
	}
	return d
}

func (d *blockEncoder) encodeBlock(b *record.Block) (err error) {
	if d.accumulator != nil {
		if err := d.accumulator.Compute(b, nil); err != nil {
			return err
		}
	}
	d.out, err = d.step(b)
	return err
}

// getBatchRowCount returns the maximum number of records that are encoded together.
func (d *blockEncoder) getBatchRowCount() int {
	return max(maxEncodedBlockSize/(d.w.encoder.MaxGrowth+1), 1)
}

// Prepare encodes b concurrently with other workers. If b has a bad row or is too large, it defers to Write.
func (d *blockEncoder) Prepare(b *record.Block) error {
	d.in, d.out = b, nil
	if b.Len() <= d.getBatchRowCount() && d.encodeBlock(b) != nil {
		d.out = nil
	}
	return nil
}

func (d *blockEncoder) Write() error {
	if d.out != nil {
		return d.writeOutput()
	}
	w, b := d.w, &d.numbered
	b.Data, b.Ends = d.in.Data, d.in.Ends
	b.CopyOriginFrom(d.in)
	if b.Len() > 0 && b.Line(0) == 0 {
		// Sorted records have no source line, so errors use their line in the target.
		b.Origin = record.Origin{Name: w.name, Line: w.lineCount + 1, OneLinePerRecord: true, Lines: b.Origin.Lines[:0]}
	}
	for from, n := 0, d.getBatchRowCount(); from < b.Len(); from += n {
		if _, err := d.rejectFilter.FilterBadRows(b.Slice(&d.batch, from, min(from+n, b.Len())), d.encodeBlock); err != nil {
			return err
		}
		if err := d.writeOutput(); err != nil {
			return err
		}
	}
	return nil
}

func (d *blockEncoder) writeOutput() error {
	if d.accumulator != nil {
		d.w.totals.Add(d.accumulator.Totals)
	}
	return d.w.writeEncoded(d.out)
}

// newEmptyRecordQuoter returns the constructor of a step that quotes the first field of a record with no
// values, so that the next stage does not skip it as blank.
func newEmptyRecordQuoter(l record.Layout) func() format.Step {
	return func() format.Step {
		return format.NewRewriteStep(func(out, in *record.Block) error {
			out.Data = slices.Grow(out.Data, len(in.Data))
			for row := range in.Len() {
				out.Data = append(out.Data, in.Record(row)...)
				out.EndNonBlankRecord(l)
			}
			return nil
		})
	}
}
