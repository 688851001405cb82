package drop

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/storage"
)

// partialExtensions are the extensions that programs give a file while they upload it.
var partialExtensions = []string{".part", ".tmp", ".filepart"}

// matchesName reports whether name is that of a selected data file, or of its marker.
func (d *Drop) matchesName(name string) bool {
	if d.MarkerSuffix != "" {
		name = strings.TrimSuffix(name, d.MarkerSuffix)
	}
	if extension := filepath.Ext(name); name == "" || name[0] == '.' || slices.ContainsFunc(partialExtensions, func(e string) bool { return strings.EqualFold(e, extension) }) {
		return false
	}
	return len(d.Patterns) == 0 || slices.ContainsFunc(d.Patterns, func(pattern string) bool {
		matches, _ := storage.MatchName(pattern, name)
		return matches
	})
}

// listFiles returns the files that matchesName selects, in no order.
func (d *Drop) listFiles(ctx context.Context) ([]fileInfo, error) {
	infos, err := d.backend.List(ctx, d.Dir, d.matchesName, 0)
	if _, hasName := errors.AsType[*storage.Error](err); err != nil && !hasName {
		err = fmt.Errorf("%s: %w", d.formatName(d.Dir), fileutil.GetCause(err))
	}
	files := make([]fileInfo, len(infos))
	for i, info := range infos {
		files[i] = newFileInfo(info)
	}
	return files, err
}

// A pendingFile is a file in the drop directory that has not been processed.
type pendingFile struct {
	name, version string
	// changeToken changes if the file may have been overwritten in place. It is the marker's version, or the file's ctime.
	changeToken string
	modTime     int64
	lacksMarker bool
	// isMarkerComparable means that a marker with the changeToken of an earlier marker is that same marker.
	// A server's timestamps are too coarse to prove that, unless the file is newer than the marker.
	isMarkerComparable bool
	lacksModTime       bool      // the server reports no time, so only content distinguishes versions of equal size
	readyTime          time.Time // when it will have settled
}

func (d *Drop) newPendingFile(f fileInfo, marker fileInfo, hasMarker bool) pendingFile {
	pending := pendingFile{name: f.name, version: f.formatVersion(), changeToken: fmt.Sprint(f.changeTime), modTime: f.modTime}
	if d.MarkerSuffix != "" {
		pending.changeToken = fmt.Sprint(marker.formatVersion(), " ", marker.changeTime)
		pending.lacksMarker = !hasMarker
		pending.isMarkerComparable = d.hasFileIdentity || marker.modTime < f.modTime
	}
	pending.lacksModTime = !d.hasFileIdentity && f.modTime == 0 && d.MarkerSuffix == ""
	if !d.hasRemoteClock {
		pending.readyTime = d.getSettledTime(f)
	}
	return pending
}

// getSettledTime returns when the local file f will have been unchanged for SettleTime.
func (d *Drop) getSettledTime(f fileInfo) time.Time {
	if d.SettleTime == 0 {
		return time.Time{} // the file system's clock may be ahead of the process's
	}
	// A sender may set the modification time to any value, even before the transfer is complete.
	return time.Unix(0, max(min(f.modTime, f.changeTime)+int64(d.SettleTime), f.changeTime+int64(min(d.SettleTime, 2*time.Second))))
}

// isMarkerMissing reports whether pending has no marker, or only that of an earlier delivery, which could not be removed.
func (d *Drop) isMarkerMissing(pending pendingFile) bool {
	// A marker's changeToken starts with its inode number, which a remount may change.
	return pending.lacksMarker || pending.isMarkerComparable && trimInode(d.ledger.getLastDone(pending.name).changeToken) == trimInode(pending.changeToken)
}

// statPendingFile returns the current state of the file name and its marker.
func (d *Drop) statPendingFile(ctx context.Context, name string) (_ pendingFile, found bool, err error) {
	var marker fileInfo
	var hasMarker bool
	if d.MarkerSuffix != "" {
		marker, hasMarker, err = d.statFile(ctx, joinPath(d.Dir, name+d.MarkerSuffix))
		if err != nil {
			return pendingFile{}, false, err
		}
	}
	f, found, err := d.statFile(ctx, joinPath(d.Dir, name))
	f.name = name
	return d.newPendingFile(f, marker, hasMarker), found, err
}

