package atomicfile

import (
	"io"
	"os"
	"testing"

	"github.com/ffkit/ffkit/internal/testutil"
)

func TestAbortBeforeCommitKeepsOldFile(t *testing.T) {
	for stepCount := range 4 {
		dir := t.TempDir()
		testutil.RequireNoError(t, os.WriteFile(dir+"/f", []byte("old"), 0o666))
		p, err := Create(dir + "/f")
		testutil.RequireNoError(t, err)
		write := func() error {
			_, err := io.WriteString(p, "new")
			return err
		}
		steps := []func() error{write, p.Prepare, p.Commit}
		for _, step := range steps[:stepCount] {
			testutil.RequireNoError(t, step())
		}
		p.Abort()
		if stepCount == len(steps) {
			testutil.AssertDirContent(t, dir, "f=new")
			continue
		}
		// A signal handler discards the file while the command keeps running.
		for _, step := range steps[stepCount:] {
			if step() == nil {
				t.Errorf("a step succeeded on a file that was discarded after %d steps", stepCount)
			}
		}
		testutil.AssertDirContent(t, dir, "f=old")
	}
}
