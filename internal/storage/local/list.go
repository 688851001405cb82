package local

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/storage"
)

const (
	// listBatchSize is how many names one goroutine describes.
	listBatchSize  = 512
	maxListWorkers = 8
)

// An entry describes a listed file in less memory than [os.Stat] takes, since a directory may have millions.
type entry struct {
	name                 string
	mode                 fs.FileMode
	inode                uint64
	size                 int64
	modified, changeTime int64 // Unix nanoseconds
}

func (e *entry) Name() string       { return e.name }
func (e *entry) Size() int64        { return e.size }
func (e *entry) Mode() fs.FileMode  { return e.mode }
func (e *entry) ModTime() time.Time { return time.Unix(0, e.modified) }
func (e *entry) IsDir() bool        { return e.mode.IsDir() }
func (e *entry) Sys() any           { return nil }

// GetIdentity returns the inode number of a file that Stat or List described, and its change time in Unix
// nanoseconds. It reports false for a file of another backend.
func GetIdentity(info fs.FileInfo) (inode uint64, changeTime int64, ok bool) {
	if e, isListed := info.(*entry); isListed {
		return e.inode, e.changeTime, true
	}
	if stat, isLocal := info.Sys().(*syscall.Stat_t); isLocal {
		return stat.Ino, getChangeTime(stat), true
	}
	return 0, 0, false
}

// List implements [storage.Backend]. It describes files on several cores while it reads more names. With
// [storage.FollowLinks] it includes special files, and a dangling link, so that opening that one fails.
func (Backend) List(_ context.Context, directory string, match func(string) bool, flags storage.ListFlags) ([]fs.FileInfo, error) {
	directory = cmp.Or(directory, ".")
	file, err := os.OpenFile(directory, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	var mu sync.Mutex
	var batches [][]fs.FileInfo
	var workers errgroup.Group
	workers.SetLimit(min(runtime.GOMAXPROCS(0), maxListWorkers))
	for err == nil {
		var names []string
		names, err = file.Readdirnames(listBatchSize)
		names = slices.DeleteFunc(names, func(name string) bool { return name[0] == '.' && flags&storage.IncludeHidden == 0 || !match(name) })
		if len(names) == 0 {
			continue
		}
		workers.Go(func() error {
			batch, err := statEntries(directory, names, flags)
			mu.Lock()
			defer mu.Unlock()
			batches = append(batches, batch)
			return err
		})
	}
	if err == io.EOF {
		err = nil
	}
	if err := cmp.Or(workers.Wait(), err); err != nil {
		return nil, err
	}
	return slices.Concat(batches...), nil
}

// statEntries describes the named entries of directory, and omits those that have been removed meanwhile.
func statEntries(directory string, names []string, flags storage.ListFlags) ([]fs.FileInfo, error) {
	// A descriptor for each goroutine avoids contention on its reference count.
	fd, err := unix.Open(directory, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd) //nolint:errcheck // it is only read
	followLinks := flags&storage.FollowLinks != 0
	entries, infos := make([]entry, len(names)), make([]fs.FileInfo, 0, len(names))
	for i, name := range names {
		var stat unix.Stat_t
		err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
		if err == nil && followLinks && stat.Mode&unix.S_IFMT == unix.S_IFLNK {
			var destination unix.Stat_t
			if err = unix.Fstatat(fd, name, &destination, 0); err == nil {
				stat = destination
			} else if err == unix.ENOENT || err == unix.ENOTDIR {
				err = nil
			}
		}
		if err == unix.ENOENT {
			continue
		} else if err != nil {
			return nil, &fs.PathError{Op: "stat", Path: name, Err: err}
		}
		mode := fs.FileMode(stat.Mode).Perm()
		switch stat.Mode & unix.S_IFMT {
		case unix.S_IFREG:
		case unix.S_IFDIR:
			mode |= fs.ModeDir
		default:
			mode |= fs.ModeIrregular
		}
		if followLinks || mode.IsRegular() {
			entries[i] = entry{name, mode, stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
			infos = append(infos, &entries[i])
		}
	}
	return infos, nil
}
