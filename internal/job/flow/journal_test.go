package flow

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

// sampleWorkflow produced testdata/formats/run-journal-1, in a run whose last task failed.
const sampleWorkflow = `dir: .
variables:
  RUNS: {value: 0, persist: true}
tasks:
  count: {assign: {RUNS: $$RUNS + 1}}
  find: {run: 'touch found; printf "caf\351"', capture: NAME}
  token: {run: echo s3cret-token, capture: API_TOKEN}
  never: {when: 1 = 0, timer: 0}
  load: {after: [count, find, token], run: 'test -e ready; echo $RUNS $NAME $REGION $API_TOKEN >out'}
`

func recoverFromSample(t *testing.T, mutate func([]byte) []byte) (dir string, j *journal, err error) {
	sample, err := os.ReadFile("../../../testdata/formats/run-journal-1")
	requireNoError(t, err)
	dir = t.TempDir()
	requireNoError(t, os.MkdirAll(dir+"/.ffrun/w.yaml", 0o700))
	writeFile(t, dir, ".ffrun/w.yaml/journal", string(mutate(sample)))
	writeFile(t, dir, "ready", "")
	file := writeFile(t, dir, "w.yaml", sampleWorkflow)
	if j, err = openJournal(dir + "/.ffrun/w.yaml/journal"); err != nil {
		return dir, nil, err
	}
	j.log.Close()
	j, err = runFile(t, file, RunOptions{Recover: true})
	return dir, j, err
}

func TestRecoveryReadsStoredJournalWithTruncatedEntry(t *testing.T) {
	for _, truncatedBytes := range []int{0, 20} {
		dir, j, err := recoverFromSample(t, func(sample []byte) []byte { return sample[:len(sample)-truncatedBytes] })
		requireNoError(t, err)
		out, _ := os.ReadFile(dir + "/out")
		if _, err := os.Stat(dir + "/found"); err == nil || string(out) != "2 caf\xe9 north s3cret-token\n" || j.record.PersistedValues["RUNS"] != "2" {
			t.Errorf("truncated by %d bytes: wrote %q and persisted %v; stat of a rerun task's file returned %v", truncatedBytes, out, j.record.PersistedValues, err)
		}
	}
}

func TestCorruptOrNewerJournalIsRejected(t *testing.T) {
	for _, c := range [][3]string{{"north", "south", "is damaged"}, {"run-journal 1", "run-journal 2", "a later release"}} {
		_, _, err := recoverFromSample(t, func(sample []byte) []byte { return bytes.Replace(sample, []byte(c[0]), []byte(c[1]), 1) })
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, expected %q", err, c[2])
		}
	}
}
