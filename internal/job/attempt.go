package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/internal/filelock"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/stats"
)

// An AttemptStore holds a runner's locks and the append receipts of its unfinished batches.
type AttemptStore struct {
	*filelock.Set
	dir string
}

// FirstAttemptKey is the lowest lock key that an attempt uses. Lower keys are free for the runner.
const FirstAttemptKey = 1 << 61

// OpenAttemptStore opens or creates the store in stateDir. The caller must close it.
func OpenAttemptStore(stateDir string) (*AttemptStore, error) {
	dir, err := filepath.Abs(filepath.Join(stateDir, "receipts"))
	if err == nil {
		err = os.MkdirAll(dir, 0o770)
	}
	if err != nil {
		return nil, err
	}
	locks, err := filelock.OpenSet(filepath.Join(dir, appendfile.LockFileName))
	return &AttemptStore{locks, dir}, err
}

// DeleteReceipts deletes the receipts of the batches whose names start with prefix. Call it when those
// batches will not be retried.
func (s *AttemptStore) DeleteReceipts(prefix string) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
			_ = os.RemoveAll(filepath.Join(s.dir, entry.Name())) // a directory that remains is never read
		}
	}
}

// InheritReceipts moves the receipts of each batch to the batch that mapBatch returns for its name.
func (s *AttemptStore) InheritReceipts(mapBatch func(batch string) string) error {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if batch := mapBatch(entry.Name()); entry.IsDir() && batch != entry.Name() {
			sourceDir := filepath.Join(s.dir, entry.Name())
			if err := removeSubdirectories(sourceDir); err != nil {
				return err
			}
			err = cmp.Or(err, appendfile.InheritReceipts(sourceDir, filepath.Join(s.dir, batch)))
		}
	}
	return err
}

// removeSubdirectories deletes state that only a recovery of the same batch may use, such as ffdrop's records of failed files.
func removeSubdirectories(batchDirectory string) error {
	entries, err := os.ReadDir(batchDirectory)
	for _, entry := range entries {
		if entry.IsDir() {
			err = cmp.Or(err, os.RemoveAll(filepath.Join(batchDirectory, entry.Name())))
		}
	}
	return err
}

// AttemptOptions describe one attempt to run a batch.
type AttemptOptions struct {
	Script  Script
	Batch   string   // must be valid as a file name
	Dir     string   // the working directory; empty means the current one
	Stdin   *os.File // nil means none
	Stdout  *os.File // nil means the runner's
	Env     []string
	Timeout time.Duration // zero means none
}

// A Failure is the error for a script that failed or could not start.
type Failure struct {
	Cause      string
	ExitStatus int    // -1 if the script did not exit by itself
	StderrTail string // the last lines of its stderr

	TimedOut bool
}

func (f *Failure) Error() string { return f.Cause }

// Run runs a script until it exits. Unless it succeeds, Run also stops every process that it started. The
// error is a [*Failure], the cause of ctx's cancellation, or an error of the runner itself.
func (s *AttemptStore) Run(ctx context.Context, options AttemptOptions) error {
	attempt := &appendfile.Attempt{Dir: filepath.Join(s.dir, options.Batch), Key: FirstAttemptKey + rand.Int64N(FirstAttemptKey)}
	if _, err := s.TryAcquire(attempt.Key); err != nil {
		return err
	}
	defer s.Release(attempt.Key)
	timeoutCtx := ctx
	if options.Timeout > 0 {
		var cancel context.CancelFunc
		timeoutCtx, cancel = context.WithTimeout(ctx, options.Timeout)
		defer cancel()
	}
	if _, err := os.Stat(cmp.Or(options.Dir, "/")); err != nil {
		return &Failure{Cause: fmt.Sprintf("the script cannot start in %s: %v", options.Dir, fileutil.GetCause(err)), ExitStatus: -1}
	}
	stderr, err := newStderrTee()
	if err != nil {
		return err
	}
	cmd := options.Script.newCommand()
	cmd.Dir = options.Dir
	cmd.Stdout, cmd.Stderr = cmp.Or(options.Stdout, os.Stdout), stderr.pipeWriter
	cmd.Env = append(append(cmd.Environ(), options.Env...), "FF_BATCH="+options.Batch, "FF_PARTITION=", stats.PipelineVariable+"=", attempt.FormatEnvEntry())
	if options.Stdin != nil {
		cmd.Stdin = options.Stdin
	}
	p, err := startProcess(timeoutCtx, cmd, attempt.FormatEnvEntry())
	_ = stderr.pipeWriter.Close()
	if err != nil {
		return &Failure{Cause: fmt.Sprintf("the script cannot start: %v", err), ExitStatus: -1}
	}
	err = p.Wait()
	// A script that traps SIGTERM may exit with any status, including 0.
	interrupted := !p.detach()
	if err == nil && !interrupted {
		stderr.readTail()
		return nil
	}
	p.Stop()
	failure := &Failure{Cause: fmt.Sprintf("the script failed (%v)", err), ExitStatus: cmd.ProcessState.ExitCode(), StderrTail: stderr.readTail()}
	failure.TimedOut = interrupted && errors.Is(timeoutCtx.Err(), context.DeadlineExceeded)
	if failure.TimedOut {
		failure.Cause, failure.ExitStatus = fmt.Sprintf("the script was stopped at its time limit of %v", options.Timeout), -1
	}
	return cmp.Or(context.Cause(ctx), error(failure))
}
