package partition

import "github.com/ffkit/ffkit/record"

// minDirectWriteSize is the size below which a system call costs more than a copy.
const minDirectWriteSize = 16 << 10

// A BufferedSink coalesces small writes to Sink.
type BufferedSink struct {
	Sink   Sink
	buffer record.Block
}

// Write writes or buffers the records of b.
func (p *BufferedSink) Write(b *record.Block) error {
	if len(b.Data) >= minDirectWriteSize && p.buffer.Len() == 0 {
		return p.Sink.Write(b)
	}
	if cap(p.buffer.Data) == 0 && len(b.Data) > minDirectWriteSize/64 {
		p.buffer.Data = make([]byte, 0, 3*minDirectWriteSize) // untouched pages cost no memory
	}
	p.buffer.AppendRange(b, 0, b.Len())
	if len(p.buffer.Data) < 2*minDirectWriteSize {
		return nil
	}
	return p.Flush()
}

// Flush writes the buffered records.
func (p *BufferedSink) Flush() (err error) {
	if p.buffer.Len() > 0 {
		err = p.Sink.Write(&p.buffer)
	}
	p.buffer.Reset()
	if cap(p.buffer.Data) > 8*minDirectWriteSize {
		p.buffer = record.Block{}
	}
	return err
}

// getBuffer returns the buffer of a closed sink, for reuse by the next. p may be nil.
func (p *BufferedSink) getBuffer() record.Block {
	if p == nil {
		return record.Block{}
	}
	return p.buffer
}

// close flushes and closes the sink. p may be nil.
func (p *BufferedSink) close() error {
	if p == nil {
		return nil
	}
	if err := p.Flush(); err != nil {
		return err
	}
	return p.Sink.Close()
}
