package ops_test

import (
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/ops/expr"
)

// A rangeRow is a row of a lookup table.
type rangeRow struct {
	key, name string
	low, high *big.Rat // nil for null
}

// A referenceCondition is one term of a lookup condition, with its reference implementation.
type referenceCondition struct {
	text        string
	isSatisfied func(b rangeRow, amount *big.Rat) bool
}

func (c referenceCondition) GoString() string { return c.text }

// hasOrder reports whether a and b are not null, and a.Cmp(b) is among orders.
func hasOrder(a, b *big.Rat, orders ...int) bool {
	return a != nil && b != nil && slices.Contains(orders, a.Cmp(b))
}

var referenceConditions = []referenceCondition{
	{"low <= amount", func(b rangeRow, n *big.Rat) bool { return hasOrder(b.low, n, -1, 0) }},
	{"amount > low", func(b rangeRow, n *big.Rat) bool { return hasOrder(b.low, n, -1) }},
	{"amount < high", func(b rangeRow, n *big.Rat) bool { return hasOrder(b.high, n, 1) }},
	{"high >= amount", func(b rangeRow, n *big.Rat) bool { return hasOrder(b.high, n, 1, 0) }},
	{"amount BETWEEN low AND high", func(b rangeRow, n *big.Rat) bool { return hasOrder(b.low, n, -1, 0) && hasOrder(b.high, n, 1, 0) }},
	{"(ISNULL(low) OR low <= amount)", func(b rangeRow, n *big.Rat) bool { return b.low == nil || hasOrder(b.low, n, -1, 0) }},
	{"(ISNULL(low) OR low < amount)", func(b rangeRow, n *big.Rat) bool { return b.low == nil || hasOrder(b.low, n, -1) }},
	{"(amount < high OR high IS NULL)", func(b rangeRow, n *big.Rat) bool { return b.high == nil || hasOrder(b.high, n, 1) }},
	{"(amount <= high OR high IS NULL)", func(b rangeRow, n *big.Rat) bool { return b.high == nil || hasOrder(b.high, n, 1, 0) }},
	{"low + 0 != amount", func(b rangeRow, n *big.Rat) bool { return hasOrder(b.low, n, -1, 1) }},
	{"lookup.high + 0 = input.amount", func(b rangeRow, n *big.Rat) bool { return b.high == nil && n == nil || hasOrder(b.high, n, 0) }},
	{"low < amount AND name != 'b0'", func(b rangeRow, n *big.Rat) bool { return hasOrder(b.low, n, -1) && b.name != "b0" }},
	{"high > amount AND amount > 0", func(b rangeRow, n *big.Rat) bool { return hasOrder(b.high, n, 1) && n.Sign() > 0 }},
}

// drawRangeRows returns a table whose keys and bounds have the same distribution as the sales.
func drawRangeRows(t *rapid.T, distribution salesDistribution) (rangeRows []rangeRow, records []string) {
	distribution.HasBadRows = false
	random, names := seeded.NewRand(t), rapid.SampledFrom([]int{1000, 1, 2}).Draw(t, "names")
	width := rapid.SampledFrom([]int64{2, 0, 100}).Draw(t, "width")
	for _, s := range distribution.drawSales(t, 200, 0, 1, 9, 70) {
		b, high := rangeRow{key: s.key, name: fmt.Sprint("b", random.IntN(names)), low: parseRat(s.amount)}, ""
		if random.IntN(10) > 0 {
			b.high = big.NewRat(random.Int64N(width+1), 1)
			if b.low != nil {
				b.high.Add(b.high, b.low)
			}
			high = b.high.FloatString(21)
		}
		if names > 2 && len(s.note) > 20 {
			b.name = s.note
		}
		rangeRows, records = append(rangeRows, b), append(records, fmt.Sprintf("%s,%s,%s,%s\n", b.key, s.amount, high, b.name))
	}
	return rangeRows, records
}

