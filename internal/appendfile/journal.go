package appendfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/statefile"
)

const (
	journalKind    = "append-journal"
	journalVersion = 1
	journalFormat  = "inode %d born %d start %d end %d before %x"
	receiptField   = " receipt " // followed by the quoted path; omitted if there is no receipt

	// pageSize is the unit of a journal's checksums. A kill or a crash tears a write only at a file
	// offset that is a multiple of it, so every torn tail can be verified to its last byte.
	pageSize = 4096

	copyChunkSize = 64 * pageSize
)

// A journal describes an uncommitted append. Its body is one line, in journalFormat with an optional
// receiptField, then pageChecksums and a newline.
type journal struct {
	inode          uint64
	birthTime      int64  // distinguishes a new file from a removed one with the same inode; 0 if unknown
	start, end     int64  // the file size before and after the append
	prefixChecksum uint32 // the CRC-32 of the pageSize bytes before start
	receiptPath    string // if this file exists, the append is committed
	pageChecksums  []byte // for each page of the file from start to end, the big-endian CRC-32 of its new bytes
}

func getJournalPath(path string) string {
	const suffix, maxNameLength = ".ffkit-append", 255
	dir, name := filepath.Split(path)
	if 1+len(name)+len(suffix) > maxNameLength {
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return dir + "." + name + suffix
}

func getUnixStat(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// forEachChunk reads the bytes for file offsets start to end from r, and passes them to visit in chunks
// that end at page boundaries. data is valid only during the call.
func forEachChunk(r io.Reader, start, end int64, visit func(offset int64, data []byte) error) error {
	buffer := make([]byte, min(end-start, copyChunkSize))
	for start < end {
		data := buffer[:min(end-start, copyChunkSize-start%pageSize)]
		if _, err := io.ReadFull(r, data); err != nil {
			return err
		}
		if err := visit(start, data); err != nil {
			return err
		}
		start += int64(len(data))
	}
	return nil
}

func computePageChecksums(r io.Reader, start, end int64) (checksums []byte, err error) {
	err = forEachChunk(r, start, end, func(offset int64, data []byte) error {
		for pageRemaining := pageSize - int(offset%pageSize); len(data) > 0; pageRemaining = pageSize {
			n := min(pageRemaining, len(data))
			checksums = binary.BigEndian.AppendUint32(checksums, crc32.ChecksumIEEE(data[:n]))
			data = data[n:]
		}
		return nil
	})
	return checksums, err
}

func computePrefixChecksum(f *os.File, offset int64) (uint32, error) {
	data := make([]byte, min(offset, pageSize))
	_, err := f.ReadAt(data, offset-int64(len(data)))
	return crc32.ChecksumIEEE(data), err
}

// newJournal describes the append of size bytes from r to f.
func newJournal(f *os.File, info fs.FileInfo, r io.Reader, size int64) (j *journal, err error) {
	j = &journal{inode: getUnixStat(info).Ino, birthTime: fileutil.GetBirthTime(f), start: info.Size(), end: info.Size() + size}
	j.prefixChecksum, err = computePrefixChecksum(f, j.start)
	if err == nil {
		j.pageChecksums, err = computePageChecksums(r, j.start, j.end)
	}
	return j, err
}

func (j *journal) encode() []byte {
	body := fmt.Appendf(nil, journalFormat, j.inode, j.birthTime, j.start, j.end, j.prefixChecksum)
	if j.receiptPath != "" {
		body = strconv.AppendQuote(append(body, receiptField...), j.receiptPath)
	}
	return statefile.Encode(journalKind, journalVersion, fmt.Appendf(body, "\n%s\n", j.pageChecksums))
}

// save atomically writes the journal of the file at path, with that file's permissions. The caller
// must sync the directory.
func (j *journal) save(path string, info fs.FileInfo) error {
	p, err := atomicfile.CreateWithPermissions(getJournalPath(path), info)
	if err != nil {
		return fmt.Errorf("cannot put a journal next to it: %w\nhint: appending needs free space and write permission in %s", fileutil.GetCause(err), filepath.Dir(path))
	}
	defer p.Abort()
	p.CopyACLFrom(path)
	if _, err := p.Write(j.encode()); err != nil {
		return err
	}
	if err := p.Prepare(); err != nil {
		return err
	}
	return p.RenameWith(os.Rename)
}

// loadJournal returns the journal of the file at path, or nil if it has none.
func loadJournal(path string) (*journal, error) {
	name := getJournalPath(path)
	content, err := readJournal(name, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	body, version := statefile.Decode(journalKind, journalVersion, content)
	if version > journalVersion {
		return nil, fmt.Errorf("journal %s has format %d, which a later release of ffkit wrote\nhint: upgrade ffkit", name, version)
	}
	if err == nil {
		line, checksums, _ := bytes.Cut(body, []byte{'\n'})
		j := &journal{pageChecksums: bytes.TrimSuffix(checksums, []byte{'\n'})}
		fields, receipt, hasReceipt := strings.Cut(string(line), receiptField)
		if hasReceipt {
			j.receiptPath, err = strconv.Unquote(receipt)
		}
		if _, scanErr := fmt.Sscanf(fields+"\n", journalFormat+"\n", &j.inode, &j.birthTime, &j.start, &j.end, &j.prefixChecksum); cmp.Or(err, scanErr) == nil && j.start >= 0 {
			return j, nil
		}
		err = errors.New("it is damaged")
	}
	return nil, fmt.Errorf("cannot use journal %s: %w\nhint: an append may have been interrupted; check the end of the file, then remove the journal", name, fileutil.GetCause(err))
}

func readJournal(name, path string) ([]byte, error) {
	f, info, err := fileutil.OpenRegular(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // read-only
	if !isTrustedOwner(getUnixStat(info).Uid, path) {
		return nil, errors.New("it is another user's, in a shared directory")
	}
	return io.ReadAll(f)
}

// isTrustedOwner reports whether a journal that belongs to owner may truncate the file at path. A user who
// can create the journal could also replace the file, except in a sticky directory such as /tmp.
func isTrustedOwner(owner uint32, path string) bool {
	if owner == 0 || int(owner) == os.Geteuid() {
		return true
	}
	name, _ := filepath.Split(path)
	if dir, err := os.Stat(name + "."); err == nil && dir.Mode()&fs.ModeSticky == 0 {
		return true
	}
	file, err := os.Stat(path)
	return err == nil && (getUnixStat(file).Uid == owner || file.Mode()&0o002 != 0)
}

func removeJournal(path string) error {
	if err := unix.Unlink(getJournalPath(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot remove journal %s: %w", getJournalPath(path), err)
	}
	return nil
}
