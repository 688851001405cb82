package flow

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// listDependencies returns the tasks that must end before t can, excluding those that raise its event.
func (p *plan) listDependencies(t *task) []*task {
	dependencies := slices.Clone(t.predecessors)
	for parent := p.parents[t]; parent != nil; parent = p.parents[parent] {
		dependencies = append(dependencies, parent.predecessors...)
	}
	if t.worklet != nil {
		dependencies = append(dependencies, t.worklet.tasks...)
	}
	return dependencies
}

func (t *task) isEventWait() bool { return t.kind == waitTask && t.event != "" }

// checkEvents returns an error if a task waits for an event that can never be raised.
func (p *plan) checkEvents() error {
	for _, t := range p.listAllTasks() {
		if t.isEventWait() && len(p.raisers[t.event]) == 0 {
			return t.newError(fmt.Sprintf("no task raises the event %q%s", t.event, formatSuggestion(t.event, slices.Sorted(maps.Keys(p.raisers)))), "")
		}
	}
	completable := p.findCompletable(func(*task) status { return statusWaiting }, (*task).isEventWait)
	_, err := sortTopologically(p.listAllTasks(), func(t *task) []*task {
		if t.isEventWait() && !completable[t] {
			return append(p.listDependencies(t), p.raisers[t.event]...)
		}
		return p.listDependencies(t)
	})
	return err
}

// findCompletable returns the tasks that have ended or can still end. A task for which needsEvent is true
// can end only if its event has been raised or still can be.
func (p *plan) findCompletable(getStatus func(*task) status, needsEvent func(*task) bool) map[*task]bool {
	completable := map[*task]bool{}
	isBlocking := func(t *task) bool { return !completable[t] }
	canRaise := func(t *task) bool {
		return getStatus(t) == statusSucceeded || completable[t] && !getStatus(t).hasEnded()
	}
	remaining, _ := sortTopologically(p.listAllTasks(), p.listDependencies)
	for previousCount := 0; len(remaining) != previousCount; {
		previousCount = len(remaining)
		remaining = slices.DeleteFunc(remaining, func(t *task) bool {
			completable[t] = getStatus(t).hasEnded() || !slices.ContainsFunc(p.listDependencies(t), isBlocking) && (!needsEvent(t) || slices.ContainsFunc(p.raisers[t.event], canRaise))
			return completable[t]
		})
	}
	return completable
}

// getEventState reports whether the event that t waits for has been raised, and whether it still can be.
// changed is closed at the next change of any task's status.
func (r *run) getEventState(t *task) (isRaised, isPossible bool, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	getStatus := func(t *task) status { return r.journal.outcomes[t.path].Status }
	raisers := r.raisers[t.event]
	for _, raiser := range raisers {
		isRaised = isRaised || getStatus(raiser) == statusSucceeded
		isPossible = isPossible || !getStatus(raiser).hasEnded()
	}
	// If some raisers have ended, all the remaining ones may depend on t, which is a deadlock.
	if isPossible && !isRaised && slices.ContainsFunc(raisers, func(raiser *task) bool { return getStatus(raiser).hasEnded() }) {
		isPossible = r.findCompletable(getStatus, func(other *task) bool {
			return other == t || other.isEventWait() && getStatus(other) == statusRunning && r.getTimeout(other) == 0
		})[t]
	}
	return isRaised, isPossible, r.changed
}

func (r *run) waitForEvent(ctx context.Context, t *task) error {
	for {
		isRaised, isPossible, changed := r.getEventState(t)
		if isRaised {
			return nil
		} else if !isPossible && r.getCancelCause(ctx) == nil {
			return fmt.Errorf("the event %q will not come: every task that raises it has been skipped, or waits for this one", t.event)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.schedulingCtx.Done():
			return context.Cause(r.schedulingCtx)
		}
	}
}
