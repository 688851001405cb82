package appendfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/fileutil"
)

// A StateStep is one addition to a state file that stores a name and a digest for each of its
// batches. The state is the source of truth; receipts only record which attempt used which name.
type StateStep struct {
	attempt    *Attempt
	step       *scriptStep
	nextPath   string
	candidates []*receipt
	digests    map[string]string
}

// BeginStateStep starts an addition to the locked state file at path. digests maps the state's batch names to
// their digests. defaultName is the name of the addition, unless it repeats an earlier one or that name is in use.
func (a *Attempt) BeginStateStep(path, defaultName string, digests map[string]string) (*StateStep, error) {
	path, err := fileutil.ResolvePath(path)
	if err != nil {
		return nil, err
	}
	receipts, nextPath, err := a.listReceipts("state\x00" + path)
	if err != nil {
		return nil, err
	}
	s := &StateStep{attempt: a, step: a.describeStep(path), nextPath: nextPath, digests: digests}
	s.step.StateBatch = defaultName
	if slices.ContainsFunc(receipts, func(r *receipt) bool { return r.StateBatch == defaultName }) {
		s.step.StateBatch = fmt.Sprintf("%s#%x", defaultName, a.Key)
	}
	s.candidates = slices.DeleteFunc(s.step.selectCandidates(receipts), func(r *receipt) bool { return digests[r.StateBatch] == "" })
	return s, nil
}

// NeedsDigest reports whether the addition may repeat an earlier one, so that ResolveName needs its digest.
func (s *StateStep) NeedsDigest() bool { return len(s.candidates) > 0 }

// ResolveName returns the name of the earlier addition that this one repeats, or else a new name.
func (s *StateStep) ResolveName(digest string) (string, error) {
	for _, r := range s.candidates {
		if s.digests[r.StateBatch] == digest {
			return r.StateBatch, atomicfile.CreateTag(s.attempt.formatMarkerPath(r.path), "used")
		}
	}
	if slices.ContainsFunc(s.candidates, s.step.mustRepeat) {
		return "", errors.New("an earlier attempt has added this batch, with other records\nhint: " + s.attempt.FormatMismatchHint())
	}
	if err := atomicfile.CreateTag(s.nextPath, s.step.encode()); err != nil {
		return "", err
	}
	if err := atomicfile.CreateTag(s.attempt.formatMarkerPath(s.nextPath), "used"); err != nil {
		return "", err
	}
	return s.step.StateBatch, fileutil.SyncDir(s.attempt.Dir)
}
