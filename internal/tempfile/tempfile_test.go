package tempfile

import (
	"errors"
	"io"
	"testing"

	"github.com/ffkit/ffkit/internal/testutil"
)

func TestFileIsUnlinkedAndShortReadFails(t *testing.T) {
	dir := t.TempDir()
	f, err := New(dir)
	testutil.RequireNoError(t, err)
	defer f.Close()
	_, err = io.WriteString(f, "abcdef")
	testutil.RequireNoError(t, err)
	testutil.AssertDirContent(t, dir)
	actual := make([]byte, 3)
	if _, err := f.ReadAt(actual, 2); err != nil || string(actual) != "cde" || f.Size() != 6 {
		t.Errorf("read %q of %d bytes (%v), expected cde of 6", actual, f.Size(), err)
	}
	if _, err := f.ReadAt(actual, 4); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("ReadAt past the end returned %v", err)
	}
}
