package appendfile

import (
	"os"
	"testing"

	"github.com/ffkit/ffkit/internal/testutil"
)

// On sshfs the path of a renamed file can have another inode number than its descriptor. A copy has the same effect.
func TestNewFileMayChangeItsInodeWhenItIsRenamed(t *testing.T) {
	runner := startRunner(t)
	directory := t.TempDir()
	path := directory + "/f"
	b := batch{{PendingAppend: runner.newAppend(runner.newAttempt("batch", 1), path, "x,")}}
	isCopied := false
	for _, step := range b.listSteps(t.Context()) {
		testutil.RequireNoError(t, step())
		if b[0].isCreated && !isCopied {
			testutil.WriteFile(t, path+".copy", testutil.ReadFile(t, path))
			testutil.RequireNoError(t, os.Rename(path+".copy", path))
			isCopied = true
		}
	}
	b[0].unlock()
	runner.appendAll(runner.newAttempt("batch", 2), path, "x,", "y")
	testutil.AssertDirContent(t, directory, "f=x,y")
}

func TestReceiptWithOnlyADigestSkipsTheAppendIfTheFileExists(t *testing.T) {
	runner := startRunner(t)
	directory := t.TempDir()
	for name, existing := range map[string]string{"kept": "x,", "emptied": ""} {
		attempt := runner.newAttempt("batch", 1)
		testutil.WriteFile(t, directory+"/"+name, existing)
		pending := runner.newAppend(attempt, directory+"/"+name, "x,")
		testutil.RequireNoError(t, attempt.prepareDir())
		testutil.RequireNoError(t, os.Symlink(pending.Digest.String(), attempt.formatPathPrefix(pending.Path())+".0"))
		testutil.RequireNoError(t, pending.Commit())
	}
	testutil.AssertDirContent(t, directory, "emptied=x,", "kept=x,")
}
