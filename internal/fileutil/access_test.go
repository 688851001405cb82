package fileutil

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

type fakeFileInfo struct {
	fs.FileInfo
	groupID uint32
}

func (fakeFileInfo) Mode() fs.FileMode { return 0o666 }
func (f fakeFileInfo) Sys() any        { return &syscall.Stat_t{Gid: f.groupID} }

func TestAccessLimitDependsOnTheGroup(t *testing.T) {
	for _, test := range []struct{ source, sameGroup, otherGroup fs.FileMode }{
		{0o644, 0o644, 0o644}, {0o640, 0o640, 0o600}, {0o604, 0o604, 0o600}, {0o400, 0o600, 0o600}, {0o664, 0o664, 0o644},
	} {
		path := filepath.Join(t.TempDir(), "source")
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chmod(path, test.source); err != nil {
			t.Fatal(err)
		}
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		var limit AccessLimit
		limit.AddSource(path)
		for groupID, expected := range map[uint32]fs.FileMode{getGroupID(info): test.sameGroup, getGroupID(info) + 1: test.otherGroup} {
			if actual := limit.getAllowedMode(path, fakeFileInfo{groupID: groupID}); actual != expected {
				t.Errorf("source %o, group %d: mode is %o, expected %o", test.source, groupID, actual, expected)
			}
		}
	}
}
