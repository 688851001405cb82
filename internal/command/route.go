package command

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/writer"
)

// routeSectionFlags holds the flags that define the header or the footer section. name is "header" or "footer".
type routeSectionFlags struct {
	name, target, pattern string
	rowCount              cli.Count
}

// routeCommand holds the flags and the state of ffroute.
type routeCommand struct {
	*cli.Session
	odd, even, body string
	header, footer  routeSectionFlags
	conditions      routeConditionFlags
	output          *writer.Writer // the output, for records without a target; nil until it is opened
}

// Route returns the definition of ffroute.
func Route() cli.Command {
	r := &routeCommand{header: routeSectionFlags{name: "header", rowCount: 1}, footer: routeSectionFlags{name: "footer", rowCount: 1}}
	return cli.Command{
		Name:     "ffroute",
		Summary:  "Route records to several targets by condition, alternately, or by header, body and footer.",
		Synopsis: "[flags] [FILE...]",
		Description: `A record goes to every --when whose condition is true, or otherwise to --default. Records
without a target go to standard output.

--odd and --even receive alternate records, and each gets the header.

--header, --body and --footer split each input file; a pipe counts as one file. The header
is the file's first record, whether it holds column names or a title, so concatenating the
three targets reproduces the input. A body written to standard output keeps its column
names. A file that lacks its header or footer fails the run.

All targets are published together. The input is streamed, in 32 MiB of memory.

` + cli.ExpressionHelp,
		Examples: `ffroute --when 'amount > 5000' --to large.csv --default rest.csv orders.csv
ffroute --odd odd.csv --even even.csv orders.csv
ffroute --header head.txt --footer tail.txt feed.dat | ffsort -k 2
ffroute --indirect list.txt --footer-match '^TRL' --footer trailers.txt --body all.dat`,
		HasExpressions: true,
		DefineFlags: func(set *pflag.FlagSet) {
			r.conditions.defineFlags(set)
			set.StringVar(&r.odd, "odd", "", "send records 1, 3, 5 and so on to `TARGET`")
			set.StringVar(&r.even, "even", "", "send records 2, 4, 6 and so on to `TARGET`")
			r.header.defineFlags(set, "first")
			set.StringVar(&r.body, "body", "", "send the records between the header and the footer to `TARGET`")
			r.footer.defineFlags(set, "last")
		},
		Run: r.run,
	}
}

func (c *routeSectionFlags) defineFlags(set *pflag.FlagSet, position string) {
	set.StringVar(&c.target, c.name, "", fmt.Sprintf("send each file's %s to `TARGET`", c.name))
	set.Var(&c.rowCount, c.name+"-rows", fmt.Sprintf("the %s is the %s `N` records", c.name, position))
	set.StringVar(&c.pattern, c.name+"-match", "", fmt.Sprintf("the %s is every record that matches `REGEX`", c.name))
}

func (r *routeCommand) run(s *cli.Session) error {
	r.Session = s
	if s.HasFlag("when") || s.HasFlag("to") || s.HasFlag("default") {
		return r.routeByConditions()
	}
	err := cmp.Or(s.CheckExclusive("body", "odd"), s.CheckExclusive("body", "even"),
		s.CheckExclusive("header-rows", "header-match"), s.CheckExclusive("footer-rows", "footer-match"))
	if err != nil {
		return err
	}
	reformatsBody := s.ReformatsRecords() || writer.HasFormatExtension(r.body)
	route := ops.Route{Resources: s.Resources(), Verbatim: r.body != "" && !reformatsBody, OmitNames: r.body != "" && reformatsBody, TrustNames: s.HasFlag("has-header")}
	if route.Header, err = r.openSection(r.header); err != nil {
		return err
	}
	if route.Footer, err = r.openSection(r.footer); err != nil {
		return err
	}
	s.Verbatim = route.Header.To != nil || route.Footer.To != nil
	s.RequiresRecords = route.Header.Match != nil || route.Footer.Match != nil
	alternates := r.odd != "" || r.even != ""
	if !s.Verbatim && !alternates {
		return cli.NewUsageError("nothing to route by", "give --when, --odd, --even, --header or --footer")
	}
	if route.Odd, err = r.openSink(cmp.Or(r.body, r.odd)); err == nil && alternates {
		route.Even, err = r.openSink(r.even)
	}
	if err != nil {
		return err
	}
	if r.output == nil && s.HasFlag("output") {
		return cli.NewUsageError("--output would get nothing, because every record has a target", "")
	}
	route.AllowRagged = !s.NeedsFieldCount()
	src, err := s.OpenInput()
	if err != nil {
		return err
	}
	s.Result, err = route.Run(s.Context, src)
	return err
}

// openSection opens the target of a section. It returns the zero Section if none of the section's flags is set.
func (r *routeCommand) openSection(c routeSectionFlags) (s ops.Section, err error) {
	if !r.HasFlag(c.name) && !r.HasFlag(c.name+"-rows") && !r.HasFlag(c.name+"-match") {
		return s, nil
	}
	if c.target == "" && r.body == "" && (r.odd == "" || r.even == "") {
		return s, cli.NewUsageError(fmt.Sprintf("the %s and the body would both go to standard output", c.name),
			fmt.Sprintf("add --%s TARGET; /dev/null drops it", c.name))
	}
	s.Rows = int(c.rowCount)
	if c.pattern != "" {
		if s.Match, err = regexp.Compile(c.pattern); err != nil {
			return s, cli.NewUsageError(fmt.Sprintf("--%s-match: %v", c.name, err), "")
		}
	}
	dst, err := r.openSink(c.target)
	if err == nil {
		dst.UseRawLines()
		s.To = dst
	}
	return s, err
}

// openSink opens target or, if target is empty, the command's output.
func (r *routeCommand) openSink(target string) (_ *writer.Writer, err error) {
	if target != "" {
		return r.OpenTarget(target)
	}
	if r.output == nil {
		r.output, err = r.OpenOutput()
	}
	return r.output, err
}