func newRangeSource(records []string, recordsPerBlock int) *salesSource {
	s := newCSVSource("key,low,high,name\n", records, recordsPerBlock)
	s.table.Sample.Append([]byte("ka,1,2.5,b0\n"))
	return s
}

// computeLookup is the reference lookup, by linear scan. It returns the records and the line numbers of bad rows.
func computeLookup(l ops.Lookup, conditions []referenceCondition, rangeRows []rangeRow, sales []sale) (records []string, bad []int64) {
	sales, bad = splitValid(sales, len(conditions) > 0)
	for _, s := range sales {
		var names []string
		var amount *big.Rat
		if len(conditions) > 0 {
			amount = parseRat(s.amount)
		}
		for _, b := range rangeRows {
			if (len(l.Keys) == 0 || b.key == s.key) && !slices.ContainsFunc(conditions, func(c referenceCondition) bool { return !c.isSatisfied(b, amount) }) {
				names = append(names, b.name)
			}
		}
		names = slices.Compact(names)
		if l.OnMultiple == ops.TakeLast {
			slices.Reverse(names)
		}
		if len(names) == 0 && l.RequireMatch || len(names) > 1 && l.OnMultiple == ops.RejectConflict {
			bad = append(bad, int64(s.line))
		} else {
			records = append(records, s.formatFields()+","+append(names, l.Default)[0]+"\n")
		}
	}
	return records, bad
}

func parseLookupCondition(t rapid.TB, conditions ...referenceCondition) *expr.Node {
	var texts []string
	for _, c := range conditions {
		texts = append(texts, c.text)
	}
	if texts == nil {
		return nil
	}
	condition, err := expr.Parse(strings.Join(texts, " AND "))
	if err != nil {
		t.Fatal(err)
	}
	return condition
}

func checkLookup(t *rapid.T, r ops.Resources, conditions []referenceCondition, sizes ...int) (spilled bool) {
	distribution := drawSalesDistribution(t)
	sales := distribution.drawSales(t, sizes...)
	rangeRows, table := drawRangeRows(t, distribution)
	op := ops.Lookup{
		Resources: r, On: parseLookupCondition(t, conditions...), Return: []string{"name"}, Default: "none", RequireMatch: rapid.Bool().Draw(t, "require"),
		OnMultiple: rapid.SampledFrom([]ops.Policy{ops.RejectConflict, ops.TakeFirst, ops.TakeLast}).Draw(t, "policy"),
	}
	if op.On == nil || rapid.Bool().Draw(t, "keyed") {
		op.Keys = newKeys("key")
	}
	expected, bad := computeLookup(op, conditions, rangeRows, sales)
	run := func(table []string) {
		src := newSalesSource(sales, drawBlockSize(t))
		op.Table = newRangeSource(table, drawBlockSize(t))
		spilled = checkRun(t, op, src, expected) || spilled
		src.checkRejected(t, bad)
	}
	run(table)
	if rapid.Bool().Draw(t, "cached") {
		path := filepath.Join(r.WorkDir, "cache")
		defer func() { _ = os.Remove(path) }()
		// The second run has an empty table, so its matches come from the cache.
		for _, table := range [][]string{table, nil} {
			op.Cache = &ops.LookupCache{Path: path}
			defer op.Cache.Close()
			run(table)
			if err := op.Cache.Commit(); err != nil {
				t.Fatal(err)
			}
		}
	}
	return spilled
}

// A cached lookup switches to a hash table after about 4,100 records, which the largest size exceeds.
func TestLookupByKeyMatchesScan(t *testing.T) {
	t.Parallel()
	checkWithSpills(t, func(t *rapid.T, r ops.Resources) bool { return checkLookup(t, r, nil, 200, 0, 1, 4500) })
}

func TestLookupByRangesMatchesScan(t *testing.T) {
	t.Parallel()
	checkWithSpills(t, func(t *rapid.T, r ops.Resources) bool {
		return checkLookup(t, r, rapid.SliceOfN(rapid.SampledFrom(referenceConditions), 1, 3).Draw(t, "conditions"), 150, 1)
	})
}
