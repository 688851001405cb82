package stats

import (
	"slices"
	"testing"
)

func TestSumCountsUsesPipelineInputsAndOutputs(t *testing.T) {
	stages := []Stage{
		{Pipeline: "own ends", Source: true, Read: 10, Written: 9, Rejected: 1},
		{Pipeline: "other ends", Read: 200, Written: 200},
		{Pipeline: "own ends", Read: 9, Written: 9, Delivered: 9},
		{Pipeline: "other ends", Read: 200, Written: 100},
		{Pipeline: "failed", Source: true, Read: 3000, Written: 3000},
		{Pipeline: "failed", Read: 3000, Written: 2000, Failed: true},
	}
	if actual, expected := SumCounts(stages), (Counts{Read: 3210, Written: 109, Rejected: 1}); actual != expected {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestFoldStagesPreservesCounts(t *testing.T) {
	a, b := Stage{Command: "a", Read: 1}, Stage{Command: "b", Read: 10}
	if actual, expected := FoldStages([]Stage{a, a, a, b, b}, 2), []Stage{{Command: "a", Read: 2}, a, {Command: "b", Read: 20}}; !slices.Equal(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}
