package flow

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// resolveLinks fills in each task's predecessors. It returns an error for an unknown name or a cycle.
func (w *Workflow) resolveLinks() error {
	byName := map[string]*task{}
	var names []string
	for _, t := range w.tasks {
		byName[strings.ToLower(t.name)] = t
		names = append(names, t.name)
	}
	for _, t := range w.tasks {
		for _, l := range t.links {
			predecessor := byName[strings.ToLower(l.name)]
			if predecessor == nil {
				return l.newError(fmt.Sprintf("%v comes after %q, and there is no such task%s", t, l.name, formatSuggestion(l.name, names)), "a list is written after: [one, other]")
			}
			t.predecessors = append(t.predecessors, predecessor)
		}
	}
	_, err := sortTopologically(w.tasks, func(t *task) []*task { return t.predecessors })
	return err
}

// sortTopologically returns tasks in their given order, except that each follows its dependencies.
// It returns an error if they form a cycle.
func sortTopologically(tasks []*task, listDependencies func(*task) []*task) (ordered []*task, err error) {
	const visiting, visited = 1, 2
	visitStates := map[*task]int{}
	var path []*task
	var visit func(t *task)
	visit = func(t *task) {
		if visitStates[t] == visiting && err == nil {
			var names []string
			for _, member := range append(path[slices.Index(path, t):], t) {
				names = append(names, member.path)
			}
			err = t.newError("the tasks form a cycle: "+strings.Join(names, " waits for "), "")
		}
		if visitStates[t] != 0 {
			return
		}
		visitStates[t] = visiting
		path = append(path, t)
		for _, dependency := range listDependencies(t) {
			visit(dependency)
		}
		visitStates[t] = visited
		path = path[:len(path)-1]
		ordered = append(ordered, t)
	}
	for _, t := range tasks {
		visit(t)
	}
	return ordered, err
}

// sortTasks returns the tasks of w in a valid execution order. resolveLinks must have succeeded.
func (w *Workflow) sortTasks() []*task {
	ordered, _ := sortTopologically(w.tasks, func(t *task) []*task { return t.predecessors })
	return ordered
}

// iterateAncestors yields the direct and indirect predecessors of t in breadth-first order.
func (t *task) iterateAncestors() iter.Seq[*task] {
	return func(yield func(*task) bool) {
		seen := map[*task]bool{}
		for queue := slices.Clone(t.predecessors); len(queue) > 0; queue = queue[1:] {
			if e := queue[0]; !seen[e] {
				if !yield(e) {
					return
				}
				seen[e] = true
				queue = append(queue, e.predecessors...)
			}
		}
	}
}

// GetMaxConcurrency returns an upper bound on the scripts that run concurrently. jobs, if not 0, overrides
// the workflow's limit.
func (w *Workflow) GetMaxConcurrency(jobs int) (chainCount int) {
	for _, workflow := range w.listWorkflows() {
		hasSuccessor := map[*task]bool{}
		for _, t := range workflow.tasks {
			// A task that extends an existing chain adds no concurrency.
			if i := slices.IndexFunc(t.predecessors, func(e *task) bool { return !hasSuccessor[e] }); i >= 0 {
				hasSuccessor[t.predecessors[i]] = true
			} else {
				chainCount++
			}
		}
	}
	return min(chainCount, cmp.Or(jobs, w.maxJobs))
}
