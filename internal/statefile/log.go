package statefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/fileutil"
)

// A Log is an append-only state file. Its first line has the kind and the format version. Each further
// line is an entry: a CRC-32, then the fields, each preceded by a space and quoted as in Go. An
// unterminated last line is a torn write and is ignored. The caller must serialize writers.
type Log struct {
	path, kind string
	version    int
	file       *os.File
	readOffset int64 // the end of the last entry that Read has passed to its callback
}

// OpenLog opens the log at path. It returns nil if there is none.
func OpenLog(path, kind string, version int) (*Log, error) {
	l := &Log{path: path, kind: kind, version: version}
	var err error
	l.file, _, err = fileutil.OpenRegular(path, os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, l.wrapError(err)
	}
	header, err := bufio.NewReaderSize(l.file, 64).ReadString('\n')
	if err != nil && err != io.EOF {
		l.Close()
		return nil, l.wrapError(err)
	}
	var fileVersion int
	_, _ = fmt.Sscanf(header, "ffkit "+kind+" %d", &fileVersion)
	if fileVersion > version {
		err = fmt.Errorf("%s has format %d, which a later release of ffkit wrote\nhint: upgrade ffkit", path, fileVersion)
	} else if header != formatHeader(kind, version) {
		err = l.NewCorruptionError()
	}
	l.readOffset = int64(len(header))
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// CreateLog replaces any file at path with a log that contains firstEntry, and opens it.
func CreateLog(path, kind string, version int, firstEntry ...string) (*Log, error) {
	if err := atomicfile.WriteFile(path, bytes.NewReader(appendEntry([]byte(formatHeader(kind, version)), firstEntry))); err != nil {
		return nil, err
	}
	return OpenLog(path, kind, version)
}

func (l *Log) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", l.path, fileutil.GetCause(err))
}

// NewCorruptionError returns the error for a log with invalid content.
func (l *Log) NewCorruptionError() error {
	return fmt.Errorf("%s is damaged, or is not a %s\nhint: restore it from a backup; removing it loses the record of completed work", l.path, l.kind)
}

const checksumDigits = 8

func appendEntry(dst []byte, fields []string) []byte {
	var line []byte
	for _, field := range fields {
		line = strconv.AppendQuote(append(line, ' '), field)
	}
	return fmt.Appendf(dst, "%08x%s\n", crc32.ChecksumIEEE(line), line)
}

func hasValidChecksum(line []byte) bool {
	if len(line) < checksumDigits {
		return false
	}
	checksum, err := strconv.ParseUint(string(line[:checksumDigits]), 16, 32)
	return err == nil && uint32(checksum) == crc32.ChecksumIEEE(line[checksumDigits:])
}

// Read calls visit for each unread entry, including those that l appended. fields is valid only during the call.
func (l *Log) Read(visit func(fields []string) error) error {
	info, err := l.file.Stat()
	if err != nil || info.Size() <= l.readOffset {
		return l.wrapError(err)
	}
	lines := bufio.NewReaderSize(io.NewSectionReader(l.file, l.readOffset, info.Size()-l.readOffset), int(min(info.Size()-l.readOffset, 64<<10)))
	var fields []string
	for {
		line, err := lines.ReadBytes('\n')
		if err == io.EOF {
			// A valid entry followed by one byte is not a torn write: its newline is corrupt.
			if len(line) > checksumDigits+1 && line[len(line)-1] != 0 && hasValidChecksum(line[:len(line)-1]) {
				return l.NewCorruptionError()
			}
			return nil
		} else if err != nil {
			return l.wrapError(err)
		}
		if !hasValidChecksum(line[:len(line)-1]) {
			return l.NewCorruptionError()
		}
		fields = fields[:0]
		for rest := string(line[checksumDigits : len(line)-1]); rest != ""; {
			quoted, err := strconv.QuotedPrefix(strings.TrimPrefix(rest, " "))
			if err != nil {
				return l.NewCorruptionError()
			}
			field, _ := strconv.Unquote(quoted)
			fields = append(fields, field)
			rest = rest[min(1+len(quoted), len(rest)):]
		}
		if err := visit(fields); err != nil {
			return err
		}
		l.readOffset += int64(len(line))
	}
}

// Append writes an entry and syncs the file. It fails unless every earlier entry has been read.
func (l *Log) Append(fields ...string) error { return l.writeEntry(fields, true) }

// AppendUnsynced is Append without the sync, for an entry that may be lost in a crash.
func (l *Log) AppendUnsynced(fields ...string) error { return l.writeEntry(fields, false) }

func (l *Log) writeEntry(fields []string, shouldSync bool) error {
	// The truncation below may remove only a torn entry.
	if err := l.Read(func([]string) error { return l.wrapError(errors.New("it has an entry that has not been read")) }); err != nil {
		return err
	}
	err := fileutil.TruncateAndSync(l.file, l.readOffset)
	if err == nil {
		_, err = l.file.WriteAt(appendEntry(nil, fields), l.readOffset)
	}
	if err == nil && shouldSync {
		err = fileutil.SyncIfSupported(l.file)
	}
	if err != nil {
		_ = l.file.Truncate(l.readOffset) // on failure, the next append truncates it
	}
	return l.wrapError(err)
}

// Close closes the file. It does nothing on a nil Log.
func (l *Log) Close() {
	if l != nil {
		_ = l.file.Close() // every durable entry has been synced
	}
}
