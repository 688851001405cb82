package drop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/job"
)

// A failureRecord describes a file that was moved to --failed during an attempt of the runner that started
// ffdrop. It is a tag among the runner's receipts, so it is removed with them.
type failureRecord struct {
	batchID    string
	name       string // in the drop directory
	failedName string // in --failed; empty until the move has finished
}

// getFailureRecordDirectory depends on the runner's batch, because a new run inherits the receipts of a
// failed one and must not retry its files.
func (d *Drop) getFailureRecordDirectory() string {
	identity := strings.Join([]string{filepath.Base(d.ParentAttempt.Dir), d.location, getAbsolutePath(d.StateDir)}, "\x00")
	return filepath.Join(d.ParentAttempt.Dir, job.FormatStateName("ffdrop", identity))
}

// saveFailureRecord replaces the record for the name of claim, since a later delivery supersedes an earlier one.
func (d *Drop) saveFailureRecord(claim *claimedFile, failedName string) error {
	if d.ParentAttempt == nil {
		return nil
	}
	directory := d.getFailureRecordDirectory()
	path := filepath.Join(directory, job.FormatStateName("file", claim.name))
	temporaryPath := filepath.Join(directory, "."+claim.batchID)
	err := os.MkdirAll(directory, 0o700)
	if err == nil {
		_ = os.Remove(temporaryPath) // left by a killed run
		err = atomicfile.CreateTag(temporaryPath, fmt.Sprintf("%d/%s/%s/%s", d.ParentAttempt.Key, claim.batchID, claim.name, failedName))
	}
	if err == nil {
		err = os.Rename(temporaryPath, path)
	}
	if err != nil {
		return fmt.Errorf("cannot record the failure for --recover: %w", err)
	}
	return fileutil.SyncDirs(directory, d.ParentAttempt.Dir, filepath.Dir(d.ParentAttempt.Dir))
}

// loadFailureRecords sets d.earlierFailures to the records of the runner's earlier attempts.
func (d *Drop) loadFailureRecords() error {
	if d.ParentAttempt == nil || d.FailedDir == "" {
		return nil
	}
	directory := d.getFailureRecordDirectory()
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	records := map[string]failureRecord{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		text, err := atomicfile.ReadTag(filepath.Join(directory, entry.Name()))
		fields := strings.Split(text, "/")
		if err != nil || len(fields) != 4 {
			return cmp.Or(err, fmt.Errorf("%s is damaged\nhint: start a new run, without --recover", directory))
		}
		if fields[0] != strconv.FormatInt(d.ParentAttempt.Key, 10) {
			records[fields[2]] = failureRecord{batchID: fields[1], name: fields[2], failedName: fields[3]}
		}
	}
	d.earlierFailures = records
	return d.ledger.readNewEntries()
}

// isResolved reports whether the failed file, or a later delivery of its name, is done.
func (d *Drop) isResolved(record failureRecord) bool {
	failure := d.ledger.getLastEntry(record.batchID)
	failureTime, _ := time.Parse(time.RFC3339Nano, failure.time)
	doneTime, _ := time.Parse(time.RFC3339Nano, d.ledger.getLastDone(record.name).time) // zero if none is done
	return failure.kind.isDone() || doneTime.After(failureTime)
}

// retryFailedFiles processes the files that the runner's earlier attempts moved to --failed.
func (d *Drop) retryFailedFiles(ctx context.Context) {
	records := d.earlierFailures
	if len(records) == 0 {
		return
	}
	d.jobs.Wait()
	var files []pendingFile
	for name := range records {
		files = append(files, pendingFile{name: name, modTime: parseModTime(d.ledger.getLastEntry(records[name].batchID).version)})
	}
	for _, pending := range d.sortFiles(files) {
		d.startJob(ctx, pending.name, d.ledger.getLastEntry(records[pending.name].batchID).version, func() error { return d.retryFailedFile(ctx, records[pending.name]) })
	}
	d.jobs.Wait()
}

