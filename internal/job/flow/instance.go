package flow

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/record"
)

// An Instance is the state of a workflow under one name: its last run, its logs and its persistent
// variables. At most one run of an instance is active at a time.
type Instance struct {
	name          string
	stateDir      string
	isExplicitDir bool // stateDir was set with --state
	store         *job.AttemptStore
	journal       *journal
}

// runLockKey is the key of the lock that the process running the instance holds.
const runLockKey = 0

// The signals that ask that process to stop and to abort.
const (
	stopSignal  = syscall.SIGUSR1
	abortSignal = syscall.SIGUSR2
)

// LocateInstance returns the instance called name of the workflow in file, or of script if file is empty.
// stateRoot, if not empty, overrides the parent of the state directory. The caller must close the instance.
func LocateInstance(file, script, name, stateRoot string) (*Instance, error) {
	if name != "" && !taskNamePattern().MatchString(name) {
		return nil, &record.Error{Cause: fmt.Sprintf("%q cannot be the name of an instance", name), Hint: "use letters, digits, - and _", Usage: true}
	}
	in := &Instance{name: name, isExplicitDir: stateRoot != ""}
	if file == "" {
		workingDir, _ := syscall.Getwd()
		in.stateDir = job.FormatStateName("run", workingDir+"\x00"+script)
		if !in.isExplicitDir {
			in.stateDir = job.GetDefaultStateDir("run", workingDir+"\x00"+script)
		}
	} else if realPath, err := filepath.EvalSymlinks(file); err != nil {
		return nil, fmt.Errorf("%s: %w", file, errors.Unwrap(err))
	} else {
		in.stateDir = filepath.Join(filepath.Dir(realPath), ".ffrun", filepath.Base(realPath))
	}
	if in.isExplicitDir {
		in.stateDir = filepath.Join(stateRoot, filepath.Base(in.stateDir))
	}
	if name != "" {
		in.stateDir += "@" + name
	}
	var err error
	in.stateDir, err = filepath.Abs(in.stateDir)
	return in, err
}

func (in *Instance) getJournalPath() string { return filepath.Join(in.stateDir, "journal") }

// openState opens the state directory. If that does not exist and create is false, it leaves store nil.
func (in *Instance) openState(create bool) (err error) {
	if _, err := os.Stat(in.stateDir); !create && errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if create && filepath.Base(filepath.Dir(in.stateDir)) == ".ffrun" {
		_ = os.Mkdir(filepath.Dir(in.stateDir), 0o777) // other users' workflows may share this directory
	}
	if err = job.CreateStateDir(in.stateDir, in.isExplicitDir || !create); err == nil {
		in.store, err = job.OpenAttemptStore(in.stateDir)
	}
	return err
}

// Close closes the journal and releases the locks.
func (in *Instance) Close() {
	if in.journal != nil {
		in.journal.log.Close()
	}
	if in.store != nil {
		in.store.Close()
	}
}

func (in *Instance) formatTitle(w *Workflow) string {
	return strings.TrimSuffix(w.Name+"@"+in.name, "@")
}

func (r *run) getTitle() string { return r.formatTitle(r.Workflow) }
