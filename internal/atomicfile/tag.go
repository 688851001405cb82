package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/storage"
)

// maxTagSize is the longest target of a symbolic link on Linux.
const maxTagSize = 4095

// CreateTag atomically stores a short text at path, or returns [fs.ErrExist]. A tag is a symbolic link,
// which takes one system call, or a regular file on a file system that refuses symbolic links.
func CreateTag(path, text string) error {
	err := os.Symlink(text, path)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		file, err := CreateNew(path, nil)
		if err != nil {
			return err
		}
		return storage.WriteAll(file, strings.NewReader(text))
	}
	return err
}

// ReadTag returns the text of a tag that [CreateTag] stored at path.
func ReadTag(path string) (string, error) {
	text, err := os.Readlink(path)
	if !errors.Is(err, syscall.EINVAL) {
		return text, err
	}
	file, _, err := fileutil.OpenRegular(path, os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // read-only
	content, err := io.ReadAll(io.LimitReader(file, maxTagSize))
	return string(content), err
}
