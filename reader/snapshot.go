package reader

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/record"
)

// The causes of a failed snapshot read.
var (
	errFileShrank = errors.New("the file changed while it was being read: it was truncated")
	errRewritten  = errors.New("the file changed while it was being read: it was rewritten in place")
	errAppended   = errors.New("the file changed while it was being read: it was appended to")
)

const changedFileHint = "run again once the file is complete; its producer can write to another name and then rename it"

// The checksum covers the first fullChecksumBytes of a file, and then the first checksumSampleBytes of
// every checksumStride, so that its cost is negligible for a file of any size.
const (
	fullChecksumBytes   = 64 << 20
	checksumStride      = 64 << 10
	checksumSampleBytes = 1 << 10
)

// appendDelay is the time allowed between the two effects of an append: the kernel updates the
// modification time before the size.
const appendDelay = 20 * time.Millisecond

// A snapshot reads the bytes that a regular file had when it was opened, and fails if those bytes
// change. Data that is appended later is not read. ReadAt is safe for concurrent use.
type snapshot struct {
	file        *os.File
	initialStat unix.Stat_t
	size        int64 // opened.Size, less any uncommitted append
	offset      int64 // of the next Read

	// grewBeforeOpen is set if the file grew between the expansion of the operands and its opening.
	grewBeforeOpen bool
	// partialTail is set, once the end has been read, if a writer is still extending the last line.
	partialTail atomic.Bool

	mu         sync.Mutex
	checksums  map[int64]rangeChecksum // of the ranges that have been read, by end offset
	isVerified bool                    // checksums has been compared with the file at least once
}

type rangeChecksum struct {
	start int64
	crc   uint32
}

// newSnapshot starts at offset in file, which was opened for in.
func newSnapshot(file *os.File, offset int64, in input) (*snapshot, error) {
	s := &snapshot{file: file, offset: offset, checksums: map[int64]rangeChecksum{}}
	// An append that commits between the two calls would leave a size in the middle of its data.
	for range 3 {
		var err error
		s.initialStat, err = fstat(file)
		if err != nil {
			return nil, err
		}
		s.size = s.initialStat.Size
		if in.path == "" {
			return s, nil
		}
		committedSize, uncommitted, err := appendfile.GetCommittedSize(in.path)
		if uncommitted || err != nil {
			s.size = min(committedSize, s.size)
			return s, err
		}
		current, err := fstat(file)
		if err != nil {
			return nil, err
		}
		if current.Size == s.size {
			break
		}
	}
	if in.inode != 0 && in.inode == s.initialStat.Ino {
		if s.size < in.size {
			return nil, errFileShrank
		}
		s.grewBeforeOpen = s.size > in.size
	}
	return s, nil
}

func fstat(file *os.File) (stat unix.Stat_t, err error) {
	conn, err := file.SyscallConn()
	if err != nil {
		return stat, err
	}
	controlErr := conn.Control(func(fd uintptr) { err = unix.Fstat(int(fd), &stat) })
	return stat, cmp.Or(controlErr, err)
}

// Read advances the file's own offset, which standard input shares with other processes.
func (s *snapshot) Read(p []byte) (int, error) {
	n, err := s.file.Read(p)
	n, err = s.validateRead(p[:n], s.offset, err)
	s.offset += int64(n)
	return n, err
}

func (s *snapshot) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.file.ReadAt(p, offset)
	return s.validateRead(p[:n], offset, err)
}

// validateRead returns the result of a read that gave data and readErr at offset.
func (s *snapshot) validateRead(data []byte, offset int64, readErr error) (int, error) {
	if readErr != nil && readErr != io.EOF {
		return 0, readErr
	}
	current, err := s.statUnlessOverwritten()
	if err != nil {
		return 0, err
	}
	// An unchanged file is read to its real end, because procfs and sysfs report nominal sizes.
	extended := current.Size > s.size
	if extended && offset+int64(len(data)) > s.size {
		data, readErr = data[:max(s.size-offset, 0)], io.EOF
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addChecksum(data, offset)
	atEnd := readErr == io.EOF || offset+int64(len(data)) == s.size
	if atEnd || !s.isVerified {
		err = s.verifyContent(current)
	}
	if atEnd && err == nil {
		err = s.detectPartialTail(current)
	}
	if err != nil {
		return 0, err
	}
	return len(data), readErr
}

// verify checks all ranges read so far. A caller whose last read is not at the end of the file must call it.
func (s *snapshot) verify() error {
	current, err := s.statUnlessOverwritten()
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.verifyContent(current), s.detectPartialTail(current))
}

