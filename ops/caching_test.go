package ops_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
)

type cachingOperation interface {
	operation
	ops.Estimator
}

// newCachingFactories returns a factory for each caching operation. sales must be sorted, and is also the second input.
func newCachingFactories(t *testing.T, sales []sale) map[string]func(ops.Resources) cachingOperation {
	key := newKeys("key")
	master := slices.Clone(sales)
	for i := range master {
		if master[i].key != "" && i%3 > 0 {
			master[i].key += "-"
		}
	}
	masterRecords := formatSales(sortByKey(master))
	tableRecords := formatSales(sales)
	aggregate := func(sorted bool) func(ops.Resources) cachingOperation {
		return func(r ops.Resources) cachingOperation {
			op := newAggregate(t, r, true, []referenceAggregate{{expression: "SUM(amount)"}, {expression: "MAX(note)"}, {expression: "MEDIAN(amount)"}})
			op.Sorted = sorted
			return op
		}
	}
	join := func(kind ops.JoinType, sorted bool) func(ops.Resources) cachingOperation {
		return func(r ops.Resources) cachingOperation {
			return ops.Join{Resources: r, Master: newSourceOfRecords(masterRecords, 500), Keys: key, Type: kind, Sorted: sorted}
		}
	}
	lookup := func(conditions ...referenceCondition) func(ops.Resources) cachingOperation {
		return func(r ops.Resources) cachingOperation {
			return ops.Lookup{Resources: r, Table: newSourceOfRecords(tableRecords, 500), Keys: key, On: parseLookupCondition(t, conditions...), OnMultiple: ops.TakeLast}
		}
	}
	return map[string]func(ops.Resources) cachingOperation{
		"sort": func(r ops.Resources) cachingOperation {
			return ops.Sort{Resources: r, Keys: newKeys("amount")}
		},
		"rank": func(r ops.Resources) cachingOperation {
			return ops.Rank{Resources: r, Keys: newKeys("amount"), Groups: key, N: 2}
		},
		"aggregate": aggregate(false), "sorted aggregate": aggregate(true),
		"inner join": join(ops.Inner, false), "full join": join(ops.Full, false),
		"inner merge": join(ops.Inner, true), "full merge": join(ops.Full, true),
		"lookup": lookup(), "range lookup": lookup(referenceCondition{text: "lookup.amount <= input.amount"}),
	}
}

func generateSortedSales(n int) []sale {
	return sortByKey(salesDistribution{KeyCount: n, AmountCount: 2000}.generateSales(rand.New(rand.NewPCG(1, 2)), n))
}

func TestEstimateIsSufficientAndTight(t *testing.T) {
	t.Parallel()
	for _, n := range []int{300, 12000} {
		sales := generateSortedSales(n)
		records := formatSales(sales)
		for name, newOperation := range newCachingFactories(t, sales) {
			t.Run(fmt.Sprint(name, " of ", n), func(t *testing.T) {
				r := ops.Resources{WorkDir: t.TempDir()}
				size, err := newOperation(r).Estimate(context.Background(), newSourceOfRecords(records, 500), 0)
				if err != nil {
					t.Fatal(err)
				}
				r.CacheSize = size
				expected, spilled := runOperation(t, newOperation(r), newSourceOfRecords(records, 700))
				if spilled {
					t.Errorf("spilled with the estimate, %d", size)
				}
				r.CacheSize = size * 2 / 3
				if !checkRun(t, newOperation(r), newSourceOfRecords(records, 700), expected) {
					t.Errorf("did not spill with two thirds of the estimate, %d", size)
				}
			})
		}
	}
}

var errInjected = errors.New("injected failure")

// A failingSink fails once, after remainingCalls calls. Each later call makes remainingCalls less than -1.
type failingSink struct{ remainingCalls int }

func (s *failingSink) Begin(*record.Table) error { return s.Write(nil) }

func (s *failingSink) Write(*record.Block) error {
	s.remainingCalls--
	if s.remainingCalls == -1 {
		return errInjected
	}
	return nil
}

func TestNothingIsWrittenAfterAFailure(t *testing.T) {
	t.Parallel()
	sales := generateSortedSales(6000)
	for i := range sales {
		sales[i].note = strings.Repeat("n", 300) // so that the output takes several blocks
	}
	records := formatSales(sales)
	for name, newOperation := range newCachingFactories(t, sales) {
		for _, cache := range []int64{0, 200 << 10} {
			r := ops.Resources{CacheSize: cache, WorkDir: t.TempDir()}
			for calls := range 2 {
				dst := &failingSink{calls}
				if _, err := newOperation(r).Run(context.Background(), newSourceOfRecords(records, 500), dst); !errors.Is(err, errInjected) || dst.remainingCalls != -1 {
					t.Errorf("%s in %d bytes: got the error %v, and %d calls after it", name, cache, err, -1-dst.remainingCalls)
				}
			}
			src := newSourceOfRecords(records, 500)
			src.finalErr = errInjected
			if _, err := newOperation(r).Run(context.Background(), src, new(sink)); !errors.Is(err, errInjected) {
				t.Errorf("%s in %d bytes: got the error %v from a source that failed", name, cache, err)
			}
		}
	}
}

func TestCachingFailsWithoutAWorkDirectory(t *testing.T) {
	t.Parallel()
	sales, file := generateSortedSales(2000), filepath.Join(t.TempDir(), "file")
	records := formatSales(sales)
	if err := os.WriteFile(file, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	for name, newOperation := range newCachingFactories(t, sales) {
		_, err := newOperation(ops.Resources{CacheSize: 16, WorkDir: file}).Run(context.Background(), newSourceOfRecords(records, 500), new(sink))
		if err == nil || !strings.Contains(err.Error(), "work file in "+file) {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
}
