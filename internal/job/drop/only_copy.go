package drop

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/fileutil"
)

// detectOnlyCopy marks the download of claim as the only copy if it is complete and the file is no longer on
// the server. Some servers, such as bank mailboxes, delete a file once it has been downloaded.
func (d *Drop) detectOnlyCopy(ctx context.Context, claim *claimedFile) error {
	if !d.mayDeleteOnRead || claim.isOnlyCopy {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	download, found, err := d.statFile(ctx, claim.localPath)
	// A digest is set only after a complete download. An interrupted run leaves only the size to compare.
	if err != nil || !found || claim.digest == "" && download.size != parseSize(claim.version) {
		return err
	}
	_, found, err = d.statFile(ctx, cmp.Or(claim.stagingPath, joinPath(d.Dir, claim.name)))
	if err != nil || found {
		return err
	}
	if claim.stagingPath != "" && d.isKnownUnchanged(ctx, claim) {
		return nil // an interrupted run renamed it back
	}
	file, err := openLocalFile(claim.localPath)
	if err != nil {
		return err
	}
	return cmp.Or(d.markOnlyCopy(claim), file.Sync(), file.Close())
}

// markOnlyCopy records that claim.localPath, not a file on the server, is what must be retried or archived.
func (d *Drop) markOnlyCopy(claim *claimedFile) error {
	claim.isOnlyCopy = true
	err := atomicfile.CreateTag(filepath.Join(claim.getDirectory(), onlyCopyTagName), "true")
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return fileutil.SyncDirs(claim.getDirectory(), d.getCopiesDir(), d.StateDir)
}

func hasOnlyCopyMark(directory string) bool {
	_, err := os.Lstat(filepath.Join(directory, onlyCopyTagName))
	return err == nil
}
