package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/internal/job/drop"
	"github.com/ffkit/ffkit/internal/stats"
)

// dropCommand holds the flags of ffdrop.
type dropCommand struct {
	drop.Options
	script       string
	watch        bool
	pollInterval time.Duration
}

// Drop returns the definition of ffdrop.
func Drop() cli.Command {
	c := &dropCommand{SettleTime: 5 * time.Second, MaxJobs: 1, pollInterval: 10 * time.Second}
	return cli.Command{
		Name:     "ffdrop",
		Summary:  "Poll or watch a drop directory, and run a script once on each complete file.",
		Synopsis: "DIR --run SCRIPT [flags]",
		Description: `DIR, --archive and --failed may be sftp://, ftp:// or ftps:// URLs. Files are processed in
name order. ffdrop skips links, directories, the names .*, *.part, *.tmp and *.filepart,
local files that are open for writing (on Linux), and the script's own output files.

The script reads the file on standard input, and has $FF_FILE (a path to the file), $FF_NAME
and $FF_BATCH. It stops at the first command or pipeline stage that fails. When a file is
retried, an --append or ffagg --state that completed for it is not repeated. In the script,
--rejects appends, so it collects the rejects of every file.

Concurrent runs share the work. No data file is overwritten or deleted. A failed file does
not block the others, and makes the exit status 1.`,
		Examples: `ffdrop in --archive done --failed failed --run 'ffsort -k id | ffdst --append all.csv'
ffdrop sftp://feed@bank.example/out --marker .done --run 'ffdst "local/$FF_NAME"'
ffdrop in --status | ffwhere "status = 'failed'"`,
		IsRunner:    true,
		DefineFlags: c.defineFlags,
		Run:         c.run,
	}
}

func (c *dropCommand) defineFlags(set *pflag.FlagSet) {
	set.StringVar(&c.script, "run", "", "run the shell `SCRIPT` on each file")
	set.StringArrayVar(&c.Patterns, "match", nil, "process only names that match the glob `PATTERN`, such as '*.csv'; may be repeated")
	set.Var((*cli.Duration)(&c.SettleTime), "settle", "process a file once it has been unchanged for `TIME`; 0s with --marker")
	set.StringVar(&c.MarkerSuffix, "marker", "", "process a file once a marker file with its name plus `SUFFIX` exists, and then remove the marker")
	set.Func("order", "process files in `ORDER`: name (default), or time for oldest first", func(text string) error {
		c.SortByTime = text == "time"
		if !c.SortByTime && text != "name" {
			return errors.New("expected name or time")
		}
		return nil
	})
	set.StringVar(&c.ArchiveDir, "archive", "", "move each processed file to `DIR` (default: leave it, and record it in the ledger)")
	set.StringVar(&c.FailedDir, "failed", "", "move each failed file to `DIR`, with the reason (default: leave it, and retry it)")
	set.BoolVar(&c.SkipDuplicates, "skip-duplicates", false, "skip a file that has the same content as a processed one")
	set.Var((*cli.Count)(&c.MaxJobs), "jobs", "process `N` files in parallel")
	set.Var((*cli.Duration)(&c.Timeout), "time-limit", "fail a file whose script runs longer than `TIME`")
	set.BoolVar(&c.watch, "watch", false, "keep running, and process files as they arrive")
	set.Var((*cli.Duration)(&c.pollInterval), "poll", "with --watch, list the directory at least every `TIME`")
	set.BoolVar(&c.ReadOnly, "status", false, "list the done, failed, running and waiting files as CSV, and process none")
	set.StringVar(&c.StateDir, "state", "", "store the ledger in `DIR` (default: .ffdrop in the drop directory, or for a URL under ~/.local/state)")
}

func (c *dropCommand) run(s *cli.Session) (err error) {
	switch {
	case len(s.Operands) != 1:
		return cli.NewUsageError("name one directory", "choose among its files with --match, and put the pattern in quotes")
	case c.script == "" && !c.ReadOnly:
		return cli.NewUsageError("no script", "give one with --run, as in --run 'ffdst --append all.csv'")
	case strings.Contains(c.MarkerSuffix, "/"):
		return cli.NewUsageError("--marker is a suffix such as .done, and cannot contain a /", "")
	case c.MaxJobs < 1 || c.pollInterval <= 0:
		return cli.NewUsageError("--jobs and --poll must be more than 0", "")
	case c.script != "":
		c.Script, err = job.Parse("--run", c.script)
	}
	if err = cmp.Or(err, s.RequireFlag("watch", "poll")); err != nil {
		return err
	}
	if c.MarkerSuffix != "" && !s.HasFlag("settle") {
		c.SettleTime = 0
	}
	c.Dir = s.Operands[0]
	c.Remote = s.Remote()
	c.Env = s.BuildSharedCacheEnv(c.MaxJobs)
	c.ParentAttempt = appendfile.ParseAttempt(os.Environ(), os.Args[1:])
	c.Warn = func(err error) {
		if errors.Is(err, drop.ErrMovedToFailed) {
			stats.Stage{Final: true}.Report()
		}
		fmt.Fprintf(os.Stderr, "ffdrop: %v\n", err)
	}
	d, err := drop.Open(c.Options)
	if err != nil {
		return err
	}
	defer s.DelayExit()()
	defer d.Close()
	switch {
	case c.ReadOnly:
		return d.WriteStatus(s.Context, os.Stdout)
	case c.watch:
		return d.Watch(s.Context, c.pollInterval)
	}
	return d.RunOnce(s.Context)
}
