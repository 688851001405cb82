package sortext

import (
	"encoding/binary"
	"math/bits"

	"github.com/ffkit/ffkit/internal/parallel"
)

// An entry is the unit of sorting: 8 bytes of a key, and the location of its item.
type entry struct {
	word uint64
	ref  itemRef
}

const entrySize = 16

// A group is the range [lo, hi) of entries, whose keys share their first depth bytes.
type group struct {
	lo, hi    int
	depth     int
	isStale   bool // the entries' words have not been loaded for depth
	inScratch bool // the entries are in radixSorter.scratch
}

const (
	// maxInsertionSortSize is the largest group for which insertion sort is faster than another radix pass.
	maxInsertionSortSize = 24
	// digitBits gives the largest bucket count that a pass can write to without thrashing the CPU cache.
	digitBits = 12
	// minParallelGroupSize is the group size below which a parallel pass is not worth its overhead.
	minParallelGroupSize = 1 << 15
)

type histogram [1 << digitBits]uint32

// A radixSorter is a stable most-significant-digit radix sort. Each pass takes its digit from the highest
// bits in which a group's words differ. If the words are equal, it loads the next 8 bytes of the keys.
type radixSorter struct {
	data             []byte
	entries, scratch []entry // the result is in entries

	pending []group
	counts  histogram
}

func (r *radixSorter) selectBuffers(g group) (src, dst []entry) {
	if g.inScratch {
		return r.scratch[g.lo:g.hi], r.entries[g.lo:g.hi]
	}
	return r.entries[g.lo:g.hi], r.scratch[g.lo:g.hi]
}

// sortGroup sorts g on the calling goroutine.
func (r *radixSorter) sortGroup(g group) {
	for r.pending = append(r.pending, g); len(r.pending) > 0; {
		g, r.pending = r.pending[len(r.pending)-1], r.pending[:len(r.pending)-1]
		src, dst := r.selectBuffers(g)
		diffBits := r.computeDiffBits(g, src, src[0])
		for diffBits == 0 && r.advanceDepth(&g, src[0]) {
			diffBits = r.computeDiffBits(g, src, src[0])
		}
		switch {
		case diffBits == 0 && g.inScratch:
			copy(dst, src)
		case diffBits == 0:
		case len(src) <= maxInsertionSortSize:
			r.insertionSort(g)
		default:
			d := chooseDigit(diffBits, len(src))
			counts := r.counts[:d.mask+1]
			clear(counts)
			d.countBuckets(src, &r.counts)
			computeBucketOffsets(counts)
			d.scatter(src, dst, &r.counts)
			r.queueBuckets(g, counts)
		}
	}
}

// computeDiffBits returns the bits in which the word of any of entries differs from that of first, the
// first entry of g. It loads the words first if g.isStale.
func (r *radixSorter) computeDiffBits(g group, entries []entry, first entry) (diffBits uint64) {
	if !g.isStale {
		for i := range entries {
			diffBits |= entries[i].word ^ first.word
		}
		return diffBits
	}
	data := r.data
	word := loadKeyWord(data, first.ref, g.depth)
	for len(entries) > 0 {
		window := entries[:min(prefetchDistance, len(entries))]
		entries = entries[len(window):]
		if len(entries) > prefetchDistance {
			prefetchKeys(data[itemHeaderSize+g.depth:], entries[prefetchDistance:min(2*prefetchDistance, len(entries))])
		}
		for i := range window {
			window[i].word = loadKeyWord(data, window[i].ref, g.depth)
			diffBits |= window[i].word ^ word
		}
	}
	return diffBits
}

// loadKeyWord returns the 8 key bytes at offset depth, zero-padded past the key's end. data must extend
// at least 8 bytes past that offset.
func loadKeyWord(data []byte, r itemRef, depth int) uint64 {
	offset := r.offset() + itemHeaderSize + depth
	return binary.BigEndian.Uint64(data[offset:offset+8]) &^ (^uint64(0) >> (8 * uint(r.keyLength(data)-depth)))
}

// advanceDepth advances g, whose words are equal, to the next 8 key bytes. It returns false if the keys have
// ended. They are then equal, because no key is a proper prefix of another.
func (r *radixSorter) advanceDepth(g *group, first entry) bool {
	g.depth, g.isStale = g.depth+8, true
	return first.ref.keyLength(r.data) > g.depth
}

// insertionSort sorts g, which is small or consists of small ordered buckets, by word into r.entries.
// It queues each range of equal words whose keys continue.
func (r *radixSorter) insertionSort(g group) {
	src, _ := r.selectBuffers(g)
	dst := r.entries[g.lo:g.hi]
	for i, e := range src {
		for ; i > 0 && dst[i-1].word > e.word; i-- {
			dst[i] = dst[i-1]
		}
		dst[i] = e
	}
	for i := 0; i < len(dst)-1; i++ {
		if dst[i].ref.keyLength(r.data) <= g.depth+8 || dst[i].word != dst[i+1].word {
			continue
		}
		start := i
		for i++; i+1 < len(dst) && dst[i+1].word == dst[start].word; {
			i++
		}
		prefetchKeys(r.data[itemHeaderSize+g.depth+8:], dst[start:i+1])
		r.pending = append(r.pending, group{lo: g.lo + start, hi: g.lo + i + 1, depth: g.depth + 8, isStale: true})
	}
}

