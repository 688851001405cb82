package sortext

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/record"
)

func TestMain(m *testing.M) { seeded.Main(m) }

type item struct{ key, record []byte }

func compareKeys(a, b item) int { return bytes.Compare(a.key, b.key) }

// An inputSpec describes generated items. Each record starts with its index, so any reordering is detected.
type inputSpec struct {
	rowCount        int
	prefixLength    int // the length of the prefix that all keys share
	maxSuffixLength int // the maximum number of key bytes after the prefix
	alphabetSize    int // the number of distinct values of those bytes
	payloadSize     int // the approximate size of one record in eight
	distribution    string
}

var distributions = []string{"random", "sorted", "reversed", "strictly reversed", "sawtooth", "one late", "skewed"}

func (in inputSpec) generateItems(random *rand.Rand) []item {
	items := make([]item, in.rowCount)
	for i := range items {
		key := bytes.Repeat([]byte{'p'}, in.prefixLength)
		if in.distribution == "skewed" && random.IntN(20) > 0 {
			key = append(key, "a stem that most keys have"...)
		}
		for range random.IntN(in.maxSuffixLength + 1) {
			key = append(key, byte(random.IntN(in.alphabetSize)))
		}
		// No other byte of a key is 255, so none is a prefix of another.
		items[i].key = append(key, 255)
		items[i].record = binary.BigEndian.AppendUint32(nil, uint32(i))
		if random.IntN(8) == 0 {
			items[i].record = append(items[i].record, bytes.Repeat([]byte{byte(i)}, max(in.payloadSize-random.IntN(40), 0))...)
		}
	}
	if in.distribution != "random" && in.distribution != "skewed" {
		slices.SortFunc(items, compareKeys)
	}
	switch in.distribution {
	case "strictly reversed":
		items = dedupeByKey(items)
		fallthrough
	case "reversed":
		slices.Reverse(items)
	case "sawtooth":
		items = slices.Concat(items[in.rowCount/2:], items[:in.rowCount/2])
	case "one late":
		items = slices.Concat(items[min(1, in.rowCount):], items[:min(1, in.rowCount)])
	}
	return items
}

func dedupeByKey(items []item) []item {
	return slices.CompactFunc(items, func(a, b item) bool { return compareKeys(a, b) == 0 })
}

func addAll(ctx context.Context, s *Sorter, items []item, batchSize int) error {
	var b Batch
	for chunk := range slices.Chunk(items, batchSize) {
		b.Reset()
		for _, it := range chunk {
			b.Append(it.key, it.record)
		}
		if err := s.Add(ctx, &b); err != nil {
			return err
		}
	}
	return nil
}

// assertStableSort compares a Sorter's output with a reference stable sort, and returns its state after Drain.
func assertStableSort(t rapid.TB, options Options, items []item, batchSize int) Sorter {
	t.Helper()
	// Sorting indexes, with the index as the tie-breaker, is stable and faster than moving items.
	expected := make([]item, len(items))
	indexes := make([]int, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortFunc(indexes, func(i, j int) int {
		if order := compareKeys(items[i], items[j]); order != 0 {
			return order
		}
		return i - j
	})
	for i, index := range indexes {
		expected[i] = items[index]
	}
	if options.Unique {
		expected = dedupeByKey(expected)
	}
	s := New(options)
	defer s.Close()
	err, n := addAll(context.Background(), s, items, batchSize), 0
	if err == nil {
		err = s.Drain(context.Background(), func(b *record.Block) error {
			for i := range b.Len() {
				if n == len(expected) || !bytes.Equal(b.Record(i), expected[n].record) {
					return errors.New("wrong record")
				}
				n++
			}
			return nil
		})
	}
	if err != nil || n != len(expected) {
		t.Fatalf("with %+v, %d of %d records were correct: %v", options, n, len(expected), err)
	}
	return *s
}

func TestSorterEqualsAStableSort(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		drawInt := func(label string, choices ...int) int { return rapid.SampledFrom(choices).Draw(t, label) }
		in := inputSpec{
			prefixLength: drawInt("prefix", 0, 1, 7, 8, 30, keyMask-4, 1500), maxSuffixLength: drawInt("tail", 12, 3, 0, 8, 40),
			alphabetSize: drawInt("alphabet", 2, 255, 1, 10), payloadSize: drawInt("payload", 0, 100, sizeMask, 70_000),
			distribution: rapid.SampledFrom(distributions).Draw(t, "shape"),
		}
		in.rowCount = min(drawInt("rows", 3000, 300, 8000, maxInsertionSortSize+1, 2, 1, 0), 1<<20/(1+in.prefixLength+in.payloadSize/8))
		options := Options{
			CacheSize: int64(drawInt("cache", 64<<10, 1, 4096, 300<<10, 1<<20, 0)), WorkDir: dir,
			Threads: drawInt("threads", 2, 1, 3, 8), Unique: rapid.Bool().Draw(t, "unique"),
		}
		assertStableSort(t, options, in.generateItems(seeded.NewRand(t)), max(drawInt("batch", 100, 1, 7, 1000, 8000), in.rowCount/300))
	})
}

func TestParallelPassSortsLargeGroups(t *testing.T) {
	for i, in := range []inputSpec{
		{maxSuffixLength: 12, alphabetSize: 255, distribution: "random"},
		{maxSuffixLength: 6, alphabetSize: 3, distribution: "skewed"},
		{maxSuffixLength: 0, alphabetSize: 1, distribution: "skewed"},
		{prefixLength: 9, maxSuffixLength: 30, alphabetSize: 1, distribution: "reversed"},
		{maxSuffixLength: 8, alphabetSize: 2, distribution: "one late"},
	} {
		in.rowCount = 2*minParallelGroupSize + 1
		assertStableSort(t, Options{Threads: 2 + i, Unique: i == 4}, in.generateItems(rand.New(rand.NewPCG(1, 2))), 5000)
	}
}

