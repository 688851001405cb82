// Package drop runs a script exactly once on each complete file of a directory, despite concurrent runs and crashes.
//
// A file is first claimed, so that its sender cannot modify what the script reads: it is renamed to a staging
// path if it will be archived, and otherwise copied. Its batch ID is derived from the file and from the
// ledger's entries for its name, so a later run that finds it unfinished derives the same ID.
package drop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/internal/job/drop/outputs"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/record"
)

// Options configure a [Drop]. Dir, ArchiveDir and FailedDir may be URLs.
type Options struct {
	Dir        string
	ArchiveDir string // where processed files are moved; empty leaves them in Dir
	FailedDir  string // where failed files are moved; empty leaves them in Dir
	StateDir   string // a local directory; empty means the default

	Patterns     []string      // if there are any, a file's name must match one
	SettleTime   time.Duration // how long a file must be unchanged
	MarkerSuffix string        // if not empty, the file NAME is complete once NAME+MarkerSuffix exists
	SortByTime   bool          // process files by modification time instead of by name

	Script         job.Script
	Env            []string
	Timeout        time.Duration
	MaxJobs        int
	SkipDuplicates bool

	// ParentAttempt is the attempt of the runner that started ffdrop, or nil. The files that its earlier
	// attempts moved to FailedDir are retried.
	ParentAttempt *appendfile.Attempt

	// ReadOnly is for [Drop.WriteStatus]. It creates no state directory, which could get the wrong owner.
	ReadOnly bool

	Remote storage.Remote // for URLs
	// Warn is called, from any goroutine, for each file that fails.
	Warn func(error)
}

// A Drop is an open drop directory and its state.
type Drop struct {
	Options
	fileStore
	directoryTraits
	hasExplicitStateDir bool // Options.StateDir was given
	attempts            *job.AttemptStore
	ledger              *ledger
	outputs             *outputs.Log
	location            string // Dir as an absolute path without symbolic links or as a canonical URL, with a final slash
	temporaryStateDir   string // a temporary state directory, if ReadOnly is set and the real one is missing
	isWatching          bool
	writers             writerDetector
	earlierFailures     map[string]failureRecord // by file name; read-only after the first pass has loaded it

	jobSlots    chan struct{}
	jobFinished chan struct{} // signalled when a script ends, so that a newer file of that name can be claimed
	jobs        sync.WaitGroup

	mu           sync.Mutex
	failureCount int
	failureTimes map[string]time.Time // by name and version
}

// stateDirName is the subdirectory of a local drop directory that holds its state and the claimed files.
const stateDirName = ".ffdrop"

// Open validates o and opens the state directory. The caller must call [Drop.Close].
func Open(o Options) (_ *Drop, err error) {
	d := &Drop{
		Options: o, fileStore: newFileStore(o.Remote), hasExplicitStateDir: o.StateDir != "",
		jobSlots: make(chan struct{}, max(o.MaxJobs, 1)), failureTimes: map[string]time.Time{}, jobFinished: make(chan struct{}, 1),
	}
	d.directoryTraits = detectTraits(d.backend, d.Dir)
	d.location = d.resolveDirectory(d.Dir)
	if err := d.validateOptions(); err != nil {
		return nil, err
	}
	switch {
	case d.StateDir != "":
	case d.isLocal:
		d.StateDir = filepath.Join(d.Dir, stateDirName)
	default:
		d.StateDir = job.GetDefaultStateDir("drop", d.backend.Canonical(strings.TrimSuffix(d.Dir, "/")))
	}
	if _, err := os.Lstat(d.StateDir); d.ReadOnly && errors.Is(err, os.ErrNotExist) {
		d.temporaryStateDir, err = os.MkdirTemp("", "ffdrop")
		if err != nil {
			return nil, err
		}
		d.StateDir = d.temporaryStateDir
	}
	err = job.CreateStateDir(d.StateDir, d.hasExplicitStateDir)
	if err == nil {
		d.attempts, err = job.OpenAttemptStore(d.StateDir)
	}
	if err != nil {
		_ = os.RemoveAll(d.temporaryStateDir)
		return nil, err
	}
	d.ledger = &ledger{path: filepath.Join(d.StateDir, "ledger"), locks: d.attempts.Set}
	d.outputs = outputs.NewLog(getAbsolutePath(filepath.Join(d.StateDir, "outputs")))
	return d, nil
}

func (d *Drop) validateOptions() error {
	if err := job.CheckLocalPath("--state", d.StateDir); err != nil {
		return err
	}
	for _, pattern := range d.Patterns {
		if _, err := storage.MatchName(pattern, ""); err != nil || strings.Contains(pattern, "/") {
			return &record.Error{Cause: fmt.Sprintf("--match %q is not a valid file name pattern", pattern), Hint: "write it as in 'orders_*.csv'", Usage: true}
		}
	}
	var dir os.FileInfo
	if d.isLocal {
		var err error
		dir, err = os.Stat(d.Dir)
		switch {
		case errors.Is(err, os.ErrNotExist):
			return &record.Error{File: d.Dir, Cause: "no such directory", Hint: "name the directory that files arrive in"}
		case err != nil:
			return fmt.Errorf("%s: %w", d.Dir, fileutil.GetCause(err))
		case !dir.IsDir():
			return &record.Error{File: d.Dir, Cause: "is not a directory", Hint: "name the directory that files arrive in, and choose among them with --match"}
		}
	}
	for _, other := range []string{d.ArchiveDir, d.FailedDir, d.StateDir} {
		info, _ := os.Stat(other)
		if info != nil && !info.IsDir() {
			return &record.Error{File: other, Cause: "is not a directory", Hint: "--archive, --failed and --state each name a directory, which is created if it is missing", Usage: true}
		}
		if dir != nil && os.SameFile(dir, info) || other != "" && d.resolveDirectory(other) == d.location {
			return &record.Error{Cause: "--archive, --failed and --state cannot be the drop directory itself", Hint: "use a subdirectory", Usage: true}
		}
	}
	return nil
}

