package fileutil

import (
	"errors"
	"io/fs"
	"os"
)

// IsAtPath reports whether the open file that openInfo describes is still the file at path.
func IsAtPath(openInfo fs.FileInfo, path string) (bool, error) {
	pathInfo, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil || os.SameFile(openInfo, pathInfo) {
		return err == nil, err
	}
	// A file system may report one inode number for a path and another for a descriptor.
	probe, probeInfo, err := OpenRegular(path, os.O_RDONLY)
	if err != nil {
		return false, FilterIOError(err)
	}
	defer probe.Close() //nolint:errcheck // read-only
	if os.SameFile(openInfo, probeInfo) {
		return true, nil
	}
	isComparable := os.SameFile(pathInfo, probeInfo) || HasStableInodes(probe)
	return !isComparable && openInfo.Size() == probeInfo.Size() && openInfo.ModTime().Equal(probeInfo.ModTime()), nil
}
