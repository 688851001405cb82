package fileutil

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// SyncDir makes the entries of dir durable. A missing or unreadable dir is not an error.
func SyncDir(dir string) error {
	d, err := os.Open(dir)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		return nil // a drop directory may be write-only, or its consumer may have removed it
	} else if err != nil {
		return err
	}
	defer d.Close() //nolint:errcheck // read-only
	return SyncIfSupported(d)
}

// SyncIfSupported syncs f. It returns nil if the file system does not support fsync.
func SyncIfSupported(f *os.File) error {
	if err := f.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// SyncDirs calls [SyncDir] for each of dirs.
func SyncDirs(dirs ...string) error {
	for _, dir := range dirs {
		if err := SyncDir(dir); err != nil {
			return err
		}
	}
	return nil
}

// TruncateAndSync truncates f to size and syncs it, unless f already has that size.
func TruncateAndSync(f *os.File, size int64) error {
	if info, err := f.Stat(); err != nil || info.Size() == size {
		return err
	}
	if err := f.Truncate(size); err != nil {
		return err
	}
	return SyncIfSupported(f)
}

// writebackInterval is the number of bytes between writeback requests.
const writebackInterval = 8 << 20

// A WritebackWriter writes sequentially to a file and starts writeback early, so that the final sync
// has little left to wait for.
type WritebackWriter struct {
	file            *os.File
	offset          int64
	writebackOffset int64 // writeback has been requested up to here
}

// NewWritebackWriter returns a writer for f, whose next write goes to offset.
func NewWritebackWriter(f *os.File, offset int64) WritebackWriter {
	return WritebackWriter{file: f, offset: offset, writebackOffset: offset}
}

// Offset returns the file offset of the next write.
func (w *WritebackWriter) Offset() int64 { return w.offset }

func (w *WritebackWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	w.offset += int64(n)
	if dirtySize := w.offset - w.writebackOffset; dirtySize >= writebackInterval {
		startWriteback(w.file, w.writebackOffset, dirtySize)
		w.writebackOffset = w.offset
	}
	return n, err
}
