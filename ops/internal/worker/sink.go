package worker

import "github.com/ffkit/ffkit/record"

// A SinkWriter writes one worker's blocks to dst. If dst is a [record.ConcurrentSink], encoding runs on the worker and
// only the write is serialized.
type SinkWriter struct {
	dst     record.Sink
	encoder record.BlockEncoder
	block   *record.Block
}

// NewSinkWriter returns a writer for one worker.
func NewSinkWriter(dst record.Sink) *SinkWriter {
	o := &SinkWriter{dst: dst}
	if p, ok := dst.(record.ConcurrentSink); ok {
		o.encoder = p.NewBlockEncoder()
	}
	return o
}

// Prepare encodes b, which must stay unchanged until Emit. It belongs in [Steps.OnWork].
func (o *SinkWriter) Prepare(b *record.Block) error {
	o.block = b
	if o.encoder == nil || b.Len() == 0 {
		return nil
	}
	return o.encoder.Prepare(b)
}

// Emit writes the prepared block. It ignores its argument, which lets it serve as [Steps.OnEmit].
func (o *SinkWriter) Emit(*record.Block) error {
	switch {
	case o.block.Len() == 0:
		return nil
	case o.encoder == nil:
		return o.dst.Write(o.block)
	}
	return o.encoder.Write()
}

// DiscardSink is a sink that drops every block.
type DiscardSink struct{}

// Begin implements [record.Sink].
func (DiscardSink) Begin(*record.Table) error { return nil }

// Write implements [record.Sink].
func (DiscardSink) Write(*record.Block) error { return nil }

// BeginAll calls Begin on each sink that is not nil, and stops at the first error.
func BeginAll(t *record.Table, sinks ...record.Sink) (err error) {
	for _, dst := range sinks {
		if dst != nil && err == nil {
			err = dst.Begin(t)
		}
	}
	return err
}
