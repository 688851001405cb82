package appendfile

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ffkit/ffkit/internal/statefile"
	"github.com/ffkit/ffkit/internal/testutil"
)

func generateRandomText(n int) string {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return string(data)
}

// interruptAppend runs the first stepCount steps of an append and then releases the lock, as a kill does.
func interruptAppend(t *testing.T, path, content string, stepCount int) {
	t.Helper()
	b := batch{{PendingAppend: newPreparedAppend(t, path, content)}}
	for _, step := range b.listSteps(t.Context())[:stepCount] {
		testutil.RequireNoError(t, step())
	}
	b[0].unlock()
}

const (
	stepsToJournal = 4
	stepsToCommit  = 12
)

// assertCommittedContent asserts that both readers and the next append see expected as the content of dir/f.
func assertCommittedContent(t *testing.T, dir, expected string, expectUncommittedTail bool) {
	t.Helper()
	if info, err := os.Stat(dir + "/f"); err == nil && expectUncommittedTail && ReadCommittedFile(dir+"/f", make([]byte, info.Size()+1)) {
		t.Error("ReadCommittedFile accepted a torn tail")
	}
	if size, hasUncommittedTail, err := GetCommittedSize(dir + "/f"); err != nil || hasUncommittedTail != expectUncommittedTail || hasUncommittedTail && size != int64(len(expected)) {
		t.Errorf("GetCommittedSize returned %d, %t, expected %d, %t", size, hasUncommittedTail, len(expected), expectUncommittedTail)
	}
	a := newPreparedAppend(t, dir+"/f", "next")
	a.PrefixFunc = func(existing *io.SectionReader) ([]byte, error) {
		content, err := io.ReadAll(existing)
		if string(content) != expected {
			t.Errorf("PrefixFunc received %d bytes, expected %d", len(content), len(expected))
		}
		return nil, err
	}
	testutil.RequireNoError(t, a.Commit())
	testutil.AssertDirContent(t, dir, "f="+expected+"next")
}

func TestAppendInterruptedAfterAnyStepIsAtomic(t *testing.T) {
	for steps := range len(batch{}.listSteps(t.Context())) + 1 {
		dir, expected := t.TempDir(), "old"
		testutil.WriteFile(t, dir+"/f", expected)
		interruptAppend(t, dir+"/f", "new", steps)
		if steps >= stepsToCommit {
			expected += "new"
		}
		assertCommittedContent(t, dir, expected, steps >= stepsToJournal && steps < stepsToCommit)
	}
}

func TestTailTornAtPageBoundaryIsTruncated(t *testing.T) {
	appendedData := generateRandomText(copyChunkSize + 2*pageSize + 1)
	for _, start := range []int{0, 1, pageSize - 1, pageSize, pageSize + 1} {
		for _, end := range []int{2 * pageSize, copyChunkSize, copyChunkSize + pageSize, start + len(appendedData)} {
			dir, old := t.TempDir(), generateRandomText(start)
			testutil.WriteFile(t, dir+"/f", old)
			interruptAppend(t, dir+"/f", appendedData, stepsToJournal)
			appendUnlocked(t, dir+"/f", appendedData[:end-start])
			assertCommittedContent(t, dir, old, true)
		}
	}
}

func TestRecoveryNeverTruncatesForeignData(t *testing.T) {
	appendedData := generateRandomText(3 * pageSize)
	tail := appendedData[:pageSize-3]
	for name, content := range map[string]string{
		"before the first byte": "old" + "theirs",
		"after a torn tail":     "old" + tail + "theirs",
		"up to a page's end":    "old" + tail + strings.Repeat("t", pageSize),
		"after the last byte":   "old" + appendedData + "theirs",
		"rewritten":             "OLD" + tail,
		"shortened":             "ol",
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			testutil.WriteFile(t, dir+"/f", "old")
			interruptAppend(t, dir+"/f", appendedData, stepsToJournal)
			testutil.WriteFile(t, dir+"/f", content)
			testutil.AssertErrorContains(t, newPreparedAppend(t, dir+"/f", "refused").Commit(), "then remove ")
			if _, hasUncommittedTail, err := GetCommittedSize(dir + "/f"); err != nil || hasUncommittedTail {
				t.Error("GetCommittedSize reports an uncommitted tail")
			}
			testutil.RequireNoError(t, os.Remove(dir+"/.f.ffkit-append"))
			assertCommittedContent(t, dir, content, false)
		})
	}
}

func TestStaleJournalIsRemoved(t *testing.T) {
	dir := t.TempDir()
	testutil.WriteFile(t, dir+"/f", "old")
	interruptAppend(t, dir+"/f", "new", stepsToCommit-1)
	testutil.WriteFile(t, dir+"/other", "oldnew")
	testutil.RequireNoError(t, os.Rename(dir+"/other", dir+"/f"))
	assertCommittedContent(t, dir, "oldnew", false)
	interruptAppend(t, dir+"/f", "new", stepsToCommit-1)
	testutil.RequireNoError(t, os.Remove(dir+"/f"))
	assertCommittedContent(t, dir, "", false)
}

