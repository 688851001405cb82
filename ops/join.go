package ops

import (
	"context"

	"github.com/ffkit/ffkit/ops/internal/join"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
)

// A JoinType selects the unmatched records that a join keeps.
type JoinType uint8

// The join types. The left side is the stream (the source passed to Run), and the right side is the master.
const (
	Inner JoinType = 0
	Left  JoinType = 1
	Right JoinType = 2
	Full           = Left | Right
)

// Join appends to each record of the stream the non-key columns of every master record with the same key.
// The output is in stream order, and then in master order. Unmatched master records come last. A key that
// contains a null matches nothing.
type Join struct {
	Resources
	Master     record.Source
	Keys       []record.Key
	MasterKeys []record.Key // if the master's key columns have different names
	Type       JoinType
	// Sorted merges inputs that are sorted by the keys, and fails at the first record that is out of order.
	Sorted bool
	// Unmatched, if not nil, also receives the stream's unmatched records, unchanged.
	Unmatched record.Sink
}

// Run joins src and the master into dst.
func (j Join) Run(ctx context.Context, src record.Source, dst record.Sink) (Result, error) {
	return newResult(j.newConfig().Run(ctx, src, dst))
}

// Estimate implements [Estimator]. It reads the master, to which totalRows refers, and also src if Sorted is set.
func (j Join) Estimate(ctx context.Context, src record.Source, totalRows int64) (int64, error) {
	return j.newConfig().Estimate(ctx, src, totalRows)
}

func (j Join) newConfig() join.Config {
	return join.Config{
		Resources: spill.Resources(j.Resources), Master: j.Master, Keys: j.Keys, MasterKeys: j.MasterKeys,
		KeepsStream: j.Type&Left != 0, KeepsMaster: j.Type&Right != 0, Sorted: j.Sorted, Unmatched: j.Unmatched,
	}
}
