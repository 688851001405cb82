package ops

import (
	"cmp"
	"context"
	"sync"

	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// Sources is a list of sources of one table, which can be read concurrently.
type Sources interface {
	Table() *record.Table
	Len() int
	// Open starts reading source i, and returns a function that closes it.
	Open(i int) (record.Source, func(), error)
}

// defaultMergeCacheSize applies if CacheSize is 0.
const defaultMergeCacheSize = 16 << 20

// bytesPerSource is the approximate memory of an open source: its sample, its block, and two batches with keys.
const bytesPerSource = 768 << 10

// Merge merges sorted sources, and fails at the first record that is out of order.
// Among equal keys, records of earlier sources come first.
type Merge struct {
	Resources
	Order
	// MaxOpen limits the sources open at once, in addition to the limit that CacheSize implies. More
	// sources are merged in several passes, through a work file.
	MaxOpen int
}

// Run merges the sources into dst.
func (m Merge) Run(ctx context.Context, sources Sources, dst record.Sink) (Result, error) {
	t := sources.Table()
	if t.IsEmpty() {
		return Result{}, dst.Begin(t)
	}
	keys, err := m.newEncoder(t, false)
	if err != nil {
		return Result{}, err
	}
	m.CacheSize = cmp.Or(m.CacheSize, defaultMergeCacheSize)
	fanIn := max(min(int(m.CacheSize/bytesPerSource), cmp.Or(m.MaxOpen, sources.Len())), 2)
	if sources.Len() <= fanIn {
		return Result{}, withStreams(sources, 0, sources.Len(), keys, func(streams []sortext.Stream) error {
			if err := dst.Begin(t); err != nil {
				return err
			}
			return sortext.Merge(ctx, streams, m.Threads, dst.Write)
		})
	}
	sorter := m.newSorter(false)
	defer sorter.Close()
	for from := 0; from < sources.Len() && err == nil; from += fanIn {
		err = withStreams(sources, from, min(from+fanIn, sources.Len()), keys, func(streams []sortext.Stream) error {
			return sorter.AddMerged(ctx, streams)
		})
	}
	return drainSorter(ctx, sorter, t, dst, err)
}

func withStreams(sources Sources, from, to int, keys *sortkey.Encoder, visit func([]sortext.Stream) error) error {
	var streams []sortext.Stream
	for i := from; i < to; i++ {
		src, closeSource, err := sources.Open(i)
		if err != nil {
			return err
		}
		defer closeSource()
		s := &checkedStream{src: src, keys: keys.Clone(), rejectFilter: record.RejectFilter{Rejects: src.Table().Rejects}}
		s.prefetching.Go(s.prefetchBatch)
		defer s.prefetching.Wait()
		streams = append(streams, s)
	}
	return visit(streams)
}

// A checkedStream reads a source, encodes its keys and checks their order, one batch ahead. Without the
// prefetch, that would be half of the merger's serial work.
type checkedStream struct {
	src          record.Source
	keys         *sortkey.Encoder
	block        record.Block
	check        orderCheck
	rejectFilter record.RejectFilter

	prefetching sync.WaitGroup
	prefetched  sortext.Batch
	err         error
}

func (s *checkedStream) prefetchBatch() {
	accepted := new(record.Block)
	for s.err == nil && accepted.Len() == 0 {
		s.err = s.src.Next(&s.block)
		if s.err == nil {
			accepted, s.err = s.rejectFilter.FilterBadRows(&s.block, func(b *record.Block) error { return s.prefetched.Fill(s.keys, b) })
		}
	}
	if s.err == nil {
		s.err = s.check.checkBatch(accepted, &s.prefetched)
	}
}

func (s *checkedStream) Next(b *sortext.Batch) error {
	s.prefetching.Wait()
	if s.err != nil {
		return s.err
	}
	*b, s.prefetched = s.prefetched, *b
	s.prefetching.Go(s.prefetchBatch)
	return nil
}
