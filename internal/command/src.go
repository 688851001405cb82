package command

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// Source returns the definition of ffsrc.
func Source() cli.Command {
	var trailer reader.Trailer
	var conditionText string
	return cli.Command{
		Name:     "ffsrc",
		Summary:  "Read and concatenate files, globs, URLs and file lists into one stream with a header.",
		Synopsis: "[flags] [FILE... | LIST]",
		Description: `Files with the same columns in a different order, or with a different delimiter, are
converted to match the first. A source without a header gets the column names _1, _2 and
so on, or _line for plain lines; targets drop this generated header. A glob never matches
the command's own output files.

A file list has one path, glob or URL per line, relative to the list's directory. A single
local operand named *.lst, *.list or *list.txt is read as a list if you or root own it.
Any other list needs --indirect.

A trailer is a file's last record, with control totals. It is validated and then dropped.
FIELD is a position in the trailer, counted from 1, or a byte range such as @2-7.

The input is streamed, in 32 MiB of memory.`,
		Examples: `ffsrc list.txt | ffseq | ffsort -k seq -desc
ffsrc 'drop/*.csv' | ffdst all.csv
ffsrc --expect-count 2 --expect-sum amount=3 feed.csv
ffsrc --widths id:4,name:20 --encoding IBM037 --record-length 24 host.dat
find drop -name '*.csv' | ffsrc --indirect -`,
		NormalizesValues: true,
		HasExpressions:   true,
		DefineFlags: func(set *pflag.FlagSet) {
			set.StringVar(&trailer.Count, "expect-count", "", "validate each file's record count against `FIELD` of its trailer")
			set.Func("expect-sum", "validate a column's sum against a trailer field, as `COLUMN=FIELD`; may be repeated", func(text string) error {
				separatorIndex := strings.LastIndexByte(text, '=')
				if separatorIndex < 1 {
					return errors.New("expected a column and the trailer's field, as in amount=3 or amount=@8-19")
				}
				trailer.Sums = append(trailer.Sums, reader.TrailerSum{Column: text[:separatorIndex], Field: text[separatorIndex+1:]})
				return nil
			})
			set.StringVar(&conditionText, "expect-where", "", "count and sum only the records for which `CONDITION` is true")
			set.Func("footer-match", "treat every record that matches `REGEX` as a trailer, and drop it", func(text string) (err error) {
				trailer.Match, err = regexp.Compile(text)
				return err
			})
		},
		Run: func(s *cli.Session) error {
			if conditionText != "" {
				if err := setTrailerCondition(s, &trailer, conditionText); err != nil {
					return err
				}
			}
			s.ListMode = reader.ListByName
			s.Trailer = trailer
			s.IsCopyOnly = true
			return s.RunOperation(ops.Copy{Resources: s.StreamingResources(), AddHeader: true})
		},
	}
}

// setTrailerCondition makes trailer count and sum only the records for which the expression text is true.
func setTrailerCondition(s *cli.Session, trailer *reader.Trailer, text string) error {
	if trailer.Count == "" && len(trailer.Sums) == 0 {
		return cli.NewUsageError("--expect-where needs --expect-count or --expect-sum", "to keep only some records, use ffwhere")
	}
	condition, err := expr.Parse(text)
	if err != nil {
		return err
	}
	scope, err := s.LoadScope()
	trailer.Where = func(t *record.Table) (func() record.Selector, error) {
		program, err := expr.Compile(t, expr.Spec{Scope: scope, Outputs: []expr.Output{{Value: condition, As: expr.AsBool}}})
		return program.NewSelector, err
	}
	return err
}
