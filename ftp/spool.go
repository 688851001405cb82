package ftp

import (
	"io"
	"sort"
	"sync"

	"github.com/ffkit/ffkit/internal/tempfile"
)

// A spoolFile is the work file that all spools of a client share, so that any number of them needs
// one descriptor. It exists while at least one spool is open.
type spoolFile struct {
	directory string

	mu         sync.RWMutex
	tempFile   *tempfile.File
	spoolCount int
}

// A spool stores the data of one transfer that has no connection of its own.
type spool struct {
	file    *spoolFile
	extents []extent
	size    int64
}

// An extent maps the spool's bytes from start to end onto the work file at fileOffset.
type extent struct{ start, end, fileOffset int64 }

func (f *spoolFile) openSpool() (*spool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.spoolCount == 0 {
		work, err := tempfile.New(f.directory)
		if err != nil {
			return nil, err
		}
		f.tempFile = work
	}
	f.spoolCount++
	return &spool{file: f}, nil
}

func (s *spool) Write(p []byte) (int, error) {
	s.file.mu.Lock()
	defer s.file.mu.Unlock()
	fileOffset := s.file.tempFile.Size()
	n, err := s.file.tempFile.Write(p)
	last := len(s.extents) - 1
	if last < 0 || s.extents[last].fileOffset+s.size-s.extents[last].start != fileOffset {
		s.extents = append(s.extents, extent{start: s.size, fileOffset: fileOffset})
		last++
	}
	s.size += int64(n)
	s.extents[last].end = s.size
	return n, err
}

func (s *spool) ReadAt(p []byte, offset int64) (int, error) {
	s.file.mu.RLock()
	defer s.file.mu.RUnlock()
	total := 0
	index := sort.Search(len(s.extents), func(i int) bool { return s.extents[i].end > offset })
	for ; total < len(p); index++ {
		if index == len(s.extents) {
			return total, io.EOF
		}
		current := s.extents[index]
		length := int(min(int64(len(p)-total), current.end-offset))
		n, err := s.file.tempFile.ReadAt(p[total:total+length], current.fileOffset+offset-current.start)
		total += n
		offset += int64(n)
		if n < length {
			return total, err
		}
	}
	return total, nil
}

// Close must be called once. Later reads find no data.
func (s *spool) Close() {
	s.file.mu.Lock()
	defer s.file.mu.Unlock()
	s.extents = nil
	s.file.spoolCount--
	if s.file.spoolCount == 0 {
		s.file.tempFile.Close()
	}
}
