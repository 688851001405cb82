package drop

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"sync"
	"time"

	"github.com/ffkit/ffkit/internal/filelock"
	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/internal/statefile"
)

const (
	ledgerKind    = "drop-ledger"
	ledgerVersion = 1
	ledgerLockKey = 0 // the lock that serializes access to the ledger
)

// An eventKind is the state change that a ledger entry records.
type eventKind string

const (
	eventSeen        eventKind = "seen"     // this version was first listed, on a server or a network mount
	eventCopied      eventKind = "copied"   // it is being processed as a working copy
	eventFailed      eventKind = "failed"   // it may be retried, with the same batch ID
	eventArchived    eventKind = "archived" // it is done, and has left the drop directory
	eventLeftInPlace eventKind = "left"     // it is done, and remains in the drop directory
)

func (e eventKind) isDone() bool { return e == eventArchived || e == eventLeftInPlace }

type ledgerEntry struct {
	kind                       eventKind
	time                       string
	name, version, changeToken string // as in a [pendingFile]; changeToken is empty if the marker was removed
	batchID                    string
	digest                     string // of the content, if that has been read
	note                       string
}

// A ledger is the event log of a drop directory, which all its runs share. Its first entry is a random salt
// that makes its batch IDs differ from those of any other ledger. It is loaded on first use.
type ledger struct {
	path  string
	locks *filelock.Set

	mu           sync.Mutex
	log          *statefile.Log
	salt         string
	lastByBatch  map[string]*ledgerEntry // the last entry of each batch
	batchIDs     []string                // the batch IDs, in order of first appearance
	lastDone     map[string]*ledgerEntry // by name
	lastAttempt  map[string]*ledgerEntry // by name: the last copied or failed entry
	unfinished   map[string]*ledgerEntry // by name and version: the last entry of each file that is not done
	nameByDigest map[string]string       // the name of a file that is done, by its digest
}

func (l *ledger) readNewEntries() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.runLocked(func() error { return nil })
}

// runLocked reads the entries that other processes have appended, and calls action with the ledger locked.
func (l *ledger) runLocked(action func() error) (err error) {
	if err := l.locks.Acquire(ledgerLockKey); err != nil {
		return err
	}
	defer l.locks.Release(ledgerLockKey)
	if l.log == nil {
		l.lastByBatch, l.lastDone, l.lastAttempt = map[string]*ledgerEntry{}, map[string]*ledgerEntry{}, map[string]*ledgerEntry{}
		l.unfinished, l.nameByDigest = map[string]*ledgerEntry{}, map[string]string{}
		l.log, err = statefile.OpenPrivateLog(l.path, ledgerKind, ledgerVersion, rand.Text())
	}
	if err == nil {
		err = l.log.Read(l.applyEntry)
	}
	if err == nil && l.salt == "" {
		err = l.log.NewCorruptionError()
	}
	if err != nil {
		return err
	}
	return action()
}

func (l *ledger) applyEntry(fields []string) error {
	if l.salt == "" && len(fields) == 1 {
		l.salt = fields[0]
		return nil
	}
	if len(fields) != 8 || l.salt == "" {
		return l.log.NewCorruptionError()
	}
	e := &ledgerEntry{eventKind(fields[0]), fields[1], fields[2], fields[3], fields[4], fields[5], fields[6], fields[7]}
	switch e.kind {
	case eventSeen:
		// Another run may have attempted the file since this one listed it.
		key := e.name + "/" + e.version
		l.unfinished[key] = cmp.Or(l.unfinished[key], e)
		return nil
	case eventCopied, eventFailed:
		l.lastAttempt[e.name] = e
	case eventArchived, eventLeftInPlace:
	default:
		return l.log.NewCorruptionError()
	}
	if l.lastByBatch[e.batchID] == nil {
		l.batchIDs = append(l.batchIDs, e.batchID)
	}
	l.lastByBatch[e.batchID] = e
	if !e.kind.isDone() {
		l.unfinished[e.name+"/"+e.version] = e
		return nil
	}
	l.lastDone[e.name] = e
	if len(l.unfinished) > 0 {
		delete(l.unfinished, e.name+"/"+e.version)
	}
	if e.digest != "" && l.nameByDigest[e.digest] == "" {
		l.nameByDigest[e.digest] = e.name
	}
	return nil
}

