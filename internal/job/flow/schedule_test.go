package flow

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A taskSpec is a task of a random graph. Its predecessors have lower indexes.
type taskSpec struct {
	after      []int
	shouldFail bool // only in the first run

	// when is empty, a constant, or a test that task readIndex or the run has the given status.
	when      string
	readIndex int
	status    status
}

func drawGraph(t *rapid.T) (graph []taskSpec, text string) {
	var lines []string
	for i := range rapid.IntRange(1, 12).Draw(t, "tasks") {
		s := taskSpec{shouldFail: rapid.IntRange(0, 3).Draw(t, "fails") == 3, status: rapid.SampledFrom(conditionStatuses).Draw(t, "status")}
		conditions := []string{"", "", "", "1 = 1", "1 = 0"}
		if i > 0 {
			s.after = rapid.SliceOfNDistinct(rapid.IntRange(0, i-1), 0, min(i, 3), rapid.ID).Draw(t, "after")
		}
		graph = append(graph, s)
		if len(s.after) > 0 {
			s.readIndex = rapid.SampledFrom(listAncestors(graph, i)).Draw(t, "reads")
			conditions = append(conditions, fmt.Sprintf("t%d.status = %s", s.readIndex, s.status), "workflow.status = "+string(s.status))
		}
		line := fmt.Sprintf("  t%d:\n    timer: %s\n    after:\n", i, map[bool]string{false: "0", true: "$$WAIT"}[s.shouldFail])
		for _, predecessor := range s.after {
			line += fmt.Sprintf("    - t%d\n", predecessor)
		}
		s.when = rapid.SampledFrom(conditions).Draw(t, "when")
		if s.when != "" {
			line += "    when: " + s.when + "\n"
		}
		graph[i], lines = s, append(lines, line)
	}
	return graph, "tasks:\n" + strings.Join(rapid.Permutation(lines).Draw(t, "order"), "")
}

func listAncestors(graph []taskSpec, i int) (ancestors []int) {
	for _, predecessor := range graph[i].after {
		ancestors = append(append(ancestors, predecessor), listAncestors(graph, predecessor)...)
	}
	return ancestors
}

// computeExpectedStatuses is the reference scheduler: it evaluates one task at a time.
func computeExpectedStatuses(graph []taskSpec, isFixed bool) []status {
	statuses, isFailedOrBlocked := make([]status, len(graph)), make([]bool, len(graph))
	for i, s := range graph {
		afterFailure := slices.ContainsFunc(s.after, func(e int) bool { return isFailedOrBlocked[e] })
		afterUnsuccessful := slices.ContainsFunc(s.after, func(e int) bool { return statuses[e] != statusSucceeded })
		shouldRun := !afterUnsuccessful && s.when != "1 = 0"
		if strings.HasPrefix(s.when, "workflow") {
			anyFailed := slices.ContainsFunc(listAncestors(graph, i), func(e int) bool { return statuses[e] == statusFailed })
			shouldRun = s.status == statusFailed && anyFailed || s.status == statusSucceeded && !anyFailed
		} else if strings.HasPrefix(s.when, "t") {
			shouldRun = statuses[s.readIndex] == s.status && (!afterFailure || isFailedOrBlocked[s.readIndex]) && (!afterUnsuccessful || s.status != statusSucceeded)
		}
		switch {
		case !shouldRun:
			statuses[i], isFailedOrBlocked[i] = statusSkipped, afterFailure
		case s.shouldFail && !isFixed:
			statuses[i], isFailedOrBlocked[i] = statusFailed, true
		default:
			statuses[i] = statusSucceeded
		}
	}
	return statuses
}

