package cli

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/ops"
)

func (f *sharedFlags) defineEstimateFlags(set *pflag.FlagSet, cachedData string) {
	set.BoolVar(&f.estimate, "estimate", false, "print the cache size that avoids spilling, and write no output")
	set.Var(&f.estimateRows, "estimate-rows", "estimate the cache size for `N` records, using "+cachedData+" as a sample")
}

// IsEstimating reports whether the command only prints a cache size estimate.
func (s *Session) IsEstimating() bool { return s.flags.estimate || s.HasFlag("estimate-rows") }

// A CachingOperation is an operation that can estimate its cache size.
type CachingOperation interface {
	Operation
	ops.Estimator
}

// RunOrEstimate calls RunOperation or, if the flags ask for an estimate, prints it and writes no target or state.
func (s *Session) RunOrEstimate(op CachingOperation) error {
	if !s.IsEstimating() {
		return s.RunOperation(op)
	}
	if s.HasFlag("estimate-rows") && s.flags.estimateRows < 1 {
		return NewUsageError("--estimate-rows must be 1 or more", "")
	}
	src, err := s.OpenInput()
	if err != nil {
		return err
	}
	size, err := op.Estimate(s.Context, src, int64(s.flags.estimateRows))
	if err != nil {
		return err
	}
	// Round up to a unit that leaves a value of at least 20, so that rounding adds at most 5%.
	unit := int64(1)
	for size >= 20*1024*unit {
		unit *= 1024
	}
	rounded := Size((size + unit - 1) / unit * unit)
	_, err = fmt.Println(rounded.String())
	return err
}
