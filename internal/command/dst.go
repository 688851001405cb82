package command

import (
	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
)

// Destination returns the definition of ffdst.
func Destination() cli.Command {
	var raw bool
	return cli.Command{
		Name:     "ffdst",
		Summary:  "Write, convert or upload a stream to a target, atomically.",
		Synopsis: "[flags] TARGET [FILE...]",
		Description: `TARGET is a path, a URL, or - for standard output. It is replaced only after the stream has
ended successfully and the new file is synced to disk. If an earlier ffkit stage fails or
is killed, or the input is zero bytes, the old file is kept and ffdst exits 1.

The target's extension selects its format (.csv, .tsv, .psv, .jsonl, .ndjson) and its
compression; the --out-* flags override the format. A generated header is dropped, and
plain lines are written as plain lines. The input is streamed, in 32 MiB of memory.

With --raw, the input may be any file. Nothing is decompressed, compressed or converted,
regardless of the file names.`,
		Examples: `ffsrc list.txt | ffsort -k id | ffdst out.csv
ffsrc notes.txt | ffrev | ffdst -
ffdst --raw sftp://host/in/report.pdf report.pdf`,
		DefineFlags: func(set *pflag.FlagSet) {
			set.BoolVar(&raw, "raw", false, "copy the input's bytes unchanged")
		},
		Run: func(s *cli.Session) error {
			if err := s.ConsumeTargetOperand(); err != nil {
				return err
			}
			if raw {
				return s.CopyRaw()
			}
			s.AcceptJSONLines()
			return s.RunOperation(ops.Copy{Resources: s.Resources()})
		},
	}
}