func TestRandomGraphsMatchReferenceScheduler(t *testing.T) {
	newDir := t.TempDir
	rapid.Check(t, func(t *rapid.T) {
		graph, text := drawGraph(t)
		file := writeFile(t, newDir(), "w.yaml", text)
		runAndVerify := func(wait string, isFixed bool) (outcomes []outcome) {
			j, err := runFile(t, file, RunOptions{Recover: isFixed, Params: map[string]string{"WAIT": wait}})
			expected := computeExpectedStatuses(graph, isFixed)
			if (err != nil) != slices.Contains(expected, statusFailed) {
				t.Fatalf("%s\nends with %v, expected %v", text, err, expected)
			}
			for i, s := range graph {
				o := j.outcomes[fmt.Sprint("t", i)]
				startedEarly := !o.Started.IsZero() && slices.ContainsFunc(s.after, func(e int) bool { return o.Started.Before(outcomes[e].Ended) })
				outcomes = append(outcomes, o)
				if o.Status != expected[i] || startedEarly {
					t.Fatalf("%s\nfixed %v: t%d is %s (early: %v), expected %s", text, isFixed, i, o.Status, startedEarly, expected[i])
				}
			}
			return outcomes
		}
		first, second := runAndVerify("never", false), runAndVerify("0", true)
		for i := range graph {
			afterFailure := slices.ContainsFunc(listAncestors(graph, i), func(e int) bool { return first[e].Status == statusFailed })
			if first[i].Status == statusSucceeded && first[i].Started.Equal(second[i].Started) == afterFailure {
				t.Fatalf("%s\nt%d must run again only if it is after a failure, which is %v", text, i, afterFailure)
			}
		}
	})
}

func TestWaitFailsIfOnlyItsSuccessorsCanRaiseEvent(t *testing.T) {
	for name, extraTasks := range map[string]string{
		"directly":             "  late: {raise: go, after: w}",
		"through another wait": "  x: {raise: next, after: w}\n  y: {wait: {event: next}}\n  late: {raise: go, after: y}",
	} {
		text := "tasks:\n  w: {wait: {event: go}}\n  early: {raise: go, when: 1 = 0}\n" + extraTasks
		if _, err := runFile(t, writeFile(t, t.TempDir(), "w.yaml", text), RunOptions{}); err == nil || !strings.Contains(err.Error(), "will not come") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	text := "tasks:\n  w: {wait: {event: go}}\n  a: {raise: go, when: 1 = 0}\n  t: {timer: 20ms}\n  b: {raise: go, after: t}"
	_, err := runFile(t, writeFile(t, t.TempDir(), "w.yaml", text), RunOptions{})
	requireNoError(t, err)
}

func TestWorkletTimesOutWhileItsTaskWaitsForASlot(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "inner.yaml", "tasks: {a: {run: 'true'}}")
	j, _ := runFile(t, writeFile(t, dir, "w.yaml", `jobs: 1
tasks:
  blocker: {run: sleep 600}
  inner: {worklet: inner.yaml, timeout: 20ms}
  flag: {after: inner, when: inner.status = failed, control: abort}`), RunOptions{})
	if actual := j.outcomes["inner"]; actual.Status != statusFailed || !strings.Contains(actual.Note, "time-out") {
		t.Errorf("got %+v", actual)
	}
}

func TestParseTimerDeadline(t *testing.T) {
	newTime := func(day, hour, minute int) time.Time { return time.Date(2024, 1, day, hour, minute, 0, 0, time.Local) }
	startTime, now := newTime(10, 23, 0).Add(time.Second), newTime(11, 1, 0)
	for text, expected := range map[string]time.Time{
		"120": newTime(11, 1, 2), "1h 30m": newTime(11, 2, 30), "02:00": newTime(11, 2, 0), "23:30": newTime(10, 23, 30), "23:00": newTime(10, 23, 0),
		"2024-01-31 02:00": newTime(31, 2, 0), "2024-01-31T02:00:00Z": time.Date(2024, 1, 31, 2, 0, 0, 0, time.UTC),
	} {
		if actual, err := parseTimerDeadline(text, startTime, now); err != nil || !actual.Equal(expected) {
			t.Errorf("%s: got %v (%v), expected %v", text, actual, err, expected)
		}
	}
}

func TestMailRequiresTLSExceptOnLoopback(t *testing.T) {
	for server, expected := range map[string]string{
		"example.org": "starttls", "example.org:587": "starttls", "example.org:465": "implicit", "localhost": "none", "[::1]:25": "none",
	} {
		if e, err := parseEndpoint(server); err != nil || e.getDefaultTLSMode() != expected {
			t.Errorf("%s: got %s (%v), expected %s", server, e.getDefaultTLSMode(), err, expected)
		}
	}
}
