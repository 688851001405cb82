package aggregate

import (
	"encoding/binary"
	"math/bits"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
)

// An accumulatorTable maps group keys to accumulators. Each value is the accumulators' 64-bit words, then the label.
//
// A count is one word, and a text is a blob reference. A sum is a coefficient word and a pair: the scale plus
// one (0 while the sum is null), and a blob with the overflow of the coefficient. A fold with a multiset also has
// a word, which is not serialized: see [grouper.countsDistinct] and [numberList].
type accumulatorTable struct {
	table        *hashtab.Table
	folds        []expr.Fold
	offsets      []hashtab.Ref
	wordCount    int
	keyCount     int   // values per label
	peakBytes    int64 // peak size of the keys, labels and blobs
	freedBytes   int64 // peakBytes minus their current size
	itemOverhead int   // maximum size of a serialized item, excluding those

	refs, blobs  [hashtab.BatchSize]hashtab.Ref
	newGroupRows []int // rows of the last addRows call that created a group
	scratch      []byte
}

func newAccumulatorTable(size int64, folds []expr.Fold, keyCount int) *accumulatorTable {
	t := &accumulatorTable{table: hashtab.New(size), folds: folds, keyCount: keyCount, itemOverhead: 1}
	for _, fold := range folds {
		t.offsets = append(t.offsets, hashtab.Ref(t.wordCount))
		if fold == expr.Sum {
			t.wordCount += 2
			t.itemOverhead += 12
		} else if needsMultiset(fold) {
			t.wordCount++
		} else {
			t.wordCount++
			t.itemOverhead += 5
		}
	}
	return t
}

func (t *accumulatorTable) getUsage() spill.Usage {
	n := int64(t.table.Len())
	return spill.Usage{EntryCount: n, TableBytes: t.table.UsedBytes(), ItemCount: n, ItemBytes: t.peakBytes + n*int64(t.itemOverhead)}
}

// addRows accumulates the rows of b in [from, to), at most [hashtab.BatchSize], and returns their groups.
func (t *accumulatorTable) addRows(b *inputBatch, from, to int) []hashtab.Ref {
	refs := t.refs[:to-from]
	t.table.Find(&b.keys, from, refs)
	t.newGroupRows = t.newGroupRows[:0]
	for i, r := range refs {
		if r == 0 && i > 0 && b.keys.EqualsPrevious(from+i) {
			refs[i] = refs[i-1]
		} else if r == 0 {
			refs[i] = t.addGroup(b, from+i)
		}
	}
	for i, fold := range t.folds {
		switch c, offset := &b.columns[i], t.offsets[i]; {
		case needsMultiset(fold):
		case fold == expr.Count:
			for j, n := range c.counts[from:to] {
				*t.table.Word(refs[j] + offset) += uint64(n)
			}
		case fold == expr.Sum:
			t.addNumbers(refs, offset, c.numbers[from:to], c.nulls[from:to])
		default:
			t.updateTexts(fold, refs, offset, &c.texts, from)
		}
	}
	return refs
}

// updateTexts applies fold to each group in refs and its record of texts, starting at record from.
func (t *accumulatorTable) updateTexts(fold expr.Fold, refs []hashtab.Ref, offset hashtab.Ref, texts *record.Block, from int) {
	blobs := t.blobs[:len(refs)]
	for j, r := range refs {
		blobs[j] = t.table.RefPair(r + offset)[0]
	}
	// The CPU drops prefetches when its queue is full, so they are issued a few at a time.
	const stride = 4
	t.table.Prefetch(blobs[:min(3*stride, len(blobs))])
	for j, r := range refs {
		if prefetchIndex := j + 3*stride; j%stride == 0 && prefetchIndex < len(blobs) {
			t.table.Prefetch(blobs[prefetchIndex:min(prefetchIndex+stride, len(blobs))])
		}
		if text := texts.Record(from + j); shouldReplace(fold, t.getBlob(r+offset, 0), text) {
			t.replaceBlob(r+offset, 0, text)
		}
	}
}

func (t *accumulatorTable) addGroup(b *inputBatch, i int) hashtab.Ref {
	t.scratch = t.scratch[:0]
	if t.keyCount > 0 {
		t.scratch = b.appendLabel(t.scratch, i)
	}
	r, added := t.table.Add(&b.keys, i, 8*t.wordCount+len(t.scratch))
	if added {
		copy(t.table.Bytes(r)[8*t.wordCount:], t.scratch)
		t.peakBytes += int64(len(b.keys.Key(i)) + len(t.scratch))
		t.newGroupRows = append(t.newGroupRows, i)
	}
	return r
}

// getBlob returns the blob referenced by the given half of word, or nil if there is none.
func (t *accumulatorTable) getBlob(word hashtab.Ref, half int) []byte {
	if r := t.table.RefPair(word)[half]; r != 0 {
		return t.table.Blob(r)
	}
	return nil
}

func (t *accumulatorTable) replaceBlob(word hashtab.Ref, half int, data []byte) {
	t.freedBytes += int64(t.table.FreeBlob(t.table.RefPair(word)[half]) - len(data))
	if t.freedBytes < 0 {
		t.peakBytes -= t.freedBytes
		t.freedBytes = 0
	}
	r := t.table.StoreBlob(data)
	t.table.RefPair(word)[half] = r
}