// statUnlessOverwritten returns the file's status, or an error if that shows a change which cannot be an append.
func (s *snapshot) statUnlessOverwritten() (unix.Stat_t, error) {
	for retried := false; ; retried = true {
		current, err := fstat(s.file)
		switch {
		case err != nil:
			return current, err
		case current.Size < s.size:
			return current, errFileShrank
		case current.Size > s.size || s.size < s.initialStat.Size || current.Mtim == s.initialStat.Mtim:
			return current, nil
		case retried:
			return current, errRewritten
		}
		time.Sleep(appendDelay)
	}
}

func (s *snapshot) addChecksum(data []byte, offset int64) {
	checksum, contiguous := s.checksums[offset]
	end := offset + int64(len(data))
	if !contiguous {
		checksum.start = offset
	}
	checksum.crc = updateChecksum(checksum.crc, data, offset)
	// Of two ranges with one end, the longer is kept.
	other, exists := s.checksums[end]
	if !exists || checksum.start < other.start {
		delete(s.checksums, offset)
		s.checksums[end] = checksum
	}
}

// updateChecksum adds to crc the covered bytes of data, which lies at offset in the file.
func updateChecksum(crc uint32, data []byte, offset int64) uint32 {
	for len(data) > 0 {
		position := int(offset % checksumStride)
		n := min(len(data), checksumStride-position)
		covered := n
		if offset >= fullChecksumBytes {
			covered = min(n, max(checksumSampleBytes-position, 0))
		}
		crc = crc32.Update(crc, crc32.IEEETable, data[:covered])
		data, offset = data[n:], offset+int64(n)
	}
	return crc
}

// verifyContent rereads the checksummed ranges if current differs from the status at opening. That
// distinguishes an append, a rename or a chmod from a rewrite.
func (s *snapshot) verifyContent(current unix.Stat_t) error {
	if current.Size == s.initialStat.Size && current.Ctim == s.initialStat.Ctim && current.Mtim == s.initialStat.Mtim {
		return nil
	}
	s.isVerified = true
	buffer := make([]byte, checksumStride)
	for end, expected := range s.checksums {
		var crc uint32
		for offset := expected.start; offset < end; offset += checksumStride {
			data := buffer[:min(checksumStride, end-offset)]
			_, err := s.file.ReadAt(data, offset)
			if err == io.EOF {
				return errFileShrank
			} else if err != nil {
				return err
			}
			crc = updateChecksum(crc, data, offset)
		}
		if crc != expected.crc {
			return errRewritten
		}
	}
	return nil
}

// detectPartialTail sets partialTail unless the file is static or the appended data starts with a line end.
func (s *snapshot) detectPartialTail(current unix.Stat_t) error {
	if current.Size <= s.initialStat.Size || s.size < s.initialStat.Size {
		s.partialTail.Store(s.grewBeforeOpen)
		return nil
	}
	var next [1]byte
	_, err := s.file.ReadAt(next[:], s.size)
	if err == io.EOF {
		return errFileShrank
	}
	s.partialTail.Store(next[0] != '\n' && next[0] != '\r')
	return err
}

// hasPartialTail reports whether bytes after the last line end are an incomplete record. s may be nil.
func (s *snapshot) hasPartialTail() bool { return s != nil && s.partialTail.Load() }

// dropPartialTail reports whether tail, which follows the last whole record, is a record that a writer
// has not finished. If so, it tells the user that the record is not read.
func (f *file) dropPartialTail(tail []byte, scan record.ScanResult) bool {
	if !f.atEOF || !f.snapshot.hasPartialTail() || scan.StrayQuoteOffset != 0 {
		return false
	}
	if f.options.Notice != nil {
		f.options.Notice(fmt.Sprintf("%s: the file is growing; skipped an incomplete last record of %d bytes", f.name, len(tail)))
	}
	return true
}

// describeChange returns the user's error for a failed snapshot read of the named file, or nil if err is of another kind.
func describeChange(name string, err error) error {
	if errors.Is(err, errFileShrank) || errors.Is(err, errRewritten) || errors.Is(err, errAppended) {
		return &record.Error{File: name, Cause: err.Error(), Hint: changedFileHint}
	}
	return nil
}

// A snapshotSection reads one range of a snapshot, and verifies the snapshot at the end of that range.
type snapshotSection struct {
	*io.SectionReader
	snapshot *snapshot
}

func (s snapshotSection) Read(p []byte) (int, error) {
	n, err := s.SectionReader.Read(p)
	if err == io.EOF {
		err = cmp.Or(s.snapshot.verify(), err)
	}
	return n, err
}

// hasGrown reports whether the file is longer than it was at opening. s may be nil.
func (s *snapshot) hasGrown() bool {
	if s == nil {
		return false
	}
	current, err := fstat(s.file)
	return err != nil || s.grewBeforeOpen || current.Size > s.initialStat.Size
}
