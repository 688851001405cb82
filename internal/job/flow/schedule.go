package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ffkit/ffkit/internal/job"
)

// A run is the state of one execution of a workflow.
type run struct {
	*plan
	*Instance
	options    RunOptions
	record     runRecord
	isRecovery bool // this run continues the last one
	log        *slog.Logger
	logPath    string

	scriptSlots, mailSlots fifoSemaphore

	// Canceling schedulingCtx prevents tasks from starting. Canceling executionCtx also stops the running ones.
	schedulingCtx, executionCtx       context.Context
	cancelScheduling, cancelExecution context.CancelCauseFunc

	mu        sync.Mutex
	values    map[string]string // the current variables, keyed by upper-case name
	changed   chan struct{}     // closed and replaced whenever an outcome is stored
	runnerErr error             // an error of the runner itself, such as a failed journal write
}

// Cancellation causes.
var (
	errStopped = errors.New("the run was stopped")
	errAborted = errors.New("the run was aborted")
	// errStoppedByControl is the cause when a control task stops the run.
	errStoppedByControl = fmt.Errorf("%w by a control task", errStopped)
)

// stopGracefully starts no more tasks, and stops the running scripts after the workflow's grace period.
func (r *run) stopGracefully() {
	r.cancelScheduling(errStopped)
	time.AfterFunc(r.gracePeriod, func() { r.cancelExecution(errStopped) })
}

func (r *run) abortRun() { r.cancelExecution(errAborted) }

// getCancelCause returns the reason why no task may start, or nil.
func (r *run) getCancelCause(ctx context.Context) error {
	return cmp.Or(context.Cause(ctx), context.Cause(r.schedulingCtx))
}

func (r *run) getOutcome(t *task) outcome {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.journal.outcomes[t.path]
}

func (r *run) getVariable(key string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.values[key]
}

// recordOutcome logs and stores o as the state of t, and applies its variable assignments.
func (r *run) recordOutcome(t *task, o outcome) {
	o.Task = t.path
	assigned := o.Assigned
	o = r.redactOutcome(t, o)
	r.logTask(t, o)
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.Copy(r.values, assigned)
	r.storeOutcome(o)
}

// storeOutcome writes o to the journal and wakes the tasks that wait for events. The caller must hold r.mu.
func (r *run) storeOutcome(o outcome) {
	if err := r.journal.setTask(o); err != nil {
		r.runnerErr = cmp.Or(r.runnerErr, err)
		r.cancelScheduling(errStopped)
	}
	close(r.changed)
	r.changed = make(chan struct{})
}

// runTasks runs each incomplete task of w after its predecessors have ended.
func (r *run) runTasks(ctx context.Context, w *Workflow) {
	pendingCounts := map[*task]int{} // the number of predecessors that have not ended
	successors := map[*task][]*task{}
	var ready []*task
	for _, t := range w.tasks {
		for _, predecessor := range t.predecessors {
			pendingCounts[t]++
			successors[predecessor] = append(successors[predecessor], t)
		}
		if len(t.predecessors) == 0 {
			ready = append(ready, t)
		}
	}
	ended := make(chan *task, len(w.tasks))
	for range w.tasks {
		for _, t := range ready {
			r.launchTask(ctx, t, ended)
		}
		ready = ready[:0]
		for _, t := range successors[<-ended] {
			pendingCounts[t]--
			if pendingCounts[t] == 0 {
				ready = append(ready, t)
			}
		}
	}
}

func (r *run) launchTask(ctx context.Context, t *task, ended chan<- *task) {
	if r.getOutcome(t).isComplete() || !r.shouldRun(ctx, t) {
		ended <- t
		return
	}
	var semaphore *fifoSemaphore
	var request chan struct{}
	if t.runsScript() {
		semaphore, request = &r.scriptSlots, r.scriptSlots.requestSlot()
	} else if t.kind == emailTask {
		semaphore, request = &r.mailSlots, r.mailSlots.requestSlot()
	}
	go func() {
		if semaphore != nil {
			defer semaphore.releaseSlot(request)
			select {
			case <-request:
			case <-ctx.Done():
			}
		}
		if r.canStart(ctx, t) {
			r.recordOutcome(t, r.runWithRetries(ctx, t))
		}
		ended <- t
	}()
}

