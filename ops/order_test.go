package ops_test

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
)

func TestReverseMatchesReference(t *testing.T) {
	t.Parallel()
	checkWithSpills(t, func(t *rapid.T, resources ops.Resources) bool {
		rows := drawRows(t)
		expected := listTexts(rows)
		slices.Reverse(expected)
		return checkRun(t, ops.Reverse{Resources: resources}, drawSource(t, rows), expected)
	})
}

func TestSortMatchesStableSort(t *testing.T) {
	t.Parallel()
	orders := map[string]func(a, b row) int{
		"number":          func(a, b row) int { return cmp.Compare(a.number, b.number) },
		"word":            func(a, b row) int { return cmp.Compare(a.word, b.word) },
		"word,number:num": func(a, b row) int { return cmp.Or(cmp.Compare(a.word, b.word), cmp.Compare(a.number, b.number)) },
	}
	checkWithSpills(t, func(t *rapid.T, resources ops.Resources) bool {
		spec := rapid.SampledFrom([]string{"number", "word", "word,number:num"}).Draw(t, "keys")
		keys, err := record.ParseKeys(spec)
		if err != nil {
			t.Fatal(err)
		}
		sort := ops.Sort{Resources: resources, Keys: keys, Descending: rapid.Bool().Draw(t, "descending"), Unique: rapid.Bool().Draw(t, "unique")}
		compare := orders[spec]
		if sort.Descending {
			compare = func(a, b row) int { return orders[spec](b, a) }
		}
		rows := drawRows(t)
		expected := slices.SortedStableFunc(slices.Values(rows), compare)
		if sort.Unique {
			expected = slices.CompactFunc(expected, func(a, b row) bool { return compare(a, b) == 0 })
		}
		for _, input := range [][]row{rows, expected} {
			if err := sort.Check(context.Background(), drawSource(t, input)); (err == nil) != slices.Equal(input, expected) {
				t.Fatalf("Check gives %v, but must pass exactly the inputs that Run does not change", err)
			}
		}
		return checkRun(t, sort, drawSource(t, rows), listTexts(expected))
	})
}

func TestOperationsStopAtAFailedWriteOrACancellation(t *testing.T) {
	t.Parallel()
	records := listTexts(makeRows(rand.New(rand.NewPCG(1, 1)), 500, 500))
	resources := ops.Resources{CacheSize: 1, WorkDir: t.TempDir()}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	errDiskFull := errors.New("the disk is full")
	for _, op := range []operation{
		ops.Copy{}, ops.Reverse{Resources: resources}, ops.Sort{Resources: resources}, ops.Sequence{},
		ops.Sequence{Resources: resources, Groups: []record.Key{{Column: "word"}}},
	} {
		failing := &sink{onWrite: func(*record.Block) error { return errDiskFull }}
		if _, err := op.Run(t.Context(), &source{records, 10}, failing); !errors.Is(err, errDiskFull) {
			t.Errorf("%T: got %v, expected %v", op, err, errDiskFull)
		}
		if _, err := op.Run(cancelled, &source{records, 10}, new(sink)); !errors.Is(err, context.Canceled) {
			t.Errorf("%T: got %v, expected %v", op, err, context.Canceled)
		}
	}
}
