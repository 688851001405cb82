package flow

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ffkit/ffkit/internal/statefile"
	"github.com/ffkit/ffkit/internal/stats"
)

// A status is the state of a task or a run.
type status string

const (
	statusWaiting     status = "waiting"
	statusRunning     status = "running"
	statusRetrying    status = "retrying" // only in logs
	statusSucceeded   status = "succeeded"
	statusFailed      status = "failed"
	statusSkipped     status = "skipped"
	statusStopped     status = "stopped"
	statusAborted     status = "aborted"
	statusInterrupted status = "interrupted" // the runner was killed, or its machine crashed
)

func (s status) hasEnded() bool { return s != "" && s != statusWaiting && s != statusRunning }

// noExitStatus is stored for a task that failed without an exit status.
const noExitStatus = -1

// conditionStatuses are the statuses that a condition can compare with.
var conditionStatuses = []status{statusSucceeded, statusFailed, statusSkipped}

// An outcome is the stored state of one task.
type outcome struct {
	Task     string    `json:"task"`
	Status   status    `json:"status"`
	Started  time.Time `json:"started,omitzero"`
	Ended    time.Time `json:"ended,omitzero"`
	Attempts int       `json:"attempts,omitempty"`
	stats.Counts
	Stages []stats.Stage `json:"stages,omitempty"`

	ExitStatus int    `json:"exit,omitempty"`
	Note       string `json:"note,omitempty"`    // why it failed or was skipped
	StderrTail string `json:"output,omitempty"`  // the last lines of a failed script's stderr
	Blocked    bool   `json:"blocked,omitempty"` // it was skipped because of a failure or a stop
	Final      bool   `json:"final,omitempty"`   // its failure rejected an input file, so a retry would succeed without that file
	Result     string `json:"result,omitempty"`  // "1" or "0", for a decision task

	Assigned valueMap `json:"sets,omitempty"` // the variables that the task has set
	// SecretNames lists the assigned variables that hold passwords. Their values are in secretValues, which is not stored.
	SecretNames  []string `json:"withheld,omitempty"`
	secretValues valueMap
}

// isComplete reports whether a recovery can skip the task, provided that none of its predecessors runs again.
func (o outcome) isComplete() bool {
	return o.Status == statusSucceeded || o.Status == statusSkipped && !o.Blocked
}

// Seconds returns the task's duration.
func (o outcome) Seconds() float64 { return max(o.Ended.Sub(o.Started).Seconds(), 0) }

func (o outcome) formatError() string {
	if o.Status != statusFailed {
		return ""
	}
	return strings.TrimSpace(o.Note + "\n" + o.StderrTail)
}

// A runRecord is the stored state of a run, excluding its tasks.
type runRecord struct {
	ID      string    `json:"id"`
	Status  status    `json:"status"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`

	Params          valueMap        `json:"params,omitempty"` // the --param values that are not passwords
	ParamFiles      []escapedString `json:"param_files,omitempty"`
	SecretNames     []string        `json:"secrets,omitempty"` // the names of the --param values that are passwords
	PersistedValues valueMap        `json:"kept,omitempty"`    // the persistent variables after the last successful run
}

// An escapedString is stored with Go escapes, because JSON would replace bytes that are not valid UTF-8.
type escapedString string

func (v escapedString) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(v))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (v *escapedString) UnmarshalText(stored []byte) error {
	text, err := strconv.Unquote(`"` + string(stored) + `"`)
	*v = escapedString(text)
	return err
}

// A valueMap maps parameter or variable names to values, which are stored as escapedString.
type valueMap map[string]string

func (v valueMap) MarshalJSON() ([]byte, error) { return json.Marshal(convertValues[escapedString](v)) }

func (v *valueMap) UnmarshalJSON(data []byte) error {
	var stored map[string]escapedString
	err := json.Unmarshal(data, &stored)
	*v = convertValues[string](stored)
	return err
}

func convertValues[To, From ~string](src map[string]From) map[string]To {
	dst := make(map[string]To, len(src))
	for name, value := range src {
		dst[name] = To(value)
	}
	return dst
}

const (
	journalKind    = "run-journal"
	journalVersion = 1
)

// A journal is the stored state of an instance's last run. Each entry is "run" or "task" followed by a
// JSON object, and replaces any earlier entry for the same run or task.
type journal struct {
	log      *statefile.Log
	record   runRecord
	outcomes map[string]outcome
	order    []string // task paths, in the order of their entries
}

// openJournal reads the journal at path. If the file does not exist, record.ID is empty.
func openJournal(path string) (j *journal, err error) {
	j = &journal{outcomes: map[string]outcome{}}
	j.log, err = statefile.OpenLog(path, journalKind, journalVersion)
	if j.log != nil {
		err = j.log.Read(j.applyEntry)
	}
	return j, err
}

func (j *journal) applyEntry(fields []string) error {
	var o outcome
	var r runRecord
	switch {
	case len(fields) == 2 && fields[0] == "run" && json.Unmarshal([]byte(fields[1]), &r) == nil:
		j.record = r
	case len(fields) == 2 && fields[0] == "task" && json.Unmarshal([]byte(fields[1]), &o) == nil:
		j.outcomes[o.Task] = o
		j.order = append(j.order, o.Task)
	default:
		return j.log.NewCorruptionError()
	}
	return nil
}

func marshalJSON[T runRecord | outcome](v T) string {
	text, _ := json.Marshal(v) // marshaling these types cannot fail
	return string(text)
}

// startNewRun replaces the journal at path with a new one that holds only r.
func (j *journal) startNewRun(path string, r runRecord) (err error) {
	j.log.Close()
	j.outcomes, j.order = map[string]outcome{}, nil
	if j.log, err = statefile.CreateLog(path, journalKind, journalVersion, "run", marshalJSON(r)); err != nil {
		return err
	}
	j.log.RestrictAccess()
	return j.log.Read(j.applyEntry)
}

func (j *journal) setRun(r runRecord) error {
	if err := j.log.Append("run", marshalJSON(r)); err != nil {
		return err
	}
	return j.log.Read(j.applyEntry)
}

// setTask appends o. It syncs only a success, because losing that entry in a crash would rerun the task.
func (j *journal) setTask(o outcome) error {
	appendEntry := j.log.AppendUnsynced
	if o.Status == statusSucceeded {
		appendEntry = j.log.Append
	}

	err := appendEntry("task", marshalJSON(o))
	if err == nil {
		err = j.log.Read(j.applyEntry)
	}
	j.outcomes[o.Task] = o
	return err
}

// listSuccesses returns the outcomes of the tasks that have succeeded, in order of completion.
func (j *journal) listSuccesses() (successes []outcome) {
	seen := map[string]bool{}
	for _, name := range slices.Backward(j.order) {
		if o := j.outcomes[name]; !seen[name] && o.Status == statusSucceeded {
			seen[name] = true
			successes = append(successes, o)
		}
	}
	slices.Reverse(successes)
	return successes
}
