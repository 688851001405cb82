package drop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/job"
)

// A claimedFile is a file that is being processed. It has a local directory, named after its batch ID, with
// a metadata tag that identifies it. Other files that the script creates there are not removed.
type claimedFile struct {
	ledgerEntry
	stagingPath string // the path that the file was renamed to, or "" if it stays in the drop directory
	localPath   string // what the script reads: stagingPath, or a working copy

	isOnlyCopy bool // the file is no longer on its server, so localPath is the only copy
}

// The tags in the directory of a claimedFile; see [atomicfile.CreateTag]. No data file's name starts with a dot.
const (
	metadataTagName = ".ffdrop-label"     // whether the file was renamed, and its name, version and changeToken, separated by slashes
	archiveTagName  = ".ffdrop-shelving"  // the name under which it is being copied to --archive or --failed
	onlyCopyTagName = ".ffdrop-only-copy" // exists if isOnlyCopy is set
)

// getStagingDir holds the claims of local files that were renamed, and getCopiesDir all others.
func (d *Drop) getStagingDir() string { return filepath.Join(d.Dir, stateDirName, "taken") }
func (d *Drop) getCopiesDir() string  { return filepath.Join(d.StateDir, "copies") }

func (d *Drop) newClaimedFile(e ledgerEntry, isRenamed bool) *claimedFile {
	claim := &claimedFile{ledgerEntry: e, localPath: filepath.Join(d.getCopiesDir(), e.batchID, e.name)}
	switch {
	case !isRenamed:
	case d.isLocal:
		claim.stagingPath = filepath.Join(d.getStagingDir(), e.batchID, e.name)
		claim.localPath = claim.stagingPath
	default:
		claim.stagingPath = joinPath(d.Dir, stateDirName+"-"+e.batchID)
	}
	return claim
}

func (claim *claimedFile) getDirectory() string { return filepath.Dir(claim.localPath) }

// isStagedLocally reports whether the script reads the renamed file itself, and not a working copy.
func (claim *claimedFile) isStagedLocally() bool { return claim.stagingPath == claim.localPath }

// getSourcePath returns the path of the authoritative copy of the file.
func (claim *claimedFile) getSourcePath() string {
	if claim.stagingPath != "" && !claim.isOnlyCopy {
		return claim.stagingPath
	}
	return claim.localPath
}

// createClaim creates the directory and the metadata tag of claim. It returns [fs.ErrExist] if an earlier attempt's claim remains.
func (d *Drop) createClaim(claim *claimedFile) error {
	if claim.isStagedLocally() {
		if err := job.CreateStateDir(filepath.Join(d.Dir, stateDirName), d.hasExplicitStateDir); err != nil {
			return err
		}
	}
	if err := d.createDirectory(claim.getDirectory()); err != nil {
		return err
	}
	err := atomicfile.CreateTag(filepath.Join(claim.getDirectory(), metadataTagName), fmt.Sprintf("%t/%s/%s/%s", claim.stagingPath != "", claim.name, claim.version, claim.changeToken))
	if err != nil || claim.stagingPath == "" || claim.isStagedLocally() {
		return err
	}
	// The tag is the only record of the hidden file on the server, so it must be durable.
	return fileutil.SyncDirs(claim.getDirectory(), d.getCopiesDir(), d.StateDir)
}

// loadClaim returns the claim in dir, or nil if there is none.
func (d *Drop) loadClaim(dir string) *claimedFile {
	text, _ := atomicfile.ReadTag(filepath.Join(dir, metadataTagName))
	parts := strings.Split(text, "/")
	if len(parts) != 4 {
		return nil
	}
	claim := d.newClaimedFile(ledgerEntry{name: parts[1], version: parts[2], changeToken: parts[3], batchID: filepath.Base(dir)}, parts[0] == "true")
	claim.isOnlyCopy = hasOnlyCopyMark(dir)
	return claim
}

// cleanUp removes the working copy, the tags and the directory of claim, whose file must be stored elsewhere.
func (claim *claimedFile) cleanUp() {
	if !claim.isStagedLocally() {
		_ = os.Remove(claim.localPath)
	}
	_ = syscall.Unlink(filepath.Join(claim.getDirectory(), archiveTagName))
	if claim.isOnlyCopy {
		_ = syscall.Unlink(filepath.Join(claim.getDirectory(), onlyCopyTagName))
	}
	_ = syscall.Unlink(filepath.Join(claim.getDirectory(), metadataTagName)) // after an error, a later run removes it
	_ = syscall.Rmdir(claim.getDirectory())
}

