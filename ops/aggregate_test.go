package ops_test

import (
	"encoding/csv"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/ops/expr"
)

// A referenceAggregate is an expression, with a predicate that verifies its value for a group.
type referenceAggregate struct {
	expression string
	verify     func(group []sale, actual string) bool
}

func listNonNull(group []sale, value func(sale) string) (values []string) {
	for _, s := range group {
		if value(s) != "" {
			values = append(values, value(s))
		}
	}
	return values
}

func listAmounts(group []sale) []string {
	return listNonNull(group, func(s sale) string { return s.amount })
}
func listNotes(group []sale) []string {
	return listNonNull(group, func(s sale) string { return s.note })
}

// sortAmounts returns the non-null amounts of group in ascending order.
func sortAmounts(group []sale) (numbers []*big.Rat) {
	for _, amount := range listAmounts(group) {
		numbers = append(numbers, parseRat(amount))
	}
	slices.SortFunc(numbers, (*big.Rat).Cmp)
	return numbers
}

func sumRats(numbers []*big.Rat) *big.Rat {
	sum := new(big.Rat)
	for _, n := range numbers {
		sum.Add(sum, n)
	}
	return sum
}

// computeSum formats the sum with the largest scale of any amount.
func computeSum(group []sale) string {
	scale := -1
	for _, amount := range listAmounts(group) {
		_, fraction, _ := strings.Cut(amount, ".")
		scale = max(scale, len(fraction))
	}
	if scale < 0 {
		return ""
	}
	return sumRats(sortAmounts(group)).FloatString(scale)
}

func computeMean(numbers []*big.Rat) *big.Rat {
	sum := sumRats(numbers)
	return sum.Quo(sum, big.NewRat(int64(len(numbers)), 1))
}

func computeVariance(numbers []*big.Rat) *big.Rat {
	mean, sum := computeMean(numbers), new(big.Rat)
	for _, n := range numbers {
		distance := new(big.Rat).Sub(n, mean)
		sum.Add(sum, distance.Mul(distance, distance))
	}
	return sum.Quo(sum, big.NewRat(int64(max(len(numbers)-1, 1)), 1))
}

func computeDeviation(numbers []*big.Rat) *big.Rat {
	square := new(big.Float).SetPrec(1000).SetRat(computeVariance(numbers))
	root, _ := square.Sqrt(square).Rat(nil)
	return root
}

func newPercentileFunc(percent int) func([]*big.Rat) *big.Rat {
	return func(numbers []*big.Rat) *big.Rat {
		hundredths := min(max(percent*(len(numbers)+1), 100), 100*len(numbers))
		low, high := numbers[hundredths/100-1], numbers[(hundredths+99)/100-1]
		step := new(big.Rat).Sub(high, low)
		return step.Add(low, step.Mul(step, big.NewRat(int64(hundredths%100), 100)))
	}
}

func matchExactly(expected func([]sale) string) func([]sale, string) bool {
	return func(group []sale, actual string) bool { return actual == expected(group) }
}

// matchWithin accepts a number that differs from expected(sorted amounts) by at most margin.
func matchWithin(margin string, expected func([]*big.Rat) *big.Rat) func([]sale, string) bool {
	return func(group []sale, actual string) bool {
		numbers := sortAmounts(group)
		if len(numbers) == 0 || actual == "" {
			return len(numbers) == 0 && actual == ""
		}
		distance := new(big.Rat).Sub(parseRat(actual), expected(numbers))
		return distance.Abs(distance).Cmp(parseRat(margin)) <= 0
	}
}

// matchInputFormat also requires the number to be the exact text of one of the amounts.
func matchInputFormat(verify func([]sale, string) bool) func([]sale, string) bool {
	return func(group []sale, actual string) bool {
		return verify(group, actual) && (actual == "" || slices.Contains(listAmounts(group), actual))
	}
}

func sortTexts(values []string) []string { return slices.Sorted(slices.Values(values)) }

func getFirstText(values []string) string { return append(values, "")[0] }
func getLastText(values []string) string  { return append([]string{""}, values...)[len(values)] }

func filterByNote(group []sale, note string) []sale {
	return slices.DeleteFunc(slices.Clone(group), func(s sale) bool { return s.note != note })
}

const roundingTolerance = "0.0000000000005"

