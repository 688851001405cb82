package command

import (
	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
)

// Rank returns the definition of ffrank.
func Rank() cli.Command {
	var rank ops.Rank
	return cli.Command{
		Name:     "ffrank",
		Summary:  "Keep the top or bottom N records of each group, and append their rank.",
		Synopsis: "[flags] [FILE...]",
		Description: `Tied records share a rank and the next rank is skipped (1, 1, 3); the earlier record comes
first. Nulls rank last with both --top and --bottom. Text in a key of numbers or dates is
a bad row. A key with :asc ranks its lowest value first. Groups are written in key order.

Only N records per group are stored. Memory use is at most the cache size plus 32 MiB.`,
		Examples: `ffrank -k amount --top 5 -g region orders.csv
ffrank -k day --bottom 1 -g customer orders.csv
ffrank -k points -k fouls:asc --top 3 --ties league.csv`,
		DefaultCacheSize: cli.DefaultCacheSizeHelp,
		CachedData:       "the input",
		DefineFlags: func(set *pflag.FlagSet) {
			set.VarP((*cli.Keys)(&rank.Keys), "key", "k", "rank by `COLUMN[:MODIFIER...]`; repeat it, or use commas")
			set.Var((*cli.Count)(&rank.N), "top", "keep the `N` highest records")
			set.Var((*cli.Count)(&rank.N), "bottom", "keep the `N` lowest records")
			set.VarP((*cli.Keys)(&rank.Groups), "group", "g", "rank each group of `COLUMNS` separately")
			set.BoolVar(&rank.Ties, "ties", false, "also keep the records that tie with the last one kept")
			set.StringVar(&rank.Name, "name", "rank", "name the new column `NAME`")
		},
		Run: func(s *cli.Session) error {
			if err := s.CheckExclusive("top", "bottom"); err != nil {
				return err
			}
			rank.Resources = s.CachingResources()
			rank.Bottom = s.HasFlag("bottom")
			return s.RunOrEstimate(rank)
		},
	}
}
