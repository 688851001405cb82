package ops_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/ops"
)

// copyFixture copies the stored-format fixture name to a temporary directory, and returns the copy's path.
func copyFixture(t testing.TB, name string) (path string, content []byte) {
	path = filepath.Join(t.TempDir(), name)
	content, err := os.ReadFile(filepath.Join("..", "testdata", "formats", name))
	if err == nil {
		err = os.WriteFile(path, content, 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path, content
}

// The stored sequence started at 1000, and has issued three numbers in steps of 5.
func TestStoredSequenceIsContinued(t *testing.T) {
	t.Parallel()
	path, _ := copyFixture(t, "sequence-1")
	checkRun(t, ops.Sequence{Start: 1000, Step: 5, State: path}, &source{[]string{"1,w,x,0\n"}, 1}, []string{"1015,1,w,x,0\n"})
}

func newFixtureAggregate(t *testing.T) ops.Aggregate {
	return newAggregate(t, ops.Resources{}, true, []referenceAggregate{
		{expression: "SUM(amount)"}, {expression: "COUNT(*)"}, {expression: "MAX(amount)"}, {expression: "FIRST(note)"},
		{expression: "MEDIAN(amount)"}, {expression: "COUNT(DISTINCT note)"}, {expression: "STDDEV(amount)"},
	})
}

// mondaySales is the batch "monday" of the stored totals.
var mondaySales = []sale{{key: "a", amount: "1.50", note: "ant"}, {key: "a", amount: "3.5", note: "bee"}, {amount: "100000000000000000000"}}

func TestStoredTotalsAreRead(t *testing.T) {
	t.Parallel()
	path, _ := copyFixture(t, "totals-1")
	addBatch(t, newFixtureAggregate(t), path, "monday", newSalesSource(mondaySales, 10))
	actual, _ := addBatch(t, newFixtureAggregate(t), path, "tuesday", newSalesSource([]sale{{key: "a", amount: "2.5", note: "bee"}}, 10))
	expected := []string{"a,7.50,3,3.5,ant,2.5,2,1\n", ",100000000000000000000,1,100000000000000000000,,100000000000000000000,0,0\n"}
	if !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

// newFixtureLookup returns a lookup with an empty table, so every match comes from the cache.
func newFixtureLookup(t *testing.T, path string) ops.Lookup {
	return ops.Lookup{
		Table: newRangeSource(nil, 1), Keys: newKeys("key"), Return: []string{"name"},
		On:    parseLookupCondition(t, referenceCondition{text: "low <= amount AND (ISNULL(high) OR amount < high)"}),
		Cache: &ops.LookupCache{Path: path, Stamp: "sample"},
	}
}

var rangeLookupSales = []sale{{key: "a", amount: "0.5"}, {key: "a", amount: "8"}, {key: "a", amount: "1000"}, {key: "b", amount: "1"}}

// The stored table has the ranges b0 to b9 for the key a. Each has width 1, except the last, which is open-ended.
func TestStoredLookupCacheIsRead(t *testing.T) {
	t.Parallel()
	path, _ := copyFixture(t, "lookup-cache-1")
	op := newFixtureLookup(t, path)
	defer op.Cache.Close()
	checkRun(t, op, newSalesSource(rangeLookupSales, 10), []string{"a,0.5,,0,b0\n", "a,8,,0,b8\n", "a,1000,,0,b9\n", "b,1,,0,\n"})
}

func TestCorruptStoredFileIsAnError(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(path string) error{
		"sequence-1": func(path string) error {
			_, err := ops.Sequence{State: path}.Run(t.Context(), &source{[]string{"1,w,x,0\n"}, 1}, new(sink))
			return err
		},
		"totals-1": func(path string) error {
			totals, err := ops.OpenTotals(path, false)
			if err == nil {
				totals.Close()
			}
			return err
		},
		"lookup-cache-1": func(path string) error {
			op := newFixtureLookup(t, path)
			defer op.Cache.Close()
			_, err := op.Run(context.Background(), newSalesSource(rangeLookupSales, 10), new(sink))
			return err
		},
	} {
		path, content := copyFixture(t, name)
		for i := 0; i < len(content); i += 3 {
			flipped := slices.Clone(content)
			flipped[i] ^= 0x10
			for _, damaged := range [][]byte{flipped, content[:max(i, 1)]} {
				if err := os.WriteFile(path, damaged, 0o666); err != nil {
					t.Fatal(err)
				}
				if err := open(path); err == nil || !strings.Contains(err.Error(), "is damaged") {
					t.Fatalf("%s, modified or truncated at byte %d, gave the error %v", name, i, err)
				}
			}
		}
	}
}
