package drop

import (
	"context"
	"io"
	"time"

	"github.com/ffkit/ffkit/internal/display"
	"github.com/ffkit/ffkit/record"
)

// WriteStatus writes a CSV table of the files that are done or have failed, oldest first, then of the
// claimed files, and then of the pending ones. It changes no file.
func (d *Drop) WriteStatus(ctx context.Context, w io.Writer) error {
	files, err := d.listFiles(ctx)
	if err != nil {
		return err
	}
	pendingFiles, err := d.selectPendingFiles(files)
	if err != nil {
		return err
	}
	claims, err := d.listClaims()
	if err != nil {
		return err
	}
	table := []byte("status,name,time,batch,note\n")
	appendRow := func(status, name, timestamp, batchID, note string) {
		if t, err := time.Parse(time.RFC3339Nano, timestamp); err == nil {
			timestamp = t.Local().Format(time.DateTime)
		}
		for _, value := range []string{status, name, timestamp, batchID, note} {
			table = append(record.Layout{Delimiter: ','}.AppendValue(table, []byte(display.Escape(value))), ',')
		}
		table[len(table)-1] = '\n'
	}
	hasClaim := map[string]bool{}
	for _, claim := range claims {
		hasClaim[claim.batchID] = true
	}
	for _, batchID := range d.ledger.batchIDs {
		if e := d.ledger.lastByBatch[batchID]; e.kind.isDone() {
			appendRow("done", e.name, e.time, batchID, e.note)
		} else if e.kind == eventFailed && !hasClaim[batchID] {
			appendRow("failed", e.name, e.time, batchID, e.note)
		}
	}
	for _, claim := range claims {
		if _, isRunning, _ := d.attempts.GetHolder(getLockKey(claim.name)); isRunning {
			appendRow("running", claim.name, "", claim.batchID, "")
		} else if !d.ledger.getLastEntry(claim.batchID).kind.isDone() {
			appendRow("waiting", claim.name, "", claim.batchID, "to be retried from "+d.formatName(claim.getSourcePath()))
		}
	}
	for _, pending := range d.sortFiles(pendingFiles) {
		last := d.ledger.getLastDone(pending.name)
		switch batchID := d.ledger.getBatchID(pending.name, pending.version); {
		case hasClaim[batchID], d.ledger.getLastEntry(batchID).kind == eventFailed:
		case last.kind == eventLeftInPlace && trimInode(last.version) == trimInode(pending.version) && (d.MarkerSuffix == "" || pending.lacksMarker): // most likely only its mode or inode number has changed
		case pending.lacksMarker:
			appendRow("waiting", pending.name, "", "", "for its marker")
		case pending.readyTime.After(time.Now()):
			appendRow("waiting", pending.name, "", "", "to settle")
		case d.isOpenForWriting(joinPath(d.Dir, pending.name)):
			appendRow("waiting", pending.name, "", "", "for its writer to close it")
		default:
			appendRow("waiting", pending.name, "", "", "")
		}
	}
	_, err = w.Write(table)
	return err
}
