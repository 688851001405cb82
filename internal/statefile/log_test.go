package statefile

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/testutil"
)

func readLog(l *Log) (entries [][]string, err error) {
	err = l.Read(func(fields []string) error {
		entries = append(entries, slices.Clone(fields))
		return nil
	})
	return entries, err
}

func loadLog(path string) ([][]string, error) {
	l, err := OpenLog(path, "test", 1)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	return readLog(l)
}

// appendWithNewHandle appends an entry as another process would.
func appendWithNewHandle(t *testing.T, path string, fields ...string) {
	t.Helper()
	l, err := OpenLog(path, "test", 1)
	testutil.RequireNoError(t, err)
	defer l.Close()
	_, err = readLog(l)
	testutil.RequireNoError(t, errors.Join(err, l.Append(fields...)))
}

func createTestLog(t *testing.T, firstEntry ...string) (path string, l *Log) {
	path = t.TempDir() + "/log"
	l, err := CreateLog(path, "test", 1, firstEntry...)
	testutil.RequireNoError(t, err)
	t.Cleanup(l.Close)
	return path, l
}

func TestLogRoundTripsArbitraryBytes(t *testing.T) {
	path, _ := createTestLog(t)
	for seed := range 50 {
		var expected []string
		for _, field := range rapid.SliceOfN(rapid.SliceOf(rapid.Byte()), 1, 5).Example(seed) {
			expected = append(expected, string(field))
		}
		expected = append(expected, strings.Repeat("\"\n\\ ", seed*seed*10))
		appendWithNewHandle(t, path, expected...)
		if entries, err := loadLog(path); err != nil || len(entries) != seed+2 || !slices.Equal(entries[seed+1], expected) {
			t.Fatalf("entry %d does not survive a round trip (%v)", seed, err)
		}
	}
}

func TestLogReadsEachEntryOnceFromAnyWriter(t *testing.T) {
	path, l := createTestLog(t, "first")
	assertNextEntries := func(expected ...[]string) {
		t.Helper()
		if actual, err := readLog(l); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("got %q (%v), expected %q", actual, err, expected)
		}
	}
	assertNextEntries([]string{"first"})
	testutil.RequireNoError(t, l.AppendUnsynced("own", ""))
	appendWithNewHandle(t, path, "foreign")
	assertNextEntries([]string{"own", ""}, []string{"foreign"})
	assertNextEntries()
	if l, err := OpenLog(path+"-none", "test", 1); l != nil || err != nil {
		t.Errorf("OpenLog of a missing file returned %v, %v", l, err)
	}
}

func TestLogAppendFailsWithUnreadEntries(t *testing.T) {
	path, l := createTestLog(t, "first")
	testutil.AssertErrorContains(t, l.Append("second"), "not been read")
	if actual, err := loadLog(path); err != nil || !reflect.DeepEqual(actual, [][]string{{"first"}}) {
		t.Errorf("the log contains %q (%v)", actual, err)
	}
}

func TestLogIgnoresTornEntryAndRejectsCorruptedEntry(t *testing.T) {
	path, _ := createTestLog(t, "first")
	start := len(testutil.ReadFile(t, path))
	appendWithNewHandle(t, path, "a longer one", "than the next")
	content := testutil.ReadFile(t, path)
	for end := start; end < len(content); end++ {
		testutil.WriteFile(t, path, content[:end])
		appendWithNewHandle(t, path, "next")
		if actual, err := loadLog(path); err != nil || !reflect.DeepEqual(actual, [][]string{{"first"}, {"next"}}) {
			t.Errorf("truncated at %d, the log contains %q (%v)", end, actual, err)
		}
	}
	for i := range len(content) {
		flipped := []byte(content)
		flipped[i] ^= 1
		testutil.WriteFile(t, path, string(flipped))
		_, err := loadLog(path)
		testutil.AssertErrorContains(t, err, "damaged")
	}
	testutil.WriteFile(t, path, strings.Replace(content, "test 1", "test 2", 1))
	_, err := loadLog(path)
	testutil.AssertErrorContains(t, err, "upgrade")
}