var referenceAggregates = []referenceAggregate{
	{"SUM(amount)", matchExactly(computeSum)},
	{"SUM(amount, note = 'ant')", matchExactly(func(g []sale) string { return computeSum(filterByNote(g, "ant")) })},
	{"COUNT(*)", matchExactly(func(g []sale) string { return fmt.Sprint(len(g)) })},
	{"COUNT(*, note = 'bee')", matchExactly(func(g []sale) string { return fmt.Sprint(len(filterByNote(g, "bee"))) })},
	{"COUNT(amount)", matchExactly(func(g []sale) string { return fmt.Sprint(len(listAmounts(g))) })},
	{"COUNT(DISTINCT note)", matchExactly(func(g []sale) string { return fmt.Sprint(len(slices.Compact(sortTexts(listNotes(g))))) })},
	{"COUNT(DISTINCT amount + 0)", matchExactly(func(g []sale) string {
		return fmt.Sprint(len(slices.CompactFunc(sortAmounts(g), func(a, b *big.Rat) bool { return a.Cmp(b) == 0 })))
	})},
	{"MIN(amount)", matchInputFormat(matchWithin("0", func(n []*big.Rat) *big.Rat { return n[0] }))},
	{"MAX(amount)", matchInputFormat(matchWithin("0", func(n []*big.Rat) *big.Rat { return n[len(n)-1] }))},
	{"MIN(note)", matchExactly(func(g []sale) string { return getFirstText(sortTexts(listNotes(g))) })},
	{"MAX(note)", matchExactly(func(g []sale) string { return getLastText(sortTexts(listNotes(g))) })},
	{"FIRST(note)", matchExactly(func(g []sale) string { return getFirstText(listNotes(g)) })},
	{"LAST(amount)", matchExactly(func(g []sale) string { return getLastText(listAmounts(g)) })},
	{"LAST(line, note = 'ant')", matchExactly(func(g []sale) string {
		return getLastText(listNonNull(filterByNote(g, "ant"), func(s sale) string { return fmt.Sprint(s.line) }))
	})},
	{"note", matchExactly(func(g []sale) string { return getFirstText(listNotes(g[max(len(g)-1, 0):])) })},
	{"AVG(amount)", matchWithin(roundingTolerance, computeMean)},
	{"VARIANCE(amount)", matchWithin(roundingTolerance, computeVariance)},
	{"STDDEV(amount)", matchWithin(roundingTolerance, computeDeviation)},
	{"MEDIAN(amount)", matchWithin("0", newPercentileFunc(50))},
	{"PERCENTILE(amount, 0)", matchWithin("0", newPercentileFunc(0))},
	{"PERCENTILE(amount, 93)", matchWithin("0", newPercentileFunc(93))},
	{"PERCENTILE(amount, 100)", matchWithin("0", newPercentileFunc(100))},
}

// drawAggregates always includes SUM(amount), so that every selection rejects the same rows.
func drawAggregates(t *rapid.T) []referenceAggregate {
	return append(referenceAggregates[:1:1], rapid.SliceOfN(rapid.SampledFrom(referenceAggregates), 1, 8).Draw(t, "aggregates")...)
}

func (a referenceAggregate) GoString() string { return a.expression }

func newAggregate(t rapid.TB, r ops.Resources, grouped bool, aggregates []referenceAggregate) ops.Aggregate {
	op := ops.Aggregate{Resources: r}
	if grouped {
		op.Groups = newKeys("key")
	}
	for i, a := range aggregates {
		output, err := expr.ParseAssignment(fmt.Sprintf("out%d = %s", i, a.expression))
		if err != nil {
			t.Fatal(err)
		}
		op.Outputs = append(op.Outputs, output)
	}
	return op
}

func checkAggregates(t rapid.TB, records []string, sales []sale, grouped bool, aggregates []referenceAggregate) {
	groups := [][]sale{sales}
	if grouped {
		groups = groupByKey(sales)
	}
	actual, err := csv.NewReader(strings.NewReader(strings.Join(records, ""))).ReadAll()
	if err != nil || len(actual) != len(groups) {
		t.Fatalf("got %d groups and the error %v, expected %d", len(actual), err, len(groups))
	}
	for i, group := range groups {
		values := actual[i]
		if grouped {
			values = values[1:]
			if actual[i][0] != group[0].key {
				t.Fatalf("group %d is %q, expected %q", i, actual[i][0], group[0].key)
			}
		}
		for j, a := range aggregates {
			if !a.verify(group, values[j]) {
				t.Fatalf("%s of group %d is %.80q, with the amounts %.20q", a.expression, i, values[j], listAmounts(group))
			}
		}
	}
}

func TestAggregateMatchesReference(t *testing.T) {
	t.Parallel()
	checkWithSpills(t, func(t *rapid.T, r ops.Resources) bool {
		sales, aggregates := drawSalesDistribution(t).drawSales(t, 700, 0, 1, 30), drawAggregates(t)
		grouped := rapid.IntRange(0, 4).Draw(t, "grouping") < 4
		op := newAggregate(t, r, grouped, aggregates)
		op.Sorted = rapid.Bool().Draw(t, "sorted")
		if op.Sorted {
			sales = sortByKey(sales)
		}
		src := newSalesSource(sales, drawBlockSize(t))
		records, spilled := runOperation(t, op, src)
		accepted, bad := splitValid(sales, true)
		checkAggregates(t, records, accepted, grouped, aggregates)
		src.checkRejected(t, bad)
		checkRun(t, newAggregate(t, ops.Resources{Threads: 1}, grouped, aggregates), newSalesSource(sales, 1000), records)
		return spilled
	})
}

