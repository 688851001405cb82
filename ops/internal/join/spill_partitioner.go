package join

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// maxProbeRows limits the rows per spilled stream block, because all matches for one block are held in memory.
const maxProbeRows = 12 << 10

// A probePartitioner spills the blocks of the stream, and groups their keys by partition.
type probePartitioner struct {
	worker.Splitter
	*spilledJoin
	encoder *sortkey.Encoder

	keys   hashtab.Keys
	rows   []int32
	counts []int32
	order  []int32
	chunks record.Block // one record per partition: its highest hash, probeTag, and its probes
	subset record.Block
}

func (q *probePartitioner) Start(b *record.Block) error {
	err := q.Splitter.Start(b)
	q.encoder.LoadIndexed(b, q.Fields)
	return err
}

func (q *probePartitioner) Process(from int, _ bool) (to int, err error) {
	to, err = q.keys.AppendRows(q.encoder, from, min(from+maxProbeRows-len(q.rows), q.Input.Len()))
	for row := from; row < to; row++ {
		q.rows = append(q.rows, int32(row))
	}
	return to, err
}

func (q *probePartitioner) IsFull() bool { return len(q.rows) == maxProbeRows }

func (q *probePartitioner) Prepare() error {
	q.keys.Hash(q.seed)
	getPartition := func(i int) int { return int(q.keys.HashAt(i)>>16) / q.partitionWidth }
	n := 0xffff/q.partitionWidth + 2
	q.counts, q.order = slices.Grow(q.counts[:0], n)[:n], slices.Grow(q.order[:0], len(q.rows))[:len(q.rows)]
	clear(q.counts)
	for i := range q.rows {
		q.counts[getPartition(i)+1]++
	}
	for p := 1; p < n; p++ {
		q.counts[p] += q.counts[p-1]
	}
	for i := range q.rows {
		next := &q.counts[getPartition(i)]
		q.order[*next] = int32(i)
		*next++
	}
	q.chunks.Reset()
	for p, from := 0, int32(0); p < n-1; p, from = p+1, q.counts[p] {
		if from == q.counts[p] {
			continue
		}
		data := binary.BigEndian.AppendUint32(q.chunks.Data, uint32(min((p+1)*q.partitionWidth-1, 0xffff))<<16|0xffff)
		data = append(data, probeTag)
		for _, i := range q.order[from:q.counts[p]] {
			data = spill.AppendFrame(binary.LittleEndian.AppendUint32(data, uint32(i)), q.keys.Key(int(i)))
		}
		q.chunks.Data = data
		q.chunks.EndRecord()
	}
	return nil
}

func (q *probePartitioner) Flush() error {
	b := q.Input
	if len(q.rows) < b.Len() {
		b.StoreLineNumbers()
		q.subset.ResetFrom(b)
		for _, row := range q.rows {
			q.subset.AppendRows(b, int(row), int(row)+1)
		}
		b = &q.subset
	}
	q.blocks.Push(b)
	q.key = spill.AppendRowNumber(q.key[:0], q.blockCount)
	q.blockCount++
	for i := range q.chunks.Len() {
		chunk := q.chunks.Record(i)
		q.byHash.AddItem(chunk[:5], q.key, chunk[5:])
	}
	q.keys.Reset()
	q.rows = q.rows[:0]
	return cmp.Or(q.blocks.Err, q.byHash.Err)
}
