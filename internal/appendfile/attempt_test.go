package appendfile

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/ffkit/ffkit/internal/filelock"
	"github.com/ffkit/ffkit/internal/testutil"
)

// A testRunner simulates a runner: it owns the lock file and the receipt directories.
type testRunner struct {
	*testing.T
	dir  string
	kill func()
}

func startRunner(t *testing.T) *testRunner {
	dir, _, kill := testutil.StartLockHolder(t, func(dir string) {
		locks, err := filelock.OpenSet(dir + "/" + LockFileName)
		testutil.RequireNoError(t, err)
		t.Cleanup(locks.Close)
		const maxAttemptKey = 9
		for key := range int64(maxAttemptKey) {
			testutil.RequireNoError(t, locks.Acquire(key+1))
		}
	})
	return &testRunner{t, dir, kill}
}

func (r *testRunner) newAttempt(batch string, attemptKey int64) *Attempt {
	return &Attempt{Dir: r.dir + "/" + batch, Key: attemptKey}
}

func (r *testRunner) newAppend(attempt *Attempt, path, content string) *PendingAppend {
	a := newPreparedAppend(r.T, path, content)
	a.Attempt = attempt
	a.Digest.Add([]byte(content))
	return a
}

// interruptAppend runs the first stepCount steps of an append of "x," and then releases the lock, as a kill does.
func (r *testRunner) interruptAppend(attempt *Attempt, path string, stepCount int) *appendTx {
	r.Helper()
	b := batch{{PendingAppend: r.newAppend(attempt, path, "x,")}}
	for _, step := range b.listSteps(r.Context())[:stepCount] {
		testutil.RequireNoError(r.T, step())
	}
	b[0].unlock()
	return b[0]
}

func (r *testRunner) appendAll(attempt *Attempt, path string, contents ...string) {
	r.Helper()
	for _, content := range contents {
		testutil.RequireNoError(r.T, r.newAppend(attempt, path, content).Commit())
	}
}

var totalStepCount = len(batch{}.listSteps(context.Background()))

func TestAppendKilledTwiceAfterAnyStepIsAppliedOnce(t *testing.T) {
	r := startRunner(t)
	for _, old := range []string{"", "old,"} {
		for first := range totalStepCount + 1 {
			for _, second := range []int{first, totalStepCount - first} {
				dir, batch := t.TempDir(), fmt.Sprint(old, first, "-", second)
				if old != "" {
					testutil.WriteFile(t, dir+"/f", old)
				}
				r.interruptAppend(r.newAttempt(batch, 1), dir+"/f", first)
				r.interruptAppend(r.newAttempt(batch, 2), dir+"/f", second)
				r.appendAll(r.newAttempt(batch, 3), dir+"/f", "x,", "x,")
				r.appendAll(r.newAttempt(batch, 4), dir+"/f", "x,", "x,", "y")
				testutil.AssertDirContent(t, dir, "f="+old+"x,x,y")
			}
		}
	}
}

func TestRetryIsIdempotentAfterAnotherBatchAppends(t *testing.T) {
	r := startRunner(t)
	for _, old := range []string{"", "old,"} {
		for steps := range totalStepCount + 1 {
			dir, batch := t.TempDir(), fmt.Sprint(old, steps)
			if old != "" {
				testutil.WriteFile(t, dir+"/f", old)
			}
			tx := r.interruptAppend(r.newAttempt(batch, 1), dir+"/f", steps)
			r.appendAll(r.newAttempt(batch+"-other", 2), dir+"/f", "x,", "other,")
			r.appendAll(r.newAttempt(batch, 3), dir+"/f", "x,")
			if tx.hasReceipt || tx.isCreated {
				testutil.AssertDirContent(t, dir, "f="+old+"x,x,other,")
			} else {
				testutil.AssertDirContent(t, dir, "f="+old+"x,other,x,")
			}
		}
	}
}

func TestRollbackKeepsReceiptOnlyIfDataRemains(t *testing.T) {
	r := startRunner(t)
	for _, old := range []string{"", "old,"} {
		for foreignData, expected := range map[string]string{"": "x,", "theirs": "x,theirs"} {
			dir := t.TempDir()
			if old != "" {
				testutil.WriteFile(t, dir+"/f", old)
			}
			tx := r.interruptAppend(r.newAttempt("batch", 1), dir+"/f", totalStepCount)
			appendUnlocked(t, dir+"/f", foreignData)
			if err := tx.rollback(); (err == nil) != (foreignData == "") {
				t.Errorf("after a foreign write of %q, rollback returned %v", foreignData, err)
			}
			r.appendAll(r.newAttempt("batch", 2), dir+"/f", "x,")
			testutil.AssertDirContent(t, dir, "f="+old+expected)
		}
	}
}

func TestAttemptFailsWithDifferentDataOrWithoutRunner(t *testing.T) {
	r := startRunner(t)
	dir := t.TempDir()
	r.appendAll(r.newAttempt("batch", 1), dir+"/f", "x,")
	testutil.AssertErrorContains(t, r.newAppend(r.newAttempt("batch", 2), dir+"/f", "y,").Commit(), "appended other records")
	part := r.newAttempt("batch", 3)
	part.Scope = "2"
	r.appendAll(part, dir+"/f", "part,")
	r.kill()
	testutil.AssertErrorContains(t, r.newAppend(r.newAttempt("late", 4), dir+"/f", "z,").Commit(), "has ended")
	testutil.RequireNoError(t, os.RemoveAll(r.dir))
	testutil.AssertErrorContains(t, r.newAppend(r.newAttempt("late", 4), dir+"/f", "z,").Commit(), "cannot reach")
	testutil.AssertDirContent(t, dir, "f=x,part,")
}

func TestUseIDsAreUniquePerAttemptAndRepeatOnRetry(t *testing.T) {
	r := startRunner(t)
	for attemptKey := range int64(2) {
		attempt := r.newAttempt("batch", attemptKey+1)
		for _, test := range []struct{ scope, name, expected string }{{"", "a", ""}, {"", "a", "//1"}, {"", "b", ""}, {"2", "a", "/2/0"}} {
			attempt.Scope = test.scope
			if useID, err := attempt.nextUseID(r.dir + "/" + test.name); useID != test.expected || err != nil {
				t.Errorf("%+v: got use ID %q (%v)", test, useID, err)
			}
		}
	}
}
