package ops

import (
	"context"
	"fmt"

	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/ops/internal/aggregate"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
)

// IncrementalAggregate is an [Aggregate] that opens its state only after its input has begun, so that an
// earlier stage of the same pipeline can use that state first.
type IncrementalAggregate struct {
	Aggregate
	StatePath string
	Reset     bool
	// Attempt, if not nil, is the runner's attempt that Batch belongs to. Then a repeated input is
	// identified by its content, and Batch is only the name for a new one.
	Attempt *appendfile.Attempt
	// RegisterState receives the open state. The caller commits and closes it.
	RegisterState func(*Totals)
}

// Run adds src to the state, and writes all totals to dst.
func (a IncrementalAggregate) Run(ctx context.Context, src record.Source, dst record.Sink) (result Result, err error) {
	spool := spill.NewSpool(src, a.WorkDir)
	defer spool.Close()
	var digest appendfile.Digest
	digest.Add(src.Table().Header)
	readAhead := func() error {
		src = spool
		return spool.ReadAhead(ctx, func(b *record.Block) { digest.Add(b.Data) })
	}
	state, err := aggregate.OpenStateAfter(a.StatePath, a.Reset, readAhead)
	if err != nil {
		return result, err
	}
	a.State = &Totals{state: state}
	a.RegisterState(a.State)
	if a.Attempt != nil && !src.Table().IsEmpty() {
		a.State.RepeatHint = a.Attempt.FormatMismatchHint()
		step, err := a.Attempt.BeginStateStep(a.StatePath, a.Batch, state.ListDigests())
		if err == nil && step.NeedsDigest() {
			err = readAhead()
		}
		if err != nil {
			return result, err
		}
		a.Batch, err = step.ResolveName(digest.String())
		if err != nil {
			return result, fmt.Errorf("%s: %w", a.StatePath, err)
		}
	}
	return a.Aggregate.Run(ctx, src, dst)
}

// Estimate implements [Estimator]. It includes the stored groups, and does not modify the state.
func (a IncrementalAggregate) Estimate(ctx context.Context, src record.Source, totalRows int64) (size int64, err error) {
	a.State, err = OpenTotals(a.StatePath, a.Reset)
	if err != nil {
		return 0, err
	}
	defer a.State.Close()
	return a.Aggregate.Estimate(ctx, src, totalRows)
}
