package spill

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// MaxChunkSize is the approximate maximum size of one sorter item, so that it fits the smallest merge buffer.
const MaxChunkSize = 8 << 10

// AppendTagged adds the records of b to batch under the sort key tag. It packs many records into each item,
// which makes a sorter a cheap store for any number of streams.
func AppendTagged(batch *sortext.Batch, tag []byte, b *record.Block) {
	var keyBuffer, headBuffer [128]byte
	key := sortkey.AppendTextKey(keyBuffer[:0], tag)
	// Item layout: a byte that is 1 if there are several records, the length of tag, tag, and the records.
	head := append(binary.BigEndian.AppendUint32(headBuffer[:1], uint32(len(tag))), tag...)
	for from := 0; from < b.Len(); {
		last, _ := slices.BinarySearch(b.Ends, uint32(b.Start(from)+MaxChunkSize))
		to := min(last+1, b.Len())
		head[0] = byte(min(to-from-1, 1))
		batch.AppendParts(key, head, b.Data[b.Start(from):b.Start(to)])
		from = to
	}
}

// DrainTagged calls visit with the records added by [AppendTagged], in tag order.
func DrainTagged(ctx context.Context, sorter *sortext.Sorter, t *record.Table, visit func(tag []byte, records *record.Block) error) error {
	var records record.Block
	return sorter.Drain(ctx, func(items *record.Block) error {
		for i := range items.Len() {
			item := items.Record(i)
			tagEnd := 5 + binary.BigEndian.Uint32(item[1:])
			records.Data = item[tagEnd:]
			records.Ends = records.Ends[:0]
			if item[0] == 0 {
				records.EndRecord()
			} else {
				records.Ends, _ = t.ScanRecords(records.Ends, records.Data)
			}
			if err := visit(item[5:tagEnd], &records); err != nil {
				return err
			}
		}
		return nil
	})
}
