package command

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
)

// Map returns the definition of ffmap.
func Map() cli.Command {
	var m ops.Map
	var assignments, variables []string
	return cli.Command{
		Name:     "ffmap",
		Summary:  "Compute, select, drop, rename and unpivot columns.",
		Synopsis: "[flags] [FILE...]",
		Description: `The steps run in the order in which the flags are listed here, regardless of their order on
the command line. An -e replaces an existing column or appends a new one, and can use the
results of earlier ones. A variable keeps its value between records, starts at 0 or '', and
is not written. Fields that are not computed keep their bytes.

The input is streamed, in 32 MiB of memory.

` + cli.ExpressionHelp,
		Examples: `ffmap -e 'total = qty * price' -e 'name = UPPER(name)' orders.csv
ffmap --var 'sum = sum + amount' -e 'balance = sum' ledger.csv
ffmap --keep id,amount --rename id=order orders.csv
ffmap --unpivot q1,q2,q3,q4 --rename name=quarter sales.csv`,
		HasExpressions: true,
		DefineFlags: func(set *pflag.FlagSet) {
			set.StringArrayVar(&variables, "var", nil, "set a variable, as `NAME = EXPRESSION`; may be repeated")
			set.StringArrayVarP(&assignments, "expr", "e", nil, "compute a column, as `NAME = EXPRESSION`; may be repeated")
			set.Var((*cli.ColumnNames)(&m.Unpivot), "unpivot", "write one record for each of `COLUMNS`, with the columns name and value")
			set.Var((*cli.ColumnNames)(&m.Keep), "keep", "select only `COLUMNS`, in this order")
			set.Var((*cli.ColumnNames)(&m.Drop), "drop", "remove `COLUMNS`")
			set.Func("rename", "rename a column, as `OLD=NEW`; repeat it, or use commas", func(text string) error {
				pairs := []string{text}
				if strings.Count(text, "=") > 1 {
					pairs = strings.Split(text, ",")
				}
				for _, pair := range pairs {
					separatorIndex := strings.LastIndexByte(pair, '=')
					if separatorIndex < 0 || strings.TrimSpace(pair[separatorIndex+1:]) == "" {
						return errors.New("expected OLD=NEW")
					}
					m.Rename = append(m.Rename, ops.Renaming{Old: pair[:separatorIndex], New: strings.TrimSpace(pair[separatorIndex+1:])})
				}
				return nil
			})
		},
		Run: func(s *cli.Session) (err error) {
			if len(assignments)+len(m.Unpivot)+len(m.Keep)+len(m.Drop)+len(m.Rename) == 0 {
				return cli.NewUsageError("nothing to do", "give -e, --keep, --drop, --rename or --unpivot")
			}
			m.Variables, err = cli.ParseAssignments(variables)
			if err == nil {
				m.Assignments, err = cli.ParseAssignments(assignments)
			}
			if err == nil {
				m.Scope, err = s.LoadScope()
			}
			if err != nil {
				return err
			}
			m.Resources = s.Resources()
			return s.RunOperation(m)
		},
	}
}
