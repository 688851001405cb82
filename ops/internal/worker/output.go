package worker

import (
	"cmp"
	"slices"

	"github.com/ffkit/ffkit/record"
)

// FlushSize is the approximate number of output bytes at which a worker flushes.
const FlushSize = 2 * record.BlockSize

// An OutputBuffer collects one worker's records for one sink, each with the input line that produced it.
type OutputBuffer struct {
	record.Block
	writer *SinkWriter
}

// NewOutputBuffer returns an empty buffer for dst.
func NewOutputBuffer(dst record.Sink) *OutputBuffer { return &OutputBuffer{writer: NewSinkWriter(dst)} }

// ReserveFor allocates capacity for about the size of b. Incremental growth would touch five times as much
// memory, which dominates the run time on a small input.
func (out *OutputBuffer) ReserveFor(b *record.Block) {
	if size := min(len(b.Data), FlushSize); cap(out.Data) < size {
		out.Data, out.Ends = slices.Grow(out.Data, size+size/2), slices.Grow(out.Ends, b.Len())
		out.Origin.Lines = slices.Grow(out.Origin.Lines, b.Len())
	}
}

// EndRecordFrom ends the current record, and gives it the origin of row in src.
func (out *OutputBuffer) EndRecordFrom(src *record.Block, row int) {
	out.EndRecord()
	out.AddOrigin(src, row)
}

// AddOrigin gives the last record the origin of row in src.
func (out *OutputBuffer) AddOrigin(src *record.Block, row int) {
	o := &out.Origin
	o.Lines = append(o.Lines, src.Line(row))
	if len(o.Lines) == 1 && o.Lines[0] > 0 {
		o.Name, o.Index, o.Raw = src.Origin.Name, src.Origin.Index, cmp.Or(src.Origin.Raw, src)
	}
}

// AddOrigins calls AddOrigin for each row in [lo, hi).
func (out *OutputBuffer) AddOrigins(src *record.Block, lo, hi int) {
	if lo == hi {
		return
	}
	out.AddOrigin(src, lo)
	lines := out.Origin.Lines
	if len(src.Origin.Lines) > 0 {
		lines = append(lines, src.Origin.Lines[lo+1:hi]...)
	} else {
		// A block without Origin.Lines has consecutive line numbers, or none (0).
		line := lines[len(lines)-1]
		for step := min(line, 1); lo+1 < hi; lo++ {
			line += step
			lines = append(lines, line)
		}
	}
	out.Origin.Lines = lines
}

// Truncate drops all but the first n records.
func (out *OutputBuffer) Truncate(n int) {
	out.Data = out.Data[:out.Start(n)]
	out.Ends = out.Ends[:n]
	out.Origin.Lines = out.Origin.Lines[:n]
}

// IsFull reports whether the records and their offsets have reached [FlushSize].
func (out *OutputBuffer) IsFull() bool { return len(out.Data)+12*out.Len() >= FlushSize }

// Prepare encodes the records. It may run concurrently with other workers.
func (out *OutputBuffer) Prepare() error { return out.writer.Prepare(&out.Block) }

// Flush writes the prepared records and resets the buffer.
func (out *OutputBuffer) Flush() error {
	defer out.Reset()
	return out.writer.Emit(nil)
}

// DrainIfFull calls Drain if the buffer is full.
func (out *OutputBuffer) DrainIfFull() error {
	if !out.IsFull() {
		return nil
	}
	return out.Drain()
}

// Drain calls Prepare and Flush.
func (out *OutputBuffer) Drain() error {
	if err := out.Prepare(); err != nil {
		return err
	}
	return out.Flush()
}
