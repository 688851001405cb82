package sortext

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/ffkit/ffkit/internal/tempfile"
	"github.com/ffkit/ffkit/record"
)

// A run is a byte range of a work file that contains sorted items. Runs share a file, so any number of
// them use one file descriptor.
type run struct {
	file       *tempfile.File
	start, end int64
}

const (
	minRunBufferSize = 16 << 10
	maxRunBufferSize = 256 << 10
	maxFanIn         = 512
	// compressionBlockSize is the S2 block size of compressed work files.
	compressionBlockSize = 64 << 10
)

// minMemoryPerRun returns the minimum memory that one run needs during a merge: a buffer for at least one
// item, its itemRefs, and the decompression buffers.
func (s *Sorter) minMemoryPerRun() int64 {
	cost := int64(max(4*minRunBufferSize, 3*s.maxMeanItemSize))
	if s.options.Compress {
		cost += 3 * compressionBlockSize
	}
	return cost
}

// maxRunsPerMerge returns the fan-in of a merge.
func (s *Sorter) maxRunsPerMerge() int {
	return int(min(max(s.options.CacheSize/s.minMemoryPerRun(), 4), maxFanIn))
}

// writeRun appends the output of produce to the work file as one run.
func (s *Sorter) writeRun(produce func(output) error) (run, error) {
	if s.workFile == nil {
		var err error
		if s.workFile, err = tempfile.New(s.options.WorkDir); err != nil {
			return run{}, err
		}
	}
	start := s.workFile.Size()
	var dst io.Writer = s.workFile
	finish := func() error { return nil }
	if s.options.Compress {
		compressor := s2.NewWriter(dst, s2.WriterBlockSize(compressionBlockSize), s2.WriterConcurrency(min(s.options.Threads, 8)))
		dst, finish = compressor, compressor.Close
	}
	err := produce(output{
		includeKeys: true, unique: s.options.Unique,
		write: func(b *record.Block) error {
			_, err := dst.Write(b.Data)
			return err
		},
	})
	err = cmp.Or(err, finish())
	s.spilledBytes += s.workFile.Size() - start
	return run{file: s.workFile, start: start, end: s.workFile.Size()}, err
}

// runMergePass merges adjacent runs into a new work file, and stops as soon as the remaining runs fit in
// one merge. Only the last pass leaves runs in s.previousFile.
func (s *Sorter) runMergePass(ctx context.Context) error {
	s.previousFile.Close()
	s.previousFile, s.workFile = s.workFile, nil
	fanIn := s.maxRunsPerMerge()
	var mergedRuns []run
	rest := s.runs
	for len(rest) > 0 && len(mergedRuns)+len(rest) > fanIn {
		n := min(fanIn, len(rest), len(mergedRuns)+len(rest)-fanIn+1)
		merged, err := s.writeRun(func(dst output) error {
			return mergeStreams(ctx, s.openRuns(rest[:n], s.options.CacheSize), s.options.Threads, dst)
		})
		if err != nil {
			return err
		}
		mergedRuns, rest = append(mergedRuns, merged), rest[n:]
	}
	s.runs = append(mergedRuns, rest...)
	return nil
}

func (s *Sorter) openRuns(runs []run, memory int64) []Stream {
	bufferSize := min(minRunBufferSize+max(memory/int64(len(runs))-s.minMemoryPerRun(), 0)/4, maxRunBufferSize)
	streams := make([]Stream, len(runs))
	for i, r := range runs {
		var src io.Reader = io.NewSectionReader(r.file, r.start, r.end-r.start)
		if s.options.Compress {
			src = s2.NewReader(src, s2.ReaderMaxBlockSize(compressionBlockSize))
		}
		streams[i] = &runStream{src: src, bufferSize: int(bufferSize)}
	}
	return streams
}

type runStream struct {
	src         io.Reader
	bufferSize  int
	partialItem []byte // the start of an item that did not fit in the previous batch
}

func (s *runStream) Next(b *Batch) error {
	data := append(b.data[:0], s.partialItem...)
	for size := max(s.bufferSize, len(data)+1); ; size = itemSize(data) {
		data = slices.Grow(data, size-len(data))
		n, err := io.ReadFull(s.src, data[len(data):size])
		data = data[:len(data)+n]
		b.data = data
		b.indexItems()
		if b.Len() > 0 && (err == nil || err == io.ErrUnexpectedEOF) {
			s.partialItem = data[len(b.data):]
			return nil
		}
		if err == io.EOF && len(data) > 0 {
			return io.ErrUnexpectedEOF
		}
		if err != nil {
			return err
		}
	}
}

// A memoryStream reads the last run from the cache, without spilling it.
type memoryStream struct {
	items sortedItems
	block record.Block
}

func (s *memoryStream) Next(b *Batch) error {
	if len(s.items.entries) == 0 {
		return io.EOF
	}
	s.block.Data = b.data
	s.items.takePrefix(maxRunBufferSize).gather(&s.block, outputFormat{includeKeys: true})
	b.data = s.block.Data
	b.indexItems()
	return nil
}
