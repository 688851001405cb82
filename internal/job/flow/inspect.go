package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ffkit/ffkit/internal/display"
	"github.com/ffkit/ffkit/internal/job"
)

// StopRun signals the active run to stop, or to abort if abort is set, and waits until it has ended.
func (in *Instance) StopRun(ctx context.Context, abort bool) error {
	if err := in.openState(false); err != nil {
		return err
	}
	pid, isActive, err := in.findRunner()
	if !isActive {
		return cmp.Or(err, errors.New("it is not running\nhint: a run that was started with --instance or --state needs the same here"))
	} else if pid <= 0 {
		return errors.New("it is running on another machine, or in another container")
	}
	sig := stopSignal
	if abort {
		sig = abortSignal
	}
	if err := syscall.Kill(pid, sig); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("cannot signal process %d: %w", pid, err)
	}
	for holderPID := pid; isActive && holderPID == pid && ctx.Err() == nil; holderPID, isActive, err = in.findRunner() {
		time.Sleep(20 * time.Millisecond)
	}
	return err
}

func (in *Instance) findRunner() (pid int, isActive bool, err error) {
	if in.store == nil {
		return 0, false, nil
	}
	return in.store.GetHolder(runLockKey)
}

// readJournal loads the journal, and reports whether its run is active.
func (in *Instance) readJournal() (isActive bool, err error) {
	if err = in.openState(false); err == nil {
		_, isActive, err = in.findRunner()
	}
	if err == nil {
		in.journal, err = openJournal(in.getJournalPath())
	}
	return isActive, err
}

// getDisplayStatus returns s as it is shown to the user. isActive says whether the run's process is alive.
func (s status) getDisplayStatus(isActive bool) status {
	switch {
	case s == statusRunning && !isActive:
		return statusInterrupted
	case s == "":
		return statusWaiting
	}
	return s
}

// PrintStatus writes a summary of the last run and its tasks to dst. If reportPath is not empty, it also
// writes the HTML report there.
func (in *Instance) PrintStatus(w *Workflow, dst io.Writer, reportPath string) error {
	isActive, err := in.readJournal()
	if err != nil {
		return err
	}
	title, lastRun := in.formatTitle(w), in.journal.record
	if lastRun.ID == "" {
		_, err = fmt.Fprintf(dst, "%s has not run\n", title)
		return err
	}
	var rows [][]string
	formatInt := func(n int64) string { return strconv.FormatInt(n, 10) }
	for _, t := range w.listAllTasks() {
		o := in.journal.outcomes[t.path]
		if o.Status == statusRunning && isActive {
			o.Ended = time.Now()
		}
		note, _, _ := strings.Cut(o.Note, "\n")
		rows = append(rows, []string{t.path, string(o.Status.getDisplayStatus(isActive)), fmt.Sprintf("%.1f", o.Seconds()), formatInt(o.Read), formatInt(o.Written), formatInt(o.Rejected), note})
	}
	table, _ := display.FormatTable([]display.Column{
		{Title: "task"}, {Title: "status"}, {Title: "seconds", AlignRight: true}, {Title: "read", AlignRight: true}, {Title: "written", AlignRight: true}, {Title: "rejected", AlignRight: true}, {Title: "note"},
	}, rows, 1000)
	_, err = fmt.Fprintf(dst, "%s: %s, started %s, run %s\n\n%s", title, lastRun.Status.getDisplayStatus(isActive), lastRun.Started.Local().Format(time.DateTime), lastRun.ID, table)
	if err != nil || reportPath == "" {
		return err
	}
	return writeReport(reportPath, w, title, in.journal, isActive)
}

// PrintPlan validates w and writes its tasks to dst in a valid execution order. It changes no state.
func (in *Instance) PrintPlan(w *Workflow, options RunOptions, dst io.Writer) error {
	_, err := in.readJournal()
	if err == nil && options.Recover && in.journal.record.Status != statusSucceeded {
		err = options.restoreFromRecord(in.journal.record)
	}
	if err == nil {
		_, err = newPlan(w, options.Inputs, in.journal.record.PersistedValues)
	}
	if err != nil {
		return err
	}
	needsRerun := map[*task]bool{}
	for _, t := range in.journal.listIncomplete(w) {
		needsRerun[t] = true
	}
	var text strings.Builder
	var printTasks func(w *Workflow)
	printTasks = func(w *Workflow) {
		for _, t := range w.sortTasks() {
			fmt.Fprintf(&text, "%s: %s", t.path, t.kind)
			for i, predecessor := range t.predecessors {
				text.WriteString([]string{", after ", " and "}[min(i, 1)] + predecessor.name)
			}
			if t.condition != nil {
				text.WriteString(", when " + strings.Join(strings.Fields(t.condition.text), " "))
			}
			if options.Recover && !needsRerun[t] {
				text.WriteString(" (done)")
			}
			for line := range strings.Lines(job.Redact(strings.TrimSpace(t.source), listSecretCandidates(t, t.params))) {
				text.WriteString("\n    " + strings.TrimRight(line, "\n"))
			}
			text.WriteString("\n")
			if t.worklet != nil {
				printTasks(t.worklet)
			}
		}
	}
	printTasks(w)
	_, err = io.WriteString(dst, text.String())
	return err
}
