package appendfile

import (
	"bytes"
	"os"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/fileutil"
)

// ReadCommittedFile reads the file at path, whose expected size is len(buffer)-1, into buffer with a minimum
// of system calls. It returns false if the file has another size, is a symbolic link or has a journal,
// and on any error.
func ReadCommittedFile(path string, buffer []byte) bool {
	if j, err := loadJournal(path); j != nil || fileutil.FilterIOError(err) != nil {
		return false
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd) //nolint:errcheck // read-only
	n, err := unix.Pread(fd, buffer, 0)
	return err == nil && n == len(buffer)-1
}

// GetCommittedSize returns the size of the committed part of the file at path, and true, if an append is
// in progress or was interrupted. It returns false if there is none, or if the next append would refuse
// to truncate the file. It takes no lock, so an append may begin or end at any time: a size that the
// caller measures is committed if it is the same before and after a call that returns false.
//
// An I/O error is returned, because the caller could otherwise read a torn tail.
func GetCommittedSize(path string) (size int64, hasUncommittedTail bool, err error) {
	_, err = os.Readlink(path)
	if err == nil {
		path, err = fileutil.ResolvePath(path)
	}
	if fileutil.FilterIOError(err) != nil {
		return 0, false, err
	}
	j, err := loadJournal(path)
	for j != nil {
		f, _, openErr := fileutil.OpenRegular(path, os.O_RDONLY)
		if openErr != nil {
			return 0, false, fileutil.FilterIOError(openErr)
		}
		state, classifyErr := j.classifyFile(f)
		_ = f.Close()
		if state == stateUncommitted || fileutil.FilterIOError(classifyErr) != nil {
			return j.start, state == stateUncommitted, classifyErr
		}
		// That append may have completed in the meantime, and another one started.
		previous := j
		j, err = loadJournal(path)
		if j != nil && bytes.Equal(j.encode(), previous.encode()) {
			break
		}
	}
	return 0, false, fileutil.FilterIOError(err)
}
