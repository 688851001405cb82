package appendfile

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/filelock"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/option"
)

// An Attempt is one execution of a batch by a runner, ffdrop or ffrun. Each completed append gets a
// receipt, an idempotency record, so that the next attempt does not repeat it.
//
// A receipt is a tag (see [atomicfile.CreateTag]) whose name is a hash of its subject and an index. Its
// text starts with the digest of the appended records. An attempt that creates or uses a receipt adds a
// usage marker, so that a receipt matches at most one append per attempt.
type Attempt struct {
	// Dir holds the receipts of the batch. It is created on demand. Its parent holds the runner's lock file.
	Dir string
	// Key identifies the lock that the runner holds while the attempt is running.
	Key int64
	// Scope distinguishes the concurrent partitions of an attempt.
	Scope string
	// Runner is the name of the command that started the attempt.
	Runner string
	// Iteration identifies the current iteration of the shell loops around the command.
	Iteration string
	// Arguments are the command's arguments, its loop values and its pipeline's operands. Those that name files identify its input.
	Arguments []string
}

// FormatMismatchHint returns the hint for a script that wrote different records than in an earlier attempt.
func (a *Attempt) FormatMismatchHint() string {
	newBatchHint := "start a new run, without " + option.Recover.String()
	if a.Runner == "ffdrop" {
		newBatchHint = "have the file sent again, which makes it a new batch"
	}
	return "a script that is tried again must write the same; check what has been added, and to add these records too, " + newBatchHint
}

// LockFileName is the name of a runner's lock file, in the parent of each [Attempt.Dir].
const LockFileName = "locks"

// prepareDir creates a.Dir. It fails if the runner has exited, because another attempt may since have
// completed the batch and removed its receipts.
func (a *Attempt) prepareDir() error {
	locks, err := filelock.OpenSet(filepath.Join(filepath.Dir(a.Dir), LockFileName))
	if err != nil {
		return fmt.Errorf("cannot reach the runner's state: %v\nhint: to append independently of the runner, unset FF_ATTEMPT and FF_BATCH", err) //nolint:errorlint // fileutil.GetCause must not strip the path
	}
	defer locks.Close()
	if _, openInfo, err := locks.GetHolder(a.Key); !openInfo {
		return cmp.Or(err, errors.New("nothing is added, because the ffdrop or ffrun that started this command has ended"))
	}
	if err := os.Mkdir(a.Dir, 0o770); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return fileutil.SyncDir(filepath.Dir(a.Dir))
}

func (a *Attempt) formatPathPrefix(subject string) string {
	sum := sha256.Sum256([]byte(a.Scope + "\x00" + subject))
	return fmt.Sprintf("%s/%x", a.Dir, sum[:16])
}

const markerInfix = ".by"

func (a *Attempt) formatMarkerPath(receipt string) string {
	return fmt.Sprint(receipt, markerInfix, a.Key)
}

// nextUseID returns a suffix that distinguishes this use of the file at path from the earlier uses in
// the attempt. The sequence is the same in every attempt, and starts with "" if a.Scope is empty.
func (a *Attempt) nextUseID(path string) (string, error) {
	path, err := fileutil.ResolvePath(path)
	if err == nil {
		err = a.prepareDir()
	}
	if err != nil {
		return "", err
	}
	for index := 0; ; index++ {
		err := atomicfile.CreateTag(a.formatMarkerPath(fmt.Sprintf("%s.turn%d", a.formatPathPrefix(path), index)), "used")
		switch {
		case errors.Is(err, fs.ErrExist):
		case err != nil, index == 0 && a.Scope == "":
			return "", err
		default:
			return fmt.Sprintf("/%s/%d", a.Scope, index), nil
		}
	}
}
