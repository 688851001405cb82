package statefile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ffkit/ffkit/internal/testutil"
)

func TestCorruptedStateIsRejected(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	s, err := Open(path, "test", 1)
	testutil.RequireNoError(t, err)
	defer s.Close()
	testutil.RequireNoError(t, s.Save([]byte("count 12\n")))
	valid, err := os.ReadFile(path)
	testutil.RequireNoError(t, err)
	for i := range valid {
		flipped := slices.Clone(valid)
		flipped[i] ^= 1
		for _, corrupted := range [][]byte{flipped, valid[:i], slices.Concat(valid, valid[:i+1])} {
			testutil.RequireNoError(t, os.WriteFile(path, corrupted, 0o666))
			if body, err := s.Load(100); err == nil {
				t.Errorf("%q loads as %q", corrupted, body)
			}
		}
	}
}

func TestStateLockIsExclusive(t *testing.T) {
	dir := t.TempDir()
	increment := func() error {
		s, err := Open(dir+"/state", "test", 1)
		if err != nil {
			return err
		}
		defer s.Close()
		body, err := s.Load(100)
		return errors.Join(err, s.Save(append(body, 'x')))
	}
	const holderCount = 30
	var group sync.WaitGroup
	for range holderCount {
		group.Go(func() {
			if err := increment(); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	testutil.AssertDirContent(t, dir, "state="+string(Encode("test", 1, []byte(strings.Repeat("x", holderCount)))))
}

// A lock file that belongs to another user is read-only, like this one.
func TestStateIsLockedThroughAReadOnlyLockFile(t *testing.T) {
	dir := t.TempDir()
	testutil.RequireNoError(t, os.WriteFile(dir+"/.state.lock", nil, 0o444))
	s, err := Open(dir+"/state", "test", 1)
	testutil.RequireNoError(t, err)
	s.Close()
	testutil.AssertDirContent(t, dir)
}
