package reader

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/ffkit/ffkit/internal/storage"
)

const (
	// Latency dominates the cost of a small remote file, so this many are fetched concurrently.
	remoteConcurrency     = 16
	maxRemotePrefetchSize = 256 << 10
)

// A remotePrefetcher downloads upcoming remote inputs of at most maxRemotePrefetchSize bytes.
type remotePrefetcher struct {
	fetches   map[int]chan fetchResult // by input index
	nextIndex int                      // index of the first input not yet considered
	ctx       context.Context
	cancel    context.CancelFunc
	workers   sync.WaitGroup
}

type fetchResult struct {
	io.ReadCloser
	err error
}

// openInput opens remote input i, and starts prefetching the inputs that follow it.
func (p *remotePrefetcher) openInput(r *Reader, i int) (io.ReadCloser, error) {
	if p.fetches == nil {
		p.fetches = map[int]chan fetchResult{}
		p.ctx, p.cancel = context.WithCancel(r.ctx)
	}
	for p.nextIndex = max(p.nextIndex, i+1); !r.options.isPartitioned && p.nextIndex < min(i+remoteConcurrency, len(r.inputs)); p.nextIndex++ {
		if in := r.inputs[p.nextIndex]; in.isRemote && 0 <= in.size && in.size <= maxRemotePrefetchSize {
			result := make(chan fetchResult, 1)
			p.fetches[p.nextIndex] = result
			p.workers.Go(func() { result <- fetchInput(p.ctx, r.options.Remote, in) })
		}
	}
	if result, ok := p.fetches[i]; ok {
		delete(p.fetches, i)
		fetch := <-result
		return fetch.ReadCloser, fetch.err
	}
	return r.options.Remote.Open(r.ctx, r.inputs[i].path)
}

// fetchInput reads in into memory. If it has grown past maxRemotePrefetchSize, the remainder is streamed.
func fetchInput(ctx context.Context, remote storage.Backend, in input) fetchResult {
	stream, err := remote.Open(ctx, in.path)
	if err != nil {
		return fetchResult{err: err}
	}
	content := bytes.NewBuffer(make([]byte, 0, in.size+bytes.MinRead))
	n, err := content.ReadFrom(io.LimitReader(stream, maxRemotePrefetchSize+1))
	if err != nil || n <= maxRemotePrefetchSize {
		return fetchResult{io.NopCloser(content), cmp.Or(err, stream.Close())}
	}
	return fetchResult{ReadCloser: struct {
		io.Reader
		io.Closer
	}{io.MultiReader(content, stream), stream}}
}

func (p *remotePrefetcher) close() {
	if p.fetches == nil {
		return
	}
	p.cancel()
	p.workers.Wait()
	for _, result := range p.fetches {
		if fetch := <-result; fetch.err == nil {
			_ = fetch.Close()
		}
	}
	p.fetches = nil
}
