package ops_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
)

// computeRank is the reference rank: by amount, and then by note if r has two keys.
func computeRank(r ops.Rank, sales []sale) (records []string) {
	// Comparing big.Rat values allocates, so each amount is replaced by its ordinal.
	numbers := map[string]*big.Rat{}
	for _, s := range sales {
		if s.amount != "" && numbers[s.amount] == nil {
			numbers[s.amount] = parseRat(s.amount)
		}
	}
	sorted := slices.SortedFunc(maps.Keys(numbers), func(a, b string) int { return numbers[a].Cmp(numbers[b]) })
	ordinals := map[string]int{}
	for i, amount := range sorted {
		ordinals[amount] = i
		if i > 0 && numbers[amount].Cmp(numbers[sorted[i-1]]) == 0 {
			ordinals[amount] = ordinals[sorted[i-1]]
		}
	}
	compareByKey := func(key record.Key, a, b string, compare func(a, b string) int) int {
		switch {
		case a == "" || b == "":
			return compareSaleKeys(a, b)
		case (key.Order == record.Ascending) == r.Bottom:
			return compare(b, a)
		}
		return compare(a, b)
	}
	compareSales := func(a, b sale) int {
		order := compareByKey(r.Keys[0], a.amount, b.amount, func(a, b string) int { return cmp.Compare(ordinals[a], ordinals[b]) })
		if order == 0 && len(r.Keys) > 1 {
			return compareByKey(r.Keys[1], a.note, b.note, cmp.Compare)
		}
		return order
	}
	groups := [][]sale{sales}
	if len(r.Groups) > 0 {
		groups = groupByKey(sales)
	}
	for _, group := range groups {
		slices.SortStableFunc(group, compareSales)
		rank := 0
		for i, s := range group {
			if i == 0 || compareSales(group[i-1], s) != 0 {
				rank = i + 1
			}
			if i < r.N || r.Ties && rank <= r.N {
				records = append(records, fmt.Sprintf("%s,%d\n", s.formatFields(), rank))
			}
		}
	}
	return records
}

func TestRankMatchesReference(t *testing.T) {
	t.Parallel()
	checkWithSpills(t, func(t *rapid.T, r ops.Resources) bool {
		sales := drawSalesDistribution(t).drawSales(t, 2000, 0, 1, 30)
		op := ops.Rank{
			Resources: r, Keys: newKeys("amount", "note")[:rapid.IntRange(1, 2).Draw(t, "rank keys")],
			Groups: newKeys("key")[rapid.IntRange(0, 1).Draw(t, "ungrouped"):],
			N:      rapid.SampledFrom([]int{3, 1, 2, 17, 400, 1 << 40}).Draw(t, "n"),
			Bottom: rapid.Bool().Draw(t, "bottom"), Ties: rapid.Bool().Draw(t, "ties"),
		}
		for i := range op.Keys {
			op.Keys[i].Order = rapid.SampledFrom([]record.Direction{0, record.Ascending, record.Descending}).Draw(t, "direction")
		}
		accepted, bad := splitValid(sales, true)
		src := newSalesSource(sales, drawBlockSize(t))
		if len(bad) == 0 && rapid.Bool().Draw(t, "empty sample") {
			src.table.Sample.Reset()
		}
		spilled := checkRun(t, op, src, computeRank(op, accepted))
		src.checkRejected(t, bad)
		return spilled
	})
}
