package appendfile

import (
	"io"
	"sync"

	"github.com/ffkit/ffkit/internal/tempfile"
)

// A spool is the temporary file that all pending appends with the same work directory share, so that
// they need only one descriptor. It is reference-counted, and closed by the last release.
type spool struct {
	dir      string
	refCount int // guarded by spools

	mu   sync.Mutex
	file *tempfile.File
}

var spools = struct {
	sync.Mutex
	byDir map[string]*spool
}{byDir: map[string]*spool{}}

// An extent is a byte range of a spool.
type extent struct{ offset, size int64 }

func acquireSpool(dir string) (*spool, error) {
	spools.Lock()
	defer spools.Unlock()
	s := spools.byDir[dir]
	if s == nil {
		file, err := tempfile.New(dir)
		if err != nil {
			return nil, err
		}
		s = &spool{dir: dir, file: file}
		spools.byDir[dir] = s
	}
	s.refCount++
	return s, nil
}

func (s *spool) release() {
	spools.Lock()
	defer spools.Unlock()
	s.refCount--
	if s.refCount == 0 {
		delete(spools.byDir, s.dir)
		s.file.Close()
	}
}

// appendData stores data and returns extents extended by its range.
func (s *spool) appendData(extents []extent, data []byte) ([]extent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	offset := s.file.Size()
	if _, err := s.file.Write(data); err != nil {
		return extents, err
	}
	if last := len(extents) - 1; last >= 0 && extents[last].offset+extents[last].size == offset {
		extents[last].size += int64(len(data))
		return extents, nil
	}
	return append(extents, extent{offset, int64(len(data))}), nil
}

func (s *spool) newReader(extents []extent) io.Reader {
	parts := make([]io.Reader, len(extents))
	for i, e := range extents {
		parts[i] = io.NewSectionReader(s.file, e.offset, e.size)
	}
	return io.MultiReader(parts...)
}
