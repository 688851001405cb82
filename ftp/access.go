package ftp

import (
	"fmt"
	"io/fs"

	"github.com/ffkit/ffkit/internal/option"
)

// A fileAccess is the Unix permissions and the group of a remote file.
type fileAccess struct {
	mode  fs.FileMode
	group string // a name or a number, as the server reports it
}

// getModeFor returns the widest mode that grants nobody more than a does, for a file that belongs to group.
func (a fileAccess) getModeFor(group string) fs.FileMode {
	if group == a.group {
		return a.mode
	}
	common := a.mode >> 3 & a.mode & 0o7
	return a.mode&0o700 | common<<3 | common
}

// readableByOthers is the read permissions of the group and of all other users.
const readableByOthers fs.FileMode = 0o044

// checkReplacement returns an error if replacement grants read access to a user whom a, the target's access, does not.
func (a fileAccess) checkReplacement(replacement fileAccess) error {
	if replacement.mode&^a.getModeFor(replacement.group)&readableByOthers == 0 {
		return nil
	}
	return withHint(fmt.Errorf("the server does not allow restricting the new file (mode %04o, group %s) to the readers of the target (mode %04o, group %s)",
		replacement.mode, replacement.group, a.mode, a.group),
		fmt.Sprintf("use %s, which overwrites the target in place and keeps its mode, or remove the target first", option.NoRename))
}
