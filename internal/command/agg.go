package command

import (
	"cmp"
	"os"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
)

// Aggregate returns the definition of ffagg.
func Aggregate() cli.Command {
	var agg ops.Aggregate
	var outputs []string
	var statePath string
	var reset bool
	return cli.Command{
		Name:     "ffagg",
		Summary:  "Aggregate records by group (count, sum, average and more), in key order.",
		Synopsis: "[flags] [FILE...]",
		Description: `The aggregate functions are COUNT, COUNT(DISTINCT x), SUM, AVG, MIN, MAX, FIRST, LAST,
MEDIAN, PERCENTILE, VARIANCE and STDDEV. Each skips nulls, and takes an optional filter
condition as its last argument. A column outside any aggregate has its value from the
group's last record. Without -g, all records form one group.

With --state, aggregation is incremental: the input is added to the totals of earlier
runs, and every group is written. A batch is added only once. A failed run changes no totals.

Memory use is at most the cache size plus 32 MiB. With --sorted, the default cache size is 8M.

` + cli.ExpressionHelp,
		Examples: `ffagg -g region -e 'total = SUM(amount)' -e 'orders = COUNT(*)' orders.csv
ffagg -e "late = COUNT(*, status = 'late')" -e 'buyers = COUNT(DISTINCT customer)' orders.csv
ffagg -g customer -e 'total = SUM(amount)' --state totals.state --batch 2024-01-31 today.csv`,
		DefaultCacheSize: cli.DefaultCacheSizeHelp,
		CachedData:       "the input",
		HasExpressions:   true,
		DefineFlags: func(set *pflag.FlagSet) {
			set.VarP((*cli.Keys)(&agg.Groups), "group", "g", "group by `COLUMN[:MODIFIER...]`; repeat it, or use commas")
			set.StringArrayVarP(&outputs, "expr", "e", nil, "compute a column, as `NAME = EXPRESSION`; may be repeated")
			set.BoolVar(&agg.Sorted, "sorted", false, "stream input that is sorted by the group keys; fail if it is not")
			set.StringVar(&statePath, "state", "", "store the totals between runs in `FILE`")
			set.StringVar(&agg.Batch, "batch", "", "identify this input as batch `ID` (default: $FF_BATCH; without either, the input is always added)")
			set.BoolVar(&reset, "reset", false, "discard the stored totals and batch IDs first")
		},
		Run: func(s *cli.Session) (err error) {
			agg.Outputs, err = cli.ParseAssignments(outputs)
			if err == nil {
				agg.Scope, err = s.LoadScope()
			}
			if err = cmp.Or(err, s.RequireFlag("state", "batch", "reset")); err != nil {
				return err
			}
			s.FieldCountCheck = cli.CheckDownstream
			agg.AllowRagged = s.AllowsRagged()
			agg.Resources = s.CachingResources()
			if agg.Sorted && statePath == "" {
				agg.Resources = s.SortedResources()
			}
			if statePath != "" {
				return runIncrementalAggregate(s, ops.IncrementalAggregate{Aggregate: agg, StatePath: statePath, Reset: reset})
			}
			return s.RunOrEstimate(agg)
		},
	}
}

func runIncrementalAggregate(s *cli.Session, agg ops.IncrementalAggregate) (err error) {
	err = s.DeclareStateFile("state", agg.StatePath)
	if err == nil && agg.Batch == "" {
		agg.Batch, agg.Attempt, err = appendfile.ResolveBatch(agg.StatePath, os.Environ(), os.Args[1:])
	}
	if err != nil {
		return err
	}
	access := s.RestrictSideFile(agg.StatePath)
	agg.RegisterState = func(state *ops.Totals) {
		state.RestrictAccess(access)
		s.RegisterState(state)
	}
	return s.RunOrEstimate(agg)
}
