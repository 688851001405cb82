package drop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/job"
)

// processClaim runs the script on claim unless its batch is done, and then archives, fails or unclaims the file.
func (d *Drop) processClaim(ctx context.Context, claim *claimedFile) error {
	defer sendSignal(d.jobFinished)
	var err error
	if !d.ledger.getLastEntry(claim.batchID).kind.isDone() {
		err = d.runBatch(ctx, claim)
	}
	// The steps below record and apply the result, so they run even after cancellation.
	isCancelled := ctx.Err() != nil
	ctx = context.WithoutCancel(ctx)
	if claim.stagingPath != "" {
		// The server may have deleted the file while the script ran.
		if statErr := d.detectOnlyCopy(ctx, claim); statErr != nil {
			return errors.Join(err, statErr)
		}
	}
	if isCancelled && err != nil && d.hasRemoteClock && claim.isStagedLocally() {
		// The digest identifies the batch if the mount renumbers the inode before the next run.
		claim.digest, _ = d.computeDigest(ctx, claim.localPath)
		err = errors.Join(err, d.ledger.appendEntry(claim.ledgerEntry, eventCopied))
	}
	switch failure, isFailure := errors.AsType[*job.Failure](err); {
	case errors.Is(err, errScriptOutput):
		return d.unclaimFile(ctx, claim)
	case isFailure && !isCancelled:
		return d.handleFailure(ctx, claim, failure)
	case err != nil:
		return errors.Join(err, d.unclaimFile(ctx, claim))
	}
	return d.finishClaim(ctx, claim)
}

// runBatch runs the script, unless the file is a duplicate to be skipped, and records that it is done.
func (d *Drop) runBatch(ctx context.Context, claim *claimedFile) error {
	before, _, err := d.statFile(ctx, claim.getSourcePath())
	switch {
	case err != nil:
	case claim.getSourcePath() != claim.localPath:
		claim.digest, err = d.makeWorkingCopy(ctx, claim.stagingPath, claim.localPath)
		if err == nil {
			err = d.detectOnlyCopy(ctx, claim)
		}
	case d.SkipDuplicates && claim.digest == "":
		claim.digest, err = d.computeDigest(ctx, claim.localPath)
	}
	if err != nil {
		return err
	}
	if d.SkipDuplicates {
		// Files with equal content are serialized, so that the second sees the result of the first.
		key := getLockKey("/" + claim.digest)
		if err := d.waitForLock(ctx, key); err != nil {
			return err
		}
		defer d.attempts.Release(key)
		if err := d.ledger.readNewEntries(); err != nil {
			return err
		}
	}
	if duplicateName := d.ledger.findDuplicate(claim.digest); d.SkipDuplicates && duplicateName != "" {
		claim.note = "skipped: the same as " + duplicateName
	} else if err := d.runScript(ctx, claim); err != nil {
		return err
	}
	if claim.isOnlyCopy {
		return d.ledger.appendEntry(claim.ledgerEntry, eventArchived)
	}
	if claim.stagingPath == "" {
		return d.ledger.appendEntry(claim.ledgerEntry, eventLeftInPlace)
	}
	// A script may replace or remove its file, but a write in place is attributed to the sender.
	if after, found, err := d.statFile(context.WithoutCancel(ctx), claim.stagingPath); err != nil {
		return err
	} else if found && after.inode == before.inode && after.formatVersion() != before.formatVersion() {
		return &job.Failure{Cause: "it changed while the script ran, which may have read only a part of it; raise --settle, or use --marker"}
	}
	return d.ledger.appendEntry(claim.ledgerEntry, eventArchived)
}

func (d *Drop) waitForLock(ctx context.Context, key int64) error {
	for {
		isLocked, err := d.attempts.TryAcquire(key)
		if isLocked {
			return nil
		}
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// errScriptOutput means that a file is an append target or a state file of the script. A file that
// existed before the script's first run is identified only by running the script on it.
var errScriptOutput = errors.New("the file is an output of the script")

func (d *Drop) runScript(ctx context.Context, claim *claimedFile) error {
	stdin, err := openLocalFile(claim.localPath)
	if err != nil {
		return err
	}
	defer stdin.Close() //nolint:errcheck // it is only read
	source := d.backend.Redact(joinPath(d.Dir, claim.name))
	env := append([]string{
		"FF_RUNNER=ffdrop", "FF_FILE=" + getAbsolutePath(claim.localPath), "FF_NAME=" + claim.name,
		"FF_DROP_SOURCE=" + source, "FF_DROP_DIRECTORY=" + d.location, "FF_DROP_OUTPUTS=" + d.outputs.Path(),
	}, d.Env...)
	runErr := d.attempts.Run(ctx, job.AttemptOptions{Script: d.Script, Batch: claim.batchID, Stdin: stdin, Env: env, Timeout: d.Timeout})
	isOutput, err := d.outputs.IsPersistent(claim.name)
	if isOutput {
		return errScriptOutput
	}
	return cmp.Or(runErr, err)
}

// getAbsolutePath returns a path that remains valid after a script changes its working directory.
func getAbsolutePath(path string) string {
	absolutePath, _ := filepath.Abs(path)
	return cmp.Or(absolutePath, path)
}

// finishClaim archives the file of claim, whose batch is done, and cleans up the claim.
func (d *Drop) finishClaim(ctx context.Context, claim *claimedFile) (err error) {
	d.jobs.Go(func() { d.attempts.DeleteReceipts(claim.batchID) }) // the next file need not wait for it
	found := false                                                 // the script may have moved it
	if claim.stagingPath != "" {
		_, found, err = d.statFile(ctx, claim.getSourcePath())
	}
	if found && d.ArchiveDir == "" {
		return fmt.Errorf("it is done, but an earlier run with --archive left it in %s\nhint: give --archive again, or move it from there", d.formatName(claim.getSourcePath()))
	} else if found {
		_, err = d.archiveFile(ctx, claim, claim.getSourcePath(), d.ArchiveDir)
	}
	if err != nil {
		return fmt.Errorf("it is done, but cannot be moved to %s: %w\nhint: the next run moves it, and does not run the script again", d.formatName(d.ArchiveDir), fileutil.GetCause(err))
	}
	claim.cleanUp()
	return nil
}
