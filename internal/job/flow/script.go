package flow

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/internal/lazyregexp"
	"github.com/ffkit/ffkit/internal/stats"
	"github.com/ffkit/ffkit/ops/expr"
)

// Limits on the results of a script.
const (
	maxValueBytes = 64 << 10
	maxStages     = 200 // later stages are merged by command
)

var shellVariablePattern = lazyregexp.New(`\$\{?([A-Za-z_]\w*)`)

// listShellVariables returns the names that follow a $ in the task's script.
func (t *task) listShellVariables() (names []string) {
	for _, match := range shellVariablePattern().FindAllStringSubmatch(t.source, -1) {
		names = append(names, match[1])
	}
	return names
}

// getTaskValues returns the parameters of t and the current variables, keyed by upper-case name.
func (r *run) getTaskValues(t *task) map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	values := maps.Clone(t.params)
	maps.Copy(values, r.values)
	return values
}

// buildEnvironment exports each parameter and variable under its declared name, and under any other letter
// case that the script of t uses and that is not already set in the environment.
func (r *run) buildEnvironment(t *task) (env []string) {
	values, names := r.getTaskValues(t), maps.Clone(r.declaredNames)
	for _, name := range t.listShellVariables() {
		if _, isSet := os.LookupEnv(name); !isSet && name != "IFS" {
			names[name] = true
		}
	}
	var exportedNames []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if value, ok := values[strings.ToUpper(name)]; ok {
			env = append(env, name+"="+value)
			exportedNames = append(exportedNames, name)
		}
	}
	return append(env, expr.ParamsVariable+"="+strings.Join(exportedNames, " "))
}

// getBatchName returns a name that is unique to t and this run.
func (r *run) getBatchName(t *task) string {
	sum := sha256.Sum256([]byte(t.path))
	return fmt.Sprintf("%s-%x", r.record.ID, sum[:6])
}

func (r *run) runScript(ctx context.Context, t *task, o *outcome) (err error) {
	options := job.AttemptOptions{Script: t.script, Batch: r.getBatchName(t), Dir: t.dir, Timeout: r.getTimeout(t)}
	statsFile, err := r.createTempFile(options.Batch + ".stats")
	if err != nil {
		return err
	}
	defer removeTempFile(statsFile)
	if t.capture != "" {
		if options.Stdout, err = r.createTempFile(options.Batch + ".out"); err != nil {
			return err
		}
		defer removeTempFile(options.Stdout)
	}
	options.Env = slices.Concat(r.options.Env, r.buildEnvironment(t), []string{"FF_RUNNER=ffrun", stats.FileVariable + "=" + statsFile.Name()})
	err = r.store.Run(ctx, options)
	if failure, ok := errors.AsType[*job.Failure](err); ok && failure.TimedOut {
		failure.Cause = formatTimeoutMessage(options.Timeout)
	}
	stages, final := stats.ReadStages(statsFile)
	o.Final = final && err != nil
	o.Counts, o.Stages = stats.SumCounts(stages), stats.FoldStages(stages, maxStages)
	if err != nil || t.capture == "" {
		return err
	}
	value, err := io.ReadAll(io.NewSectionReader(options.Stdout, 0, maxValueBytes+1))
	o.Assigned = map[string]string{strings.ToUpper(t.capture): strings.TrimRight(string(value), "\r\n")}
	return cmp.Or(err, checkValue(t.capture, string(value)))
}

// checkValue returns an error if value cannot be passed to a script in an environment variable.
func checkValue(name, value string) error {
	if len(value) > maxValueBytes || strings.ContainsRune(value, 0) {
		return fmt.Errorf("that is no value for %s: it has more than %d bytes, or a zero byte", name, maxValueBytes)
	}
	return nil
}

// getTempDir returns the directory for the temporary files of attempts. Each run empties it.
func (in *Instance) getTempDir() string { return filepath.Join(in.stateDir, "scratch") }

func (r *run) createTempFile(prefix string) (*os.File, error) {
	return os.CreateTemp(r.getTempDir(), prefix)
}

func removeTempFile(f *os.File) {
	_ = f.Close()
	_ = os.Remove(f.Name())
}
