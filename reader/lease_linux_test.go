package reader_test

import (
	"os"
	"os/signal"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOpenWaitsForLeaseBreak(t *testing.T) {
	dir := t.TempDir()
	holder, err := os.Create(filepath.Join(dir, "feed.csv"))
	if err != nil {
		t.Fatal(err)
	}
	leaseBreak := make(chan os.Signal, 1)
	signal.Notify(leaseBreak, unix.SIGIO)
	defer signal.Stop(leaseBreak)
	if _, err := unix.FcntlInt(holder.Fd(), unix.F_SETLEASE, unix.F_WRLCK); err != nil {
		t.Fatal(err)
	}
	go func() {
		select {
		case <-leaseBreak:
		case <-t.Context().Done():
		}
		// A file server flushes its client's cache, and then releases the lease.
		_, _ = holder.WriteString(plainText)
		_ = holder.Close()
	}()
	if actual, err := copyTo(t, dir+"/-", []string{holder.Name()}, nil); actual != plainText || err != nil {
		t.Errorf("got %q and %v", actual, err)
	}
}
