package ops_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/ops"
)

// Adding a distinct count disables the number list, so the multiset path serves as the reference.
func TestPercentileFastPathMatchesMultisetPath(t *testing.T) {
	t.Parallel()
	edges := []string{"999999999999.999999", "-999999999999.999999", "0.000001", "-0.000001", "0", "0.00", "1.5", "1.50", "-1.5", "-1.50", ""}
	unpacked := []string{"1000000000000", "-1000000000000.5", "0.1234567", "-9223372036854775808", "123456789012345678901234567890"}
	checkWithSpills(t, func(t *rapid.T, r ops.Resources) bool {
		random, spread := seeded.NewRand(t), rapid.SampledFrom([]int{2, 50, 1e6}).Draw(t, "spread")
		sales := make([]sale, rapid.IntRange(1, 1500).Draw(t, "rows"))
		groups := rapid.SampledFrom([]int{1, 5, 400}).Draw(t, "groups")
		for i := range sales {
			sales[i] = sale{key: fmt.Sprintf("k%03d", random.IntN(groups)), amount: fmt.Sprintf("%d%s", random.IntN(spread)-spread/3, []string{"", ".0", ".25"}[random.IntN(3)])}
			if random.IntN(10) == 0 {
				sales[i].amount = edges[random.IntN(len(edges))]
			}
		}
		if rapid.Bool().Draw(t, "has an unpackable number") {
			sales[random.IntN(len(sales))].amount = rapid.SampledFrom(unpacked).Draw(t, "unpackable number")
		}
		aggregates := []referenceAggregate{{expression: "MEDIAN(amount)"}, {expression: fmt.Sprintf("PERCENTILE(amount, %d)", rapid.IntRange(0, 100).Draw(t, "percent"))}}
		op := newAggregate(t, r, true, aggregates)
		op.Sorted = rapid.Bool().Draw(t, "sorted")
		if op.Sorted {
			sales = sortByKey(sales)
		}
		actual, spilled := runOperation(t, op, newSalesSource(sales, drawBlockSize(t)))
		expected, _ := runOperation(t, newAggregate(t, ops.Resources{}, true, append(aggregates, referenceAggregate{expression: "COUNT(DISTINCT key)"})), newSalesSource(sales, 1000))
		for i := range expected {
			expected[i] = strings.TrimSuffix(expected[i], ",1\n") + "\n"
		}
		if !slices.Equal(actual, expected) {
			t.Fatalf("got\n%.300q, expected\n%.300q", actual, expected)
		}
		return spilled
	})
}
