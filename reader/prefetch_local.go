package reader

import (
	"bytes"
	"sync"

	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/record"
)

// Opening a small local file costs more than reading it, so many such files are prefetched by other
// goroutines. A batch has enough files to amortize the cost of waking a core.
const (
	maxLocalPrefetchSize = 64 << 10
	maxBatchFiles        = 64
	prefetchDepth        = 2
)

// A prefetchBatch holds the contents of consecutive inputs.
type prefetchBatch struct {
	firstIndex int
	contents   [][]byte // nil for an input that was not prefetched
	buffer     []byte
	loader     sync.WaitGroup
}

type localPrefetcher struct {
	batches   []*prefetchBatch
	nextIndex int // index of the first input that is in no batch
}

// takeContent returns the content of input i, or nil if it was not prefetched. It is valid until the next call.
func (p *localPrefetcher) takeContent(inputs []input, i int) []byte {
	if len(inputs) < maxBatchFiles {
		return nil
	}
	var buffer []byte
	if len(p.batches) > 0 && i == p.batches[0].firstIndex+len(p.batches[0].contents) {
		buffer = p.batches[0].buffer
		p.batches = p.batches[1:]
	}
	for ; len(p.batches) <= prefetchDepth && p.nextIndex < len(inputs); buffer = nil {
		b := startPrefetchBatch(inputs, p.nextIndex, buffer)
		p.batches = append(p.batches, b)
		p.nextIndex += len(b.contents)
	}
	b := p.batches[0]
	b.loader.Wait()
	return b.contents[i-b.firstIndex]
}

func (in input) canPrefetch() bool {
	return in.spooled == nil && in.isRereadable() && 0 < in.size && in.size <= maxLocalPrefetchSize
}

func startPrefetchBatch(inputs []input, firstIndex int, buffer []byte) *prefetchBatch {
	n, size := 0, 0
	for ; firstIndex+n < len(inputs) && n < maxBatchFiles && size < record.BlockSize; n++ {
		if in := inputs[firstIndex+n]; in.canPrefetch() {
			size += int(in.size)
		}
	}
	if size >= len(buffer) {
		buffer = make([]byte, size+size/4+1)
	}
	b := &prefetchBatch{firstIndex: firstIndex, contents: make([][]byte, n), buffer: buffer}
	b.loader.Go(func() {
		for i, in := range inputs[firstIndex:][:n] {
			// A zip archive needs random access to its file.
			if in.canPrefetch() && appendfile.ReadCommittedFile(in.path, buffer[:in.size+1]) && !bytes.HasPrefix(buffer, []byte("PK")) {
				b.contents[i], buffer = buffer[:in.size], buffer[in.size:]
			}
		}
	})
	return b
}

func (p *localPrefetcher) close() {
	for _, b := range p.batches {
		b.loader.Wait()
	}
}
