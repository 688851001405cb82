package drop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/ffkit/ffkit/internal/job"
)

// ErrMovedToFailed is wrapped by the error of a file that has been moved to Options.FailedDir.
var ErrMovedToFailed = errors.New("it is now")

// reasonFileSuffix is appended to the name of a failed file to name the file that describes the failure.
const reasonFileSuffix = ".reason.txt"

// handleFailure records failure in the ledger, moves the file of claim to FailedDir or unclaims it, and returns failure.
func (d *Drop) handleFailure(ctx context.Context, claim *claimedFile, failure *job.Failure) error {
	claim.note = failure.Cause
	if claim.digest == "" {
		claim.digest, _ = d.computeDigest(ctx, claim.localPath) // identifies the file if it returns with another inode number
	}
	if err := d.ledger.appendEntry(claim.ledgerEntry, eventFailed); err != nil || d.FailedDir == "" {
		return errors.Join(failure, err, d.unclaimFile(ctx, claim))
	}
	from := claim.getSourcePath() // the working copy may be the only one of this version
	if claim.stagingPath == "" && !claim.isOnlyCopy && d.isKnownUnchanged(ctx, claim) {
		from = joinPath(d.Dir, claim.name)
	}
	if err := d.saveFailureRecord(claim, ""); err != nil {
		return errors.Join(failure, err, d.unclaimFile(ctx, claim))
	}
	noteAttributes := d.getDerivedAttributes(ctx, from)
	to, err := d.archiveFile(ctx, claim, from, d.FailedDir)
	if err != nil {
		return errors.Join(failure, fmt.Errorf("it cannot be moved to %s: %w", d.formatName(d.FailedDir), err), d.unclaimFile(ctx, claim))
	}
	recordErr := d.saveFailureRecord(claim, path.Base(to))
	claim.cleanUp()
	output := strings.ReplaceAll(job.Redact(failure.StderrTail, os.Environ()), getAbsolutePath(claim.getDirectory())+"/", "")
	note := fmt.Sprintf("file: %s\nbatch: %s\ntime: %s\nreason: %s\n\n%s\n", d.formatName(claim.name), claim.batchID, time.Now().Format(time.RFC3339), failure.Cause, output)
	if err = d.createFile(ctx, to+reasonFileSuffix, strings.NewReader(note), noteAttributes); err != nil {
		// The name may exist or be too long.
		err = d.createFile(ctx, joinPath(d.FailedDir, fmt.Sprintf("%s-%d%s", claim.batchID, time.Now().UnixMilli(), reasonFileSuffix)), strings.NewReader(note), noteAttributes)
	}
	return errors.Join(fmt.Errorf("%w; %w %s", failure, ErrMovedToFailed, d.formatName(to)), err, recordErr)
}

// unclaimFile returns the file of claim to the drop directory for a retry. It keeps the claim and returns an error with
// its path if a newer file has that name, or if the file would get another batch ID and so repeat its appends.
func (d *Drop) unclaimFile(ctx context.Context, claim *claimedFile) error {
	f, found, err := d.statFile(ctx, claim.getSourcePath())
	if err == nil {
		err = d.ledger.readNewEntries() // an entry may be on disk even though appending it failed
	}
	claimKeptErr := fmt.Errorf("it waits for the next run in %s", d.formatName(claim.getSourcePath()))
	switch {
	case err != nil:
		return errors.Join(err, claimKeptErr)
	case !found:
	case claim.isOnlyCopy:
		return claimKeptErr
	case claim.stagingPath == "":
		if !d.isKnownUnchanged(ctx, claim) {
			return claimKeptErr
		}
	case d.ledger.getBatchID(claim.name, f.formatVersion()) != claim.batchID:
		return claimKeptErr
	default:
		err = d.backend.Rename(ctx, claim.stagingPath, joinPath(d.Dir, claim.name))
		if errors.Is(err, fs.ErrExist) {
			return claimKeptErr
		} else if err != nil {
			return errors.Join(err, claimKeptErr)
		}
	}
	return d.releaseClaim(ctx, claim)
}

// releaseClaim cleans up an unfinished claim. If the file is in the drop directory, it restores the file's marker.
func (d *Drop) releaseClaim(ctx context.Context, claim *claimedFile) error {
	if d.MarkerSuffix != "" {
		pending, found, err := d.statPendingFile(ctx, claim.name)
		if err == nil && found && pending.lacksMarker && pending.version == claim.version {
			err = d.createFile(ctx, joinPath(d.Dir, claim.name+d.MarkerSuffix), strings.NewReader(""), nil)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("cannot restore its marker: %w", err)
		}
	}
	claim.cleanUp()
	return nil
}
