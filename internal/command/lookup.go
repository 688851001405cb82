package command

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/reader"
)

// lookupCommand holds the flags of fflookup.
type lookupCommand struct {
	ops.Lookup
	tableInput               cli.SecondInput
	conditionText, cachePath string
}

// Lookup returns the definition of fflookup.
func Lookup() cli.Command {
	c := new(lookupCommand)
	return cli.Command{
		Name:     "fflookup",
		Summary:  "Look up values in a table by key or range, and append them to each record.",
		Synopsis: "--with FILE [-k COLUMN] [--on CONDITION] [flags] [FILE...]",
		Description: `Each input record produces one output record. Keys match as in ffjoin, except that a null
matches a null. --on takes comparisons joined by AND, each with the table on one side and
the input on the other, and is also indexed. If both have a column NAME, write lookup.NAME
and input.NAME. For an open-ended range, write (ISNULL(last) OR day <= last).

--cache stores the index, so that later runs do not read the table. It is rebuilt when the
table or the flags change. Only a local table can be cached.

` + cli.SecondInputHelp + `

Memory use is at most the cache size plus 32 MiB.`,
		Examples: `fflookup --with customers.csv -k customer --return city --default unknown orders.csv
fflookup --with bands.csv --on 'low <= amount AND amount < high' --return band orders.csv
fflookup --with rates.csv -k currency --on 'since <= day' --on-multiple last --cache rates.cache orders.csv`,
		DefaultCacheSize: cli.DefaultCacheSizeHelp,
		CachedData:       "the table",
		HasExpressions:   true,
		DefineFlags: func(set *pflag.FlagSet) {
			c.tableInput.DefineFlags(set, "table", &c.Keys)
			set.StringVar(&c.conditionText, "on", "", "match only the table rows for which `CONDITION` is true")
			set.Var((*cli.ColumnNames)(&c.Return), "return", "append the table's `COLUMNS` (default: all except the key)")
			set.Func("default", "append the value `TEXT` if no row matches (default: null)", func(text string) error {
				c.Default = text
				return nil
			})
			set.BoolVar(&c.RequireMatch, "require-match", false, "treat a record without a match as a bad row")
			set.Func("on-multiple", "`POLICY` for several matches: first, last, or error if their values differ (default)", func(text string) error {
				c.OnMultiple = ops.Policy(strings.ToLower(text))
				if c.OnMultiple == "any" {
					c.OnMultiple = ops.TakeFirst
				}
				if !slices.Contains([]ops.Policy{ops.RejectConflict, ops.TakeFirst, ops.TakeLast}, c.OnMultiple) {
					return errors.New("expected error, first or last")
				}
				return nil
			})
			set.StringVar(&c.cachePath, "cache", "", "store the table's index between runs in `FILE`")
		},
		Run: c.run,
	}
}

func (c *lookupCommand) run(s *cli.Session) (err error) {
	err = s.CheckExclusive("default", "require-match")
	if err == nil && c.conditionText != "" {
		c.On, err = expr.Parse(c.conditionText)
	}
	if err == nil {
		c.Scope, err = s.LoadScope()
	}
	if err == nil && c.cachePath != "" {
		err = s.DeclareStateFile("cache", c.cachePath)
	}
	if err != nil {
		return err
	}
	var stamp string
	usesCache := c.cachePath != ""
	if usesCache {
		stamp, usesCache = reader.ComputeStamp([]string{c.tableInput.Name})
	}
	var access *fileutil.AccessLimit
	if usesCache {
		access = s.RestrictSideFile(c.cachePath)
	}
	// A bad row of a cached table fails the run, because later runs could not report it as rejected.
	table, optionsStamp, err := s.OpenSecondInput(c.tableInput, usesCache)
	if err != nil {
		return err
	}
	if usesCache {
		c.Cache = &ops.LookupCache{Path: c.cachePath, Stamp: stamp + optionsStamp, Access: access}
		s.RegisterState(c.Cache)
	}
	c.Resources = s.CachingResources()
	c.Table = table
	c.TableKeys = c.tableInput.Keys
	return s.RunOrEstimate(c.Lookup)
}
