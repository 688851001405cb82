package command

import (
	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
)

// Reverse returns the definition of ffrev.
func Reverse() cli.Command {
	return cli.Command{
		Name:     "ffrev",
		Summary:  "Reverse the order of records, keeping the header first.",
		Synopsis: "[flags] [FILE...]",
		Description: `A single uncompressed local file is read backward, with no temporary file. Any other input
spills to a temporary file once it exceeds the cache. The default cache size is 8M, with
which memory use is at most 32 MiB.`,
		Examples: `ffrev orders.csv
ffsrc list.txt | ffrev | ffdst out.csv`,
		DefaultCacheSize: "8M",
		Run:              func(s *cli.Session) error { return s.RunOperation(ops.Reverse{Resources: s.Resources()}) },
	}
}
