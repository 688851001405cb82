package atomicfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/tempfile"
)

// maxBufferedPathBytes is the size at which the list of paths spills to a temporary file.
const maxBufferedPathBytes = 256 << 10

// A CommitBatch holds any number of completed files and renames them together. It stores only their
// paths, and syncs each file system once instead of each file.
type CommitBatch struct {
	WorkDir string

	mu          sync.Mutex
	pathBuffer  []byte // for each file, its temporary path and its destination, both NUL-terminated
	spillFile   *tempfile.File
	lastDir     string
	dirByDevice map[uint64]string // by device number, one directory on that device
	isClosed    bool
}

// DeferSync declares that p will be added to a [CommitBatch], so that Prepare need not sync it.
func (p *PendingFile) DeferSync() { p.isSyncDeferred = true }

// Add takes ownership of p's temporary file. p.Prepare must have succeeded.
func (b *CommitBatch) Add(p *PendingFile) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	if b.isClosed || p.isDiscarded {
		return fs.ErrClosed
	}
	if dir := filepath.Dir(p.tempPath); dir != b.lastDir {
		var info unix.Stat_t
		if err := unix.Stat(dir, &info); err != nil {
			return err
		}
		if b.dirByDevice == nil {
			b.dirByDevice = map[uint64]string{}
		}
		b.lastDir = dir
		b.dirByDevice[uint64(info.Dev)] = dir //nolint:unconvert // Dev is an int32 on macOS
	}
	b.pathBuffer = fmt.Appendf(b.pathBuffer, "%s\x00%s\x00", p.tempPath, p.path)
	p.tempPath = ""
	if len(b.pathBuffer) < maxBufferedPathBytes {
		return nil
	}
	if b.spillFile == nil {
		if b.spillFile, err = tempfile.New(b.WorkDir); err != nil {
			return err
		}
	}
	n, err := b.spillFile.Write(b.pathBuffer)
	b.pathBuffer = b.pathBuffer[:copy(b.pathBuffer, b.pathBuffer[n:])]
	return err
}

func (b *CommitBatch) forEachFile(visit func(tempPath, path string) error) error {
	var pathList io.Reader = bytes.NewReader(b.pathBuffer)
	if b.spillFile != nil {
		pathList = io.MultiReader(io.NewSectionReader(b.spillFile, 0, b.spillFile.Size()), pathList)
	}
	for pathReader := bufio.NewReader(pathList); ; {
		tempPath, err := pathReader.ReadString(0)
		if err == io.EOF {
			return nil
		}
		path, _ := pathReader.ReadString(0)
		if err != nil || path == "" {
			return fmt.Errorf("reading the list of targets: %w", err)
		}
		if err := visit(tempPath[:len(tempPath)-1], path[:len(path)-1]); err != nil {
			return fmt.Errorf("%s: %w", path[:len(path)-1], fileutil.GetCause(err))
		}
	}
}

// Sync syncs every file system that holds one of the files.
func (b *CommitBatch) Sync() error {
	for _, dir := range b.dirByDevice {
		if err := fileutil.SyncFileSystem(dir); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	return nil
}

// Commit renames the synced files to their destinations, and reports whether any rename succeeded.
func (b *CommitBatch) Commit() (anyRenamed bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isClosed {
		return false, fs.ErrClosed
	}
	createdDir := ""
	err = b.forEachFile(func(tempPath, path string) error {
		if dir := filepath.Dir(path); dir != createdDir {
			if err := os.MkdirAll(dir, 0o777); err != nil {
				return err
			}
			createdDir = dir
		}
		err := unix.Rename(tempPath, path)
		anyRenamed = anyRenamed || err == nil
		return err
	})
	if err != nil {
		return anyRenamed, err
	}
	b.releasePaths()
	return anyRenamed, b.Sync()
}

// Abort removes the files that have not been renamed. It is safe for concurrent use.
func (b *CommitBatch) Abort() {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = b.forEachFile(func(tempPath, _ string) error {
		_ = unix.Unlink(tempPath)
		return nil
	})
	b.releasePaths()
}

func (b *CommitBatch) releasePaths() {
	b.spillFile.Close()
	b.pathBuffer, b.spillFile = nil, nil
	b.isClosed = true
}