// listPendingFiles returns the unprocessed files, in processing order.
func (d *Drop) listPendingFiles(ctx context.Context) (pendingFiles []pendingFile, err error) {
	files, err := d.listFiles(ctx)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	// If processed files stay in Dir, most passes get the same listing as an earlier one, and can skip the ledger.
	idlePath := filepath.Join(d.StateDir, "idle")
	fingerprint := d.computeFingerprint(files)
	if before, _ := atomicfile.ReadTag(idlePath); before == fingerprint {
		return nil, nil
	}
	pendingFiles, err = d.selectPendingFiles(files)
	if err == nil && len(pendingFiles) == 0 {
		_ = os.Remove(idlePath)
		_ = atomicfile.CreateTag(idlePath, fingerprint) // without it the next pass is only slower
	}
	return d.sortFiles(pendingFiles), err
}

func (d *Drop) sortFiles(pendingFiles []pendingFile) []pendingFile {
	slices.SortFunc(pendingFiles, func(first, second pendingFile) int {
		if d.SortByTime && first.modTime != second.modTime {
			return cmp.Compare(first.modTime, second.modTime)
		}
		return cmp.Compare(first.name, second.name)
	})
	return pendingFiles
}

func (d *Drop) selectPendingFiles(files []fileInfo) (pendingFiles []pendingFile, err error) {
	markers := map[string]fileInfo{}
	for _, f := range files {
		if name, isMarker := strings.CutSuffix(f.name, d.MarkerSuffix); isMarker && d.MarkerSuffix != "" {
			markers[name] = f
		}
	}
	if err := d.ledger.readNewEntries(); err != nil {
		return nil, err
	}
	for _, f := range files {
		if d.MarkerSuffix != "" && strings.HasSuffix(f.name, d.MarkerSuffix) {
			continue
		}
		marker, hasMarker := markers[f.name]
		pending := d.newPendingFile(f, marker, hasMarker)
		if d.ledger.isAlreadyDone(pending) {
			continue
		}
		isOutput, err := d.isOutput(pending)
		if err != nil {
			return nil, err
		}
		if isOutput {
			continue
		}
		pending.lacksMarker = d.isMarkerMissing(pending)
		if d.hasRemoteClock && d.SettleTime > 0 && !pending.lacksMarker && !d.ReadOnly {
			// A remote clock may be skewed, so SettleTime counts from when this version was first listed.
			pending.readyTime, err = d.ledger.recordFirstSeen(pending)
			if err != nil {
				return nil, err
			}
			pending.readyTime = pending.readyTime.Add(d.SettleTime)
		}
		pendingFiles = append(pendingFiles, pending)
	}
	return pendingFiles, nil
}

// isOutput reports whether a script of this directory wrote the file.
func (d *Drop) isOutput(pending pendingFile) (bool, error) {
	return d.outputs.Contains(pending.name, trimInode(pending.version))
}

// computeFingerprint hashes the metadata of files, in any order, with MarkerSuffix and the version of the ledger file.
func (d *Drop) computeFingerprint(files []fileInfo) string {
	var sums [2]uint64
	var text []byte
	castagnoli := crc32.MakeTable(crc32.Castagnoli)
	for _, f := range files {
		text = append(text[:0], f.name...)
		for _, n := range [...]int64{int64(f.inode), f.size, f.modTime, f.changeTime} {
			text = binary.LittleEndian.AppendUint64(text, uint64(n))
		}
		sum := uint64(crc32.Checksum(text, castagnoli))<<32 | uint64(f.changeTime^f.modTime^f.size)&0xffffffff
		sums[0] += sum
		sums[1] += sum * sum
	}
	ledger, _, _ := d.statFile(context.Background(), d.ledger.path)
	return fmt.Sprintf("%d %x %q %s", len(files), sums, d.MarkerSuffix, ledger.formatVersion())
}
