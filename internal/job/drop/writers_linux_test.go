package drop

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestEachMethodDetectsAWriterAndIgnoresAReader(t *testing.T) {
	directory := t.TempDir()
	path := filepath.Join(directory, "a")
	tracker := newWriteEventTracker(directory)
	defer tracker.close()
	assertOpen := func(step string, expected bool) {
		t.Helper()
		results := map[string]bool{"inotify": tracker.isBeingWritten(path), "/proc": new(writerDetector).hasWritableDescriptor(path)}
		results["lease"], _ = probeLease(path)
		for method, actual := range results {
			if actual != expected {
				t.Errorf("after %s, %s reports %t, expected %t", step, method, actual, expected)
			}
		}
	}
	writer, err := os.Create(path)
	requireNoError(t, err)
	assertOpen("create", true)
	_, err = writer.WriteString("text")
	requireNoError(t, err)
	assertOpen("write", true)
	requireNoError(t, writer.Close())
	requireNoError(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	assertOpen("close", false)
	reader, err := os.Open(path)
	requireNoError(t, err)
	assertOpen("open for reading", false)
	requireNoError(t, reader.Close())
}
