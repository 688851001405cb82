package ops

import (
	"cmp"
	"context"
	"slices"

	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// defaultReverseCacheSize applies if CacheSize is 0. More gains nothing: a work file in the page cache
// is as fast as newly allocated memory.
const defaultReverseCacheSize = 8 << 20

// Reverse writes the records in reverse order. The header stays first.
type Reverse struct {
	Resources
}

// A backwardSource can supply its blocks from last to first. Backward returns nil if the input is not seekable.
type backwardSource interface {
	Backward() record.Source
}

// Run reverses src into dst.
func (r Reverse) Run(ctx context.Context, src record.Source, dst record.Sink) (Result, error) {
	var backward record.Source
	var result Result
	if s, ok := src.(backwardSource); ok {
		backward = s.Backward()
	}
	if backward == nil {
		stack := spill.NewBlockStack(src.Table(), spill.Resources{CacheSize: cmp.Or(r.CacheSize, defaultReverseCacheSize), WorkDir: r.WorkDir, CompressWork: r.CompressWork})
		defer stack.Close()
		if err := worker.ForEachBlock(ctx, r.Threads, src, func() worker.Steps { return worker.Steps{OnEmit: stack.Push} }); err != nil {
			return result, err
		}
		backward, result.Spilled = stack, stack.SpilledBytes()
	}
	if err := dst.Begin(src.Table()); err != nil {
		return result, err
	}
	return result, worker.ForEachBlock(ctx, r.Threads, backward, func() worker.Steps {
		var out record.Block
		return worker.Steps{
			OnWork: func(b *record.Block) error {
				reverseBlock(&out, b)
				return nil
			},
			OnEmit: func(*record.Block) error { return dst.Write(&out) },
		}
	})
}

func reverseBlock(out, in *record.Block) {
	size, n := len(in.Data), in.Len()
	data, ends := slices.Grow(out.Data[:0], size)[:size], slices.Grow(out.Ends[:0], n)[:n]
	start := 0
	for i, end := range in.Ends {
		copy(data[size-int(end):], in.Data[start:end])
		ends[n-1-i] = uint32(size - start)
		start = int(end)
	}
	out.Data, out.Ends = data, ends
}
