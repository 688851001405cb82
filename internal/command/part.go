package command

import (
	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
)

// partitionOptions holds the flags of ffpart.
type partitionOptions struct {
	scheme, bounds, size                 string
	partitionCount                       cli.Count
	keys, mergeKeys                      cli.Keys
	targetPattern, scriptText, mergeMode string
	removeStale                          bool
}

const (
	passThroughScheme = "pass-through"
	listMergeMode     = "list"
)

// Partition returns the definition of ffpart.
func Partition() cli.Command {
	var o partitionOptions
	return cli.Command{
		Name:     "ffpart",
		Summary:  "Split records into partitions, and optionally process and merge them in parallel.",
		Synopsis: "[flags] [FILE...]",
		Description: `Schemes, for --by:
  round-robin    deal records in rotation to -n partitions
  hash           assign records to -n partitions by the CRC-32 of -k
  range          assign records by comparing -k with --bounds; nulls go to the first
  value          one partition for each distinct value of -k
  rows, bytes    consecutive chunks, each of at most --size
  pass-through   one partition for each input file, or -n slices of one file

Every partition gets the header. The --each script reads a partition on standard input,
and has $FF_PARTITION, $FF_PARTITIONS and $FF_VALUE. Its output goes to --to and --merge.

If any partition fails, nothing is published. On success, the numbered partitions left
by an earlier, larger run are removed. Memory use is at most the cache size plus 32 MiB,
and the cache is shared with the scripts.`,
		Examples: `ffpart --by value -k region --to 'out/{}.csv' orders.csv
ffpart --by rows --size 1000000 --to 'part-{}.csv.gz' --merge list -o parts.lst orders.csv
ffpart --by hash -k customer --each 'ffsort -k customer' --merge sorted -o all.csv orders.csv`,
		DefaultCacheSize: cli.DefaultCacheSizeHelp,
		DefineFlags: func(set *pflag.FlagSet) {
			set.StringVar(&o.scheme, "by", string(ops.RoundRobin), "split by `SCHEME`")
			set.VarP(&o.partitionCount, "partitions", "n", "create `N` partitions (default: one per core)")
			set.VarP(&o.keys, "key", "k", "split by `COLUMN[:MODIFIER...]`")
			set.StringVar(&o.bounds, "bounds", "", "start a new range at each of `VALUES`, such as 100,200")
			set.StringVar(&o.size, "size", "", "limit each partition to `N` rows or bytes")
			set.StringVar(&o.targetPattern, "to", "", "write partitions to `PATTERN`, where {} is the partition's number or value")
			set.BoolVar(&o.removeStale, "remove-stale", false, "on success, remove every file that matches --to and that this run did not write")
			set.StringVar(&o.scriptText, "each", "", "run the shell `SCRIPT` on each partition, in parallel")
			set.StringVar(&o.mergeMode, "merge", "", "combine the partitions into one output by `MODE`: sequential, concurrent, sorted or list")
			set.Var(&o.mergeKeys, "merge-key", "merge sorted partitions by `KEYS` (default: -k)")
		},
		Run: func(s *cli.Session) error {
			p, err := o.buildPlan(s)
			if err != nil {
				return err
			}
			return p.run()
		},
	}
}
