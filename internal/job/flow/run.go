package flow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/ffkit/ffkit/internal/stats"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/record"
)

// RunOptions configure one run of a workflow.
type RunOptions struct {
	Inputs
	Recover     bool
	Jobs        int           // if not 0, overrides the workflow's jobs
	Retries     int           // the minimum number of retries for every task
	TaskTimeout time.Duration // applies to each task that has no timeout of its own
	LogDir      string        // empty means logs in the state directory
	ReportPath  string        // if not empty, the path of the HTML report

	Env          []string
	MaxOpenFiles int // the limit on open files; 0 means none
	GetRemote    func(urls []string) storage.Remote
	CAFile       string
	IdleTimeout  time.Duration // the idle timeout of a mail connection
	PrintNotice  func(string)
}

// Concurrency limits that apply in addition to the workflow's jobs.
const (
	descriptorsPerScript = 8 // open while the script starts
	maxMailConnections   = 2
)

// Run runs w, or with options.Recover the incomplete tasks of its last run. Canceling ctx aborts the run.
func (in *Instance) Run(ctx context.Context, w *Workflow, options RunOptions) error {
	r := &run{Instance: in, options: options, changed: make(chan struct{})}
	r.executionCtx, r.cancelExecution = context.WithCancelCause(context.WithoutCancel(ctx))
	r.schedulingCtx, r.cancelScheduling = context.WithCancelCause(r.executionCtx)
	defer r.cancelExecution(nil)
	defer context.AfterFunc(ctx, r.abortRun)()
	// Install the handlers first: once the lock is held, other processes can find this PID and signal it.
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, stopSignal, abortSignal)
	defer close(signals)
	defer signal.Stop(signals)
	if proceed, err := r.prepareRun(w); !proceed {
		return err
	}
	// Do not modify the last run's state until every check has passed.
	logFile, err := r.openLog()
	if err != nil {
		return err
	}
	defer func() { _ = logFile.Close() }()
	if err := r.beginRun(); err != nil {
		return err
	}
	go r.handleSignals(signals)
	r.scriptSlots.freeCount = cmp.Or(options.Jobs, w.maxJobs)
	r.mailSlots.freeCount = maxMailConnections
	if options.MaxOpenFiles > 0 {
		r.scriptSlots.freeCount = min(r.scriptSlots.freeCount, max(options.MaxOpenFiles/descriptorsPerScript, 1))
	}
	if err = r.restoreVariables(); err == nil {
		r.runTasks(r.executionCtx, w)
	}
	return r.finishRun(err)
}

func (r *run) handleSignals(signals <-chan os.Signal) {
	for sig := range signals {
		if sig == stopSignal {
			r.stopGracefully()
		} else {
			r.abortRun()
		}
	}
}

// prepareRun locks the instance, validates w, and builds r.record. proceed is false after an error, or if
// there is nothing to recover.
func (r *run) prepareRun(w *Workflow) (proceed bool, err error) {
	if err := r.openState(true); err != nil {
		return false, err
	}
	if isLocked, err := r.store.TryAcquire(runLockKey); !isLocked {
		pid, _, _ := r.store.GetHolder(runLockKey)
		return false, cmp.Or(err, error(&record.Error{
			Cause: fmt.Sprintf("%s is already running, as process %d", w.Name, pid), Hint: "see it with --status, end it with --stop, or run another concurrently with --instance NAME",
		}))
	}
	if r.journal, err = openJournal(r.getJournalPath()); err != nil {
		return false, err
	}
	lastRun, now := r.journal.record, time.Now()
	r.record = runRecord{ID: now.UTC().Format("20060102T150405.000Z-") + strings.ToLower(rand.Text()[:8]), Status: statusRunning, Started: now, PersistedValues: lastRun.PersistedValues}
	r.isRecovery = r.options.Recover && lastRun.ID != ""
	if r.isRecovery && lastRun.Status == statusSucceeded {
		r.options.PrintNotice("nothing to recover: the last run succeeded")
		return false, nil
	} else if r.isRecovery {
		r.record.ID, r.record.Started = lastRun.ID, lastRun.Started
		err = r.options.restoreFromRecord(lastRun)
	}
	r.options.saveToRecord(&r.record)
	if err == nil {
		r.plan, err = newPlan(w, r.options.Inputs, lastRun.PersistedValues)
	}
	return err == nil, err
}

// beginRun starts a new journal, or continues the last one in a recovery.
func (r *run) beginRun() error {
	err := cmp.Or(os.RemoveAll(r.getTempDir()), os.Mkdir(r.getTempDir(), 0o700))
	if err != nil {
		return err
	}
	if r.isRecovery {
		r.resetIncomplete(r.Workflow)
		err = cmp.Or(r.runnerErr, r.journal.setRun(r.record))
	} else {
		if lastRun := r.journal.record; lastRun.ID == "" || lastRun.Status == statusSucceeded {
			r.store.DeleteReceipts("")
		}
		err = r.journal.startNewRun(r.getJournalPath(), r.record)
	}
	if err != nil {
		return err
	}
	// Inherit the receipts of unsuccessful runs, so that this run does not repeat their appends.
	return r.store.InheritReceipts(func(batch string) string {
		return r.record.ID + batch[max(strings.LastIndexByte(batch, '-'), 0):]
	})
}

// finishRun records the run's final status and returns its error. startErr is an error that prevented the
// tasks from starting, or nil.
func (r *run) finishRun(startErr error) error {
	var total outcome
	err := cmp.Or(startErr, r.summarizeTasks(r.executionCtx, r.Workflow, &total))
	if total.Final {
		stats.Stage{Final: true}.Report() // this run may be a task of another workflow
	}
	record := r.record
	record.Ended = time.Now()
	switch {
	case err == nil || errors.Is(err, errStoppedByControl):
		record.Status = statusSucceeded
		record.PersistedValues = maps.Collect(maps.All(record.PersistedValues)) // a copy that is never nil
		err = nil
		for _, key := range r.persistentNames {
			record.PersistedValues[key] = r.values[key]
		}
	case errors.Is(context.Cause(r.executionCtx), errAborted):
		record.Status = statusAborted
	case errors.Is(err, errStopped):
		record.Status = statusStopped
	default:
		record.Status = statusFailed
	}
	r.runnerErr = cmp.Or(r.runnerErr, r.journal.setRun(record))
	if r.runnerErr == nil && err == nil {
		r.store.DeleteReceipts("")
	}
	r.logRunEnd(record, total)
	if r.options.ReportPath != "" {
		r.runnerErr = cmp.Or(r.runnerErr, writeReport(r.options.ReportPath, r.Workflow, r.getTitle(), r.journal, false))
	}
	if err != nil && r.file != "" {
		err = fmt.Errorf("%w\nhint: --recover resumes from there; the log is %s", err, r.logPath)
	}
	return errors.Join(err, r.runnerErr)
}