// skipTask records o for t, which will not run, and skips the tasks of its worklet. It always returns false.
func (r *run) skipTask(t *task, o outcome) bool {
	for i := 0; t.worklet != nil && i < len(t.worklet.tasks); i++ {
		if child := t.worklet.tasks[i]; !r.getOutcome(child).isComplete() {
			r.skipTask(child, outcome{Status: statusSkipped, Blocked: !o.isComplete(), Note: t.name + " did not run"})
		}
	}
	r.recordOutcome(t, o)
	return false
}

func (r *run) canStart(ctx context.Context, t *task) bool {
	if cause := r.getCancelCause(ctx); cause != nil {
		return r.skipTask(t, outcome{Status: statusStopped, Note: cause.Error()})
	}
	return true
}

// shouldRun reports whether t is to run, and otherwise records the reason. If a predecessor did not succeed,
// t runs only if its condition is true and reads the status or exit of an unsuccessful task or of the run.
func (r *run) shouldRun(ctx context.Context, t *task) bool {
	if !r.canStart(ctx, t) {
		return false
	}
	isFailedOrBlocked := func(t *task) bool { o := r.getOutcome(t); return o.Status == statusFailed || o.Blocked }
	isUnsuccessful := func(t *task) bool { return r.getOutcome(t).Status != statusSucceeded }
	readsStatusOf := func(matches func(*task) bool) bool {
		return t.condition != nil && slices.ContainsFunc(t.condition.references, func(ref reference) bool {
			return (ref.attribute == "status" || ref.attribute == "exit") && (ref.task == nil || matches(ref.task))
		})
	}
	blockerIndex := slices.IndexFunc(t.predecessors, isFailedOrBlocked)
	if blockerIndex >= 0 && !readsStatusOf(isFailedOrBlocked) {
		return r.skipTask(t, outcome{Status: statusSkipped, Blocked: true, Note: t.predecessors[blockerIndex].name + " did not succeed"})
	} else if i := slices.IndexFunc(t.predecessors, isUnsuccessful); i >= 0 && !readsStatusOf(isUnsuccessful) {
		return r.skipTask(t, outcome{Status: statusSkipped, Note: t.predecessors[i].name + " did not run"})
	}
	if t.condition == nil {
		return true
	}
	isTrue, err := r.evaluateCondition(t, t.condition)
	if err != nil {
		return r.skipTask(t, outcome{Status: statusFailed, ExitStatus: noExitStatus, Note: err.Error()})
	}
	return isTrue || r.skipTask(t, outcome{Status: statusSkipped, Blocked: blockerIndex >= 0, Note: "its condition is not true"})
}

// runWithRetries runs t until it succeeds or has no retries left.
func (r *run) runWithRetries(ctx context.Context, t *task) outcome {
	started, retries := time.Now(), t.retries
	// RunOptions.Retries already applies to each task inside a worklet, and a control task fails intentionally.
	if t.kind != workletTask && t.kind != controlTask {
		retries = max(retries, r.options.Retries)
	}
	for attempt := 1; ; attempt++ {
		o := outcome{Status: statusRunning, Started: started, Attempts: attempt}
		r.recordOutcome(t, o)
		err := r.runAttempt(ctx, t, &o)
		o.Status, o.Ended = statusSucceeded, time.Now()
		if err == nil {
			return o
		}
		o.Status, o.ExitStatus, o.Note = statusFailed, noExitStatus, err.Error()
		o.Assigned = nil
		if failure, ok := errors.AsType[*job.Failure](err); ok {
			o.ExitStatus, o.StderrTail = failure.ExitStatus, failure.StderrTail
		}
		if errors.Is(err, errStopped) {
			o.Status = statusStopped
		} else if errors.Is(err, errAborted) {
			o.Status = statusAborted
		}
		if o.Status != statusFailed || attempt > retries || ctx.Err() != nil {
			return o
		}
		if o.Final {
			o.Note += "; it is not retried, because ffdrop has set a file aside"
			return o
		}
		r.logTask(t, r.redactOutcome(t, outcome{Status: statusRetrying, Attempts: attempt, Note: o.Note, StderrTail: o.StderrTail, Stages: o.Stages}))
		if r.sleep(ctx, t.retryDelay) != nil {
			return o
		}
	}
}

// sleep waits for d. It returns the cancellation cause early if ctx is canceled or the run stops.
func (r *run) sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-r.schedulingCtx.Done():
		return context.Cause(r.schedulingCtx)
	}
}
