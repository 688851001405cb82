package appendfile

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/fileutil"
)

// maxStepFiles keeps a receipt below 1024 bytes, the smallest common limit for a symbolic link.
const maxStepFiles = 32

// invalidatedReceipt replaces the text of a receipt whose data no longer exists. Removing it would leave a gap in the indexes.
const invalidatedReceipt = "invalidated"

// A receipt records one addition to a file. Its text is the digest of the records, then the exported fields as JSON.
type receipt struct {
	path      string
	digest    string
	createdAt time.Time
	isMarked  bool // the current attempt has created or used it

	// Batch is a hash of the batch name. It is empty in a receipt that has only a digest.
	Batch      string   `json:"batch"`
	AttemptKey int64    `json:"attempt"`
	Iteration  string   `json:"iteration,omitempty"` // a hash of Attempt.Iteration
	Files      []string `json:"files,omitempty"`     // hashes of the paths in Attempt.Arguments

	// An append stored the bytes from Start to End. PrefixSum is the checksum of the page before Start.
	Start       int64  `json:"start,omitempty"`
	End         int64  `json:"end,omitempty"`
	PrefixSum   uint32 `json:"prefix,omitempty"`
	RangeDigest string `json:"range,omitempty"`

	// StateBatch is the name under which a state file stores the addition.
	StateBatch string `json:"state_batch,omitempty"`
}

func (r *receipt) encode() string {
	fields, _ := json.Marshal(r) // these field types cannot fail
	return r.digest + string(fields)
}

func hashText(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:6])
}

// A scriptStep is one command of an attempt that adds to one file.
type scriptStep struct {
	receipt
	changeTimes map[string]time.Time // for each of Files
}

func (a *Attempt) describeStep(target string) *scriptStep {
	step := &scriptStep{changeTimes: map[string]time.Time{}}
	step.receipt = receipt{Batch: hashText(filepath.Base(a.Dir)), AttemptKey: a.Key, Iteration: hashText(a.Iteration)}
	for _, argument := range a.Arguments {
		var info unix.Stat_t
		if unix.Stat(argument, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		path, err := fileutil.ResolvePath(argument)
		if err != nil || path == target || slices.Contains(step.Files, hashText(path)) {
			continue
		}
		if len(step.Files) == maxStepFiles {
			step.Files = nil
			break
		}
		step.Files = append(step.Files, hashText(path))
		step.changeTimes[hashText(path)] = time.Unix(info.Ctim.Unix())
	}
	return step
}

// hasOtherInput reports whether the step and r name different files. A file that has changed since r
// was created does not count, because it may be r's input under a new or temporary name.
func (s *scriptStep) hasOtherInput(r *receipt) bool {
	return slices.ContainsFunc(r.Files, func(file string) bool { return !slices.Contains(s.Files, file) }) &&
		slices.ContainsFunc(s.Files, func(file string) bool {
			return !slices.Contains(r.Files, file) && !s.changeTimes[file].After(r.createdAt)
		})
}

// mustRepeat reports whether r may come from this step in an earlier attempt at the same batch, so
// that adding different records could add the same input twice.
func (s *scriptStep) mustRepeat(r *receipt) bool {
	return r.Batch == "" || r.Batch == s.Batch && r.Iteration == s.Iteration
}

// selectCandidates returns the receipts that the step may use.
func (s *scriptStep) selectCandidates(receipts []*receipt) []*receipt {
	return slices.DeleteFunc(slices.Clone(receipts), func(r *receipt) bool { return r.isMarked || s.hasOtherInput(r) })
}

// listReceipts returns the valid receipts of a subject, and the path for the next one.
func (a *Attempt) listReceipts(subject string) (receipts []*receipt, nextPath string, err error) {
	pathPrefix := a.formatPathPrefix(subject)
	for index := 0; ; index++ {
		r := &receipt{path: fmt.Sprintf("%s.%d", pathPrefix, index)}
		text, err := atomicfile.ReadTag(r.path)
		if errors.Is(err, fs.ErrNotExist) {
			return receipts, r.path, nil
		} else if err != nil {
			return nil, "", err
		}
		if text == invalidatedReceipt {
			continue
		}
		text, _, _ = strings.Cut(text, ";") // intentFormat may follow
		digest, fields, hasFields := strings.Cut(text, "{")
		if hasFields && json.Unmarshal([]byte("{"+fields), r) != nil {
			return nil, "", fmt.Errorf("receipt %s is damaged\nhint: check what has been added, then remove %s", r.path, a.Dir)
		}
		info, err := os.Lstat(r.path)
		if err != nil {
			return nil, "", err
		}
		_, err = os.Lstat(a.formatMarkerPath(r.path))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, "", err
		}
		r.digest = digest
		r.createdAt = info.ModTime()
		r.isMarked = err == nil
		receipts = append(receipts, r)
	}
}

func (r *receipt) invalidate() error {
	temporary := r.path + "." + invalidatedReceipt
	if err := atomicfile.CreateTag(temporary, invalidatedReceipt); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Rename(temporary, r.path)
}

// InheritReceipts moves a batch's receipts from directory from to directory to, for a new batch that
// must not repeat the additions. No attempt may be running.
func InheritReceipts(from, to string) error {
	entries, _ := os.ReadDir(from)
	for _, entry := range entries {
		if strings.Contains(entry.Name(), markerInfix) {
			_ = os.Remove(filepath.Join(from, entry.Name())) // the marker of a finished attempt has no effect
		}
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return fileutil.SyncDir(filepath.Dir(to))
}