// listClaims returns the claims of running jobs and those that earlier runs left, oldest first.
func (d *Drop) listClaims() (claims []*claimedFile, err error) {
	roots := []string{d.getCopiesDir()}
	if d.isLocal {
		roots = append(roots, d.getStagingDir())
	}
	claimTimes := map[*claimedFile]time.Time{}
	for _, root := range roots {
		entries, err := os.ReadDir(root)
		if len(entries) > 0 && root != d.getCopiesDir() {
			err = job.CreateStateDir(filepath.Dir(root), d.hasExplicitStateDir)
		}
		// If root is missing or inaccessible, no run of this user has left a claim in it.
		if err != nil && (len(entries) > 0 || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENOTDIR)) {
			return nil, err
		}
		for _, entry := range entries {
			dir := filepath.Join(root, entry.Name())
			tagInfo, err := os.Lstat(filepath.Join(dir, metadataTagName))
			if claim := d.loadClaim(dir); claim != nil && err == nil {
				claims = append(claims, claim)
				claimTimes[claim] = tagInfo.ModTime()
			} else if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
				_ = syscall.Rmdir(dir) // a newer directory may be about to get its metadata tag
			}
		}
	}
	slices.SortStableFunc(claims, func(first, second *claimedFile) int { return claimTimes[first].Compare(claimTimes[second]) })
	return claims, nil
}

// resumeClaims starts a job for each claim that earlier runs left. Except in Watch it waits for them, so that
// their locks do not make the pass skip newer files of the same names.
func (d *Drop) resumeClaims(ctx context.Context) error {
	claims, err := d.listClaims()
	if len(claims) > 0 {
		err = d.ledger.readNewEntries()
	}
	if err != nil {
		return err
	}
	for _, claim := range claims {
		d.startJob(ctx, claim.name, claim.version, func() error { return d.resumeClaim(ctx, claim.getDirectory()) })
	}
	if !d.isWatching {
		d.jobs.Wait()
	}
	return nil
}

// resumeClaim continues the claim in dir from the step at which its run stopped.
func (d *Drop) resumeClaim(ctx context.Context, dir string) error {
	claim := d.loadClaim(dir)
	if claim == nil {
		return nil // its run has finished it since it was listed
	}
	if err := d.ledger.readNewEntries(); err != nil {
		return err
	}
	last := d.ledger.getLastEntry(claim.batchID)
	if last.kind == "" {
		if err := d.detectOnlyCopy(ctx, claim); err != nil {
			return err
		}
	}
	f, found, err := d.statFile(ctx, claim.getSourcePath())
	switch {
	case err != nil:
		return err
	case last.kind.isDone() && (!found || claim.stagingPath == ""):
		d.attempts.DeleteReceipts(claim.batchID)
		claim.cleanUp()
		return nil
	case last.kind.isDone():
		return d.processClaim(ctx, claim)
	case claim.isOnlyCopy && found:
	case claim.stagingPath == "":
		claim.digest, _ = d.computeDigest(ctx, claim.localPath)
		if claim.digest != "" && claim.digest == last.digest {
			break
		}
		if found && last.kind == eventCopied && !d.isKnownUnchanged(ctx, claim) {
			claim.cleanUp()
			return errors.New("it was replaced before it was done, and its copy has been damaged\nhint: have it sent again")
		}
		return d.releaseClaim(ctx, claim)
	case !found:
		err = d.releaseClaim(ctx, claim)
		if remaining, _ := os.ReadDir(dir); err == nil && len(remaining) > 0 && last.kind == "" && !d.isKnownUnchanged(ctx, claim) {
			err = fmt.Errorf("the script removed it, and did not finish; what that left is in %s", d.formatName(dir))
		}
		return err
	case claim.isStagedLocally() && f.formatVersion() != claim.version && d.getSettledTime(f).After(time.Now()), d.isOpenForWriting(claim.getSourcePath()):
		return nil // its sender still has it open
	}
	d.consumeMarker(ctx, claim)
	return d.processClaim(ctx, claim)
}
