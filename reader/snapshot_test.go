package reader

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ffkit/ffkit/record"
)

const snapshotRowCount = 40_000

func generateRows(value string) string {
	var rows strings.Builder
	for i := range snapshotRowCount {
		fmt.Fprintf(&rows, "%d,%s\n", i, value)
	}
	return rows.String()
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeOldFile backdates the file, so that any later write changes its modification time.
func writeOldFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.csv")
	requireNoError(t, os.WriteFile(path, []byte(content), 0o666))
	requireNoError(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	return path
}

func writeWithFlag(path string, flag int, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flag, 0)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // the write's error is returned
	_, err = file.WriteString(content)
	return err
}

// readWhileChanging reads path in the given mode, and calls change after the first block.
func readWhileChanging(t *testing.T, path, mode string, change func() error) (recordCount int, err error) {
	t.Helper()
	operands, options := []string{path}, Options{blockSize: 16 << 10}
	if mode == "stdin" {
		file, err := os.Open(path)
		requireNoError(t, err)
		defer file.Close() //nolint:errcheck // it is only read
		operands, options.Stdin = nil, file
	}
	r, err := Open(t.Context(), operands, options)
	requireNoError(t, err)
	defer r.Close()
	sources := []record.Source{r}
	switch mode {
	case "backward":
		sources[0] = r.Backward()
	case "slices":
		parts, err := r.SplitBySize(3)
		requireNoError(t, err)
		sources = nil
		for i := range parts.Len() {
			source, _, err := parts.Open(i)
			requireNoError(t, err)
			sources = append(sources, source)
		}
	}
	var block record.Block
	for _, source := range sources {
		for err = source.Next(&block); err == nil; err = source.Next(&block) {
			if recordCount == 0 {
				requireNoError(t, change())
			}
			recordCount += block.Len()
		}
		if err != io.EOF {
			return recordCount, err
		}
	}
	return recordCount, nil
}

func TestChangeDuringRead(t *testing.T) {
	original, edited := "id,v\n"+generateRows("aaaaaaaa"), "id,v\n"+generateRows("bbbbbbbb")
	cases := []struct {
		name          string
		change        func(path string) error
		expectedError string
	}{
		{"truncate", func(path string) error { return os.Truncate(path, 0) }, "truncated"},
		{"remove last record", func(path string) error { return os.Truncate(path, int64(len(original)-15)) }, "truncated"},
		{"rewrite with same size", func(path string) error { return writeWithFlag(path, 0, edited) }, "rewritten"},
		{"rewrite longer", func(path string) error { return writeWithFlag(path, os.O_TRUNC, edited+"1,x\n") }, "rewritten"},
		{"append", func(path string) error { return writeWithFlag(path, os.O_APPEND, "1,x\n2,par") }, ""},
		{"chmod", func(path string) error { return os.Chmod(path, 0o400) }, ""},
		{"replace by rename", func(path string) error { return os.Rename(writeOldFile(t, "id,v\n"), path) }, ""},
	}
	for _, mode := range []string{"forward", "stdin", "backward", "slices"} {
		for _, c := range cases {
			t.Run(mode+"/"+c.name, func(t *testing.T) {
				path := writeOldFile(t, original)
				recordCount, err := readWhileChanging(t, path, mode, func() error { return c.change(path) })
				if c.expectedError == "" && (err != nil || recordCount != snapshotRowCount) ||
					c.expectedError != "" && !strings.Contains(fmt.Sprint(err), c.expectedError) {
					t.Errorf("got %d records and error %v, expected error %q", recordCount, err, c.expectedError)
				}
			})
		}
	}
}

func TestUnterminatedLastRecord(t *testing.T) {
	content := "id,v\n" + generateRows("aaaaaaaa") + "7,par"
	for appended, expectedCount := range map[string]int{"": snapshotRowCount + 1, "\n8,x\n": snapshotRowCount + 1, "tial\n": snapshotRowCount} {
		for _, mode := range []string{"forward", "slices", "backward"} {
			path := writeOldFile(t, content)
			recordCount, err := readWhileChanging(t, path, mode, func() error { return writeWithFlag(path, os.O_APPEND, appended) })
			// A backward read has returned the partial record before the file grows.
			expectsError := mode == "backward" && expectedCount == snapshotRowCount
			if (err != nil) != expectsError || err == nil && recordCount != expectedCount {
				t.Errorf("%s with %q appended: got %d records and error %v, expected %d", mode, appended, recordCount, err, expectedCount)
			}
		}
	}
}

func TestTruncationBetweenGzipMembersFails(t *testing.T) {
	var member bytes.Buffer
	encoder, _ := gzip.NewWriterLevel(&member, gzip.NoCompression)
	_, err := io.WriteString(encoder, generateRows("aaaaaaaa"))
	requireNoError(t, err)
	requireNoError(t, encoder.Close())
	path := writeOldFile(t, strings.Repeat(member.String(), 2))
	_, err = readWhileChanging(t, path, "forward", func() error { return os.Truncate(path, int64(member.Len())) })
	if !strings.Contains(fmt.Sprint(err), "it was truncated") {
		t.Errorf("got error %v", err)
	}
}

func TestTruncationOfLaterInputFails(t *testing.T) {
	first, second := writeOldFile(t, "id,v\n1,a\n"), writeOldFile(t, "id,v\n2,b\n")
	r, err := Open(t.Context(), []string{first, second}, Options{})
	requireNoError(t, err)
	defer r.Close()
	requireNoError(t, os.Truncate(second, 0))
	for block := new(record.Block); err == nil; {
		err = r.Next(block)
	}
	if !strings.Contains(err.Error(), "it was truncated") {
		t.Errorf("got error %v", err)
	}
}
