package ops_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/ops"
)

// computeJoin is the reference join on key. It also returns the stream's unmatched records.
func computeJoin(kind ops.JoinType, stream, master []sale) (records, unmatched []string) {
	matched := make([]bool, len(master))
	tail := func(m sale) string { return strings.TrimPrefix(m.formatFields(), m.key) + "\n" }
	for _, s := range stream {
		before := len(records)
		for i, m := range master {
			if s.key != "" && s.key == m.key {
				records = append(records, s.formatFields()+tail(m))
				matched[i] = true
			}
		}
		if len(records) == before {
			unmatched = append(unmatched, s.formatFields()+"\n")
			if kind&ops.Left != 0 {
				records = append(records, s.formatFields()+",,,\n")
			}
		}
	}
	for i, m := range master {
		if !matched[i] && kind&ops.Right != 0 {
			records = append(records, m.key+",,,"+tail(m))
		}
	}
	return records, unmatched
}

func checkJoin(t rapid.TB, op ops.Join, stream, master []sale, recordsPerBlock int) (spilled bool) {
	var unmatched sink
	src, table := newSalesSource(stream, recordsPerBlock), newSalesSource(master, recordsPerBlock)
	op.Master, op.Keys, op.Unmatched = table, newKeys("key"), &unmatched
	stream, badInStream := splitValid(stream, false)
	master, badInMaster := splitValid(master, false)
	expected, expectedUnmatched := computeJoin(op.Type, stream, master)
	spilled = checkRun(t, op, src, expected)
	if !slices.Equal(unmatched.records, expectedUnmatched) {
		t.Fatalf("got %d unmatched records, expected %d", len(unmatched.records), len(expectedUnmatched))
	}
	src.checkRejected(t, badInStream)
	table.checkRejected(t, badInMaster)
	return spilled
}

func TestJoinMatchesNestedLoops(t *testing.T) {
	t.Parallel()
	checkWithSpills(t, func(t *rapid.T, r ops.Resources) bool {
		distribution := drawSalesDistribution(t)
		master := distribution.drawSales(t, 300, 0, 1, 20)
		distribution.IsSkewed = rapid.Bool().Draw(t, "skewed stream")
		stream := distribution.drawSales(t, 150, 0, 1, 20)
		op := ops.Join{Resources: r, Type: ops.JoinType(rapid.IntRange(0, 3).Draw(t, "type")), Sorted: rapid.Bool().Draw(t, "sorted")}
		if op.Sorted {
			stream, master = sortByKey(stream), sortByKey(master)
		}
		return checkJoin(t, op, stream, master, drawBlockSize(t))
	})
}

// One record's matches exceed both a worker's output buffer and the merge join's memory.
func TestJoinWithOneHugeKey(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	master := sortByKey(salesDistribution{KeyCount: 40, AmountCount: 50, IsSkewed: true, HasLongNotes: true}.generateSales(random, 20000))
	stream := sortByKey([]sale{{key: "k0"}, {key: "most"}, {key: "most"}, {key: "other"}, {}})
	for _, cache := range []int64{0, 1 << 20, 10 << 10} {
		for _, sorted := range []bool{false, true} {
			checkJoin(t, ops.Join{CacheSize: cache, WorkDir: t.TempDir(), Type: ops.Full, Sorted: sorted}, stream, master, 500)
		}
	}
}

// The master needs several partitions, and each stream block exceeds the row limit of a spilled block.
func TestSpilledJoinOfManyKeys(t *testing.T) {
	t.Parallel()
	const n = 40000
	var stream, master, expected []string
	for i := range n {
		stream, master = append(stream, fmt.Sprintf("k%d\n", 7*i%n*2)), append(master, fmt.Sprintf("k%d,%d\n", i, i))
		if key := 7 * i % n * 2; key < n {
			expected = append(expected, fmt.Sprintf("k%d,%d\n", key, key))
		}
	}
	for i := 1; i < n; i += 2 {
		expected = append(expected, master[i])
	}
	op := ops.Join{
		CacheSize: 100 << 10, WorkDir: t.TempDir(),
		Master: newCSVSource("key,value\n", master, 1000), Keys: newKeys("key"), Type: ops.Right,
	}
	if !checkRun(t, op, newCSVSource("key\n", stream, 30000), expected) {
		t.Error("nothing spilled")
	}
}
