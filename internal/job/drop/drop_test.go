package drop

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ffkit/ffkit/internal/job"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	requireNoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)))
}

// assertContents checks the contents of the files that match pattern, in name order and joined by spaces.
func assertContents(t *testing.T, pattern, expected string) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	requireNoError(t, err)
	var actual []string
	for _, path := range paths {
		content, err := os.ReadFile(path)
		requireNoError(t, err)
		actual = append(actual, string(content))
	}
	if strings.Join(actual, " ") != expected {
		t.Errorf("%s has %q, expected %q", pattern, actual, expected)
	}
}

// openTestDrop opens the directory "in" with a script that appends each file to "log".
func openTestDrop(t *testing.T, o Options) *Drop {
	t.Helper()
	var err error
	o.Dir = "in"
	o.Warn = func(err error) { t.Error(err) }
	o.Script, err = job.Parse("test", "cat >>log")
	requireNoError(t, err)
	d, err := Open(o)
	requireNoError(t, err)
	t.Cleanup(d.Close)
	return d
}

// makeDirOnOtherFileSystem returns a directory in /dev/shm, or else an ordinary temporary one.
func makeDirOnOtherFileSystem(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "ffkit-") //nolint:usetesting // it must be on another file system
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { requireNoError(t, os.RemoveAll(dir)) })
	return dir
}

// createTestClaim creates the claim of in/a, as claimAndProcess does.
func createTestClaim(t *testing.T, d *Drop) *claimedFile {
	pending, _, err := d.statPendingFile(t.Context(), "a")
	requireNoError(t, errors.Join(err, d.ledger.readNewEntries()))
	claim := d.newClaimedFile(ledgerEntry{name: pending.name, version: pending.version, changeToken: pending.changeToken, batchID: d.ledger.getBatchID(pending.name, pending.version)}, d.ArchiveDir != "")
	requireNoError(t, d.createClaim(claim))
	return claim
}

func TestLedgerOfFormat1(t *testing.T) {
	sample, err := os.ReadFile("../../../testdata/formats/drop-ledger-1")
	requireNoError(t, err)
	t.Chdir(t.TempDir())
	writeFile(t, "in/.ffdrop/ledger", string(sample))
	d := openTestDrop(t, Options{SkipDuplicates: true})
	var status strings.Builder
	requireNoError(t, d.WriteStatus(t.Context(), &status))
	expected := `status,name,time,batch,note
done,a.csv,T,b573127458dd564bb69a,
failed,"b ""x"".csv",T,7628d02ab89c57c4bf5a,the script failed (exit status 1)
done,caf\xe9\n.csv,T,769d654db320cb530228,skipped: the same as a.csv
`
	if actual := regexp.MustCompile(`2027-01-0. ..:..:20`).ReplaceAllString(status.String(), "T"); actual != expected {
		t.Errorf("the status is\n%sexpected\n%s", actual, expected)
	}
	// Batch IDs and digests are part of the format.
	first := &ledger{salt: d.ledger.salt}
	if batchID := first.getBatchID("a.csv", d.ledger.getLastDone("a.csv").version); batchID != "b573127458dd564bb69a" {
		t.Errorf("the first batch would now be %s", batchID)
	}
	writeFile(t, "in/same", "a\n")
	writeFile(t, "in/other", "b\n")
	requireNoError(t, d.RunOnce(t.Context()))
	assertContents(t, "log", "b\n")
}

// Between the kill and the next run, a second file begins to arrive. It has no marker yet.
func TestRunInterruptedAfterAnyStepIsResumed(t *testing.T) {
	for _, hasArchive := range []bool{true, false} {
		for stepCount := range 8 {
			t.Chdir(t.TempDir())
			writeFile(t, "in/a", "first")
			writeFile(t, "in/a.ok", "")
			o, ctx, otherDir := Options{MarkerSuffix: ".ok"}, t.Context(), makeDirOnOtherFileSystem(t)
			writeFile(t, otherDir+"/a", "first") // archived by an earlier run
			if hasArchive {
				o.ArchiveDir = otherDir
			}
			d := openTestDrop(t, o)
			claim := createTestClaim(t, d)
			claimFuncs := map[bool]func() (bool, error){true: func() (bool, error) { return d.claimByRename(ctx, claim) }, false: func() (bool, error) { return d.claimByCopy(ctx, claim) }}
			steps := []func() error{
				func() error { _, err := claimFuncs[hasArchive](); return err },
				func() error { d.consumeMarker(ctx, claim); return nil },
				func() error { return d.runBatch(ctx, claim) },
				// The steps of archiveByCopy: write the tag, copy the file, remove the source.
				func() error { return os.Symlink("a.2", filepath.Join(claim.getDirectory(), archiveTagName)) },
				func() error { return d.createFile(ctx, otherDir+"/a.2", strings.NewReader("first"), nil) },
				func() error { return os.Remove(claim.localPath) },
				func() error { claim.cleanUp(); return nil },
			}
			for _, step := range steps[:stepCount] {
				requireNoError(t, step())
			}
			d.Close()
			if stepCount > 0 {
				writeFile(t, "in/a", "sec")
			}
			d = openTestDrop(t, o)
			requireNoError(t, d.RunOnce(ctx))
			assertContents(t, "log", "first")
			writeFile(t, "in/a", "second")
			writeFile(t, "in/a.ok", "")
			requireNoError(t, d.RunOnce(ctx))
			assertContents(t, "log", "firstsecond")
			assertContents(t, "in/.ffdrop/[tc]*/*", "")
			if paths, _ := filepath.Glob(otherDir + "/*"); hasArchive && len(paths) != 3 {
				t.Errorf("after %d steps the archive has %q", stepCount, paths)
			}
		}
	}
}

func TestFileModifiedDuringClaimIsRestored(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "in/a", "first")
	d := openTestDrop(t, Options{ArchiveDir: "done", SettleTime: time.Hour})
	claim := createTestClaim(t, d)
	writeFile(t, "in/a", "sec")
	if isClaimed, err := d.claimByRename(t.Context(), claim); isClaimed || err != nil {
		t.Errorf("claimByRename returned %t, %v; expected false and no error", isClaimed, err)
	}
	requireNoError(t, d.RunOnce(t.Context()))
	assertContents(t, "in/a", "sec")
	assertContents(t, "log", "")
}

func TestFileThatArrivesDuringACopyToFailedIsNotRemoved(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "in/a", "first")
	d := openTestDrop(t, Options{})
	claim := createTestClaim(t, d)
	writeFile(t, "in/a", "second")
	requireNoError(t, d.removeCopiedSource(t.Context(), claim, "in/a"))
	assertContents(t, "in/a", "second")
}

func TestStaleMarkerDoesNotMarkLaterDelivery(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "in/a", "first")
	writeFile(t, "in/a.ok", "")
	d := openTestDrop(t, Options{MarkerSuffix: ".ok"})
	claim := createTestClaim(t, d)
	_, err := d.claimByCopy(t.Context(), claim)
	requireNoError(t, errors.Join(err, d.processClaim(t.Context(), claim)))
	writeFile(t, "in/a", "sec")
	requireNoError(t, d.RunOnce(t.Context()))
	writeFile(t, "in/a", "second")
	writeFile(t, "in/a.ok", "again")
	requireNoError(t, d.RunOnce(t.Context()))
	assertContents(t, "log", "firstsecond")
}
