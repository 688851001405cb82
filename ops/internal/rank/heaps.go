package rank

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/ops/internal/spill"
)

// topNHeaps holds the best N records so far of each group. When it exceeds the cache, all records move to the
// sorter and the groups restart: the overall top N are among the top N of the parts.
//
// A group's value is two pairs. The first is a blob with a binary heap of records, worst at the root, and their
// count. The second is a linked list of the records that tie with the worst. A record is a blob with the key's
// length in four bytes, the key, the row number, and the record's bytes.
type topNHeaps struct {
	Config
	ctx    context.Context
	table  *hashtab.Table
	seed   hashtab.Seed
	sorter *spill.ItemSorter

	rowNumber                    int64
	itemCount, itemBytes         int64 // to be passed to the sorter
	peakItemCount, peakItemBytes int64 // since the last reset, so that the usage does not depend on batch boundaries
	refs                         [hashtab.BatchSize]hashtab.Ref
}

// getRecordUsage returns the approximate usage of one record. isFirst adds the entry of its group.
func getRecordUsage(groupKeySize, keySize, recordSize int, isFirst bool) spill.Usage {
	l := spill.Usage{TableBytes: int64(hashtab.BlobSize(4+keySize+spill.RowNumberSize+recordSize) + 12), ItemCount: 1, ItemBytes: int64(groupKeySize + keySize + spill.RowNumberSize + 2 + recordSize)}
	if isFirst {
		l.EntryCount, l.TableBytes = 1, l.TableBytes+int64(hashtab.EntrySize(groupKeySize, 16))
	}
	return l
}

func (h *topNHeaps) getUsage() spill.Usage {
	return spill.Usage{EntryCount: int64(h.table.Len()), TableBytes: h.table.UsedBytes(), ItemCount: h.peakItemCount, ItemBytes: h.peakItemBytes}
}

// getUniqueKey returns the key of record r followed by its row number.
func (h *topNHeaps) getUniqueKey(r hashtab.Ref) []byte {
	blob := h.table.Blob(r)
	return blob[4:][:binary.NativeEndian.Uint32(blob)+spill.RowNumberSize]
}

func (h *topNHeaps) getKey(r hashtab.Ref) []byte {
	blob := h.table.Bytes(r + 1)
	return blob[4:][:binary.NativeEndian.Uint32(blob)]
}

// getSlot returns element i of heap.
func (h *topNHeaps) getSlot(heap hashtab.Ref, i int) *hashtab.Ref {
	return &h.table.RefPair(heap + 1 + hashtab.Ref(i/2))[i%2]
}

// addRows offers the rows of w in [from, to) to their groups.
func (h *topNHeaps) addRows(w *rankWorker, from, to int) error {
	refs := h.refs[:to-from]
	h.table.Find(&w.groupKeys, from, refs)
	for j, group := range refs {
		i := from + j
		if group == 0 {
			group, _ = h.table.Add(&w.groupKeys, i, 16)
			refs[j] = group
		}
		key, order := w.encodedKeys.Record(i), -1
		if pair := h.table.RefPair(group); int(pair[1]) == h.N {
			worst := h.getKey(*h.getSlot(pair[0], 0))
			if key[0] > worst[0] || key[0] == worst[0] && len(key) > 1 && key[1] > worst[1] {
				continue
			}
			order = bytes.Compare(key, worst)
			if order > 0 || order == 0 && !h.Ties {
				continue
			}
		}
		h.insertRecord(group, len(w.groupKeys.Key(i)), key, w.Input.Record(int(w.rows[i])), order == 0)
		h.peakItemCount = max(h.peakItemCount, h.itemCount)
		h.peakItemBytes = max(h.peakItemBytes, h.itemBytes)
	}
	h.Estimator.Observe(refs, h.getUsage())
	if h.getUsage().GetRequiredCacheSize(h.Threads) <= h.CacheSize {
		return nil
	}
	if h.Estimator != nil {
		h.Estimator.HasOverflowed = true
	}
	if err := h.moveToSorter(); err != nil {
		return err
	}
	return h.sorter.StartSpilling()
}

