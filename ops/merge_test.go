package ops_test

import (
	"context"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
)

type sources struct {
	all                      []*source
	openCount, peakOpenCount int
}

func drawSources(t *rapid.T, parts [][]row) *sources {
	s := new(sources)
	for _, part := range parts {
		s.all = append(s.all, drawSource(t, part))
	}
	return s
}

func (s *sources) Table() *record.Table { return s.all[0].Table() }
func (s *sources) Len() int             { return len(s.all) }

func (s *sources) Open(i int) (record.Source, func(), error) {
	s.openCount++
	s.peakOpenCount = max(s.peakOpenCount, s.openCount)
	return s.all[i], func() { s.openCount-- }, nil
}

func TestMergeEqualsAStableSortOfItsSources(t *testing.T) {
	t.Parallel()
	checkWithSpills(t, func(t *rapid.T, resources ops.Resources) bool {
		parts, expected := drawSortedParts(t, 40)
		slices.SortStableFunc(expected, compareNumbers)
		merge := ops.Merge{Resources: resources, Keys: numberKey, MaxOpen: rapid.IntRange(2, 9).Draw(t, "open")}
		in, actual := drawSources(t, parts), new(sink)
		result, err := merge.Run(context.Background(), in, actual)
		if err != nil || !slices.Equal(actual.records, listTexts(expected)) || in.openCount != 0 || in.peakOpenCount > merge.MaxOpen {
			t.Fatalf("%v; got %d records of %d, with %d sources open at once and %d at the end", err, len(actual.records), len(expected), in.peakOpenCount, in.openCount)
		}
		return result.Spilled > 0
	})
}

func TestCollectMatchesReferenceInEveryMode(t *testing.T) {
	t.Parallel()
	checkWithSpills(t, func(t *rapid.T, resources ops.Resources) bool {
		parts, rows := drawSortedParts(t, 6)
		mode := rapid.SampledFrom([]ops.MergeMode{ops.Sequential, ops.Sorted, ops.Concurrent}).Draw(t, "mode")
		ctx, actual := context.Background(), new(sink)
		collector := ops.Collect{Resources: resources, Mode: mode, Keys: numberKey}.Start(ctx, actual)
		defer collector.Close()
		var writers errgroup.Group
		for i, src := range drawSources(t, parts).all {
			writers.Go(func() error {
				_, err := ops.Copy{}.Run(ctx, src, collector.Sink(ops.Part{Number: i + 1}))
				return err
			})
		}
		if err := writers.Wait(); err != nil {
			t.Fatal(err)
		}
		result, err := collector.Prepare()
		if mode == ops.Sorted {
			slices.SortStableFunc(rows, compareNumbers)
		}
		expected := listTexts(rows)
		if mode == ops.Concurrent {
			slices.Sort(expected)
			slices.Sort(actual.records)
		}
		if err != nil || !slices.Equal(actual.records, expected) {
			t.Fatalf("%v; got %d records, expected %d", err, len(actual.records), len(expected))
		}
		return result.Spilled > 0
	})
}
