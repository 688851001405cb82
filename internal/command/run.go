package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/internal/job/flow"
	"github.com/ffkit/ffkit/ops/expr"
)

// runCommand holds the flags of ffrun.
type runCommand struct {
	flow.RunOptions
	script, instance, stateDir  string
	paramFiles, functionFiles   []string
	status, stop, abort, dryRun bool
}

// Run returns the definition of ffrun.
func Run() cli.Command {
	c := new(runCommand)
	c.Params = map[string]string{}
	return cli.Command{
		Name:     "ffrun",
		Summary:  "Run a workflow of pipelines and other tasks, or a single script.",
		Synopsis: "[flags] JOB.yaml | -c SCRIPT",
		Description: `A workflow file has tasks:, a map from names to tasks. A task has one of run, command, email,
decision, assign, timer, control, wait, raise and worklet, and may have after, when, retries
and timeout. The whole workflow is validated before any task starts. Independent tasks run
in parallel. A task does not run after a failed one, unless its when reads that task's status.

A script stops at the first command or pipeline stage that fails, including one in a shell
script file that it starts, and that pipeline publishes no targets. Parameters are passed
to scripts as environment variables.

--recover resumes from the tasks that did not succeed, and does not repeat an --append or
ffagg --state that they completed. It also processes the files that the run's ffdrop moved
to --failed. Only one run of an instance is active at a time. New logs and reports are
readable only by their owner.`,
		Examples: `ffrun -c 'zcat feed.csv.gz | ffsort -k id | ffdst sorted.csv'
ffrun nightly.yaml --param-file nightly.params --report nightly.html
ffrun nightly.yaml --recover
ffrun nightly.yaml --instance north --param REGION=north`,
		IsRunner:    true,
		DefineFlags: c.defineFlags,
		Run:         c.run,
	}
}

func (c *runCommand) defineFlags(set *pflag.FlagSet) {
	set.StringVarP(&c.script, "command", "c", "", "run `SCRIPT` as a workflow with one task")
	set.Func("param", "set a parameter, as `NAME=VALUE`; may be repeated", func(text string) error {
		name, value, _ := strings.Cut(text, "=")
		if (expr.Params{}).Set(text) != nil {
			return errors.New("expected NAME=VALUE")
		}
		name = strings.TrimLeft(strings.TrimSpace(name), "$")
		for existingName := range c.Params {
			if strings.EqualFold(existingName, name) {
				c.Params[existingName] = value
			}
		}
		c.Params[name] = value
		return nil
	})
	set.StringArrayVar(&c.paramFiles, "param-file", nil, "read parameters from `FILE`; --param overrides them")
	set.StringArrayVar(&c.functionFiles, "functions", nil, "read user-defined functions for conditions from `FILE`")
	set.BoolVar(&c.Recover, "recover", false, "resume the last run, unless it succeeded")
	set.StringVar(&c.instance, "instance", "", "run as instance `NAME`, which has its own state and can run concurrently with others")
	set.BoolVar(&c.dryRun, "dry-run", false, "validate the workflow and list its tasks, without running them")
	set.BoolVar(&c.status, "status", false, "print the status of the last run and its tasks")
	set.BoolVar(&c.stop, "stop", false, "stop the active run: start no more tasks, and terminate running ones after the grace period")
	set.BoolVar(&c.abort, "abort", false, "terminate the active run's tasks now, and kill any that remain after 2 seconds")
	set.StringVar(&c.ReportPath, "report", "", "write an HTML report of the run to `FILE`; also works with --status")
	set.Var((*cli.Count)(&c.Jobs), "jobs", "run at most `N` scripts in parallel (default: the workflow's jobs, or 4)")
	set.Var((*cli.Count)(&c.Retries), "task-retries", "retry a failed task at least `N` times")
	set.Var((*cli.Duration)(&c.TaskTimeout), "time-limit", "use a timeout of `TIME` for tasks that have none")
	set.StringVar(&c.LogDir, "log-dir", "", "write the run's log in `DIR` (default: logs, in the state directory)")
	set.StringVar(&c.stateDir, "state", "", "store the state in `DIR` (default: .ffrun in the workflow's directory, or for -c under ~/.local/state)")
}

func (c *runCommand) run(s *cli.Session) error {
	if err := cmp.Or(s.CheckExclusive("status", "stop", "abort", "dry-run"), s.CheckExclusive("status", "stop", "abort", "recover")); err != nil {
		return err
	}
	if len(s.Operands) > 1 || (len(s.Operands) == 1) == (c.script != "") {
		return cli.NewUsageError("name one workflow, or give one script with -c", "put the script in quotes")
	}
	if err := cmp.Or(job.CheckLocalPath("--state", c.stateDir), job.CheckLocalPath("--log-dir", c.LogDir), job.CheckLocalPath("--report", c.ReportPath)); err != nil {
		return err
	}
	file := strings.Join(s.Operands, "")
	instance, err := flow.LocateInstance(file, c.script, c.instance, c.stateDir)
	if err != nil {
		return err
	}
	defer s.DelayExit()()
	defer instance.Close()
	if c.stop || c.abort {
		return instance.StopRun(s.Context, c.abort)
	}
	workflow, err := c.loadWorkflow(file)
	if err == nil {
		err = workflow.CheckReportPath(c.ReportPath, slices.Concat(c.paramFiles, c.functionFiles))
	}
	switch {
	case err != nil:
		return err
	case c.status:
		return instance.PrintStatus(workflow, os.Stdout, c.ReportPath)
	case c.dryRun:
		return instance.PrintPlan(workflow, c.RunOptions, os.Stdout)
	}
	c.Env = s.BuildSharedCacheEnv(workflow.GetMaxConcurrency(c.Jobs))
	c.GetRemote = s.RemoteFor
	c.MaxOpenFiles = cli.CountSpareDescriptors()
	c.CAFile = s.RemoteOptions().CAFile
	c.IdleTimeout = s.RemoteOptions().Timeout
	c.PrintNotice = func(text string) { fmt.Fprintf(os.Stderr, "ffrun: %s\n", text) }
	return instance.Run(s.Context, workflow, c.RunOptions)
}

// loadWorkflow reads the parameter files, the function files and the workflow. An empty file means the script of -c.
func (c *runCommand) loadWorkflow(file string) (_ *flow.Workflow, err error) {
	for _, name := range c.paramFiles {
		err = cmp.Or(err, c.AddParamFile(name))
	}
	if err == nil {
		c.Scope.Functions, err = cli.LoadFunctions(c.functionFiles)
	}
	if err != nil {
		return nil, err
	}
	if file == "" {
		return flow.NewScriptWorkflow(c.script)
	}
	return flow.Load(file)
}
