package drop

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// fileAttributes are the attributes to give a file that is derived from a dropped file. The type implements
// the methods of [fs.FileInfo] that [storage.Backend.CreateNew] calls.
type fileAttributes struct {
	fs.FileInfo
	mode    fs.FileMode
	owner   syscall.Stat_t // only Uid and Gid are used
	modTime time.Time
}

func (a fileAttributes) Mode() fs.FileMode  { return a.mode }
func (a fileAttributes) ModTime() time.Time { return a.modTime }
func (a fileAttributes) Sys() any           { return &a.owner }

// unchangedID makes chown keep the user or the group.
const unchangedID = ^uint32(0)

// getUmask must not run concurrently with the creation of a file.
func getUmask() fs.FileMode {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return fs.FileMode(mask)
}

// getModeForOtherGroup returns the widest mode that grants no user more than mode does when the group differs.
func getModeForOtherGroup(mode fs.FileMode) fs.FileMode {
	common := mode >> 3 & mode & 0o7
	return mode&0o700 | common<<3 | common
}

func canAssignGroup(groupID uint32) bool {
	groups, _ := os.Getgroups() // after an error the mode is only more restrictive
	return os.Geteuid() == 0 || os.Getegid() == int(groupID) || slices.Contains(groups, int(groupID))
}

// hasACL reports whether path has a POSIX ACL. Its group bits are then a mask, which may exceed the group's permissions.
func hasACL(path string) bool {
	size, err := unix.Getxattr(path, "system.posix_acl_access", nil)
	return err == nil && size > 0
}

// getCopyAttributes returns the attributes for a permanent copy of the file at path. The copy is private if
// the permissions of the file are unknown.
func (f fileStore) getCopyAttributes(ctx context.Context, path string) fileAttributes {
	attributes := fileAttributes{mode: 0o600, owner: syscall.Stat_t{Uid: unchangedID, Gid: unchangedID}, modTime: time.Now()}
	info, err := f.backend.Stat(ctx, path)
	if err != nil {
		return attributes
	}
	owner, hasOwner := info.Sys().(*syscall.Stat_t)
	if !hasOwner { // a server's users and groups are not this host's
		attributes.mode |= getModeForOtherGroup(info.Mode()) & 0o044 &^ f.umask
		return attributes
	}
	attributes = fileAttributes{mode: info.Mode().Perm(), owner: *owner, modTime: info.ModTime()}
	if hasACL(path) || !canAssignGroup(attributes.owner.Gid) {
		attributes.mode = getModeForOtherGroup(attributes.mode)
	}
	return attributes
}

// getDerivedAttributes returns the attributes for a working copy or a reason file of the file at path.
// Such a file belongs to this user.
func (f fileStore) getDerivedAttributes(ctx context.Context, path string) fileAttributes {
	attributes := f.getCopyAttributes(ctx, path)
	attributes.mode = 0o600 | attributes.mode&0o066&^f.umask
	attributes.owner.Uid = unchangedID
	attributes.modTime = time.Now()
	return attributes
}

// applyTo sets the group and the mode of a file that was created with mode 0600, and leaves it so after an error.
func (a fileAttributes) applyTo(file *os.File) {
	mode := a.mode
	if a.owner.Gid != unchangedID && file.Chown(-1, int(a.owner.Gid)) != nil {
		mode = getModeForOtherGroup(mode)
	}
	_ = file.Chmod(mode) // some mounts have one mode for all files
}

// createDirectory creates a local directory for dropped files that is no more accessible than a local drop directory.
func (d *Drop) createDirectory(path string) error {
	if d.backend.IsRemote(path) {
		return nil // the upload creates it
	}
	mode := fs.FileMode(0o777)
	if d.isLocal {
		info, err := os.Stat(d.Dir)
		if err != nil {
			return err
		}
		mode = info.Mode().Perm() | 0o700
		if hasACL(d.Dir) || int(info.Sys().(*syscall.Stat_t).Gid) != os.Getegid() {
			mode = getModeForOtherGroup(mode)
		}
	}
	return os.MkdirAll(path, mode)
}
