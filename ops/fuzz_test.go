package ops_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
)

// loadFixtureBody returns the body of a stored fixture, and a function that replaces it with a valid checksum.
func loadFixtureBody(f *testing.F, name string) (path string, body []byte, store func(*testing.T, []byte)) {
	path, content := copyFixture(f, name)
	start := bytes.IndexByte(content, '\n') + 1
	return path, content[start:bytes.LastIndex(content, []byte("crc32 "))], func(t *testing.T, body []byte) {
		checksummed := slices.Concat(content[:start], body)
		writeFile(t, path, fmt.Appendf(checksummed, "crc32 %08x\n", crc32.ChecksumIEEE(checksummed)))
	}
}

func writeFile(t *testing.T, path string, content []byte) {
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
}

// hasStateError reports whether err is not nil. It fails the test unless err is a *record.Error or names path.
func hasStateError(t *testing.T, path string, err error) bool {
	if _, isRecordErr := errors.AsType[*record.Error](err); err != nil && !isRecordErr && !strings.Contains(err.Error(), path) {
		t.Fatalf("%v does not name the file", err)
	}
	return err != nil
}

// A sequence either continues after its stored number or returns an error.
func FuzzSequenceState(f *testing.F) {
	path, body, store := loadFixtureBody(f, "sequence-1")
	f.Add(body, int8(5))
	f.Add([]byte("last -9223372036854775807\nstep -1\n"), int8(-2))
	f.Fuzz(func(t *testing.T, body []byte, step int8) {
		store(t, body)
		var actual sink
		if _, err := (ops.Sequence{Step: int64(step), State: path}).Run(t.Context(), &source{[]string{"1,w,x,0\n"}, 1}, &actual); hasStateError(t, path, err) {
			return
		}
		var last, next int64
		if _, err := fmt.Sscanf(actual.records[0][:strings.IndexByte(actual.records[0], ',')]+" "+string(body), "%d last %d", &next, &last); err != nil || next == last || next < last != (step < 0) {
			t.Fatalf("%d follows %d (%v)", next, last, err)
		}
	})
}

// Stored totals yield either an error, or rows that include the input's own group.
func FuzzTotals(f *testing.F) {
	path, body, store := loadFixtureBody(f, "totals-1")
	f.Add(body)
	f.Fuzz(func(t *testing.T, body []byte) {
		store(t, body)
		totals, err := ops.OpenTotals(path, false)
		if hasStateError(t, path, err) {
			return
		}
		defer totals.Close()
		op, actual := newFixtureAggregate(t), new(sink)
		src := newSalesSource([]sale{{key: "a", amount: "2.5", note: "bee"}}, 10)
		op.State, src.Table().Rejects = totals, nil
		_, err = op.Run(t.Context(), src, actual)
		if !hasStateError(t, path, err) && !slices.ContainsFunc(actual.records, func(row string) bool { return strings.HasPrefix(row, "a,") }) {
			t.Fatalf("got %q", actual.records)
		}
	})
}

// A cache with modified bytes and valid checksums yields either an error, or only extensions of input records.
func FuzzLookupCache(f *testing.F) {
	path, sample := copyFixture(f, "lookup-cache-1")
	f.Add(uint16(0), []byte(nil))
	f.Fuzz(func(t *testing.T, offset uint16, patch []byte) {
		content := slices.Clone(sample)
		copy(content[int(offset)%len(content):], patch)
		// The fixture's checksums mark the end of its header and of each node.
		var order binary.ByteOrder = binary.BigEndian
		for start, end := 0, 1; end+4 <= len(sample); end++ {
			if crc32.ChecksumIEEE(sample[start:end]) == order.Uint32(sample[end:]) {
				order.PutUint32(content[end:], crc32.ChecksumIEEE(content[start:end]))
				start = end + 4
				end += 4
				order = binary.LittleEndian
			}
		}
		writeFile(t, path, content)
		op, actual := newFixtureLookup(t, path), new(sink)
		defer op.Cache.Close()
		if _, err := op.Run(t.Context(), newSalesSource(rangeLookupSales, 10), actual); hasStateError(t, path, err) {
			return
		}
		remaining := rangeLookupSales
		for _, row := range actual.records {
			i := slices.IndexFunc(remaining, func(s sale) bool { return strings.HasPrefix(row, s.key+","+s.amount+",,0") })
			remaining = remaining[i+1:]
			if i < 0 {
				t.Fatalf("got %q", actual.records)
			}
		}
	})
}
