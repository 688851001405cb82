package command

import (
	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
)

// Sequence returns the definition of ffseq.
func Sequence() cli.Command {
	seq := ops.Sequence{Start: 1, Step: 1}
	var end int64
	return cli.Command{
		Name:     "ffseq",
		Summary:  "Number records, adding a sequence number as the first column.",
		Synopsis: "[flags] [FILE...]",
		Description: `With --state, the sequence continues across runs, as surrogate keys need, and runs that
share the file are serialized. A failed run may leave a gap, but never causes a duplicate.

The input is streamed, in 32 MiB of memory. Only --group uses the cache, for its counters.`,
		Examples: `ffseq orders.csv
ffseq --name line -g customer orders.csv
ffseq --name key --start 1000 --state key.state orders.csv`,
		DefaultCacheSize: cli.DefaultCacheSizeHelp,
		DefineFlags: func(set *pflag.FlagSet) {
			set.StringVar(&seq.Name, "name", "seq", "name the new column `NAME`")
			set.Var((*cli.Integer)(&seq.Start), "start", "start at `N`")
			set.Var((*cli.Integer)(&seq.Step), "step", "increment by `N`")
			set.Var((*cli.Integer)(&end), "end", "fail if the sequence passes `N`")
			set.BoolVar(&seq.Cycle, "cycle", false, "restart at --start after --end")
			set.VarP((*cli.Keys)(&seq.Groups), "group", "g", "number each group of `COLUMNS` separately")
			set.StringVar(&seq.State, "state", "", "store the sequence between runs in `FILE`")
		},
		Run: func(s *cli.Session) error {
			switch {
			case seq.Step == 0:
				return cli.NewUsageError("--step cannot be 0", "")
			case s.HasFlag("end"):
				seq.End = &end
			}
			if err := s.DeclareStateFile("state", seq.State); err != nil {
				return err
			}
			if seq.State != "" {
				seq.StateAccess = s.RestrictSideFile(seq.State)
			}
			seq.Resources = s.StreamingResources()
			if len(seq.Groups) > 0 {
				seq.Resources = s.CachingResources()
			}
			return s.RunOperation(seq)
		},
	}
}
