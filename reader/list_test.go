package reader

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"testing"
)

// ownedFileInfo is a stub of a file with a given owner, because only root could create a real one.
type ownedFileInfo struct {
	fs.FileInfo
	uid int
}

func (o ownedFileInfo) Sys() any { return &syscall.Stat_t{Uid: uint32(o.uid)} }

func TestOnlyUserAndRootAreTrustedOwners(t *testing.T) {
	for user, expected := range map[int]bool{0: true, os.Geteuid(): true, os.Geteuid() + 1: false} {
		if actual := hasTrustedOwner(ownedFileInfo{uid: user}); actual != expected {
			t.Errorf("a list of user %d: trusted is %v, expected %v", user, actual, expected)
		}
	}
}

func TestListOnDescriptorIsRelativeToWorkingDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "a.csv", "id,n\n1,a\n")
	list, err := os.Open(writeFile(t, "names", "a.csv\n")[0])
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = list.Close() }()
	r := mustOpen(t, []string{fmt.Sprint("/dev/fd/", list.Fd())}, Options{Lists: Indirect})
	defer r.Close()
	if actual := r.Table().Name; actual != "a.csv" {
		t.Errorf("read %s, expected a.csv", actual)
	}
}
