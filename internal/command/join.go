package command

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
)

// Join returns the definition of ffjoin.
func Join() cli.Command {
	var join ops.Join
	var master cli.SecondInput
	var unmatchedTarget string
	return cli.Command{
		Name:     "ffjoin",
		Summary:  "Join the input (the detail) with a file (the master) by key, keeping the input's order.",
		Synopsis: "--with FILE -k COLUMN [flags] [FILE...]",
		Description: `Each record is written once for every master record with the same key, with the master's
other columns appended; a duplicate column name gets the suffix _2. Keys are compared as
text (007 is not 7), unless they have :num, :nocase or :date=FORMAT. A null matches nothing.
In a right or full join, unmatched master records come last.

` + cli.SecondInputHelp + `

The master is cached, so use the smaller file for it. Memory use is at most the cache size
plus 32 MiB. With --sorted, the default cache size is 8M.`,
		Examples: `ffjoin --with customers.csv -k customer orders.csv
ffjoin --with customers.csv -k customer --with-key id --type left orders.csv
ffjoin --with customers.csv -k customer --unmatched unmatched.csv orders.csv`,
		DefaultCacheSize: cli.DefaultCacheSizeHelp,
		CachedData:       "the master",
		DefineFlags: func(set *pflag.FlagSet) {
			master.DefineFlags(set, "master", &join.Keys)
			set.Func("type", "join `TYPE`: inner or normal (default); left or master-outer, which keeps every input record; "+
				"right or detail-outer, which keeps every master record; full", func(text string) error {
				types := map[string]ops.JoinType{
					"inner": ops.Inner, "normal": ops.Inner, "left": ops.Left, "leftouter": ops.Left, "masterouter": ops.Left,
					"right": ops.Right, "rightouter": ops.Right, "detailouter": ops.Right, "full": ops.Full, "fullouter": ops.Full,
				}
				var known bool
				join.Type, known = types[strings.NewReplacer("-", "", "_", "", " ", "", "join", "").Replace(strings.ToLower(text))]
				if !known {
					return errors.New("expected inner, left, right or full")
				}
				return nil
			})
			set.BoolVar(&join.Sorted, "sorted", false, "merge-join inputs that are both sorted by the key; fail if one is not")
			set.StringVar(&unmatchedTarget, "unmatched", "", "also write the input records without a match to `TARGET`")
		},
		Run: func(s *cli.Session) (err error) {
			if unmatchedTarget != "" && !s.IsEstimating() {
				if join.Unmatched, err = s.OpenTarget(unmatchedTarget); err != nil {
					return err
				}
			}
			if join.Master, _, err = s.OpenSecondInput(master, false); err != nil {
				return err
			}
			join.Resources = s.CachingResources()
			join.MasterKeys = master.Keys
			if join.Sorted {
				join.Resources = s.SortedResources()
			}
			return s.RunOrEstimate(join)
		},
	}
}
