package job

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/record"
)

// FormatStateName returns a file name for the state of the resource that kind and identity identify.
func FormatStateName(kind, identity string) string {
	sum := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("%s-%x", kind, sum[:8])
}

// GetDefaultStateDir returns the per-user state directory of a resource that has no local directory of its own.
func GetDefaultStateDir(kind, identity string) string {
	root, home := os.Getenv("XDG_STATE_HOME"), os.Getenv("HOME")
	// A service that starts without HOME must use the same directory as its user's shell.
	if home == "" {
		if currentUser, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
			home = currentUser.HomeDir
		}
	}
	if info, err := os.Stat(home); !filepath.IsAbs(root) && err == nil && info.IsDir() && unix.Access(home, unix.W_OK) == nil {
		root = filepath.Join(home, ".local", "state")
	}
	if !filepath.IsAbs(root) {
		return fmt.Sprintf("/var/tmp/ffkit-%d-%s", os.Geteuid(), FormatStateName(kind, identity))
	}
	return filepath.Join(root, "ffkit", FormatStateName(kind, identity))
}

// CheckLocalPath rejects a URL as the value of flag, because it would create a local directory whose name may contain a password.
func CheckLocalPath(flag, path string) error {
	if storage.IsURL(path) {
		return &record.Error{Cause: flag + " cannot be a URL", Hint: "specify a local path", Usage: true}
	}
	return nil
}

// CreateStateDir creates dir with mode 0700. A default directory may be under a world-writable one, so
// unless isExplicit is set, dir must be owned by this user and must not be a symlink.
func CreateStateDir(dir string, isExplicit bool) error {
	err := os.MkdirAll(dir, 0o700)
	if err != nil {
		return fmt.Errorf("cannot keep state: %w\nhint: name a directory for it with --state", err)
	}
	info, err := os.Lstat(dir)
	if err == nil && !isExplicit && (!info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid()) {
		return fmt.Errorf("%s is a link, or is another user's\nhint: run as that user, or if it is to be trusted, name it with --state", dir)
	}
	return err
}