func (t *accumulatorTable) addNumbers(refs []hashtab.Ref, offset hashtab.Ref, numbers []exact.Number, nulls []bool) {
	table := t.table
	for i, r := range refs {
		if nulls[i] {
			continue
		}
		coef, scale, isSmall := numbers[i].Int64Parts()
		word, pair := table.Word(r+offset), table.RefPair(r+offset+1)
		old := int64(*word)
		if sum := old + coef; isSmall && (int(pair[0]) == scale+1 || pair[0] == 0) && (old^sum)&(coef^sum) >= 0 {
			*word, pair[0] = uint64(sum), hashtab.Ref(scale+1)
		} else if !isSmall || !t.addInt128(r+offset, coef, int(pair[0])-1-scale) {
			t.addBigNumber(r+offset, numbers[i])
		}
	}
}

// int128Size is the size of the 128-bit second coefficient at the start of a sum's blob.
const int128Size = 16

// addInt128 adds coef * 10^scaleShift to the sum at ref, and reports false on overflow. Numbers printed from
// floats have up to 17 digits at any scale, so their sums overflow 64 bits immediately.
func (t *accumulatorTable) addInt128(ref hashtab.Ref, coef int64, scaleShift int) bool {
	if uint(scaleShift) >= uint(len(exact.Pow10)) {
		return false
	}
	power := uint64(exact.Pow10[scaleShift])
	high, low := bits.Mul64(uint64(coef), power)
	high -= power & uint64(coef>>63)
	word := t.table.Word(ref)
	if old, n := int64(*word), int64(low); int64(high) == n>>63 && (old^(old+n))&(n^(old+n)) >= 0 {
		*word += low
		return true
	}
	overflowBlob := t.getBlob(ref+1, 1)
	if overflowBlob == nil {
		return false
	}
	low, carry := bits.Add64(binary.LittleEndian.Uint64(overflowBlob), low, 0)
	// A term is under 2^123, so a sum that is kept under 2^126 cannot wrap.
	high += binary.LittleEndian.Uint64(overflowBlob[8:]) + carry
	if high+1<<62 >= 1<<63 {
		return false
	}
	binary.LittleEndian.PutUint64(overflowBlob, low)
	binary.LittleEndian.PutUint64(overflowBlob[8:], high)
	return true
}

// getSum returns the sum at ref, including its overflow.
func (t *accumulatorTable) getSum(ref hashtab.Ref) exact.Number {
	scale := max(int(t.table.RefPair(ref + 1)[0])-1, 0)
	sum := exact.New(int64(*t.table.Word(ref)), scale)
	if blob := t.getBlob(ref+1, 1); blob != nil {
		if low, high := binary.LittleEndian.Uint64(blob), int64(binary.LittleEndian.Uint64(blob[8:])); low != 0 || high != 0 {
			twoPow32 := exact.New(1<<32, 0)
			sum = sum.Add(exact.New(high, scale).Mul(twoPow32).Add(exact.New(int64(low>>32), scale)).Mul(twoPow32).Add(exact.New(int64(uint32(low)), scale)))
		}
		overflow, _, _ := exact.Decode(blob[int128Size:])
		sum = sum.Add(overflow)
	}
	return sum
}

func (t *accumulatorTable) addBigNumber(ref hashtab.Ref, n exact.Number) {
	sum := t.getSum(ref).Add(n)
	coef, scale, isSmall := sum.Int64Parts()
	if !isSmall || t.getBlob(ref+1, 1) != nil {
		t.scratch = sum.Encode(append(t.scratch[:0], make([]byte, int128Size)...))
		coef = 0
		t.replaceBlob(ref+1, 1, t.scratch)
	}
	*t.table.Word(ref), t.table.RefPair(ref + 1)[0] = uint64(coef), hashtab.Ref(scale+1)
}

// appendItem appends a group's label and partials.
func (t *accumulatorTable) appendItem(dst []byte, group hashtab.Ref) []byte {
	label, _ := cutLabel(t.table.Bytes(group)[8*t.wordCount:], t.keyCount)
	dst = sortkey.AppendShort(dst, label)
	for i, fold := range t.folds {
		var p partial
		switch ref := group + t.offsets[i]; {
		case needsMultiset(fold):
		case fold == expr.Count:
			p.count = int64(*t.table.Word(ref))
		case fold != expr.Sum:
			p.text = t.getBlob(ref, 0)
		case t.table.RefPair(ref + 1)[0] > 0:
			p.count, p.sum = 1, t.getSum(ref)
		}
		dst = p.appendTo(dst, fold)
	}
	return dst
}

func cutLabel(item []byte, keyCount int) (label, rest []byte) {
	rest = item
	for range keyCount {
		_, rest = spill.CutFrame(rest)
	}
	return item[:len(item)-len(rest)], rest
}

func (t *accumulatorTable) reset() {
	t.table.Reset()
	t.peakBytes, t.freedBytes = 0, 0
}

// An itemBatch is an inputBatch of serialized groups.
type itemBatch struct {
	inputBatch
	labels record.Block
}

func (t *accumulatorTable) newItemBatch() *itemBatch {
	b := new(itemBatch)
	b.reset(len(t.folds))
	b.appendLabel = func(dst []byte, i int) []byte { return sortkey.AppendShort(dst, b.labels.Record(i)) }
	return b
}

// decodeItem appends the serialized group item to b under key.
func (t *accumulatorTable) decodeItem(b *itemBatch, key, item []byte) {
	if b.keys.Len() == 0 {
		b.labels.Reset()
	}
	b.keys.Append(key)
	b.size += len(key) + len(item)
	label, item := cutLabel(item, t.keyCount)
	b.labels.Data = sortkey.AppendShort(b.labels.Data, label)
	b.labels.EndRecord()
	var p partial
	for i, fold := range t.folds {
		item = p.decode(item, fold)
		b.columns[i].appendPartial(fold, &p)
	}
}
