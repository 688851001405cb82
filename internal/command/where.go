package command

import (
	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/ops/expr"
)

// Where returns the definition of ffwhere.
func Where() cli.Command {
	var filter ops.Filter
	return cli.Command{
		Name:     "ffwhere",
		Summary:  "Filter records, keeping those for which a condition is true.",
		Synopsis: "[flags] CONDITION [FILE...]",
		Description: `Records are not modified. An empty field is null, and a comparison with null is never
true: test for null with ISNULL. The input is streamed, in 32 MiB of memory.

` + cli.ExpressionHelp,
		Examples: `ffwhere "region = 'north' AND amount > 5000" orders.csv
ffwhere 'day >= $$since' --param since=2024-01-01 orders.csv
ffwhere --invert "IN(status, 'new', 'paid')" orders.csv`,
		HasExpressions: true,
		DefineFlags: func(set *pflag.FlagSet) {
			set.BoolVarP(&filter.Invert, "invert", "v", false, "keep the records for which the condition is false or null")
		},
		Run: func(s *cli.Session) (err error) {
			if len(s.Operands) == 0 {
				return cli.NewUsageError("no condition", `give one, as in ffwhere "amount > 100" orders.csv`)
			}
			if filter.Condition, err = expr.Parse(s.Operands[0]); err != nil {
				return err
			}
			if filter.Scope, err = s.LoadScope(); err != nil {
				return err
			}
			s.Operands = s.Operands[1:]
			filter.Resources = s.Resources()
			return s.RunOperation(filter)
		},
	}
}
