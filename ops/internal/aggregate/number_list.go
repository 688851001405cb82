package aggregate

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/arena"
	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/spill"
)

// A numberList is a fast path for percentiles that bypasses the multisets. It stores each number with its group,
// and finally selects the two that bracket each percentile, so nothing is hashed or sorted. It is abandoned, and its
// numbers move to the multisets, if one cannot be packed or they take too much of the cache.
type numberList struct {
	isActive atomic.Bool // read concurrently by workers
	memory   []byte
	entries  []listEntry
}

type listEntry struct {
	word  hashtab.Ref // the accumulator's word, which counts its numbers
	value packedNumber
}

// bytesPerNumber is the memory per number: its entry, and its slot after grouping.
const bytesPerNumber = int64(unsafe.Sizeof(listEntry{}) + unsafe.Sizeof(packedNumber(0)))

// A packedNumber is a value in millionths, followed by three bits of scale. It sorts like its multiset key.
type packedNumber int64

// millionths is the value of the last digit, indexed by scale.
var millionths = [...]int64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// packNumber reports false if n has more than 6 digits after the decimal point or 12 before it.
func packNumber(n exact.Number) (packedNumber, bool) {
	coef, scale, isSmall := n.Int64Parts()
	if !isSmall || uint(scale) >= uint(len(millionths)) {
		return 0, false
	}
	high, size := bits.Mul64(uint64(max(coef, -coef)), uint64(millionths[scale]))
	return packedNumber(coef*millionths[scale]<<3 | int64(scale)), high == 0 && size < 1e18
}

func (p packedNumber) unpack() exact.Number { return exact.New(int64(p>>3)/millionths[p&7], int(p&7)) }

// open activates the list, unless its memory cannot be mapped.
func (l *numberList) open(cacheSize int64) {
	l.memory, _ = arena.Map(int(cacheSize / 4))
	if len(l.memory) > 0 {
		l.entries = unsafe.Slice((*listEntry)(unsafe.Pointer(&l.memory[0])), int64(len(l.memory))/bytesPerNumber)[:0]
		l.isActive.Store(true)
	}
}

func (l *numberList) close() {
	l.isActive.Store(false)
	arena.Unmap(l.memory)
	l.memory, l.entries = nil, nil
}

func (l *numberList) size() int64 { return int64(len(l.entries)) * bytesPerNumber }

// addRows appends the numbers of len(groups) rows, starting at from. If any does not fit, it appends none and returns false.
func (l *numberList) addRows(t *accumulatorTable, groups []hashtab.Ref, rows *inputBatch, from int) bool {
	entries := l.entries
	for i, fold := range t.folds {
		c := &rows.columns[i]
		for j := 0; j < len(groups) && fold == expr.Percentile; j++ {
			if c.nulls[from+j] {
				continue
			}
			value, ok := packNumber(c.numbers[from+j])
			if !ok || len(entries) == cap(entries) {
				return false
			}
			entries = append(entries, listEntry{groups[j] + t.offsets[i], value})
		}
	}
	for _, e := range entries[len(l.entries):] {
		*t.table.Word(e.word)++
	}
	l.entries = entries
	return true
}

// drain empties the list, and calls visit with the numbers of each accumulator of each group. key is the prefix
// of their multiset keys. The groups in t must not change during the call.
func (l *numberList) drain(t *accumulatorTable, visit func(key []byte, accumulator int, values []packedNumber) error) error {
	if len(l.entries) == 0 {
		return nil
	}
	grouped := unsafe.Slice((*packedNumber)(unsafe.Pointer(&l.memory[len(l.entries)*int(unsafe.Sizeof(listEntry{}))])), len(l.entries))
	forEachWord := func(visitWord func(key []byte, accumulator int, word *uint64)) {
		for e := range t.table.All() {
			for i, fold := range t.folds {
				if fold == expr.Percentile {
					visitWord(e.Key, i, t.table.Word(e.Value+t.offsets[i]))
				}
			}
		}
	}
	var start uint64
	forEachWord(func(_ []byte, _ int, word *uint64) { start, *word = start+*word, start })
	for _, e := range l.entries {
		word := t.table.Word(e.word)
		grouped[*word] = e.value
		*word++
	}
	var key []byte
	var err error
	start = 0
	forEachWord(func(group []byte, accumulator int, word *uint64) {
		if values := grouped[start:*word]; len(values) > 0 && err == nil {
			key = appendMultisetTag(append(key[:0], group...), accumulator)
			err = visit(key, accumulator, values)
		}
		start, *word = *word, 0
	})
	l.entries = l.entries[:0]
	return err
}

// moveListToMultisets closes the list, and adds its numbers to the multisets.
func (g *grouper) moveListToMultisets() error {
	// Only the multisets may spill during the move. The list occupies the memory reserved for the sorter.
	g.isMovingList = true
	defer func() { g.isMovingList = false }()
	defer g.list.close()
	var fullKey []byte
	return cmp.Or(g.list.drain(g.groups, func(key []byte, _ int, values []packedNumber) (err error) {
		for i := 0; i < len(values) && err == nil; i++ {
			fullKey = expr.AppendRanked(append(fullKey[:0], key...), values[i].unpack())
			err = g.pushItem(multisetTableIndex, fullKey, []byte{1})
		}
		return err
	}), g.flushPending())
}

// selectPercentiles adds to outputSorter the two numbers that bracket each percentile. The count of the lower
// one includes all smaller numbers.
func (g *grouper) selectPercentiles() error {
	var fullKey, count []byte
	return g.list.drain(g.groups, func(key []byte, accumulator int, values []packedNumber) error {
		rank := newQuantile(g.Accumulators[accumulator].Percent, int64(len(values))).rank
		addValue := func(value packedNumber, occurrences int64) {
			fullKey, count = expr.AppendRanked(append(fullKey[:0], key...), value.unpack()), binary.AppendUvarint(count[:0], uint64(occurrences))
			g.outputSorter.AddItem(fullKey, nil, count)
		}
		quickselect(values, int(rank-1))
		low, high := values[rank-1], values[rank-1]
		if rank < int64(len(values)) {
			high = slices.Min(values[rank:])
		}
		// The memory estimate allows for each distinct number only once.
		addValue(low, rank+int64(spill.BoolToInt(high == low)))
		if high != low {
			addValue(high, 1)
		}
		return nil
	})
}

// quickselect reorders values so that values[k] is in its sorted position, with no greater value before it and
// no smaller one after it. Pivots are random, so no input can force the worst case.
func quickselect(values []packedNumber, k int) {
	for len(values) > 12 {
		pivot := values[rand.IntN(len(values))]
		below := partitionBelow(values, pivot)
		if k < below {
			values = values[:below]
		} else if below > 0 {
			values = values[below:]
			k -= below
		} else if equal := partitionBelow(values, pivot+1); k < equal {
			return
		} else {
			values = values[equal:]
			k -= equal
		}
	}
	slices.Sort(values)
}

// partitionBelow moves the values less than limit to the front without branching, and returns their count.
func partitionBelow(values []packedNumber, limit packedNumber) (n int) {
	for i, v := range values {
		values[i], values[n] = values[n], v
		if v < limit {
			n++
		}
	}
	return n
}