// Close closes the logs and releases the locks of the state directory.
func (d *Drop) Close() {
	d.ledger.log.Close()
	d.outputs.Close()
	d.attempts.Close()
	_ = os.RemoveAll(d.temporaryStateDir)
}

// maxSettleWait is how long RunOnce waits for a file to settle. A file that needs longer is left for the next run.
const maxSettleWait = 10 * time.Second

// RunOnce processes the files that are complete, and returns when all have finished.
func (d *Drop) RunOnce(ctx context.Context) error {
	unsettled, err := d.runPass(ctx, true)
	unsettled = slices.DeleteFunc(unsettled, func(pending pendingFile) bool { return time.Until(pending.readyTime) > maxSettleWait })
	for _, pending := range unsettled {
		select {
		case <-time.After(time.Until(pending.readyTime)):
			d.startJob(ctx, pending.name, pending.version, func() error { return d.claimAndProcess(ctx, pending) })
		case <-ctx.Done():
		}
	}
	d.jobs.Wait()
	err = cmp.Or(context.Cause(ctx), err)
	if err == nil && d.failureCount > 0 {
		return fmt.Errorf("%d of the files in %s failed", d.failureCount, d.formatName(d.Dir))
	}
	if err != nil {
		return err
	}
	return d.checkRecovered(ctx)
}

// runPass resumes the claims of earlier runs, and then starts a job for each ready file, in order. It
// returns the files that will be ready later, unless they change.
func (d *Drop) runPass(ctx context.Context, isFirst bool) (unsettled []pendingFile, err error) {
	if isFirst {
		if err := d.loadFailureRecords(); err != nil {
			return nil, err
		}
	}
	if err := d.resumeClaims(ctx); err != nil {
		return nil, err
	}
	if isFirst {
		d.retryFailedFiles(ctx)
	}
	pendingFiles, err := d.listPendingFiles(ctx)
	isQueued := false // RunOnce keeps the order: a file waits behind one that is ready within maxSettleWait
	for _, pending := range pendingFiles {
		switch wait := time.Until(pending.readyTime); {
		case pending.lacksMarker:
		case wait > 0 || isQueued:
			unsettled = append(unsettled, pending)
			isQueued = isQueued || !d.isWatching && wait <= maxSettleWait
		case d.isWatching && d.isOpenForWriting(joinPath(d.Dir, pending.name)):
			pending.readyTime = time.Now().Add(openFilePollInterval)
			unsettled = append(unsettled, pending)
		default:
			d.startJob(ctx, pending.name, pending.version, func() error { return d.claimAndProcess(ctx, pending) })
		}
	}
	return unsettled, err
}

// isOpenForWriting reports whether path is a local file that a process is known to have open for writing.
func (d *Drop) isOpenForWriting(path string) bool {
	return !d.backend.IsRemote(path) && d.writers.isOpenForWriting(path)
}

// startJob waits for a job slot and calls work in a goroutine. It skips work if another job or run has
// locked name, or if this version of the file has failed recently.
func (d *Drop) startJob(ctx context.Context, name, version string, work func() error) {
	select {
	case d.jobSlots <- struct{}{}:
	case <-ctx.Done():
		return
	}
	// Lock before the goroutine starts, so that jobs for one name get the lock in the order of these calls.
	isLocked, err := d.attempts.TryAcquire(getLockKey(name))
	d.jobs.Go(func() {
		defer func() { <-d.jobSlots }()
		if isLocked {
			defer d.attempts.Release(getLockKey(name))
		}
		if isLocked && ctx.Err() == nil && !d.hasFailedRecently(name+"/"+version) {
			err = work()
		}
		if err != nil && ctx.Err() == nil {
			d.recordFailure(name+"/"+version, err)
			d.Warn(fmt.Errorf("%s: %w", d.formatName(joinPath(d.Dir, name)), err))
		}
	})
}

func (d *Drop) recordFailure(key string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failureCount++
	if !errors.Is(err, ErrMovedToFailed) {
		d.failureTimes[key] = time.Now()
	}
}

// hasFailedRecently reports whether the file key has failed in this run or, in Watch, within retryInterval.
func (d *Drop) hasFailedRecently(key string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	failureTime, hasFailed := d.failureTimes[key]
	if hasFailed && d.isWatching && time.Since(failureTime) >= retryInterval {
		delete(d.failureTimes, key)
		return false
	}
	return hasFailed
}
