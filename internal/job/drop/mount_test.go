package drop

import (
	"os"
	"testing"
	"time"
)

// renumberInode replaces in/a with a copy that has the same size and modification time, as a remount appears to.
func renumberInode(t *testing.T) {
	t.Helper()
	const path = "in/a"
	info, err := os.Stat(path)
	requireNoError(t, err)
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	writeFile(t, "copy", string(content))
	requireNoError(t, os.Chtimes("copy", info.ModTime(), info.ModTime()))
	requireNoError(t, os.Rename("copy", path))
}

func TestRenumberedInodeIsNotANewDelivery(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "in/a", "first")
	d := openTestDrop(t, Options{})
	requireNoError(t, d.RunOnce(t.Context()))
	renumberInode(t)
	requireNoError(t, d.RunOnce(t.Context()))
	assertContents(t, "log", "first")

	info, err := os.Stat("in/a")
	requireNoError(t, err)
	writeFile(t, "in/a", "other")
	requireNoError(t, os.Chtimes("in/a", info.ModTime(), info.ModTime()))
	renumberInode(t)
	requireNoError(t, d.RunOnce(t.Context()))
	assertContents(t, "log", "firstother")
}

func TestRenumberedInodeKeepsTheBatchOfAnInterruptedFile(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "in/a", "first")
	d := openTestDrop(t, Options{})
	claim := createTestClaim(t, d)
	_, err := d.claimByCopy(t.Context(), claim)
	requireNoError(t, err)
	requireNoError(t, d.unclaimFile(t.Context(), claim))
	renumberInode(t)
	requireNoError(t, d.RunOnce(t.Context()))
	if batchID := d.ledger.getLastDone("a").batchID; batchID != claim.batchID {
		t.Errorf("batch is %q, expected %q", batchID, claim.batchID)
	}
}

func TestSettleTimeOnANetworkMountStartsAtTheFirstListing(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "in/a", "first")
	requireNoError(t, os.Chtimes("in/a", time.Time{}, time.Now().Add(-24*time.Hour)))
	d := openTestDrop(t, Options{SettleTime: time.Hour})
	d.hasRemoteClock = true
	getReadyTime := func() time.Time {
		pendingFiles, err := d.listPendingFiles(t.Context())
		requireNoError(t, err)
		return pendingFiles[0].readyTime
	}
	earliest := time.Now().Add(d.SettleTime)
	ready := getReadyTime()
	if ready.Before(earliest) {
		t.Errorf("ready at %v, expected %v or later", ready, earliest)
	}
	renumberInode(t)
	if secondReadyTime := getReadyTime(); !secondReadyTime.Equal(ready) {
		t.Errorf("after a remount it is ready at %v, expected %v", secondReadyTime, ready)
	}
}
