package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/sortext"
)

// Resources returns the limits that the flags set. CacheSize is zero unless --cache-size is set.
func (s *Session) Resources() ops.Resources {
	f := &s.flags
	return ops.Resources{Threads: int(f.threads), CacheSize: int64(f.cacheSize), WorkDir: f.workDir, CompressWork: f.compressWork}
}

// StreamingResources is Resources for an operation that writes as it reads. In a pipeline it leaves
// half the cores to the other stages; on two cores, that made ffsrc | ffseq | ffsort 5% faster.
func (s *Session) StreamingResources() ops.Resources {
	r := s.Resources()
	if r.Threads == 0 && s.flags.output == "" && isPipe(os.Stdout) {
		r.Threads = (runtime.GOMAXPROCS(0) + 1) / 2
	}
	return r
}

func isPipe(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

// DefaultCacheSizeHelp describes the default cache size of CachingResources.
const DefaultCacheSizeHelp = "$FF_CACHE_SIZE, or a quarter of the memory allowed"

// CachingResources is Resources for an operation that is faster with more memory. The default cache
// size leaves memory for other stages and for the page cache.
func (s *Session) CachingResources() ops.Resources {
	r := s.Resources()
	r.CacheSize = cmp.Or(r.CacheSize, int64(s.flags.inheritedCacheSize))
	if r.CacheSize == 0 {
		r.CacheSize = cmp.Or(getMemoryLimit()/4, sortext.DefaultCacheSize)
	}
	return r
}

// BuildChildEnv returns the environment variables that set the default cache size and work directory in a script.
func BuildChildEnv(cacheSize int64, workDir string) []string {
	return []string{fmt.Sprintf("FF_CACHE_SIZE=%d", max(cacheSize, 1)), "FF_WORK_DIR=" + workDir}
}

// MaxRemoteTransfers limits the remote files that are open at once. Each buffers several MiB, and FTP
// servers allow few connections.
const MaxRemoteTransfers = 3

// CountSpareDescriptors returns the open file limit minus the descriptors that every command needs.
func CountSpareDescriptors() int {
	const reservedCount = 16
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return reservedCount
	}
	return max(int(min(limit.Cur, 1<<20))-reservedCount, 2)
}

// BuildSharedCacheEnv returns the environment variables that divide the cache among scriptCount concurrent scripts.
func (s *Session) BuildSharedCacheEnv(scriptCount int) []string {
	if scriptCount < 2 {
		return nil
	}
	return BuildChildEnv(s.CachingResources().CacheSize/int64(scriptCount), s.flags.workDir)
}

// SortedResources is CachingResources for an operation on sorted input, with a small default cache size.
func (s *Session) SortedResources() ops.Resources {
	r := s.CachingResources()
	if !s.HasFlag("cache-size") && !s.IsEstimating() {
		r.CacheSize = min(r.CacheSize, ops.SortedCacheSize)
	}
	return r
}
