package ops

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/internal/partition"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// A MergeMode selects how partitions are combined into one stream.
type MergeMode string

// The merge modes.
const (
	Sequential MergeMode = "sequential" // one partition after another, by number
	Concurrent MergeMode = "concurrent" // whole records, in arrival order
	Sorted     MergeMode = "sorted"     // by key; each partition must be sorted
)

// Collect merges partitions that are written concurrently.
type Collect struct {
	Resources
	Mode  MergeMode
	Order // for Sorted

	// Source is the table that was partitioned, if known. Set it before any partition begins.
	Source *record.Table
}

// A Collector is a running [Collect]. No partition blocks on another: records that cannot be written
// yet go to the cache, which spills to a work file.
type Collector struct {
	Collect
	ctx context.Context
	dst record.Sink

	mu             sync.Mutex
	table          *record.Table // of the first non-empty partition
	keys           *sortkey.Encoder
	hasSampledKeys bool // keys was built from a non-empty sample
	sorter         *sortext.Sorter
	batch          sortext.Batch
	tag            []byte
}

// Start returns a collector that writes to dst. The caller must call Close.
func (c Collect) Start(ctx context.Context, dst record.Sink) *Collector {
	return &Collector{Collect: c, ctx: ctx, dst: dst, table: new(record.Table), sorter: c.newSorter(false)}
}

// Sink returns the sink for part. The sinks may be used concurrently, and all must be given the same
// table, or an empty one.
func (c *Collector) Sink(part Part) record.Sink { return &collectorSink{Collector: c, part: part} }

// Prepare writes the buffered records. Call it after every partition is complete.
func (c *Collector) Prepare() (Result, error) {
	if c.Mode == Concurrent && !c.table.IsEmpty() {
		return Result{}, nil
	}
	if c.Mode != Sequential {
		return drainSorter(c.ctx, c.sorter, c.table, c.dst, nil)
	}
	out := partition.BufferedSink{Sink: nopCloserSink{c.dst}}
	err := c.dst.Begin(c.table)
	if err == nil {
		err = spill.DrainTagged(c.ctx, c.sorter, c.table, func(_ []byte, records *record.Block) error { return out.Write(records) })
	}
	if err == nil {
		err = out.Flush()
	}
	return Result{Spilled: c.sorter.SpilledBytes()}, err
}

// Close frees the cache and the work file.
func (c *Collector) Close() { c.sorter.Close() }

// nopCloserSink is a PartSink whose Close does nothing, because the caller owns the sink.
type nopCloserSink struct{ record.Sink }

func (nopCloserSink) Close() error { return nil }

type collectorSink struct {
	*Collector
	part     Part
	encoder  *sortkey.Encoder
	keyBatch sortext.Batch
	check    orderCheck
}

func (p *collectorSink) Begin(t *record.Table) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if isFirst := p.table.IsEmpty() && !t.IsEmpty(); isFirst {
		p.table = t
		switch p.Mode {
		case Concurrent:
			err = p.dst.Begin(t)
		case Sorted:
			err = p.bindKeys(&t.Sample)
		}
		if err != nil {
			p.table = new(record.Table) // so that every partition reports the error
		}
	}
	return err
}

// bindKeys builds c.keys. The first partition to arrive is arbitrary, and may be too short to infer date and
// number formats from, so the sample of c.Source is used if sample consists of its records.
func (c *Collector) bindKeys(sample *record.Block) (err error) {
	t := *c.table
	t.Sample = *sample
	if source := c.Source; source != nil && source.Delimiter == t.Delimiter && slices.Equal(source.Columns, t.Columns) && isSubset(sample, &source.Sample) {
		t.Sample = source.Sample
	}
	c.keys, err = c.newEncoder(&t, false)
	c.hasSampledKeys = err == nil && sample.Len() > 0
	return err
}

// isSubset reports whether part is non-empty and all its records occur in whole.
func isSubset(part, whole *record.Block) bool {
	records := map[string]bool{}
	for i := range whole.Len() {
		records[string(whole.Record(i))] = true
	}
	for i := range part.Len() {
		if !records[string(part.Record(i))] {
			return false
		}
	}
	return part.Len() > 0
}

// initEncoder sets p.encoder. If the keys were bound without a sample, it binds them again with first.
func (p *collectorSink) initEncoder(first *record.Block) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.hasSampledKeys {
		if err := p.bindKeys(first); err != nil {
			return err
		}
	}
	p.encoder = p.keys.Clone()
	return nil
}

func (p *collectorSink) Write(b *record.Block) error {
	if p.Mode == Sorted {
		if b.Len() == 0 {
			return nil
		}
		if p.encoder == nil {
			if err := p.initEncoder(b); err != nil {
				return err
			}
		}
		namedBlock := *b
		if namedBlock.Origin.Name == "" {
			namedBlock.Origin.Name = "partition " + p.part.Name
		}
		if err := p.keyBatch.Fill(p.encoder, &namedBlock); err != nil {
			return err
		}
		if err := p.check.checkBatch(&namedBlock, &p.keyBatch); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.batch.Reset()
	switch p.Mode {
	case Concurrent:
		return p.dst.Write(b)
	case Sequential:
		p.tag = binary.BigEndian.AppendUint32(p.tag[:0], uint32(p.part.Number))
		spill.AppendTagged(&p.batch, p.tag, b)
	default:
		// The partition number breaks ties, so the output does not depend on arrival order.
		for row := range b.Len() {
			p.tag = binary.BigEndian.AppendUint32(append(p.tag[:0], p.keyBatch.Key(row)...), uint32(p.part.Number))
			p.batch.Append(p.tag, b.Record(row))
		}
	}
	return p.sorter.Add(p.ctx, &p.batch)
}
