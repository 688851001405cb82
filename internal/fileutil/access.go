package fileutil

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// An AccessLimit is the intersection of the permissions of a run's sources. It keeps a file that is derived
// from them, such as rejects or a cache, from being more accessible than they are. The zero value and a
// nil pointer restrict nothing. It is safe for concurrent use.
type AccessLimit struct {
	mu          sync.Mutex
	deniedOther fs.FileMode               // rwx bits that some source denies to others
	deniedGroup map[uint32]fs.FileMode    // by group ID, rwx bits that some source of that group denies to it
	directories map[string]directoryLimit // by absolute path
}

const classBits fs.FileMode = 0o7

// AddSource intersects the limit with the permissions of the file at path and of the directories above it.
func (l *AccessLimit) AddSource(path string) {
	l.AddCopiedSource(path, filepath.Dir(resolveAbsolute(path)))
}

// AddCopiedSource is AddSource for a working copy at path of a file in the local directory originalDir.
// originalDir is empty if the original is not local.
func (l *AccessLimit) AddCopiedSource(path, originalDir string) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		l.AddUnknownSource()
		return
	}
	group, other := getClassModes(path, info)
	l.mu.Lock()
	defer l.mu.Unlock()
	if originalDir != "" {
		l.addDirectories(resolveAbsolute(originalDir))
	}
	if l.deniedGroup == nil {
		l.deniedGroup = map[uint32]fs.FileMode{}
	}
	l.deniedGroup[getGroupID(info)] |= classBits &^ group
	l.deniedOther |= classBits &^ other
}

// getClassModes returns the rwx bits that the file at path grants to its group and to others.
func getClassModes(path string, info fs.FileInfo) (group, other fs.FileMode) {
	group, other = info.Mode()>>3&classBits, info.Mode()&classBits
	// With an ACL the group bits are its mask, which may grant more than the owning group has.
	if size, err := unix.Getxattr(path, "system.posix_acl_access", nil); err == nil && size > 0 {
		group &= other
	}
	return group, other
}

// AddUnknownSource limits access to the owner. It is for a source with no known mode, such as a pipe or a URL.
func (l *AccessLimit) AddUnknownSource() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deniedOther, l.deniedGroup = classBits, map[uint32]fs.FileMode{noGroupID: classBits}
}

// noGroupID is the ID that chown reserves, so no file has it.
const noGroupID = ^uint32(0)

func getGroupID(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Gid }

// getAllowedMode returns the mode of info, the file at path, without the group and other bits that the limit denies.
func (l *AccessLimit) getAllowedMode(path string, info fs.FileInfo) fs.FileMode {
	l.mu.Lock()
	defer l.mu.Unlock()
	group, other := l.getDirectoryDenials(path, getGroupID(info))
	other |= l.deniedOther
	for groupID, denied := range l.deniedGroup {
		group |= denied
		if groupID != getGroupID(info) {
			// A user in either class of the derived file may be in either class of the source.
			group |= l.deniedOther
			other |= denied
		}
	}
	return info.Mode() &^ (group<<3 | other)
}

// Restrict removes from the regular file at path, if it exists, the permissions that the limit denies.
func (l *AccessLimit) Restrict(path string) error {
	if l == nil {
		return nil
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return l.applyMode(path, info, func(mode fs.FileMode) error { return os.Chmod(path, mode) })
}

// RestrictFile is [AccessLimit.Restrict] for an open file.
func (l *AccessLimit) RestrictFile(file *os.File) error {
	if l == nil {
		return nil
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return l.applyMode(getOpenPath(file), info, file.Chmod)
}

func (l *AccessLimit) applyMode(path string, info fs.FileInfo, chmod func(fs.FileMode) error) error {
	mode := l.getAllowedMode(path, info)
	if mode == info.Mode() || !info.Mode().IsRegular() {
		return nil
	}
	// Only the owner may change a mode, and some mounts have a fixed mode for all files.
	if err := chmod(mode); !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
