package partition

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// A Scheme selects the partition of each record.
type Scheme string

// The schemes, which ops.Scheme documents.
const (
	RoundRobin Scheme = "round-robin"
	Hash       Scheme = "hash"
	Range      Scheme = "range"
	Value      Scheme = "value"
	Rows       Scheme = "rows"
	Bytes      Scheme = "bytes"
)

// Info identifies one partition. It has the fields of ops.Part.
type Info struct {
	Number int
	Count  int
	Name   string
	Value  string
}

// NewNumberedInfo returns the Info of a partition that is named by its number.
func NewNumberedInfo(number, count int) Info {
	return Info{Number: number, Count: count, Name: strconv.Itoa(number)}
}

// A Sink receives one partition. Close is called only if the partition is complete.
type Sink interface {
	record.Sink
	Close() error
}

// An OpenFunc returns the sink of a partition. Calls are serialized.
type OpenFunc func(Info) (Sink, error)

// Config holds the options of one run, which ops.Partition documents. N and MaxOpen must be positive.
type Config struct {
	spill.Resources
	By      Scheme
	N       int
	Keys    []record.Key
	Bounds  []string
	Size    int64
	MaxOpen int
}

// Run splits src into the sinks that open returns, and returns the bytes written to work files.
func (p Config) Run(ctx context.Context, src record.Source, open OpenFunc) (spilledBytes int64, err error) {
	if p.By == Range {
		p.N = len(p.Bounds) + 1
	}
	switch p.By {
	case Rows, Bytes:
		return 0, p.splitBySize(ctx, src, open)
	case RoundRobin, Hash, Range, Value:
		return p.scatterRecords(ctx, src, open)
	}
	return 0, &record.Error{Cause: fmt.Sprintf("no partition scheme %q", p.By), Usage: true}
}

func beginPartition(open OpenFunc, part Info, t *record.Table) (Sink, error) {
	sink, err := open(part)
	if err != nil {
		return nil, err
	}
	return sink, sink.Begin(t)
}

// splitBySize fills one partition after another, up to p.Size rows or bytes each.
func (p Config) splitBySize(ctx context.Context, src record.Source, open OpenFunc) error {
	t := src.Table()
	capacity := p.Size
	if p.By == Bytes && !t.HasGeneratedNames() {
		capacity -= int64(len(t.Header))
	}
	number, used := 1, int64(0)
	sink, err := beginPartition(open, NewNumberedInfo(number, 0), t)
	if err != nil {
		return err
	}
	var window record.Block
	emit := func(b *record.Block) (err error) {
		for from := 0; from < b.Len(); {
			to := p.findFittingEnd(b, from, capacity-used)
			if to == from && used > 0 {
				if err = sink.Close(); err != nil {
					return err
				}
				number++
				used = 0
				sink, err = beginPartition(open, NewNumberedInfo(number, 0), t)
				if err != nil {
					return err
				}
				continue
			}
			to = max(to, from+1)
			if err = sink.Write(b.Slice(&window, from, to)); err != nil {
				return err
			}
			if p.By == Rows {
				used += int64(to - from)
			} else {
				used += int64(b.Start(to) - b.Start(from))
			}
			from = to
		}
		return nil
	}
	if err := worker.ForEachBlock(ctx, p.Threads, src, func() worker.Steps { return worker.Steps{OnEmit: emit} }); err != nil {
		return err
	}
	return sink.Close()
}

// findFittingEnd returns the largest index such that the rows in [from, index) fit in capacity.
func (p Config) findFittingEnd(b *record.Block, from int, capacity int64) int {
	capacity = max(capacity, 0)
	if p.By == Rows {
		return from + int(min(capacity, int64(b.Len()-from)))
	}
	to, _ := slices.BinarySearch(b.Ends, uint32(min(int64(b.Start(from))+capacity, int64(len(b.Data))))+1)
	return to
}
