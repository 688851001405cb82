package command

import (
	"cmp"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
)

// Sort returns the definition of ffsort.
func Sort() cli.Command {
	var sort ops.Sort
	var check bool
	return cli.Command{
		Name:     "ffsort",
		Summary:  "Sort and deduplicate records, in files of any size.",
		Synopsis: "[flags] [FILE...]",
		Description: `The sort is stable, and records are not modified. Without a key, it sorts by every column.
Input that exceeds the cache spills to temporary files. Memory use is at most the cache
size plus 32 MiB.

` + cli.KeyHelp,
		Examples: `ffsort -k region -k amount:desc orders.csv
ffsort -u -k customer orders.csv -o first-orders.csv
ffsrc list.txt | ffsort -k name:nocase -S 256M`,
		DefaultCacheSize: cli.DefaultCacheSizeHelp,
		CachedData:       "the input",
		DefineFlags: func(set *pflag.FlagSet) {
			cli.DefineOrderFlags(set, &sort.Order)
			set.BoolVar(&sort.Distinct, "distinct", false, "remove duplicate records, whose values are all equal")
			set.BoolVarP(&sort.Unique, "unique", "u", false, "deduplicate by key, keeping the first record of each")
			set.BoolVar(&check, "check", false, "verify that the input is sorted, and write nothing")
		},
		Run: func(s *cli.Session) error {
			if err := cmp.Or(s.CheckExclusive("distinct", "unique"), s.CheckExclusive("check", "output"), s.CheckExclusive("check", "estimate"), s.CheckExclusive("check", "estimate-rows")); err != nil {
				return err
			}
			sort.Resources = s.CachingResources()
			if !check {
				return s.RunOrEstimate(sort)
			}
			src, err := s.OpenInput()
			if err != nil {
				return err
			}
			return sort.Check(s.Context, src)
		},
	}
}