// retryFailedFile keeps the batch of the failed attempt, so the appends that it finished are not repeated.
func (d *Drop) retryFailedFile(ctx context.Context, record failureRecord) error {
	if err := d.ledger.readNewEntries(); err != nil || d.isResolved(record) {
		return err
	}
	failure := d.ledger.getLastEntry(record.batchID)
	// A file of the same name in the drop directory was moved back or sent again. runPass processes it.
	if _, found, err := d.statFile(ctx, joinPath(d.Dir, record.name)); found || err != nil {
		return err
	}
	failedPath := joinPath(d.FailedDir, cmp.Or(record.failedName, record.name))
	file, found, err := d.statFile(ctx, failedPath)
	if err != nil || !found || record.failedName == "" && !d.hasDigest(ctx, failedPath, failure.digest) {
		return err // without an error, the user has withdrawn the file
	}
	claim := d.newClaimedFile(ledgerEntry{name: record.name, version: file.formatVersion(), batchID: record.batchID}, d.ArchiveDir != "")
	if err := d.restoreFailedFile(ctx, claim, failedPath); err != nil {
		return fmt.Errorf("cannot restore it from %s: %w", d.formatName(failedPath), err)
	}
	_ = d.removeIfExists(ctx, failedPath+reasonFileSuffix) // a stale reason file has no effect
	if claim.stagingPath == "" {
		isComplete, err := d.claimByCopy(ctx, claim)
		if err != nil || !isComplete {
			return err
		}
	}
	return d.processClaim(ctx, claim)
}

// assignBatchID returns the batch ID of pending. During a recovery, a file with the name of a failed one replaces it and
// continues its batch, so that no row is appended twice.
func (d *Drop) assignBatchID(pending pendingFile) (string, error) {
	record, hasFailed := d.earlierFailures[pending.name]
	if !hasFailed || d.isResolved(record) {
		return d.ledger.getBatchID(pending.name, pending.version), nil
	}
	failure := d.ledger.getLastEntry(record.batchID)
	failure.version = pending.version
	return record.batchID, d.ledger.appendEntry(failure, eventFailed)
}

// restoreFailedFile moves the file at failedPath to where a claimed file is: the directory of claim with
// --archive, and otherwise the drop directory.
func (d *Drop) restoreFailedFile(ctx context.Context, claim *claimedFile, failedPath string) error {
	if err := d.createClaim(claim); err != nil {
		return err
	}
	destination := claim.localPath
	if claim.stagingPath == "" {
		destination = joinPath(d.Dir, claim.name)
	} else if !claim.isStagedLocally() {
		if err := d.markOnlyCopy(claim); err != nil {
			return err
		}
	}
	err := d.backend.Rename(ctx, failedPath, destination)
	if errors.Is(err, syscall.EXDEV) {
		err = d.copyFile(ctx, failedPath, destination)
		if err == nil {
			err = d.removeIfExists(ctx, failedPath)
		}
	}
	if err != nil {
		return err
	}
	restored, _, err := d.statFile(ctx, destination)
	if err != nil {
		return err
	}
	failure := d.ledger.getLastEntry(claim.batchID)
	claim.version, failure.version = restored.formatVersion(), restored.formatVersion()
	return d.ledger.appendEntry(failure, eventFailed)
}

// checkRecovered fails if a failed file is back in the drop directory but was not processed, because the
// recovered run would otherwise succeed without it.
func (d *Drop) checkRecovered(ctx context.Context) error {
	for _, record := range d.earlierFailures {
		if d.isResolved(record) {
			continue
		}
		for _, path := range []string{joinPath(d.Dir, record.name), joinPath(d.FailedDir, record.failedName)} {
			_, found, err := d.statFile(ctx, path)
			if err != nil {
				return err
			}
			if found {
				return fmt.Errorf("%s failed earlier in this run and is not done yet\nhint: ffdrop --status shows what it waits for; then use --recover again", d.formatName(path))
			}
		}
	}
	return nil
}
