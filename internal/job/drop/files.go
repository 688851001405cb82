package drop

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/ffkit/ffkit/internal/display"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/internal/storage/local"
)

// A fileStore holds the operations on dropped files, which are the same for paths and URLs.
type fileStore struct {
	backend storage.Router
	umask   fs.FileMode
}

func newFileStore(remote storage.Remote) fileStore {
	return fileStore{storage.Router{Local: local.Backend{NoFollow: true}, Remote: remote}, getUmask()}
}

func joinPath(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

// resolveDirectory returns the prefix that the resolved paths or canonical URLs of the files in dir share.
func (f fileStore) resolveDirectory(dir string) string {
	const probeName = stateDirName + "-probe"
	return strings.TrimSuffix(f.backend.Canonical(joinPath(dir, probeName)), probeName)
}

// formatName returns name for a message, without a password and with control characters escaped.
func (f fileStore) formatName(name string) string { return display.Escape(f.backend.Redact(name)) }

// A fileInfo is the metadata of a regular file.
type fileInfo struct {
	name                string
	inode               uint64
	size                int64
	modTime, changeTime int64 // in Unix nanoseconds; a server reports no change time
}

// formatVersion returns "INODE SIZE MTIME", which distinguishes deliveries of one name and survives rename and chmod.
func (f fileInfo) formatVersion() string { return fmt.Sprintf("%d %d %d", f.inode, f.size, f.modTime) }

// trimInode returns the "SIZE MTIME" part of version, which survives a remount.
func trimInode(version string) string {
	_, rest, _ := strings.Cut(version, " ")
	return rest
}

func parseSize(version string) (size int64) {
	_, _ = fmt.Sscan(trimInode(version), &size)
	return size
}

func parseModTime(version string) (nanoseconds int64) {
	var size int64
	_, _ = fmt.Sscan(trimInode(version), &size, &nanoseconds)
	return nanoseconds
}

func newFileInfo(info fs.FileInfo) fileInfo {
	inode, changeTime, isLocal := local.GetIdentity(info)
	if isLocal {
		return fileInfo{info.Name(), inode, info.Size(), info.ModTime().UnixNano(), changeTime}
	}
	return fileInfo{name: info.Name(), size: info.Size(), modTime: max(info.ModTime().Unix(), 0) * int64(time.Second)}
}

// statFile describes the regular file at path. found is false if there is none.
func (f fileStore) statFile(ctx context.Context, path string) (_ fileInfo, found bool, err error) {
	info, err := f.backend.Stat(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return fileInfo{}, false, nil
	} else if err != nil {
		return fileInfo{}, false, fileutil.GetCause(err)
	}
	return newFileInfo(info), info.Mode().IsRegular(), nil
}

// openLocalFile opens a regular file. It does not follow a symbolic link or block on a FIFO.
func openLocalFile(path string) (*os.File, error) {
	f, _, err := fileutil.OpenRegular(path, os.O_RDONLY)
	if err != nil {
		return nil, classifyReadError(err)
	}
	return f, nil
}

// classifyReadError returns a [job.Failure] if err is due to the file itself, not to the system or the network.
func classifyReadError(err error) error {
	err = fileutil.GetCause(err)
	if errors.Is(err, fileutil.ErrNotRegular) {
		return &job.Failure{Cause: "it is not a regular file"}
	}
	if errors.Is(err, fs.ErrPermission) {
		return &job.Failure{Cause: "cannot read it: " + fs.ErrPermission.Error()}
	}
	return fmt.Errorf("cannot read it: %w", err)
}

func (f fileStore) openFile(ctx context.Context, path string) (io.ReadCloser, error) {
	content, err := f.backend.Open(ctx, path)
	if err != nil {
		return nil, classifyReadError(err)
	}
	return content, nil
}

// computeDigest returns the first 16 bytes of the SHA-256 of the file at path, in hexadecimal.
func (f fileStore) computeDigest(ctx context.Context, path string) (string, error) {
	return f.copyWithDigest(ctx, path, io.Discard)
}

// makeWorkingCopy copies a file to the local path to, and returns its digest. After an error it removes to.
func (f fileStore) makeWorkingCopy(ctx context.Context, from, to string) (digest string, err error) {
	_ = os.Remove(to) // a process from an earlier attempt may still be reading it
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	f.getDerivedAttributes(ctx, from).applyTo(out)
	digest, err = f.copyWithDigest(ctx, from, out)
	err = cmp.Or(err, out.Close())
	if err != nil {
		_ = os.Remove(to)
	}
	return digest, err
}

func (f fileStore) copyWithDigest(ctx context.Context, path string, to io.Writer) (digest string, err error) {
	content, err := f.openFile(ctx, path)
	if err != nil {
		return "", err
	}
	defer content.Close() //nolint:errcheck // a short read has been reported
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, sum), content); errors.Is(err, fs.ErrPermission) {
		return "", classifyReadError(err)
	} else if err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16]), nil
}

func (f fileStore) removeIfExists(ctx context.Context, path string) error {
	err := f.backend.Remove(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// createFile writes content to path atomically. It returns [fs.ErrExist] if path exists.
func (f fileStore) createFile(ctx context.Context, path string, content io.Reader, model fs.FileInfo) error {
	file, err := f.backend.CreateNew(ctx, path, model)
	if err != nil {
		return err
	}
	return storage.WriteAll(file, content)
}

// copyFile copies a file to a new path or URL.
func (f fileStore) copyFile(ctx context.Context, from, to string) error {
	attributes := f.getCopyAttributes(ctx, from)
	content, err := f.openFile(ctx, from)
	if err != nil {
		return err
	}
	defer content.Close() //nolint:errcheck // it is only read
	return f.createFile(ctx, to, content, attributes)
}
