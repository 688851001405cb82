package appendfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/fileutil"
)

// findReceipt sets tx.isDuplicate if an earlier attempt made this append and the file still has its
// records. It runs under the file's lock, and sets tx.receiptPath to the receipt to use or to create.
func (tx *appendTx) findReceipt() error {
	a := tx.Attempt
	if err := a.prepareDir(); err != nil {
		return err
	}
	receipts, nextPath, err := a.listReceipts(tx.path)
	if err == nil && tx.file != nil && tx.matchesIntent() {
		if err := os.Rename(tx.formatIntentPath(tx.info), nextPath); err != nil {
			return err
		}
		receipts, nextPath, err = a.listReceipts(tx.path)
	}
	if err != nil {
		return err
	}
	tx.receiptPath = nextPath
	tx.step = a.describeStep(tx.path)
	tx.step.digest = tx.Digest.String()
	// Exclude the data that this attempt has appended from the search.
	limit := tx.getStartOffset()
	for _, r := range receipts {
		if r.AttemptKey == a.Key {
			limit = min(limit, r.Start)
		}
	}
	candidates := tx.step.selectCandidates(receipts)
	for _, r := range candidates {
		if r.digest != tx.step.digest {
			continue
		}
		tx.isDuplicate, err = tx.containsAppend(r, receipts, limit)
		if err != nil || tx.isDuplicate {
			tx.receiptPath = r.path
			return err
		}
		if err := r.invalidate(); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(candidates, func(r *receipt) bool { return r.digest != tx.step.digest && tx.step.mustRepeat(r) && limit > r.Start }) {
		return errors.New("an earlier attempt at this batch appended other records\nhint: " + a.FormatMismatchHint())
	}
	return nil
}

// containsAppend reports whether the first limit bytes of the file have the records of r, which are
// also those of tx. They may be at another offset or in another order, as after an in-place sort.
func (tx *appendTx) containsAppend(r *receipt, receipts []*receipt, limit int64) (bool, error) {
	if limit == 0 {
		return false, nil
	}
	if r.Batch != "" && r.Start <= limit {
		digest, err := computeDigest(io.NewSectionReader(tx.file, r.Start, min(r.End, limit)-r.Start))
		if err != nil || digest == r.RangeDigest {
			return err == nil, err
		}
	}
	searchStart, err := tx.findUnchangedPrefix(receipts, min(r.Start, limit))
	if err != nil {
		return false, err
	}
	if tx.CountMatches == nil || searchStart == limit {
		return r.Batch == "", nil
	}
	matchCount, recordCount, err := tx.CountMatches(io.NewSectionReader(tx.file, searchStart, limit-searchStart), tx.spool.newReader(tx.extents))
	if err == nil && 0 < matchCount && matchCount < recordCount {
		err = fmt.Errorf("it has been changed, and has only some of the records that an earlier attempt appended\n"+
			"hint: remove those records from it, or restore the others; to append all of them again, remove %s", tx.Attempt.Dir)
	}
	return matchCount > 0 && err == nil, err
}

// findUnchangedPrefix returns the highest offset up to limit at which an append began and before which
// the file is unchanged. Records in that prefix were not added by that append or by a later one.
func (tx *appendTx) findUnchangedPrefix(receipts []*receipt, limit int64) (size int64, err error) {
	for _, r := range slices.Backward(receipts) {
		if r.Start <= size || r.Start > limit {
			continue
		}
		prefixSum, err := computePrefixChecksum(tx.file, r.Start)
		if err != nil {
			return 0, err
		}
		if prefixSum == r.PrefixSum {
			size = r.Start
		}
	}
	return size, nil
}

// describeRange stores the range and checksums of the appended records in tx.step. The range excludes the prefix.
func (tx *appendTx) describeRange() (err error) {
	r := &tx.step.receipt
	r.Start, r.End = tx.getStartOffset()+int64(len(tx.prefix)), tx.getStartOffset()+tx.getTotalSize()
	r.PrefixSum, err = computePrefixChecksum(tx.file, r.Start)
	if err == nil {
		r.RangeDigest, err = computeDigest(tx.spool.newReader(tx.extents))
	}
	return err
}

// formatIntentPath returns the path of the intent record for a new file, which has no journal. The intent
// becomes the receipt once a file with that inode and content exists at c.path.
func (tx *appendTx) formatIntentPath(file fs.FileInfo) string {
	inode := getUnixStat(file).Ino
	if !fileutil.HasStableInodes(tx.file) {
		inode = 0
	}
	return fmt.Sprintf("%s.new%d", tx.Attempt.formatPathPrefix(tx.path), inode)
}

const intentFormat = "; born %d size %d last %x"

func (tx *appendTx) writeIntent() error {
	info, err := tx.file.Stat()
	if err != nil {
		return err
	}
	if err := tx.describeRange(); err != nil {
		return err
	}
	tx.intentPath = tx.formatIntentPath(info)
	lastPageChecksum, err := computePrefixChecksum(tx.file, info.Size())
	_ = os.Remove(tx.intentPath)
	if err == nil {
		err = atomicfile.CreateTag(tx.intentPath, tx.step.encode()+fmt.Sprintf(intentFormat, fileutil.GetBirthTime(tx.file), info.Size(), lastPageChecksum))
	}
	if err != nil {
		return err
	}
	return fileutil.SyncDir(tx.Attempt.Dir)
}

// matchesIntent reports whether an earlier attempt created the file and was killed before it wrote the receipt.
func (tx *appendTx) matchesIntent() bool {
	text, _ := atomicfile.ReadTag(tx.formatIntentPath(tx.info))
	_, fields, _ := strings.Cut(text, ";")
	var birthTime, size int64
	var lastPageChecksum uint32
	if _, err := fmt.Sscanf(";"+fields, intentFormat, &birthTime, &size, &lastPageChecksum); err != nil || birthTime != fileutil.GetBirthTime(tx.file) {
		return false
	}
	checksum, err := computePrefixChecksum(tx.file, size)
	return err == nil && checksum == lastPageChecksum
}

// writeReceipt commits the append: once the receipt exists, recovery keeps the data despite the journal.
func (tx *appendTx) writeReceipt() (err error) {
	if tx.Attempt == nil {
		return nil
	}
	switch {
	case tx.isDuplicate:
	case tx.isCreated:
		err = os.Rename(tx.intentPath, tx.receiptPath)
	default:
		if err := tx.describeRange(); err != nil {
			return err
		}
		err = atomicfile.CreateTag(tx.receiptPath, tx.step.encode())
	}
	tx.hasReceipt = err == nil
	if tx.hasReceipt {
		err = atomicfile.CreateTag(tx.Attempt.formatMarkerPath(tx.receiptPath), "used")
	}
	return err
}

func (tx *appendTx) removeReceipt() error {
	if !tx.hasReceipt {
		return nil
	}
	_ = os.Remove(tx.Attempt.formatMarkerPath(tx.receiptPath))
	if tx.isDuplicate {
		return nil
	}
	if err := os.Remove(tx.receiptPath); err != nil {
		return err
	}
	_ = fileutil.SyncDir(tx.Attempt.Dir) // the rollback must continue, or the next attempt would duplicate the data
	return nil
}

func (b batch) syncReceipts() error {
	for _, tx := range b {
		if tx.hasReceipt && !tx.isDuplicate {
			return wrapWithPath(tx.Attempt.Dir, fileutil.SyncDir(tx.Attempt.Dir))
		}
	}
	return nil
}
