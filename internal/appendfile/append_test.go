package appendfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/testutil"
)

// appendUnlocked appends without a lock, as a shell redirection does.
func appendUnlocked(t *testing.T, path, content string) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	testutil.RequireNoError(t, err)
	_, err = f.WriteString(content)
	testutil.RequireNoError(t, errors.Join(err, f.Close()))
}

func newPreparedAppend(t *testing.T, path, content string) *PendingAppend {
	t.Helper()
	a, err := New(path, os.TempDir())
	testutil.RequireNoError(t, err)
	t.Cleanup(a.Abort)
	_, err = io.WriteString(a, content)
	testutil.RequireNoError(t, errors.Join(err, a.Prepare()))
	return a
}

func prefixHeaderIfEmpty(existing *io.SectionReader) ([]byte, error) {
	if existing.Size() == 0 {
		return []byte("head,"), nil
	}
	return nil, nil
}

var errRejected = errors.New("refused")

func rejectAppend(*io.SectionReader) ([]byte, error) { return nil, errRejected }

func runChild(t *testing.T, dir string) {
	t.Helper()
	if out, err := testutil.NewChildCommand(t, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestAbortBeforeCommitLeavesFileUnchanged(t *testing.T) {
	for stepCount := range 4 {
		dir := t.TempDir()
		testutil.WriteFile(t, dir+"/f", "old,")
		a, err := New(dir+"/f", dir)
		testutil.RequireNoError(t, err)
		write := func() error {
			_, err := io.WriteString(a, "new")
			return err
		}
		steps := []func() error{write, a.Prepare, a.Commit}
		for _, step := range steps[:stepCount] {
			testutil.AssertDirContent(t, dir, "f=old,")
			testutil.RequireNoError(t, step())
		}
		a.Abort()
		for _, step := range steps {
			if err := step(); !errors.Is(err, fs.ErrClosed) {
				t.Errorf("a step returned %v on an append that was discarded after %d steps", err, stepCount)
			}
		}
		if stepCount == len(steps) {
			testutil.AssertDirContent(t, dir, "f=old,new")
		} else {
			testutil.AssertDirContent(t, dir, "f=old,")
		}
	}
}

func TestAppendThroughSymlinkKeepsInodeAndMode(t *testing.T) {
	dir := t.TempDir()
	path := dir + "/sub/" + strings.Repeat("n", 255)
	testutil.RequireNoError(t, os.Symlink(path, dir+"/link"))
	testutil.RequireNoError(t, newPreparedAppend(t, dir+"/link", "a").Commit())
	testutil.RequireNoError(t, os.Chmod(path, 0o640))
	before, err := os.Stat(path)
	testutil.RequireNoError(t, errors.Join(err, newPreparedAppend(t, dir+"/link", "b").Commit()))
	if after, err := os.Stat(path); err != nil || !os.SameFile(before, after) || after.Mode() != 0o640 {
		t.Errorf("the file became %v (%v)", after, err)
	}
	testutil.AssertDirContent(t, dir+"/sub", before.Name()+"=ab")
}

func TestInterleavedWritesShareOneSpool(t *testing.T) {
	dir := t.TempDir()
	a, errA := New(dir+"/a", dir)
	b, errB := New(dir+"/b", dir)
	testutil.RequireNoError(t, errors.Join(errA, errB))
	for i, dst := range []*PendingAppend{a, b, b, a, a, b} {
		fmt.Fprint(dst, i)
	}
	testutil.RequireNoError(t, errors.Join(a.Prepare(), b.Prepare(), CommitAll(a, b)))
	testutil.AssertDirContent(t, dir, "a=034", "b=125")
	if spools.byDir[dir] != nil {
		t.Error("the work file is still open")
	}
}

func TestInvalidTargetsAreRejected(t *testing.T) {
	dir := t.TempDir()
	_, err := New(dir, dir)
	testutil.AssertErrorContains(t, err, "regular file")
	testutil.AssertErrorContains(t, CommitAll(newPreparedAppend(t, dir+"/a", "1"), newPreparedAppend(t, dir+"/a", "2")), "twice")
	testutil.WriteFile(t, dir+"/a", "old")
	testutil.RequireNoError(t, os.Link(dir+"/a", dir+"/b"))
	testutil.AssertErrorContains(t, CommitAll(newPreparedAppend(t, dir+"/a", "1"), newPreparedAppend(t, dir+"/b", "2")), "same file")
	testutil.AssertDirContent(t, dir, "a=old", "b=old")
}

func TestConcurrentAppendsAreEachAppliedOnce(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	var expected []string
	for i := range 12 {
		expected = append(expected, fmt.Sprintf("%02d", i))
		var appends []*PendingAppend
		for k := range 3 {
			appends = append(appends, newPreparedAppend(t, fmt.Sprint(dir, "/new/", (i+k)%3), expected[i]+","))
			appends[k].PrefixFunc = prefixHeaderIfEmpty
		}
		group.Go(func() {
			if err := CommitAll(appends...); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	first := testutil.ReadFile(t, dir+"/new/0")
	testutil.AssertDirContent(t, dir+"/new", "0="+first, "1="+first, "2="+first)
	actual := strings.Split(strings.TrimSuffix(first, ","), ",")
	slices.Sort(actual[1:])
	if actual[0] != "head" || !slices.Equal(actual[1:], expected) {
		t.Errorf("the files contain %q", first)
	}
}

func TestConcurrentlyCreatedFileIsAppendedTo(t *testing.T) {
	dir := t.TempDir()
	a := newPreparedAppend(t, dir+"/f", "new")
	createFile := sync.OnceFunc(func() { testutil.WriteFile(t, dir+"/f", "theirs,") })
	a.PrefixFunc = func(existing *io.SectionReader) ([]byte, error) {
		createFile()
		return prefixHeaderIfEmpty(existing)
	}
	testutil.RequireNoError(t, a.Commit())
	testutil.AssertDirContent(t, dir, "f=theirs,new")
}

func TestRotationDuringAppendIsAnError(t *testing.T) {
	dir := t.TempDir()
	testutil.WriteFile(t, dir+"/f", "old,")
	a := newPreparedAppend(t, dir+"/f", "new")
	a.PrefixFunc = func(*io.SectionReader) ([]byte, error) { return nil, os.Rename(dir+"/f", dir+"/f.1") }
	testutil.AssertErrorContains(t, a.Commit(), "moved or replaced")
	testutil.RequireNoError(t, newPreparedAppend(t, dir+"/f", "next").Commit())
	testutil.AssertDirContent(t, dir, "f=next", "f.1=old,")
}

func TestPrefixErrorRollsBackAllBatches(t *testing.T) {
	for batchSize := 1; batchSize <= 4; batchSize++ {
		for rejectedIndex := range 4 {
			dir := t.TempDir()
			testutil.WriteFile(t, dir+"/0", "old")
			testutil.WriteFile(t, dir+"/2", "")
			var appends []*PendingAppend
			for i := range 4 {
				appends = append(appends, newPreparedAppend(t, fmt.Sprint(dir, "/", i), "new"))
			}
			appends[rejectedIndex].PrefixFunc = rejectAppend
			if err := commitInBatches(appends, batchSize); err != errRejected {
				t.Errorf("got the error %v", err)
			}
			testutil.AssertDirContent(t, dir, "0=old", "2=")
		}
	}
}

func TestRollbackKeepsConcurrentAppend(t *testing.T) {
	dir := t.TempDir()
	testutil.WriteFile(t, dir+"/a", "old,")
	last := newPreparedAppend(t, dir+"/b", "new")
	last.PrefixFunc = func(*io.SectionReader) ([]byte, error) {
		testutil.RequireNoError(t, newPreparedAppend(t, dir+"/a", "theirs").Commit())
		return nil, errRejected
	}
	testutil.AssertErrorContains(t, commitInBatches([]*PendingAppend{newPreparedAppend(t, dir+"/a", "new,"), last}, 1), "/a may keep what was appended after its first 4 bytes")
	testutil.AssertDirContent(t, dir, "a=old,new,theirs")
}

func TestAbortCancelsLockWait(t *testing.T) {
	dir := t.TempDir()
	testutil.WriteFile(t, dir+"/b", "old")
	holder, err := os.Open(dir + "/b")
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, unix.Flock(int(holder.Fd()), unix.LOCK_EX))
	a, b := newPreparedAppend(t, dir+"/a", "new"), newPreparedAppend(t, dir+"/b", "new")
	result := make(chan error)
	go func() { result <- commitInBatches([]*PendingAppend{a, b}, 1) }()
	for unix.Access(dir+"/a", unix.F_OK) != nil {
		continue
	}
	a.Abort()
	testutil.AssertDirContent(t, dir, "b=old")
	if err := <-result; !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got the error %v", err)
	}
	testutil.RequireNoError(t, holder.Close())
}

func TestFailedWriteLeavesAllFilesUnchanged(t *testing.T) {
	if testutil.ChildDir != "" {
		appends := []*PendingAppend{newPreparedAppend(t, testutil.ChildDir+"/a", "new"), newPreparedAppend(t, testutil.ChildDir+"/b", "new"), newPreparedAppend(t, testutil.ChildDir+"/c", strings.Repeat("n", 600))}
		testutil.RequireNoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1000, Max: 1000}))
		testutil.AssertErrorContains(t, CommitAll(appends...), "/c: file too large")
		a, err := New(testutil.ChildDir+"/a", testutil.ChildDir)
		testutil.RequireNoError(t, err)
		_, err = a.Write(make([]byte, 1001))
		testutil.AssertErrorContains(t, err, "work file")
		testutil.AssertErrorContains(t, a.Prepare(), "work file")
		testutil.AssertErrorContains(t, a.Commit(), "before it was prepared")
		return
	}
	dir, old := t.TempDir(), strings.Repeat("o", 600)
	testutil.WriteFile(t, dir+"/a", "old")
	testutil.WriteFile(t, dir+"/c", old)
	runChild(t, dir)
	testutil.AssertDirContent(t, dir, "a=old", "c="+old)
}

func TestManyFilesUnderALowLimitOnOpenFiles(t *testing.T) {
	const fileCount = 200
	formatName := func(i int) string { return fmt.Sprintf("%04d", i) }
	if testutil.ChildDir != "" {
		testutil.RequireNoError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 32, Max: 32}))
		for _, expected := range []error{errRejected, nil, nil} {
			var appends []*PendingAppend
			for i := range fileCount {
				appends = append(appends, newPreparedAppend(t, testutil.ChildDir+"/"+formatName(i), formatName(i)))
			}
			if expected != nil {
				appends[fileCount-1].PrefixFunc = rejectAppend
			}
			if err := CommitAll(appends...); err != expected {
				t.Fatal(err)
			}
		}
		return
	}
	dir := t.TempDir()
	runChild(t, dir)
	var expected []string
	for i := range fileCount {
		expected = append(expected, formatName(i)+"="+formatName(i)+formatName(i))
	}
	testutil.AssertDirContent(t, dir, expected...)
}