// queueBuckets queues the large buckets from a pass over g, and insertion sorts the small ones.
// ends has the end index of each bucket.
func (r *radixSorter) queueBuckets(g group, ends []uint32) {
	makeGroup := func(lo, hi uint32) group {
		return group{lo: g.lo + int(lo), hi: g.lo + int(hi), depth: g.depth, inScratch: !g.inScratch}
	}
	var smallStart, start uint32
	for _, end := range ends {
		if end-start > maxInsertionSortSize {
			if smallStart < start {
				r.insertionSort(makeGroup(smallStart, start))
			}
			r.pending = append(r.pending, makeGroup(start, end))
			smallStart = end
		}
		start = end
	}
	r.insertionSort(makeGroup(smallStart, start))
}

// A digit is the bit field of a word that one pass sorts by.
type digit struct{ shift, mask uint64 }

func chooseDigit(diffBits uint64, n int) digit {
	top := bits.Len64(diffBits)
	width := min(bits.Len(uint(n))+1, digitBits, top-bits.TrailingZeros64(diffBits))
	return digit{shift: uint64(top - width), mask: 1<<width - 1}
}

func (d digit) extract(word uint64) uint64 {
	return word >> (d.shift & 63) & d.mask & (1<<digitBits - 1)
}

func (d digit) countBuckets(entries []entry, counts *histogram) {
	for i := range entries {
		counts[d.extract(entries[i].word)]++
	}
}

func computeBucketOffsets(counts []uint32) {
	var start uint32
	for i, n := range counts {
		counts[i], start = start, start+n
	}
}

// scatter copies each entry of src to its bucket in dst. offsets has the start index of each bucket on
// entry, and its end index on return.
func (d digit) scatter(src, dst []entry, offsets *histogram) {
	for _, e := range src {
		offset := &offsets[d.extract(e.word)]
		dst[*offset] = e
		*offset++
	}
}

// sortParallel sorts root on several threads. Groups that are too large for one thread are partitioned by
// parallel passes, and the resulting groups are then sorted by one thread each.
func (r *radixSorter) sortParallel(root group, threads int) {
	limit := max((root.hi-root.lo)/(4*threads), minParallelGroupSize)
	if threads == 1 || root.hi-root.lo <= limit {
		r.sortGroup(root)
		return
	}
	var tasks []group
	counts := make([]histogram, threads)
	for large := []group{root}; len(large) > 0; {
		g := large[len(large)-1]
		large = large[:len(large)-1]
		for _, bucket := range r.runParallelPass(g, counts) {
			if bucket.hi-bucket.lo > limit {
				large = append(large, bucket)
			} else {
				tasks = append(tasks, bucket)
			}
		}
	}
	workers := make([]radixSorter, threads)
	parallel.ForEach(threads, len(tasks), func(worker, i int) {
		w := &workers[worker]
		w.data, w.entries, w.scratch = r.data, r.entries, r.scratch
		w.sortGroup(tasks[i])
	})
}

// runParallelPass runs one pass over g with one thread per histogram, and returns the groups still to sort.
func (r *radixSorter) runParallelPass(g group, counts []histogram) (buckets []group) {
	src, dst := r.selectBuffers(g)
	threads, first := len(counts), src[0]
	forEachChunk := func(fn func(i int, chunk []entry)) {
		parallel.ForEach(threads, threads, func(_, i int) { fn(i, src[i*len(src)/threads:(i+1)*len(src)/threads]) })
	}
	threadDiffBits := make([]uint64, threads)
	forEachChunk(func(i int, chunk []entry) { threadDiffBits[i] = r.computeDiffBits(g, chunk, first) })
	var diffBits uint64
	for _, d := range threadDiffBits {
		diffBits |= d
	}
	if diffBits == 0 {
		if r.advanceDepth(&g, first) {
			return []group{g}
		}
		if g.inScratch {
			copy(dst, src)
		}
		return nil
	}
	d := chooseDigit(diffBits, len(src))
	forEachChunk(func(i int, chunk []entry) {
		clear(counts[i][:])
		d.countBuckets(chunk, &counts[i])
	})
	var end uint32
	for bucket := range d.mask + 1 {
		start := end
		for i := range counts {
			counts[i][bucket], end = end, end+counts[i][bucket]
		}
		if end > start {
			buckets = append(buckets, group{lo: g.lo + int(start), hi: g.lo + int(end), depth: g.depth, inScratch: !g.inScratch})
		}
	}
	forEachChunk(func(i int, chunk []entry) { d.scatter(chunk, dst, &counts[i]) })
	return buckets
}