func TestJournalIsFoundThroughSymlinkAndHasFileMode(t *testing.T) {
	dir := t.TempDir()
	testutil.RequireNoError(t, errors.Join(os.WriteFile(dir+"/f", []byte("old"), 0o600), os.Symlink("f", dir+"/link")))
	interruptAppend(t, dir+"/link", "new", stepsToCommit-1)
	if size, hasUncommittedTail, err := GetCommittedSize(dir + "/link"); err != nil || size != 3 || !hasUncommittedTail {
		t.Errorf("GetCommittedSize returned %d, %t", size, hasUncommittedTail)
	}
	if info, err := os.Stat(getJournalPath(dir + "/f")); err != nil || info.Mode() != 0o600 {
		t.Errorf("the journal is %v (%v)", info, err)
	}
}

func TestOtherUsersJournalIsUntrustedInStickyDirectory(t *testing.T) {
	dir, otherUID := t.TempDir(), uint32(os.Geteuid()+1)
	testutil.RequireNoError(t, os.WriteFile(dir+"/f", nil, 0o644))
	for mode, expected := range map[os.FileMode]bool{0o700: true, 0o700 | os.ModeSticky: false} {
		testutil.RequireNoError(t, os.Chmod(dir, mode))
		if isTrustedOwner(otherUID, dir+"/f") != expected {
			t.Errorf("in a directory of mode %v, expected %t", mode, expected)
		}
	}
}

func TestJournalOfFormat1(t *testing.T) {
	dir, golden := t.TempDir(), testutil.ReadFile(t, "testdata/append-journal-1")
	testutil.WriteFile(t, dir+"/f", strings.Repeat("o", 4090))
	interruptAppend(t, dir+"/f", strings.Repeat("new\n", 1100), stepsToJournal)
	original, err := loadJournal(dir + "/f")
	testutil.RequireNoError(t, err)
	original.inode, original.birthTime = 12, 34
	if string(original.encode()) != golden {
		t.Errorf("the journal is %q, expected %q", original.encode(), golden)
	}
	testutil.WriteFile(t, getJournalPath(dir+"/f"), golden)
	if loaded, err := loadJournal(dir + "/f"); !reflect.DeepEqual(loaded, original) {
		t.Errorf("loaded %v (%v), expected %v", loaded, err, original)
	}
	for i := range len(golden) {
		flipped := []byte(golden)
		flipped[i] ^= 1
		for _, corrupted := range []string{string(flipped), golden[:i]} {
			testutil.WriteFile(t, getJournalPath(dir+"/f"), corrupted)
			testutil.AssertErrorContains(t, newPreparedAppend(t, dir+"/f", "x").Commit(), "damaged")
		}
	}
	testutil.WriteFile(t, getJournalPath(dir+"/f"), string(statefile.Encode(journalKind, journalVersion+1, []byte("more\n"))))
	testutil.AssertErrorContains(t, newPreparedAppend(t, dir+"/f", "x").Commit(), "upgrade")
}

// The timing of the kill is nondeterministic, and the assertions must hold for any timing.
func TestKilledProcessLeavesOnlyCompleteAppends(t *testing.T) {
	appendedData := generateRandomText(4<<20 + 1)
	if testutil.ChildDir != "" {
		for range 20 {
			testutil.RequireNoError(t, newPreparedAppend(t, testutil.ChildDir+"/f", appendedData).Commit())
		}
		return
	}
	for range 5 {
		dir := t.TempDir()
		testutil.WriteFile(t, dir+"/f", "old")
		cmd := testutil.NewChildCommand(t, dir)
		testutil.RequireNoError(t, cmd.Start())
		exited := make(chan error, 1)
		go func() { exited <- cmd.Wait() }()
		for len(exited) == 0 {
			if info, err := os.Stat(dir + "/f"); err != nil || info.Size() > 3 {
				_ = cmd.Process.Kill()
			}
			time.Sleep(100 * time.Microsecond)
		}
		size, hasUncommittedTail, err := GetCommittedSize(dir + "/f")
		testutil.RequireNoError(t, err)
		if !hasUncommittedTail {
			size = int64(len(testutil.ReadFile(t, dir+"/f")))
		}
		testutil.RequireNoError(t, newPreparedAppend(t, dir+"/f", "next").Commit())
		expected := slices.Concat([]byte("old"), bytes.Repeat([]byte(appendedData), int(size)/len(appendedData)), []byte("next"))
		if actual := testutil.ReadFile(t, dir+"/f"); actual != string(expected) || int(size) != len(expected)-4 {
			t.Errorf("%d bytes were committed, and the file has %d, expected %d", size, len(actual), len(expected))
		}
	}
}
