package atomicfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ffkit/ffkit/internal/fileutil"
)

// WriteFile atomically replaces the file at path with content, and returns after it is synced.
func WriteFile(path string, content io.Reader) error { return replaceFile(path, content, false) }

// WritePrivateFile is [WriteFile] for content that may hold data or secrets. Only the owner has
// access to a new file. An existing file keeps its mode.
func WritePrivateFile(path string, content io.Reader) error { return replaceFile(path, content, true) }

func replaceFile(path string, content io.Reader, isPrivate bool) error {
	p, err := Create(path)
	if err == nil {
		defer p.Abort()
		if isPrivate {
			_ = p.file.Chmod(0o600) // some mounts have a fixed mode
		}
		_, err = io.Copy(p, content)
	}
	if err == nil {
		err = p.Prepare()
	}
	if err == nil {
		err = p.Commit()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, fileutil.GetCause(err))
	}
	return nil
}

// CreateNew starts a file that must not exist: otherwise CreateNew or the commit returns [fs.ErrExist].
// If template is not nil, the file gets its mode, owner and modification time.
func CreateNew(path string, template fs.FileInfo) (*PendingFile, error) {
	if _, err := os.Lstat(path); err == nil {
		return nil, fs.ErrExist
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	p, err := CreateWithPermissions(path, template)
	if err == nil {
		p.isNew = true
	}
	return p, err
}

// commitNew commits a file that CreateNew started.
func (p *PendingFile) commitNew() error {
	if err := p.RenameWith(fileutil.RenameIfAbsent); err != nil {
		return err
	}
	if p.oldInfo != nil {
		_ = os.Chtimes(p.path, p.oldInfo.ModTime(), p.oldInfo.ModTime()) // the content is complete without it
	}
	return fileutil.SyncDir(filepath.Dir(p.path))
}
