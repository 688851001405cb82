package record

// A Source produces the records of one table. It is not safe for concurrent use.
type Source interface {
	Table() *Table
	// Next fills b with at least one record, or returns io.EOF.
	Next(b *Block) error
}

// A DeferredSource is a source that can defer decoding to the goroutine that processes a block.
type DeferredSource interface {
	// NextUndecoded is like Next, but the caller must then call [Block.Decode].
	NextUndecoded(b *Block) error
}

// A ConcurrentSink is a sink that can encode blocks on worker goroutines.
type ConcurrentSink interface {
	// NewBlockEncoder may be called after Begin. It returns nil if concurrent encoding has no benefit.
	NewBlockEncoder() BlockEncoder
}

// A BlockEncoder encodes one block at a time for a [ConcurrentSink]. Prepare may run concurrently with
// other encoders. Write replaces the sink's Write, and must be serialized in the same way.
type BlockEncoder interface {
	Prepare(b *Block) error
	Write() error
}

// A Selector returns the ascending indexes of the rows of b that meet a condition. The slice is valid until the next call.
type Selector func(b *Block) ([]int32, error)

// A Sink consumes the records of one table. It is not safe for concurrent use.
type Sink interface {
	// Begin is called once, before any Write.
	Begin(t *Table) error
	// Write must not retain or modify b.
	Write(b *Block) error
}
