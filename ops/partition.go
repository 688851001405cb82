package ops

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/ffkit/ffkit/internal/parallel"
	"github.com/ffkit/ffkit/ops/internal/partition"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
)

// A Scheme selects the partition of each record.
type Scheme string

// The schemes.
const (
	RoundRobin = Scheme(partition.RoundRobin) // "round-robin": cyclically over N partitions
	Hash       = Scheme(partition.Hash)       // "hash": 1 + the CRC-32 of the key's label, modulo N
	Range      = Scheme(partition.Range)      // "range": by the position of the key among Bounds
	Value      = Scheme(partition.Value)      // "value": one partition per distinct key
	Rows       = Scheme(partition.Rows)       // "rows": Size records per partition
	Bytes      = Scheme(partition.Bytes)      // "bytes": at most Size bytes including the header, but at least one record
)

// A Part identifies one partition.
type Part struct {
	Number int    // one-based, in the order in which partitions are opened
	Count  int    // the number of partitions; 0 if it is not known yet
	Name   string // Number, or Value escaped for use in a file name
	Value  string // the key, for the Value scheme; several columns are joined by commas
}

func newPart(info partition.Info) Part {
	return Part{Number: info.Number, Count: info.Count, Name: info.Name, Value: info.Value}
}

// A PartSink receives one partition. Close is called when the partition is complete, and not after a failure.
type PartSink interface {
	record.Sink
	Close() error
}

// OpenPart returns the sink of a partition. Calls are serialized.
type OpenPart func(Part) (PartSink, error)

// DefaultMaxOpen is a number of open partitions that fits within ulimit -n 32.
const DefaultMaxOpen = 12

// Partition splits a source. Each partition gets the header, and its records in input order.
type Partition struct {
	Resources
	By     Scheme
	N      int // 0 means one per core
	Keys   []record.Key
	Bounds []string // each starts a partition; the first partition gets smaller keys and nulls
	Size   int64

	// MaxOpen limits the partitions that are open at once; 0 means [DefaultMaxOpen]. The records of other
	// partitions are buffered in the cache, and those partitions are then written one at a time.
	MaxOpen int
}

// Run splits src into the sinks that open returns.
func (p Partition) Run(ctx context.Context, src record.Source, open OpenPart) (Result, error) {
	config := partition.Config{
		Resources: spill.Resources(p.Resources), By: partition.Scheme(p.By), N: cmp.Or(p.N, parallel.ResolveThreads(0)),
		Keys: p.Keys, Bounds: p.Bounds, Size: p.Size, MaxOpen: cmp.Or(p.MaxOpen, DefaultMaxOpen),
	}
	return newResult(config.Run(ctx, src, func(info partition.Info) (partition.Sink, error) { return open(newPart(info)) }))
}

// PassThrough copies each of several sources to its own partition, concurrently.
type PassThrough struct {
	MaxOpen int // the maximum number of concurrent copies; 0 means one per core
}

// Run copies the sources.
func (p PassThrough) Run(ctx context.Context, sources Sources, open OpenPart) (Result, error) {
	group, ctx := errgroup.WithContext(ctx)
	semaphore := make(chan struct{}, parallel.ResolveThreads(p.MaxOpen))
	for i := 0; i < sources.Len() && ctx.Err() == nil; i++ {
		semaphore <- struct{}{}
		sink, err := open(newPart(partition.NewNumberedInfo(i+1, sources.Len())))
		group.Go(func() error {
			defer func() { <-semaphore }()
			if err != nil {
				return err
			}
			src, closeSource, err := sources.Open(i)
			if err != nil {
				return err
			}
			defer closeSource()
			if _, err := (Copy{Threads: 1}).Run(ctx, src, sink); err != nil {
				return err
			}
			return sink.Close()
		})
		if err != nil {
			break
		}
	}
	interrupted := context.Cause(ctx)
	return Result{}, cmp.Or(group.Wait(), interrupted)
}
