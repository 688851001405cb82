package fileutil

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// StatWritable returns the status of the file at path, or nil if there is none. It fails for a
// read-only file, because replacing it by a rename would bypass its permissions.
func StatWritable(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return info, unix.Access(path, unix.W_OK)
}

// maxSymlinkDepth is Linux's limit on the symbolic links in one path.
const maxSymlinkDepth = 40

// ResolvePath returns the absolute path, with symbolic links resolved, of a file that need not exist.
func ResolvePath(path string) (string, error) {
	for range maxSymlinkDepth {
		dir, name := filepath.Split(path)
		if name == "" {
			return "", syscall.EISDIR
		}
		resolvedDir, err := filepath.EvalSymlinks(dir + ".")
		if errors.Is(err, fs.ErrNotExist) {
			resolvedDir, err = ResolvePath(filepath.Clean(dir))
		}
		if err != nil {
			return "", err
		}
		path = filepath.Join(resolvedDir, name)
		linkTarget, err := os.Readlink(path)
		if errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrNotExist) {
			return makeAbsolute(path)
		} else if err != nil {
			return "", err
		}
		path = linkTarget
		if !filepath.IsAbs(linkTarget) {
			path = resolvedDir + "/" + linkTarget
		}
	}
	return "", syscall.ELOOP
}

// makeAbsolute uses getcwd, because $PWD may contain a symbolic link.
func makeAbsolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := unix.Getwd()
	return filepath.Join(dir, path), err
}

// FindExistingAncestor returns the nearest directory above path that exists.
func FindExistingAncestor(path string) (string, error) {
	for {
		path = filepath.Dir(path)
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return path, err
		}
	}
}
