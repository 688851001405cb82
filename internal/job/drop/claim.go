package drop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/job"
)

// claimAndProcess processes listed, unless it has changed since the listing or another run has processed it.
func (d *Drop) claimAndProcess(ctx context.Context, listed pendingFile) error {
	pending, found, err := d.statPendingFile(ctx, listed.name)
	if err != nil || !found || pending.version != listed.version || pending.readyTime.After(time.Now()) {
		return err
	}
	if err := d.ledger.readNewEntries(); err != nil || d.ledger.isAlreadyDone(pending) || d.isMarkerMissing(pending) {
		return err
	}
	if isOutput, err := d.isOutput(pending); isOutput || err != nil {
		return err
	}
	if d.isOpenForWriting(joinPath(d.Dir, pending.name)) {
		return nil
	}
	if done, err := d.matchEarlierVersion(ctx, pending); done || err != nil {
		return err
	}
	batchID, err := d.assignBatchID(pending)
	if err != nil {
		return err
	}
	claim := d.newClaimedFile(ledgerEntry{name: pending.name, version: pending.version, changeToken: pending.changeToken, batchID: batchID}, d.ArchiveDir != "")
	err = d.createClaim(claim)
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil // the next pass resumes that claim first
	case err != nil:
		return err
	case d.ArchiveDir == "":
		found, err = d.claimByCopy(ctx, claim)
	default:
		found, err = d.claimByRename(ctx, claim)
	}
	if err != nil || !found {
		return err
	}
	d.consumeMarker(ctx, claim)
	return d.processClaim(ctx, claim)
}

// matchEarlierVersion compares the content of pending with an earlier file of the same name, size and modification
// time, and updates the ledger if they are equal. It reports whether pending is therefore already done.
func (d *Drop) matchEarlierVersion(ctx context.Context, pending pendingFile) (done bool, err error) {
	originalPath := joinPath(d.Dir, pending.name)
	// The changeToken of a processed file changes after chmod or chown, but also after new content with the old time.
	// A remount may change its inode number.
	if last := d.ledger.getLastDone(pending.name); last.kind == eventLeftInPlace && trimInode(last.version) == trimInode(pending.version) && d.MarkerSuffix == "" {
		digest, err := d.computeDigest(ctx, originalPath)
		if err != nil || digest != last.digest {
			return false, err
		}
		last.version, last.changeToken = pending.version, pending.changeToken
		return true, d.ledger.appendEntry(last, eventLeftInPlace)
	}
	// An unfinished file has a new inode number after a remount, or after a move from another file system.
	last := d.ledger.getLastAttempt(pending.name)
	if last.version != pending.version && trimInode(last.version) == trimInode(pending.version) && d.hasDigest(ctx, originalPath, last.digest) {
		last.version = pending.version
		return false, d.ledger.appendEntry(last, last.kind)
	}
	return false, nil
}

// claimByCopy makes the working copy of a file that stays in Dir. It returns false if the file changed meanwhile.
func (d *Drop) claimByCopy(ctx context.Context, claim *claimedFile) (isClaimed bool, err error) {
	claim.digest, err = d.makeWorkingCopy(ctx, joinPath(d.Dir, claim.name), claim.localPath)
	if failure, isUnreadable := errors.AsType[*job.Failure](err); isUnreadable {
		d.consumeMarker(ctx, claim)
		return false, d.handleFailure(ctx, claim, failure)
	}
	if err == nil {
		if err := d.detectOnlyCopy(ctx, claim); err != nil {
			return false, err // the next pass resumes the claim
		}
	}
	isUnchanged := claim.isOnlyCopy
	if err == nil && !isUnchanged {
		isUnchanged, err = d.isUnchanged(ctx, claim)
	}
	if isUnchanged {
		if last := d.ledger.getLastEntry(claim.batchID); last.digest != claim.digest {
			err = d.ledger.appendEntry(claim.ledgerEntry, eventCopied)
		}
		isClaimed = err == nil
	}
	if !isClaimed && !claim.isOnlyCopy {
		claim.cleanUp()
	}
	if errors.Is(err, fs.ErrNotExist) && !d.isKnownUnchanged(ctx, claim) {
		return false, nil // its sender has removed it
	}
	return isClaimed, err
}

// isKnownUnchanged is isUnchanged, with false for an error.
func (d *Drop) isKnownUnchanged(ctx context.Context, claim *claimedFile) bool {
	isUnchanged, _ := d.isUnchanged(ctx, claim)
	return isUnchanged
}

// isUnchanged reports whether the drop directory still has the version of the file that claim claimed.
func (d *Drop) isUnchanged(ctx context.Context, claim *claimedFile) (bool, error) {
	f, found, err := d.statFile(ctx, joinPath(d.Dir, claim.name))
	return found && f.formatVersion() == claim.version, err
}

// claimByRename renames the file to claim.stagingPath. It returns false if the file changed just before the rename.
func (d *Drop) claimByRename(ctx context.Context, claim *claimedFile) (isClaimed bool, err error) {
	originalPath := joinPath(d.Dir, claim.name)
	if claim.isStagedLocally() {
		// Not Backend.Rename: the staging path is private, and only a plain rename is atomic on every mount.
		err = os.Rename(originalPath, claim.stagingPath)
		if err == nil && d.hasExplicitStateDir {
			// Otherwise a crash could undo the rename and keep the entry of a ledger on another file system.
			err = fileutil.SyncDirs(claim.getDirectory(), d.getStagingDir(), d.Dir)
		}
	} else {
		err = d.backend.Rename(ctx, originalPath, claim.stagingPath)
	}
	if errors.Is(err, fs.ErrNotExist) && !d.isKnownUnchanged(ctx, claim) {
		return false, nil // its sender has removed it; the next pass cleans up
	} else if err != nil {
		return false, fmt.Errorf("cannot move it to a staging path: %w\nhint: --archive needs permission to rename files there; without --archive they stay in place and are recorded as done", fileutil.GetCause(err))
	}
	f, found, err := d.statFile(ctx, claim.stagingPath)
	if err != nil {
		return false, err
	}
	if found && (f.formatVersion() == claim.version || d.mayTouchOnRename && f.size == parseSize(claim.version)) && !d.isOpenForWriting(claim.stagingPath) {
		return true, nil
	}
	err = d.backend.Rename(ctx, claim.stagingPath, originalPath)
	if err == nil {
		claim.cleanUp()
	}
	if err == nil && !found {
		err = errors.New("it cannot be found at its staging path\nhint: --archive needs a server that shows names that start with a dot")
	}
	return false, err
}

// consumeMarker removes the marker of claim, so that it cannot mark a partial later delivery as complete.
// claim keeps its changeToken only if the marker remains, so that the ledger records that marker as consumed.
func (d *Drop) consumeMarker(ctx context.Context, claim *claimedFile) {
	if d.MarkerSuffix == "" {
		return
	}
	current, exists, err := d.statPendingFile(ctx, claim.name)
	isOwnMarker := !exists || claim.stagingPath == "" && current.version == claim.version || current.changeToken == claim.changeToken && current.isMarkerComparable
	if err == nil && isOwnMarker && !current.lacksMarker {
		claim.changeToken = current.changeToken
		err = d.removeIfExists(ctx, joinPath(d.Dir, claim.name+d.MarkerSuffix))
	}
	if err == nil {
		claim.changeToken = ""
	}
}
