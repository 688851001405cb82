package command

import (
	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
)

// Merge returns the definition of ffmerge.
func Merge() cli.Command {
	var merge ops.Merge
	return cli.Command{
		Name:     "ffmerge",
		Summary:  "Concatenate files, or merge sorted files by a key.",
		Synopsis: "[flags] [FILE...]",
		Description: `With a key, each file must already be sorted by it; the first record out of order fails
the run. Among equal keys, records of earlier files come first. Any number of files can be
merged: if they exceed the open file limit, they are merged in several passes through a
temporary file. The default cache size is 16M.

` + cli.KeyHelp,
		Examples: `ffmerge 'part-*.csv' -o all.csv
ffmerge -k id monday.csv tuesday.csv
ffmerge -k id --indirect parts.lst -o all.csv.gz`,
		DefaultCacheSize: "16M",
		DefineFlags:      func(set *pflag.FlagSet) { cli.DefineOrderFlags(set, &merge.Order) },
		Run: func(s *cli.Session) error {
			if len(merge.Keys) == 0 {
				if err := s.RequireFlag("key", "desc", "ignore-case", "nulls-low"); err != nil {
					return err
				}
				return s.RunOperation(ops.Copy{Resources: s.StreamingResources()})
			}
			dst, err := s.OpenOutput()
			if err != nil {
				return err
			}
			src, err := s.OpenInputParts()
			if err != nil {
				return err
			}
			files := src.SplitByFile()
			merge.Resources = s.Resources()
			merge.MaxOpen = cli.CountSpareDescriptors()
			if files.HasRemote() {
				merge.MaxOpen = cli.MaxRemoteTransfers
			}
			s.Result, err = merge.Run(s.Context, files, dst)
			return err
		},
	}
}
