package statefile

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
)

const trailerSize = int64(len("crc32 00000000\n"))

// readHeader opens the file and returns its first line and the version in that line. header is nil if
// the file does not exist.
func (s *State) readHeader() (header []byte, version int, err error) {
	s.file, err = os.Open(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, s.wrapError(err)
	}
	header = make([]byte, 64)
	n, err := s.file.ReadAt(header, 0)
	if err != nil && err != io.EOF {
		return nil, 0, s.wrapError(err)
	}
	header = header[:bytes.IndexByte(header[:n], '\n')+1]
	_, _ = fmt.Sscanf(string(header), "ffkit "+s.kind+" %d", &version)
	return header, version, nil
}

// CheckKind fails if the file is neither empty nor a state of this kind. Call it before replacing a state without reading it.
func (s *State) CheckKind() error {
	header, version, err := s.readHeader()
	if err == nil && header != nil && version == 0 {
		if info, err := s.file.Stat(); err != nil || info.Size() > 0 {
			return s.NewCorruptionError()
		}
	}
	return err
}

// OpenBody verifies the checksum and returns the body, which is valid until Close. It returns nil if the file does not exist.
func (s *State) OpenBody() (*io.SectionReader, error) {
	header, version, err := s.readHeader()
	switch {
	case header == nil:
		return nil, err
	case version > s.version:
		return nil, fmt.Errorf("state file %s has format %d, which a later release of ffkit wrote\nhint: upgrade ffkit", s.name, version)
	case string(header) != formatHeader(s.kind, s.version):
		return nil, s.NewCorruptionError()
	}
	size, err := s.file.Seek(0, io.SeekEnd)
	size -= trailerSize
	if err == nil && size <= int64(len(header)) {
		return nil, s.NewCorruptionError()
	}
	checksum := crc32.NewIEEE()
	trailer := make([]byte, trailerSize)
	if err == nil {
		_, err = io.Copy(checksum, io.NewSectionReader(s.file, 0, size))
	}
	if err == nil {
		_, err = s.file.ReadAt(trailer, size)
	}
	if err != nil {
		return nil, s.wrapError(err)
	}
	if string(trailer) != formatTrailer(checksum.Sum32()) {
		return nil, s.NewCorruptionError()
	}
	return io.NewSectionReader(s.file, int64(len(header)), size-int64(len(header))), nil
}

func formatHeader(kind string, version int) string {
	return fmt.Sprintf("ffkit %s %d\n", kind, version)
}

func formatTrailer(checksum uint32) string { return fmt.Sprintf("crc32 %08x\n", checksum) }
