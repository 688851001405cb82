package fileutil

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/ffkit/ffkit/internal/testutil"
)

func TestResolvePathResolvesSymlinkBeforeDotDot(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testutil.RequireNoError(t, errors.Join(err, os.MkdirAll(dir+"/a/b", 0o777), os.Symlink("a/b", dir+"/link"), os.Symlink("../gone", dir+"/a/b/up")))
	for path, expected := range map[string]string{"link/../f": "a/f", "link/up": "a/gone", "link/new/f": "a/b/new/f"} {
		if actual, err := ResolvePath(dir + "/" + path); err != nil || actual != dir+"/"+expected {
			t.Errorf("%s resolves to %s (%v), expected %s", path, actual, err, expected)
		}
	}
}
