package spill

import (
	"math"
	"slices"

	"github.com/ffkit/ffkit/internal/hashtab"
)

// ComputeScaleFactor returns totalRows / sampleRows, or 1 if either is 0.
func ComputeScaleFactor(sampleRows, totalRows int64) float64 {
	if totalRows == 0 || sampleRows == 0 {
		return 1
	}
	return float64(totalRows) / float64(sampleRows)
}

// SortedFlushThreshold is the memory usage at which an operation on sorted input writes its complete groups.
const SortedFlushThreshold = 1 << 20

// A MemoryEstimator tracks the growth of a hash table of groups, to extrapolate a cache size from a sample.
// BatchSize, Observe and MarkFlushed may be called on a nil MemoryEstimator.
type MemoryEstimator struct {
	RowCount         int64
	history          []usageSample
	GroupChangeCount int64 // rows whose group differs from that of the previous row
	lastGroup        hashtab.Ref
	IsUngrouped      bool // there is no key, so the sample cannot be the first few groups of sorted input

	peak          Usage
	HasOverflowed bool
	IsStreaming   bool  // the table is flushed as groups end, so more groups need no more memory
	SorterUsage   Usage // summed over the groups as they leave the sorter
}

type usageSample struct {
	rowCount int64
	Usage
}

// BatchSize returns the number of rows to process before the next call to Observe.
func (e *MemoryEstimator) BatchSize() int {
	if e == nil {
		return hashtab.BatchSize
	}
	return int(min(e.RowCount/64+1, hashtab.BatchSize))
}

// Observe records the group of each row of a batch, and the usage after that batch.
func (e *MemoryEstimator) Observe(groups []hashtab.Ref, usage Usage) {
	if e == nil {
		return
	}
	for _, group := range groups {
		if group != e.lastGroup {
			e.lastGroup = group
			e.GroupChangeCount++
		}
	}
	e.RowCount += int64(len(groups))
	e.peak = e.peak.Max(usage)
	if n := len(e.history); n == 0 || e.RowCount > e.history[n-1].rowCount+e.RowCount/128 {
		e.history = append(e.history, usageSample{e.RowCount, usage})
	}
}

// MarkFlushed records that all groups so far have been written and freed.
func (e *MemoryEstimator) MarkFlushed() {
	if e != nil {
		e.peak = e.ProjectUsage(0)
		e.SorterUsage = Usage{}
		e.HasOverflowed = false
	}
}

// EstimateCacheSize returns the cache size for totalRows rows, or for the observed rows if totalRows is 0.
func (e *MemoryEstimator) EstimateCacheSize(totalRows int64, threads int) int64 {
	size := e.ProjectUsage(totalRows).GetRequiredCacheSize(threads)
	if !e.IsStreaming {
		return size
	}
	// The flush points depend slightly on block boundaries.
	observedSize := e.ProjectUsage(0).GetRequiredCacheSize(threads)
	size = min(size, max(observedSize, SortedFlushThreshold+SortedFlushThreshold/4))
	return size + size/8
}

// ProjectUsage returns the usage for totalRows rows, or for the observed rows if totalRows is 0.
func (e *MemoryEstimator) ProjectUsage(totalRows int64) Usage {
	usage, factor := e.peak, ComputeScaleFactor(e.RowCount, totalRows)
	if e.HasOverflowed {
		// SorterUsage omits memory that was freed and not reused.
		usage = usage.Max(e.SorterUsage.Scale(1.1))
	} else if factor > 1 && (e.IsUngrouped || e.GroupChangeCount > usage.EntryCount+usage.EntryCount/16) {
		factor = max(e.estimateGrowth(factor, func(usage Usage) int64 { return usage.ItemCount - usage.SecondaryEntryCount }), e.estimateGrowth(factor, func(usage Usage) int64 { return usage.SecondaryEntryCount }))
	}
	return usage.Scale(factor)
}

// estimateGrowth returns the multiple by which getCount(usage) grows if the rows grow by factor. It assumes that
// rows fall into groups at random, so that the increments form a geometric series whose ratio is that of the
// sample's second half to its first.
func (e *MemoryEstimator) estimateGrowth(factor float64, getCount func(Usage) int64) float64 {
	peak := float64(getCount(e.peak))
	if peak == 0 {
		return 1
	}
	index := slices.IndexFunc(e.history, func(p usageSample) bool { return 2*p.rowCount >= e.RowCount })
	midpoint := e.history[index]
	first := min(float64(getCount(midpoint.Usage))*float64(e.RowCount)/float64(2*midpoint.rowCount), peak)
	// The standard deviation of the repeat count is about its square root; assume two fewer deviations.
	repeats := 2*first - peak
	ratio := 1 - (repeats-2*math.Sqrt(min(repeats, peak-first)))/first
	if !(ratio < 1) {
		return factor
	}
	return min(max(1.05*(1-math.Pow(ratio, 2*factor))/(1-ratio*ratio), 1), factor)
}