// addBatch runs an aggregate with the totals at path, and commits them.
func addBatch(t rapid.TB, op ops.Aggregate, path, batch string, src *salesSource) (records []string, spilled bool) {
	totals, err := ops.OpenTotals(path, false)
	if err != nil {
		t.Fatal(err)
	}
	defer totals.Close()
	op.State, op.Batch = totals, batch
	records, spilled = runOperation(t, op, src)
	if err := totals.Commit(); err != nil {
		t.Fatal(err)
	}
	return records, spilled
}

func TestIncrementalBatchesMatchSingleRun(t *testing.T) {
	t.Parallel()
	checkWithSpills(t, func(t *rapid.T, r ops.Resources) (spilled bool) {
		path := filepath.Join(r.WorkDir, "totals")
		defer func() { _ = os.Remove(path) }()
		sales, aggregates, grouped := drawSalesDistribution(t).drawSales(t, 400, 2, 30), drawAggregates(t), rapid.IntRange(0, 4).Draw(t, "grouping") < 4
		ends := append(rapid.SliceOfN(rapid.IntRange(0, len(sales)), 1, 2).Draw(t, "ends"), len(sales))
		slices.Sort(ends)
		from := 0
		for batch, to := range ends {
			expected, _ := runOperation(t, newAggregate(t, ops.Resources{}, grouped, aggregates), newSalesSource(sales[:to], 1000))
			for range rapid.IntRange(1, 2).Draw(t, "attempts") {
				op := newAggregate(t, drawResources(t, r.WorkDir), grouped, aggregates)
				actual, spills := addBatch(t, op, path, fmt.Sprint(batch), newSalesSource(sales[from:to], drawBlockSize(t)))
				spilled = spilled || spills
				if !slices.Equal(actual, expected) {
					t.Fatalf("after batch %d got\n%.300q, expected\n%.300q", batch, strings.Join(actual, ""), strings.Join(expected, ""))
				}
			}
			from = to
		}
		return spilled
	})
}

// The groups are flushed many times, and some flushes spill, while other workers read ahead.
func TestSortedAggregateWithManyFlushes(t *testing.T) {
	t.Parallel()
	sales := sortByKey(salesDistribution{KeyCount: 100000, AmountCount: 2000}.generateSales(rand.New(rand.NewPCG(1, 2)), 20000))
	aggregates := []referenceAggregate{referenceAggregates[0], referenceAggregates[5], referenceAggregates[11], referenceAggregates[12]}
	for _, cache := range []int64{0, 20 << 10} {
		op := newAggregate(t, ops.Resources{Threads: 4, CacheSize: cache, WorkDir: t.TempDir()}, true, aggregates)
		op.Sorted = true
		records, spilled := runOperation(t, op, newSalesSource(sales, 300))
		checkAggregates(t, records, sales, true, aggregates)
		if spilled && cache == 0 {
			t.Error("spilled with the default cache")
		}
	}
}

// Numbers printed from floats have many digits at many scales, so their sums overflow 64 bits, and then 128.
func TestSumsOfManyScalesAreExact(t *testing.T) {
	t.Parallel()
	checkWithSpills(t, func(t *rapid.T, r ops.Resources) bool {
		random, scales := seeded.NewRand(t), rapid.SampledFrom([]int{3, 19, 40}).Draw(t, "scales")
		negative := rapid.SampledFrom([]int{0, 50, 100}).Draw(t, "percent negative")
		sales := make([]sale, rapid.IntRange(1, 600).Draw(t, "rows"))
		for i := range sales {
			coef := random.Int64() >> rapid.SampledFrom([]int{0, 0, 10, 60}).Draw(t, "shift")
			if random.IntN(100) < negative {
				coef = -coef
			}
			sales[i] = sale{key: fmt.Sprint("k", random.IntN(3)), amount: exact.New(coef, random.IntN(scales)).String()}
		}
		aggregates := []referenceAggregate{{"SUM(amount)", func(group []sale, actual string) bool { return actual == computeSum(group) }}}
		records, spilled := runOperation(t, newAggregate(t, r, true, aggregates), newSalesSource(sales, drawBlockSize(t)))
		checkAggregates(t, records, sales, true, aggregates)
		return spilled
	})
}