// appendEntry appends e with the given kind and syncs it, unless it equals the last entry of its batch.
func (l *ledger) appendEntry(e ledgerEntry, kind eventKind) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.runLocked(func() error {
		e.kind = kind
		if last := l.lastByBatch[e.batchID]; last != nil {
			e.time = last.time
			if e == *last {
				return nil
			}
		}
		now := time.Now().UTC().Format(time.RFC3339Nano)
		if err := l.log.Append(string(kind), now, e.name, e.version, e.changeToken, e.batchID, e.digest, e.note); err != nil {
			return err
		}
		return l.log.Read(l.applyEntry)
	})
}

// findEntry returns a copy of the entry for key in index, one of the maps of l, or the zero entry.
func (l *ledger) findEntry(index *map[string]*ledgerEntry, key string) ledgerEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return *cmp.Or((*index)[key], &ledgerEntry{})
}

func (l *ledger) getLastEntry(batchID string) ledgerEntry {
	return l.findEntry(&l.lastByBatch, batchID)
}
func (l *ledger) getLastDone(name string) ledgerEntry { return l.findEntry(&l.lastDone, name) }

// getLastAttempt returns the last failed or interrupted attempt at a name, unless its batch has been done since.
func (l *ledger) getLastAttempt(name string) ledgerEntry {
	return l.omitIfDone(l.findEntry(&l.lastAttempt, name))
}

// getLastUnfinished returns the last entry of a version of a file, unless its batch has been done since.
func (l *ledger) getLastUnfinished(name, version string) ledgerEntry {
	return l.omitIfDone(l.findEntry(&l.unfinished, name+"/"+version))
}

func (l *ledger) omitIfDone(e ledgerEntry) ledgerEntry {
	if l.getLastEntry(e.batchID).kind.isDone() {
		return ledgerEntry{}
	}
	return e
}

// isAlreadyDone reports whether pending was processed and left in place, and has not changed since.
func (l *ledger) isAlreadyDone(pending pendingFile) bool {
	last := l.getLastDone(pending.name)
	return last.kind == eventLeftInPlace && last.version == pending.version && !pending.lacksModTime && (last.changeToken == pending.changeToken || pending.lacksMarker)
}

// findDuplicate returns the name of a processed file whose content had digest, or "".
func (l *ledger) findDuplicate(digest string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.nameByDigest[digest]
}

// recordFirstSeen returns when this version of pending was first listed, or the zero time if it has been attempted since.
func (l *ledger) recordFirstSeen(pending pendingFile) (time.Time, error) {
	// The inode number is omitted, because a mount may renumber inodes between two listings.
	version := "0 " + trimInode(pending.version)
	key := pending.name + "/" + version
	if l.findEntry(&l.unfinished, key).kind == "" {
		if err := l.appendEntry(ledgerEntry{name: pending.name, version: version}, eventSeen); err != nil {
			return time.Time{}, err
		}
	}
	if e := l.findEntry(&l.unfinished, key); e.kind == eventSeen {
		return time.Parse(time.RFC3339Nano, e.time)
	}
	return time.Time{}, nil
}

// getBatchID returns the batch ID of a version of a file: that of its earlier attempt, or else a unique one.
// The ID is derived from the ledger alone, so a crash cannot lose it.
func (l *ledger) getBatchID(name, version string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %s %s", l.salt, name, version, l.getLastDone(name).batchID))
	return cmp.Or(l.getLastUnfinished(name, version).batchID, fmt.Sprintf("%x", sum[:10]))
}

// getLockKey returns the lock key for name, which is a file name or any other string that runs serialize on.
func getLockKey(name string) int64 {
	sum := sha256.Sum256([]byte(name))
	return 1 + int64(binary.BigEndian.Uint64(sum[:])%(job.FirstAttemptKey-1))
}
