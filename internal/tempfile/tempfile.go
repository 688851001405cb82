// Package tempfile provides unlinked temporary files, which messages and the manual call work files.
package tempfile

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/option"
)

// A File is an append-only temporary file with mode 0600. It is unlinked, so even a crash leaves nothing on disk.
type File struct {
	dir  string
	file *os.File
	size int64
}

// New creates a temporary file in dir or, if dir is empty, in $TMPDIR or /var/tmp. It avoids /tmp,
// which is often tmpfs.
func New(dir string) (*File, error) {
	f := &File{dir: cmp.Or(dir, os.Getenv("TMPDIR"), "/var/tmp")}
	var err error
	if f.file, err = fileutil.OpenUnnamed(f.dir, 0o600); err != nil {
		if f.file, err = os.CreateTemp(f.dir, ".ffkit-*.work"); err == nil {
			err = os.Remove(f.file.Name())
		}
	}
	if err != nil {
		return nil, f.wrapError(err)
	}
	return f, nil
}

func (f *File) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("work file in %s: %w\nhint: name a directory with free space in %s or $TMPDIR, or raise %s",
		f.dir, fileutil.GetCause(err), option.WorkDir, option.CacheSize)
}

// Write appends data to the file.
func (f *File) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	f.size += int64(n)
	return n, f.wrapError(err)
}

// Size returns the number of bytes written.
func (f *File) Size() int64 { return f.size }

// ReadAt fills data from offset. A range past Size gives [io.ErrUnexpectedEOF].
func (f *File) ReadAt(data []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(data, offset)
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return n, f.wrapError(err)
}

// Close frees the file's disk space. It does nothing on a nil File.
func (f *File) Close() {
	if f != nil {
		_ = f.file.Close() // the content is discarded
	}
}
