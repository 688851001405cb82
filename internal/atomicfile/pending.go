// Package atomicfile creates and replaces files atomically: it writes a temporary file, syncs it and
// renames it, so that readers see either the old content or all of the new content.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/ffkit/ffkit/internal/fileutil"
)

// A PendingFile is the next version of a file. Nothing at its path changes until Commit.
type PendingFile struct {
	// Access, if set before the first Write, limits the permissions of the file.
	Access *fileutil.AccessLimit

	path           string      // with symbolic links resolved
	oldInfo        fs.FileInfo // nil if there is no file to replace
	file           *os.File
	writer         fileutil.WritebackWriter
	isSyncDeferred bool // a CommitBatch will sync the whole file system
	isNew          bool // the commit must not replace a file

	mu          sync.Mutex // a signal handler may call Discard at any time
	tempPath    string     // empty while the file is unnamed, and after the rename
	isDiscarded bool
}

// Create starts the next version of the regular file at path.
func Create(path string) (*PendingFile, error) {
	path, err := fileutil.ResolvePath(path)
	if err != nil {
		return nil, err
	}
	oldInfo, err := fileutil.StatWritable(path)
	if err != nil {
		return nil, err
	}
	return CreateWithPermissions(path, oldInfo)
}

// CreateWithPermissions starts a file that will have the owner and permissions in oldInfo, unless that is nil.
func CreateWithPermissions(path string, oldInfo fs.FileInfo) (p *PendingFile, err error) {
	p = &PendingFile{path: path, oldInfo: oldInfo}
	mode := fs.FileMode(0o666)
	if oldInfo != nil {
		mode = 0o600
	}
	// Missing directories are created only on success, so the file starts in the nearest existing ancestor.
	dir, err := fileutil.FindExistingAncestor(path)
	if err != nil {
		return nil, err
	}
	if p.file, err = fileutil.OpenUnnamed(dir, mode); err != nil {
		p.tempPath = generateTempPath(dir)
		p.file, err = os.OpenFile(p.tempPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	}
	if err != nil {
		return nil, err
	}
	p.writer = fileutil.NewWritebackWriter(p.file, 0)
	return p, nil
}

func generateTempPath(dir string) string {
	return filepath.Join(dir, fmt.Sprintf(".ffkit-%016x.tmp", rand.Uint64()))
}

func (p *PendingFile) Write(data []byte) (int, error) {
	if p.writer.Offset() == 0 {
		// The file may already have a temporary name, by which others could open it.
		if err := p.Access.RestrictFile(p.file); err != nil {
			return 0, err
		}
	}
	return p.writer.Write(data)
}

// Path returns the destination, as [fileutil.ResolvePath] returns it.
func (p *PendingFile) Path() string { return p.path }

// TempPath returns the path of the temporary file. It is valid from Prepare until the rename.
func (p *PendingFile) TempPath() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tempPath
}

// CopyACLFrom gives the file the access control list of the file at path.
func (p *PendingFile) CopyACLFrom(path string) { fileutil.CopyACL(path, p.file) }

// IsReplacement reports whether a file existed at the path when p was created.
func (p *PendingFile) IsReplacement() bool { return p.oldInfo != nil }

// NewPreallocator returns a preallocator for the temporary file.
func (p *PendingFile) NewPreallocator() *fileutil.Preallocator {
	return fileutil.NewPreallocator(p.file)
}

// Prepare sets the permissions, syncs the file and closes it.
func (p *PendingFile) Prepare() error {
	if p.oldInfo != nil {
		if err := p.inheritPermissions(); err != nil {
			return err
		}
	}
	if err := p.Access.RestrictFile(p.file); err != nil {
		return err
	}
	if !p.isSyncDeferred || !fileutil.CanSyncFileSystem {
		if err := fileutil.SyncIfSupported(p.file); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tempPath == "" && !p.isDiscarded {
		dir, err := fileutil.FindExistingAncestor(p.path)
		if err != nil {
			return err
		}
		name := generateTempPath(dir)
		if err := fileutil.LinkUnnamed(p.file, name); err != nil {
			return err
		}
		p.tempPath = name
	}
	return p.file.Close()
}

// inheritPermissions copies the owner and mode of the replaced file, as far as this user is permitted to.
func (p *PendingFile) inheritPermissions() error {
	if owner, ok := p.oldInfo.Sys().(*syscall.Stat_t); ok && p.file.Chown(int(owner.Uid), int(owner.Gid)) != nil {
		_ = p.file.Chown(-1, int(owner.Gid))
	}
	p.CopyACLFrom(p.path)
	// Some mounts have a fixed mode for all files, and reject chmod.
	if err := p.file.Chmod(p.oldInfo.Mode()); !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// ErrUnsynced matches the error of a sync that failed after the rename.
var ErrUnsynced = errors.New("the new file is already in place, but a crash could undo that")

type unsyncedError struct{ cause error }

func (u unsyncedError) Error() string        { return fmt.Sprintf("%v: %v", ErrUnsynced, u.cause) }
func (u unsyncedError) Is(target error) bool { return target == ErrUnsynced }
func (u unsyncedError) Unwrap() error        { return u.cause }

// Commit renames the temporary file to its path and syncs the directory. After any error except
// [ErrUnsynced] the old file is unchanged.
func (p *PendingFile) Commit() error {
	if p.isNew {
		return p.commitNew()
	}
	if err := p.RenameWith(os.Rename); err != nil {
		return err
	}
	if err := fileutil.SyncDir(filepath.Dir(p.path)); err != nil {
		return unsyncedError{fileutil.GetCause(err)}
	}
	return nil
}

// RenameWith is Commit with a custom rename function and without the directory sync. It creates missing directories.
func (p *PendingFile) RenameWith(rename func(from, to string) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isDiscarded {
		return fs.ErrClosed
	}
	if err := os.MkdirAll(filepath.Dir(p.path), 0o777); err != nil {
		return err
	}
	if err := rename(p.tempPath, p.path); err != nil {
		return err
	}
	p.tempPath = ""
	return nil
}

// Abort removes the temporary file. It is idempotent and safe to call concurrently with any method.
func (p *PendingFile) Abort() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.file.Close()
	if p.tempPath != "" {
		_ = os.Remove(p.tempPath)
	}
	p.tempPath = ""
	p.isDiscarded = true
}