func (h *topNHeaps) insertRecord(group hashtab.Ref, groupSize int, key, rec []byte, isTied bool) {
	t := h.table
	r := t.NewBlob(4 + len(key) + spill.RowNumberSize + len(rec))
	blob := binary.NativeEndian.AppendUint32(t.Blob(r)[:0], uint32(len(key)))
	blob = append(spill.AppendRowNumber(append(blob, key...), h.rowNumber), rec...)
	h.rowNumber++
	h.itemCount++
	h.itemBytes += int64(groupSize + len(blob))
	heap, count := t.RefPair(group)[0], int(t.RefPair(group)[1])
	if count < h.N {
		h.pushRecord(group, r, count)
		return
	}
	if !isTied {
		r, *h.getSlot(heap, 0) = *h.getSlot(heap, 0), r
		h.siftDown(heap, count)
		isTied = h.Ties && bytes.Equal(h.getKey(r), h.getKey(*h.getSlot(heap, 0)))
	}
	ties := &t.RefPair(group + 1)[0]
	*t.Link(r), *ties = *ties, r
	if isTied {
		return
	}
	for *ties != 0 {
		r, *ties = *ties, *t.Link(*ties)
		h.itemCount, h.itemBytes = h.itemCount-1, h.itemBytes-int64(groupSize+t.FreeBlob(r))
	}
}

// pushRecord adds r to the heap of group, which has count records.
func (h *topNHeaps) pushRecord(group, r hashtab.Ref, count int) {
	t := h.table
	heap := t.RefPair(group)[0]
	if heap == 0 || len(t.Blob(heap)) == 4*count {
		grown := t.NewBlob(4 * min(max(2*count, 2), h.N))
		if heap != 0 {
			copy(t.Blob(grown), t.Blob(heap))
		}
		t.FreeBlob(heap)
		heap = grown
	}
	*t.RefPair(group) = [2]hashtab.Ref{heap, hashtab.Ref(count + 1)}
	for ; count > 0 && h.isWorse(r, *h.getSlot(heap, (count-1)/2)); count = (count - 1) / 2 {
		*h.getSlot(heap, count) = *h.getSlot(heap, (count-1)/2)
	}
	*h.getSlot(heap, count) = r
}

func (h *topNHeaps) isWorse(a, b hashtab.Ref) bool {
	return bytes.Compare(h.getUniqueKey(a), h.getUniqueKey(b)) > 0
}

// siftDown restores the heap order after the root has been replaced.
func (h *topNHeaps) siftDown(heap hashtab.Ref, count int) {
	for i, child := 0, 1; child < count; i, child = child, 2*child+1 {
		if child+1 < count && h.isWorse(*h.getSlot(heap, child+1), *h.getSlot(heap, child)) {
			child++
		}
		parentSlot, childSlot := h.getSlot(heap, i), h.getSlot(heap, child)
		if !h.isWorse(*childSlot, *parentSlot) {
			return
		}
		*parentSlot, *childSlot = *childSlot, *parentSlot
	}
}

// moveToSorter moves every record to the sorter, and resets the table.
func (h *topNHeaps) moveToSorter() error {
	t := h.table
	if freeBytes := h.CacheSize - t.Size(); h.sorter == nil && h.getUsage().GetRequiredCacheSize(h.Threads) <= h.CacheSize {
		h.sorter = h.NewItemSorter(h.ctx, freeBytes)
	} else if h.sorter == nil {
		// The table is refilled later, and may use no more memory than it does now.
		h.sorter = h.NewItemSorter(h.ctx, max(freeBytes*7/8, min(h.CacheSize, spill.MinSorterCacheSize/4)))
	}
	var key, head []byte
	for e := range t.All() {
		head = binary.AppendUvarint(head[:0], uint64(len(e.Key)))
		moveRecord := func(r hashtab.Ref) {
			uniqueKey := h.getUniqueKey(r)
			key = append(append(key[:0], e.Key...), uniqueKey...)
			h.sorter.AddItem(key, head, t.Blob(r)[4+len(uniqueKey):])
		}
		for i := range int(t.RefPair(e.Value)[1]) {
			moveRecord(*h.getSlot(t.RefPair(e.Value)[0], i))
		}
		for r := t.RefPair(e.Value + 1)[0]; r != 0; r = *t.Link(r) {
			moveRecord(r)
		}
	}
	t.Reset()
	h.itemCount = 0
	h.itemBytes = 0
	h.peakItemCount = 0
	h.peakItemBytes = 0
	return h.sorter.Err
}
