package command

import (
	"cmp"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/ops/expr"
)

// routeConditionFlags holds --when, --to and --default.
type routeConditionFlags struct {
	expressions, targets []string
	defaultTarget        string
}

func (c *routeConditionFlags) defineFlags(set *pflag.FlagSet) {
	set.StringArrayVar(&c.expressions, "when", nil, "select the records for which `CONDITION` is true; may be repeated")
	set.StringArrayVar(&c.targets, "to", nil, "send the records of the corresponding --when to `TARGET`")
	set.StringVar(&c.defaultTarget, "default", "", "send the records that match no --when to `TARGET`")
}

func (r *routeCommand) routeByConditions() (err error) {
	c := &r.conditions
	for _, other := range []string{"odd", "even", "body", "header", "header-rows", "header-match", "footer", "footer-rows", "footer-match"} {
		err = cmp.Or(err, r.CheckExclusive("when", other))
	}
	if err = cmp.Or(err, r.CheckExclusive("default", "output")); err != nil {
		return err
	}
	if len(c.expressions) != len(c.targets) || len(c.expressions) == 0 {
		return cli.NewUsageError(fmt.Sprintf("there are %d --when and %d --to", len(c.expressions), len(c.targets)), "give each --when CONDITION one --to TARGET")
	}
	route := ops.Router{Resources: r.Resources(), Branches: make([]ops.Branch, len(c.expressions))}
	route.Scope, err = r.LoadScope()
	for i := 0; i < len(c.expressions) && err == nil; i++ {
		route.Branches[i].When, err = expr.Parse(c.expressions[i])
		if err == nil && c.targets[i] == "" {
			err = cli.NewUsageError("the value of --to is empty", "check the variable that should hold it")
		}
		if err == nil {
			route.Branches[i].To, err = r.OpenTarget(c.targets[i])
		}
	}
	if err == nil {
		route.Default, err = r.openSink(c.defaultTarget)
	}
	if err != nil {
		return err
	}
	src, err := r.OpenInput()
	if err == nil {
		r.Result, err = route.Run(r.Context, src)
	}
	return err
}
