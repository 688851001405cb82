package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"sync/atomic"
)

// runtimeHeapSize is the heap's part of the documented 32 MiB overhead. The executable's pages use the rest.
const runtimeHeapSize = 17 << 20

// configureGC keeps garbage within the documented memory limit. The heap is a few large pointer-free buffers,
// so frequent collections are cheap, and a memory limit returns freed pages to the system.
func (s *Session) configureGC() {
	// The first collection waits until the heap has 8 MiB, which saves 20% of the time for a small input.
	debug.SetGCPercent(200)
	runtime.AddCleanup(new([32]byte), func(percent *atomic.Int32) { debug.SetGCPercent(int(cmp.Or(percent.Load(), 50))) }, &relaxedGCPercent)
	releasePagesAfterGC(1)
	if cache := cmp.Or(s.flags.cacheSize, s.flags.inheritedCacheSize); cache > 0 && s.command.DefaultCacheSize != "" {
		debug.SetMemoryLimit(int64(cache) + runtimeHeapSize)
	}
	if s.command.DefaultCacheSize == "" {
		s.remote.onFirstUse = relaxGC
	}
}

// releasePagesAfterGC calls releaseExecutablePages after each of the first collections, by which time the
// start-up is over. A short run has no collection, and pays nothing.
func releasePagesAfterGC(cycle int) {
	const lastCycle = 8
	runtime.AddCleanup(new([32]byte), func(cycle int) {
		releaseExecutablePages()
		if cycle < lastCycle {
			releasePagesAfterGC(cycle + 1)
		}
	}, cycle)
}

// relaxedGCPercent is zero until relaxGC is called.
var relaxedGCPercent atomic.Int32

// relaxGC lets garbage grow to runtimeHeapSize. The SFTP library allocates every packet that it receives,
// and frequent collections make a download take 50% longer.
func relaxGC() {
	relaxedGCPercent.Store(400)
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(runtimeHeapSize)
}
