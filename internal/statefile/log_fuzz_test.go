package statefile

import (
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/internal/testutil"
)

// A line with a valid checksum is either rejected or survives a round trip.
func FuzzLog(f *testing.F) {
	path := f.TempDir() + "/log"
	f.Add(` "a" "" "caf\xe9\n"`, "0000")
	f.Fuzz(func(t *testing.T, line, tornTail string) {
		readEntries := func(entries string) (allEntries [][]string, err error) {
			testutil.WriteFile(t, path, formatHeader("test", 1)+entries)
			log, err := OpenLog(path, "test", 1)
			testutil.RequireNoError(t, err)
			defer log.Close()
			err = log.Read(func(fields []string) error {
				allEntries = append(allEntries, slices.Clone(fields))
				return nil
			})
			return allEntries, err
		}
		actual, err := readEntries(fmt.Sprintf("%08x%s\n%s", crc32.ChecksumIEEE([]byte(line)), line, strings.ReplaceAll(tornTail, "\n", "")))
		if err != nil {
			testutil.AssertErrorContains(t, err, "is damaged")
			return
		}
		if reloaded, err := readEntries(string(appendEntry(nil, actual[0]))); err != nil || !reflect.DeepEqual(reloaded, actual) {
			t.Fatalf("%q is read back as %q (%v)", actual, reloaded, err)
		}
	})
}
