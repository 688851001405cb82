package fileutil

import (
	"os"
	"sync"
)

// preallocationChunkSize takes about 1 ms to allocate, which bounds how long a concurrent write is blocked.
const preallocationChunkSize = 4 << 20

// A Preallocator allocates the pages of an empty tmpfs file before they are written, on a thread of the
// lowest priority. On tmpfs, allocation is 75% of the cost of a write and is single-threaded, so a sort
// that preallocates while it reads finishes 10% sooner. The methods do nothing on a nil Preallocator.
type Preallocator struct {
	file             *os.File
	unrequestedBytes int64

	mu        sync.Mutex
	requests  chan struct{} // one message per requested chunk
	isStopped bool
	worker    sync.WaitGroup
}

// NewPreallocator returns a preallocator for f. It makes no system call until a whole chunk is requested.
func NewPreallocator(f *os.File) *Preallocator { return &Preallocator{file: f} }

// Grow requests n more bytes. It is not safe for concurrent use.
func (p *Preallocator) Grow(n int) {
	if p == nil {
		return
	}
	for p.unrequestedBytes += int64(n); p.unrequestedBytes >= preallocationChunkSize; p.unrequestedBytes -= preallocationChunkSize {
		p.requestChunk()
	}
}

func (p *Preallocator) requestChunk() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.requests == nil && !p.isStopped {
		info, err := p.file.Stat()
		p.isStopped = err != nil || !info.Mode().IsRegular() || info.Size() > 0 || !canPreallocate(p.file)
		if !p.isStopped {
			requests := make(chan struct{}, 1<<20)
			p.requests = requests
			p.worker.Go(func() { p.allocateChunks(requests) })
		}
	}
	if !p.isStopped && len(p.requests) < cap(p.requests) {
		p.requests <- struct{}{}
	}
}

func (p *Preallocator) allocateChunks(requests <-chan struct{}) {
	lowerThreadPriority()
	var offset int64
	for range requests {
		if allocateRange(p.file, offset, preallocationChunkSize) != nil {
			return // a later write reports the error
		}
		offset += preallocationChunkSize
	}
}

// Stop cancels the pending requests and ignores later ones.
func (p *Preallocator) Stop() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.requests != nil && !p.isStopped {
		close(p.requests)
		for range p.requests { // drain the pending requests
		}
	}
	p.isStopped = true
}

// Trim stops the preallocator and frees the pages past the end of the file. It is safe for concurrent use.
func (p *Preallocator) Trim() {
	if p == nil {
		return
	}
	p.Stop()
	p.worker.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.requests == nil {
		return
	}
	if info, err := p.file.Stat(); err == nil {
		_ = p.file.Truncate(info.Size())
	}
	p.requests = nil
}
