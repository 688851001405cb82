package drop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/ffkit/ffkit/internal/atomicfile"
)

// archiveFile moves the file of claim from the path from into dir, and returns its new path. If its name exists
// there, the time and a prefix of the batch ID are inserted before its extensions.
func (d *Drop) archiveFile(ctx context.Context, claim *claimedFile, from, dir string) (to string, err error) {
	if name, err := atomicfile.ReadTag(filepath.Join(claim.getDirectory(), archiveTagName)); err == nil {
		// An earlier run was killed during or after the copy.
		to = joinPath(dir, name)
		if digest, _ := d.computeDigest(ctx, to); d.hasDigest(ctx, from, digest) {
			return to, d.removeCopiedSource(ctx, claim, from)
		}
	}
	if err := d.createDirectory(dir); err != nil {
		return "", err
	}
	stem, extensions, hasExtension := strings.Cut(claim.name, ".")
	if hasExtension {
		extensions = "." + strings.ToValidUTF8(extensions[max(len(extensions)-40, 0):], "")
	}
	stem = strings.ToValidUTF8(stem[:min(len(stem), 160)], "")
	to = joinPath(dir, claim.name)
	for n := 0; ; n++ {
		err = d.backend.Rename(ctx, from, to)
		if errors.Is(err, syscall.EXDEV) {
			err = d.archiveByCopy(ctx, claim, from, to)
		}
		if !errors.Is(err, fs.ErrExist) || n == 8 {
			return to, err
		}
		to = joinPath(dir, fmt.Sprintf("%s.%s-%s%s", stem, time.Now().UTC().Format("20060102T150405Z"), claim.batchID[:6+n], extensions))
	}
}

func (d *Drop) hasDigest(ctx context.Context, path, digest string) bool {
	actual, err := d.computeDigest(ctx, path)
	return err == nil && actual == digest
}

// archiveByCopy moves a file to another file system or server.
func (d *Drop) archiveByCopy(ctx context.Context, claim *claimedFile, from, to string) error {
	if _, exists, _ := d.statFile(ctx, to); exists {
		return fs.ErrExist
	}
	tagPath := filepath.Join(claim.getDirectory(), archiveTagName)
	_ = os.Remove(tagPath)
	_ = atomicfile.CreateTag(tagPath, path.Base(to)) // without the tag, a crash leaves at worst a second copy
	// The local copy saves a download, unless the script has changed it.
	source := from
	if !d.isLocal && from != claim.localPath && d.hasDigest(ctx, claim.localPath, claim.digest) {
		source = claim.localPath
	}
	if err := d.copyFile(ctx, source, to); err != nil {
		return err
	}
	return d.removeCopiedSource(ctx, claim, from)
}

// removeCopiedSource removes from after it has been copied, unless a newer delivery has replaced it.
func (d *Drop) removeCopiedSource(ctx context.Context, claim *claimedFile, from string) error {
	if from != claim.getSourcePath() && !d.isKnownUnchanged(ctx, claim) {
		return nil
	}
	return d.removeIfExists(ctx, from)
}
