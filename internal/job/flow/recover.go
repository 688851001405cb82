package flow

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/record"
)

// saveToRecord stores in record the inputs that a recovery needs. Of a password it stores only the name.
func (in *Inputs) saveToRecord(record *runRecord) {
	record.Params, record.SecretNames, record.ParamFiles = valueMap{}, nil, nil
	secrets := listSecretCandidates(&task{}, in.Params)
	for name, value := range in.Params {
		if job.IsSecret(name, value) || job.ContainsPassword(value, secrets) {
			record.SecretNames = append(record.SecretNames, name)
		} else {
			record.Params[name] = value
		}
	}
	for _, file := range in.ParamFiles {
		path, _ := filepath.Abs(file.Name)
		record.ParamFiles = append(record.ParamFiles, escapedString(path))
	}
}

// restoreFromRecord adds the parameters that the run last was started with, except those already set in in.
func (in *Inputs) restoreFromRecord(lastRun runRecord) error {
	isSet := map[string]bool{}
	for name := range in.Params {
		isSet[strings.ToUpper(name)] = true
	}
	for name, value := range lastRun.Params {
		if !isSet[strings.ToUpper(name)] {
			in.Params[name] = value
		}
	}
	for _, name := range lastRun.SecretNames {
		if !isSet[strings.ToUpper(name)] {
			return &record.Error{Cause: fmt.Sprintf("the run had the parameter %s, which is a password and was not kept", name), Hint: "give it again with --param", Usage: true}
		}
	}
	if len(in.ParamFiles) > 0 {
		return nil
	}
	for _, name := range lastRun.ParamFiles {
		if err := in.AddParamFile(string(name)); err != nil {
			return err
		}
	}
	return nil
}

// listIncomplete returns the tasks of w that a recovery or retry must run: the incomplete ones and their successors.
func (j *journal) listIncomplete(w *Workflow) (tasks []*task) {
	needsRerun := map[*task]bool{}
	for _, t := range w.sortTasks() {
		stale := slices.ContainsFunc(t.predecessors, func(e *task) bool { return needsRerun[e] })
		needsRerun[t] = stale || !j.outcomes[t.path].isComplete()
		if !needsRerun[t] {
			continue
		}
		tasks = append(tasks, t)
		if t.worklet != nil && stale {
			tasks = append(tasks, t.worklet.listAllTasks()...)
		} else if t.worklet != nil {
			tasks = append(tasks, j.listIncomplete(t.worklet)...)
		}
	}
	return tasks
}

// resetIncomplete sets the tasks from listIncomplete back to waiting, and reverts their variable assignments.
func (r *run) resetIncomplete(w *Workflow) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Reset in reverse order, so that after a crash the incomplete predecessor still marks the rest for a rerun.
	for _, t := range slices.Backward(r.journal.listIncomplete(w)) {
		if r.journal.outcomes[t.path].Status != "" {
			r.storeOutcome(outcome{Task: t.path, Status: statusWaiting})
		}
	}
	r.values = maps.Clone(r.variables)
	for _, o := range r.journal.listSuccesses() {
		maps.Copy(r.values, o.Assigned)
		maps.Copy(r.values, o.secretValues)
	}
}

// restoreVariables replays the assignments of the tasks that succeeded. Passwords are not stored, so a task
// that assigned one runs again, and only that value is used.
func (r *run) restoreVariables() error {
	byPath := map[string]*task{}
	for _, t := range r.listAllTasks() {
		byPath[t.path] = t
	}
	r.values = maps.Clone(r.variables)
	for _, o := range r.journal.listSuccesses() {
		if t := byPath[o.Task]; t != nil && len(o.SecretNames) > 0 && (t.capture != "" || t.kind == assignmentTask) {
			var rerunOutcome outcome
			if err := r.runAttempt(r.executionCtx, t, &rerunOutcome); err != nil {
				return fmt.Errorf("%v failed to set %s again: %s", t, o.SecretNames[0], job.Redact(err.Error(), r.listSecrets(t)))
			}
			o.secretValues = valueMap{}
			for _, name := range o.SecretNames {
				o.secretValues[name] = rerunOutcome.Assigned[name]
			}
			r.journal.outcomes[o.Task] = o
		}
		maps.Copy(r.values, o.Assigned)
		maps.Copy(r.values, o.secretValues)
	}
	return nil
}