func generateMixedItems() []item {
	return inputSpec{rowCount: 12_000, maxSuffixLength: 10, alphabetSize: 3, payloadSize: 1000, distribution: "random"}.generateItems(rand.New(rand.NewPCG(3, 4)))
}

func TestMergeStrategies(t *testing.T) {
	items := generateMixedItems()
	for name, c := range map[string]struct {
		cache        int64
		usedStrategy func(s Sorter) bool
	}{
		"no run":             {8 << 20, func(s Sorter) bool { return s.SpilledBytes() == 0 }},
		"last run in memory": {1 << 20, func(s Sorter) bool { return len(s.runs) > 0 && s.cache.arena != nil }},
		"several passes":     {32 << 10, func(s Sorter) bool { return s.previousFile != nil && s.SpilledBytes() > 4<<20 }},
	} {
		for _, unique := range []bool{false, true} {
			s := assertStableSort(t, Options{CacheSize: c.cache, WorkDir: t.TempDir(), Threads: 3, Unique: unique}, items, 50)
			if !unique && !c.usedStrategy(s) {
				t.Errorf("%s: the sort used another strategy, with %d runs and %d bytes spilled", name, len(s.runs), s.SpilledBytes())
			}
		}
	}
}

func countEntries(t *testing.T, dir string) int {
	t.Helper()
	f, err := os.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	names, err := f.Readdirnames(0)
	if err = errors.Join(err, f.Close()); err != nil {
		t.Fatal(err)
	}
	return len(names)
}

func TestSorterLeaksNoFiles(t *testing.T) {
	items, failure := generateMixedItems(), errors.New("stop")
	for name, c := range map[string]struct {
		write    func(cancel context.CancelCauseFunc) error
		expected error
	}{
		"success":      {func(context.CancelCauseFunc) error { return nil }, nil},
		"failed write": {func(context.CancelCauseFunc) error { return failure }, failure},
		"cancelled":    {func(cancel context.CancelCauseFunc) error { cancel(failure); return nil }, failure},
	} {
		dir := t.TempDir()
		before := countEntries(t, "/dev/fd")
		ctx, cancel := context.WithCancelCause(t.Context())
		s := New(Options{CacheSize: 32 << 10, WorkDir: dir, Threads: 1})
		if err := addAll(ctx, s, items, 50); err != nil {
			t.Fatal(err)
		}
		if err := s.Drain(ctx, func(*record.Block) error { return c.write(cancel) }); err != c.expected {
			t.Errorf("%s: got %v", name, err)
		}
		if linkedCount, openCount := countEntries(t, dir), countEntries(t, "/dev/fd")-before; linkedCount != 0 || openCount > 2 {
			t.Errorf("%s: %d work files have a name, and %d are open", name, linkedCount, openCount)
		}
		s.Close()
		cancel(nil)
		if openCount := countEntries(t, "/dev/fd") - before; openCount != 0 {
			t.Errorf("%s: %d descriptors remain", name, openCount)
		}
	}
}

func TestErrorNamesUnusableWorkDirectory(t *testing.T) {
	dir := filepath.Join(os.DevNull, "work")
	s := New(Options{CacheSize: 1, WorkDir: dir})
	defer s.Close()
	if err := addAll(t.Context(), s, []item{{key: []byte("k")}}, 1); err == nil || !strings.Contains(err.Error(), dir) {
		t.Errorf("got %v", err)
	}
}

func TestFillEqualsAppendingEachRecord(t *testing.T) {
	detected, err := detect.InferTable("in", []byte("name,n\nann,10\n\"b\nob\",9\ncy,\n"), record.Hints{})
	if err != nil {
		t.Fatal(err)
	}
	keys, err := sortkey.NewEncoder(detected.Table, []record.Key{{Column: "n"}, {Column: "name"}})
	if err != nil {
		t.Fatal(err)
	}
	block := &detected.Table.Sample
	var actual, expected Batch
	actual.Append([]byte("left"), []byte("over"))
	if err := actual.Fill(keys, block); err != nil {
		t.Fatal(err)
	}
	for row := range block.Len() {
		key, err := keys.Append(nil, row)
		if err != nil {
			t.Fatal(err)
		}
		expected.Append(key, block.Record(row))
	}
	if actual.Len() != 3 || !bytes.Equal(actual.data, expected.data) || !slices.Equal(actual.refs, expected.refs) {
		t.Errorf("got %q, expected %q", actual.data, expected.data)
	}
}

// A firstByteEncoder uses the first byte of each record as its key.
type firstByteEncoder struct{ block *record.Block }

func (e *firstByteEncoder) Load(block *record.Block) error {
	e.block = block
	return nil
}

func (e *firstByteEncoder) Append(dst []byte, row int) ([]byte, error) {
	return append(dst, e.block.Record(row)[0]), nil
}

func TestFillAcceptsCustomKeyAppender(t *testing.T) {
	var block record.Block
	var actual, expected Batch
	for _, line := range []string{"pear\n", "apple\n"} {
		block.Append([]byte(line))
		expected.Append([]byte(line[:1]), []byte(line))
	}
	if err := actual.Fill(new(firstByteEncoder), &block); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(actual.data, expected.data) || actual.IsAscending() {
		t.Errorf("got %q, expected %q, which is not ascending", actual.data, expected.data)
	}
}
