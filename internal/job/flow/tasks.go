package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/ffkit/ffkit/internal/notation"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/internal/storage/local"
	"github.com/ffkit/ffkit/record"
)

// runAttempt runs t once, within its timeout, and stores its results in o.
func (r *run) runAttempt(ctx context.Context, t *task, o *outcome) error {
	if t.runsScript() {
		return r.runScript(ctx, t, o)
	}
	if timeout := r.getTimeout(t); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, errors.New(formatTimeoutMessage(timeout)))
		defer cancel()
	}
	text, err := r.renderTemplate(t, t.text)
	if err != nil {
		return err
	}
	switch t.kind {
	case emailTask:
		return r.sendMail(ctx, t)
	case decisionTask:
		var isTrue bool
		isTrue, err = r.evaluateCondition(t, t.decision)
		if isTrue {
			o.Result = "1"
		}
		o.Result = cmp.Or(o.Result, "0")
	case assignmentTask:
		return r.runAssignments(t, o)
	case timerTask:
		return r.waitUntil(ctx, text)
	case controlTask:
		return r.runControlAction(t.action, text)
	case waitTask:
		if t.isEventWait() {
			return r.waitForEvent(ctx, t)
		}
		return r.waitForFile(ctx, t, text)
	case workletTask:
		if o.Attempts > 1 {
			r.resetIncomplete(t.worklet)
		}
		r.runTasks(ctx, t.worklet)
		return r.summarizeTasks(ctx, t.worklet, o)
	}
	return err // a raise task has no action: its success raises the event
}

// getTimeout returns the timeout of one attempt at t, or 0 for none. RunOptions.TaskTimeout applies to each
// task inside a worklet, and not to the worklet itself.
func (r *run) getTimeout(t *task) time.Duration {
	if t.kind == workletTask {
		return t.timeout
	}
	return cmp.Or(t.timeout, r.options.TaskTimeout)
}

func formatTimeoutMessage(timeout time.Duration) string {
	return fmt.Sprintf("it was stopped at its time-out of %v", timeout)
}

// runAssignments evaluates the assignments of t in order, so each sees the earlier ones. If one fails, none is applied.
func (r *run) runAssignments(t *task, o *outcome) error {
	o.Assigned = map[string]string{}
	for _, a := range t.assignments {
		value, err := r.evaluateText(t, a.value, o.Assigned)
		if err != nil {
			return err
		}
		if err := checkValue(a.name, value); err != nil {
			return err
		}
		o.Assigned[strings.ToUpper(a.name)] = value
	}
	return nil
}

// parseTimerDeadline returns when a timer expires. text is a duration from now, a time of day (its first
// occurrence after runStart), or a date.
func parseTimerDeadline(text string, runStart, now time.Time) (time.Time, error) {
	if d, ok := notation.ParseDuration(text); ok {
		return now.Add(d), nil
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if clock, err := time.Parse(layout, text); err == nil {
			deadline := time.Date(runStart.Year(), runStart.Month(), runStart.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, time.Local)
			if deadline.Before(runStart.Truncate(time.Minute)) {
				deadline = deadline.AddDate(0, 0, 1)
			}
			return deadline, nil
		}
	}
	if deadline, err := time.Parse(time.RFC3339, text); err == nil {
		return deadline, nil
	}
	if d, ok := record.ParseISODate([]byte(text)); ok {
		return time.Date(d.Year(), d.Month(), d.Day(), d.Hour(), d.Minute(), d.Second(), d.Nanosecond(), time.Local), nil
	}
	return now, &record.Error{Cause: fmt.Sprintf("a timer cannot wait for %q", text), Hint: "give a time such as 30s, a time of day such as 02:00, or a date such as 2024-01-31 02:00"}
}

func (r *run) waitUntil(ctx context.Context, text string) error {
	deadline, err := parseTimerDeadline(text, r.record.Started.Local(), time.Now())
	// Sleep at most a minute at a time, to notice a clock change or a suspend.
	for err == nil && time.Now().Before(deadline) {
		err = r.sleep(ctx, min(time.Until(deadline), time.Minute))
	}
	return err
}

func (r *run) runControlAction(action, message string) error {
	switch action {
	case "stop":
		// The run must count as a success, so running scripts are not interrupted.
		r.cancelScheduling(errStoppedByControl)
		return nil
	case "abort":
		r.abortRun()
	}
	return errors.New(cmp.Or(message, "the workflow says to "+action+" here"))
}

func resolvePath(dir, path string) string {
	if storage.IsURL(path) || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// listAwaitedFiles returns the file name of every wait task, rendered with the current variables.
func (r *run) listAwaitedFiles() (names []string) {
	for _, t := range r.listAllTasks() {
		if t.kind == waitTask {
			name, _ := r.renderTemplate(t, t.text) // the task reports the error when it runs
			names = append(names, name)
		}
	}
	return names
}

func (r *run) waitForFile(ctx context.Context, t *task, name string) error {
	if name == "" {
		return errors.New("the name of the file to wait for is empty")
	}
	path, maxPollInterval := resolvePath(t.dir, name), time.Second
	var backend storage.Backend = local.Backend{}
	redactedName := name
	if storage.IsURL(path) {
		remote := r.options.GetRemote(r.listAwaitedFiles())
		redactedName, _ = remote.Handles(name)
		backend, maxPollInterval = remote, 10*time.Second
	}
	for startTime := time.Now(); ; {
		_, err := backend.Stat(ctx, path)
		if err == nil && t.deletesFile {
			err = backend.Remove(ctx, path)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			if err != nil {
				err = cmp.Or(context.Cause(ctx), err)
			}
			return err
		}
		if err := r.sleep(ctx, min(maxPollInterval/50+time.Since(startTime)/10, maxPollInterval)); err != nil {
			return fmt.Errorf("%s has not arrived: %w", redactedName, err)
		}
	}
}

// summarizeTasks adds the counts of the tasks of w to o, and returns an error unless each succeeded or was skipped.
func (r *run) summarizeTasks(ctx context.Context, w *Workflow, o *outcome) error {
	var errs []error
	var isInterrupted bool
	for _, t := range w.tasks {
		child := r.getOutcome(t)
		o.Add(child.Counts)
		if child.Status == statusFailed {
			errs = append(errs, fmt.Errorf("%v failed: %s", t, child.Note))
		}
		o.Final = o.Final || child.Final
		isInterrupted = isInterrupted || child.Status == statusStopped || child.Status == statusAborted
	}
	if len(errs) == 0 && isInterrupted {
		return r.getCancelCause(ctx)
	}
	return errors.Join(errs...)
}
