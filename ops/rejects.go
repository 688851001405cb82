package ops

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// rejectsCacheSize is the memory for rejected rows. Any more spill to a work file.
const rejectsCacheSize = 2 << 20

// Rejects is a [record.Rejecter] that stores rejected rows until the run ends, and then writes them in
// input order, regardless of the stage or goroutine that rejected each.
type Rejects struct {
	ctx   context.Context
	limit int64

	mu           sync.Mutex
	count        int64
	sorter       *sortext.Sorter
	batch        sortext.Batch
	pendingBytes int // in batch
	key, row     []byte
	checksum     uint64 // the sum of the rows' CRCs, which does not depend on their order

	oldFileName, newFileName string // see RenameFile
}

// NewRejects returns a store for at most limit rows; a negative limit means no limit. The caller must call Close.
func NewRejects(ctx context.Context, limit int64, workDir string) *Rejects {
	return &Rejects{ctx: ctx, limit: limit, sorter: Resources{Threads: 1, CacheSize: rejectsCacheSize, WorkDir: workDir}.newSorter(false)}
}

var rejectsLayout = record.Layout{Delimiter: ','}

func newRejectsTable() *record.Table {
	return record.NewTable(rejectsLayout, []byte("file,line,reason,record\n"))
}

// RenameFile writes newName in the file column of the rows from oldName. Call it before the first Reject.
func (r *Rejects) RenameFile(oldName, newName string) {
	r.oldFileName, r.newFileName = oldName, newName
}

// GetDigest returns a value that identifies the set of rejected rows.
func (r *Rejects) GetDigest() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return fmt.Sprintf("%d-%x", r.count, r.checksum)
}

// Reject stores bad, or returns an error if that would exceed the limit.
func (r *Rejects) Reject(bad record.BadRow) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.count == r.limit {
		return &record.Error{
			File: bad.File, Line: bad.Line, Cause: fmt.Sprintf("%s, and that is more than the %d rejects allowed", bad.Cause, r.limit),
			Hint: fmt.Sprintf("fix the input, or raise %s", option.MaxRejects),
		}
	}
	r.count++
	r.key = sortkey.AppendTextKey(binary.BigEndian.AppendUint32(r.key[:0], uint32(bad.Index)), []byte(bad.File))
	r.key = binary.BigEndian.AppendUint64(r.key, uint64(bad.Line))
	fileName := bad.File
	if fileName == r.oldFileName {
		fileName = r.newFileName
	}
	r.row = append(rejectsLayout.AppendValue(r.row[:0], []byte(fileName)), ',')
	if bad.Line > 0 {
		r.row = exact.AppendInt(r.row, bad.Line)
	}
	r.row = append(rejectsLayout.AppendValue(append(r.row, ','), []byte(bad.Cause)), ',')
	r.row = append(rejectsLayout.AppendValue(r.row, bad.Record), '\n')
	r.checksum += uint64(crc32.ChecksumIEEE(r.row))
	r.batch.Append(r.key, r.row)
	r.pendingBytes += len(r.key) + len(r.row)
	if r.pendingBytes < record.BlockSize/4 {
		return nil
	}
	return r.flushBatch()
}

func (r *Rejects) flushBatch() error {
	err := r.sorter.Add(r.ctx, &r.batch)
	r.batch.Reset()
	r.pendingBytes = 0
	return err
}

// Count returns the number of rejected rows, or 0 if r is nil.
func (r *Rejects) Count() int64 {
	if r == nil {
		return 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.count
}

// Drain writes the rows as a table with the columns file, line, reason and record.
func (r *Rejects) Drain(dst record.Sink) error {
	_, err := drainSorter(r.ctx, r.sorter, newRejectsTable(), dst, r.flushBatch())
	return err
}

// Close frees the memory and the work file.
func (r *Rejects) Close() { r.sorter.Close() }
