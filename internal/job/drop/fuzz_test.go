package drop

import (
	"encoding/csv"
	"fmt"
	"hash/crc32"
	"os"
	"regexp"
	"strings"
	"testing"
)

// A ledger with valid checksums is either rejected as damaged or gives a valid CSV status. No file that it names is accessed.
func FuzzLedger(f *testing.F) {
	sample, err := os.ReadFile("../../../testdata/formats/drop-ledger-1")
	if err != nil {
		f.Fatal(err)
	}
	header, entries, _ := strings.Cut(string(sample), "\n")
	f.Add(regexp.MustCompile(`(?m)^\w{8}`).ReplaceAllString(strings.TrimSpace(entries), ""))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, entries string) {
		text := header + "\n"
		for line := range strings.SplitSeq(entries, "\n") {
			text += fmt.Sprintf("%08x%s\n", crc32.ChecksumIEEE([]byte(line)), line)
		}
		t.Chdir(dir)
		writeFile(t, "in/.ffdrop/ledger", text)
		var status strings.Builder
		if err := openTestDrop(t, Options{}).WriteStatus(t.Context(), &status); err != nil {
			if !strings.Contains(err.Error(), "is damaged") {
				t.Fatal(err)
			}
			return
		}
		if _, err := csv.NewReader(strings.NewReader(status.String())).ReadAll(); err != nil {
			t.Fatalf("%v in\n%s", err, &status)
		}
	})
}
