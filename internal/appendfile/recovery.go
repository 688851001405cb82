package appendfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/ffkit/ffkit/internal/fileutil"
)

// A recoveryState is the state of a file relative to its journal.
type recoveryState int

const (
	stateUncommitted recoveryState = iota // any bytes after start are from the interrupted append
	stateReplaced                         // the path refers to another file
	stateCommitted                        // the append's receipt exists
	stateTruncated                        // the file ends before start
	stateModified                         // the file has bytes that do not match the journal's checksums
)

func (j *journal) classifyFile(f *os.File) (recoveryState, error) {
	info, err := f.Stat()
	if err != nil {
		return stateModified, err
	}
	if j.receiptPath != "" {
		if _, err := os.Lstat(j.receiptPath); !errors.Is(err, fs.ErrNotExist) {
			return stateCommitted, err
		}
	}
	size := info.Size()
	isOtherInode := getUnixStat(info).Ino != j.inode
	if isOtherInode && !fileutil.HasStableInodes(f) && size >= j.start {
		prefixSum, err := computePrefixChecksum(f, j.start)
		if err != nil {
			return stateModified, err
		}
		isOtherInode = prefixSum != j.prefixChecksum
	}
	switch birthTime := fileutil.GetBirthTime(f); {
	case isOtherInode, birthTime != j.birthTime && birthTime != 0 && j.birthTime != 0:
		return stateReplaced, nil
	case size < j.start:
		return stateTruncated, nil
	case size == j.start:
		return stateUncommitted, nil
	case size > j.end:
		return stateModified, nil
	}
	if checksum, err := computePrefixChecksum(f, j.start); err != nil || checksum != j.prefixChecksum {
		return stateModified, err
	}
	if checksums, err := computePageChecksums(io.NewSectionReader(f, j.start, size-j.start), j.start, size); err != nil || !bytes.HasPrefix(j.pageChecksums, checksums) {
		return stateModified, err
	}
	return stateUncommitted, nil
}

// recoverFile rolls back an interrupted append, if there is one. f is the locked file at path.
func recoverFile(f *os.File, path string) error {
	j, err := loadJournal(path)
	if j == nil {
		return err
	}
	state, err := j.classifyFile(f)
	if err != nil {
		return err
	}
	switch state {
	case stateTruncated:
		return fmt.Errorf("an append was interrupted when the file had %d bytes, and it has been shortened since\nhint: check the end of the file, then remove %s", j.start, getJournalPath(path))
	case stateModified:
		return fmt.Errorf("an append was interrupted, and the file seems to have been written to since\nhint: it had %d bytes before that append; remove the incomplete records after that offset, then remove %s", j.start, getJournalPath(path))
	case stateUncommitted:
		if err := fileutil.TruncateAndSync(f, j.start); err != nil {
			return err
		}
	}
	return removeJournal(path)
}
