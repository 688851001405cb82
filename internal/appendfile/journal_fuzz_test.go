package appendfile

import (
	"bytes"
	"testing"

	"github.com/ffkit/ffkit/internal/statefile"
	"github.com/ffkit/ffkit/internal/testutil"
)

// A journal with a valid checksum is either rejected or survives a round trip. No recovery is run.
func FuzzJournal(f *testing.F) {
	path := f.TempDir() + "/f"
	f.Add([]byte("inode 12 born 34 start 4090 end 8490 before 1f receipt \"r\\n\"\n\x00\x01\n\x03\n"))
	f.Fuzz(func(t *testing.T, body []byte) {
		testutil.WriteFile(t, getJournalPath(path), string(statefile.Encode(journalKind, journalVersion, body)))
		j, err := loadJournal(path)
		if err != nil {
			testutil.AssertErrorContains(t, err, "cannot use journal")
			return
		}
		testutil.WriteFile(t, getJournalPath(path), string(j.encode()))
		reloaded, err := loadJournal(path)
		if err != nil || j.start < 0 || !bytes.Equal(reloaded.encode(), j.encode()) {
			t.Fatalf("%+v is read back as %+v (%v)", j, reloaded, err)
		}
	})
}
