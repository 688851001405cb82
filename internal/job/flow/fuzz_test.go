package flow

import (
	"cmp"
	"errors"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/ffkit/ffkit/internal/statefile"
	"github.com/ffkit/ffkit/record"
)

// referencesOtherWorklet reports whether n may name a worklet file other than the test's part.yaml.
func referencesOtherWorklet(n *yaml.Node) bool {
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if strings.ToLower(cmp.Or(key.Alias, key).Value) == "worklet" && cmp.Or(value.Alias, value).Value != "part.yaml" { //nolint:staticcheck // as keys are matched
			return true
		}
	}
	return slices.ContainsFunc(n.Content, referencesOtherWorklet)
}

// Any text gives a *record.Error with a file name, or a workflow whose tasks have a topological order. No task is run.
func FuzzWorkflow(f *testing.F) {
	dir := f.TempDir()
	writeFile(f, dir, "part.yaml", "tasks: {inner: {timer: 0}}")
	f.Add(sampleWorkflow)
	f.Add(`params: {DAY: , N: 1}
mail: {from: a@example.com}
tasks:
  a: &base {command: [one, "two | three"], retries: 2, timeout: 1m}
  b: {<<: *base, after: a, when: a.status = 'failed'}
  c: {worklet: part.yaml}
  d: {wait: {file: $DAY.flag, delete: true}}
  e: {email: {to: b@example.com, subject: "${N}"}}
  f: {control: fail, message: x, after: [d, e]}
  g:
    run: |
      if ! x; then y <<END
      END
      fi
`)
	f.Fuzz(func(t *testing.T, text string) {
		file := writeFile(t, dir, "w.yaml", text)
		if root, err := newParser().loadDocument(file); err == nil && referencesOtherWorklet(root) {
			return
		}
		w, err := Load(file)
		if err != nil {
			if recordErr, isRecordErr := errors.AsType[*record.Error](err); !isRecordErr || recordErr.File == "" {
				t.Fatalf("%v is a %T, or names no file", err, err)
			}
			return
		}
		ordered := w.sortTasks()
		for i, task := range ordered {
			for _, predecessor := range task.predecessors {
				if !slices.Contains(ordered[:i], predecessor) {
					t.Fatalf("%v is ordered before %v", task, predecessor)
				}
			}
		}
		if len(ordered) != len(w.tasks) {
			t.Fatalf("%d of %d tasks are ordered", len(ordered), len(w.tasks))
		}
	})
}

// An entry is either rejected or round-trips unchanged. No file that it names is accessed.
func FuzzJournalEntry(f *testing.F) {
	sample, err := os.ReadFile("../../../testdata/formats/run-journal-1")
	requireNoError(f, err)
	for _, entry := range regexp.MustCompile(`(?m)^\w{8} "(\w+)" (".*")$`).FindAllStringSubmatch(string(sample), -1) {
		text, err := strconv.Unquote(entry[2])
		requireNoError(f, err)
		f.Add(entry[1], text)
	}
	log, err := statefile.CreateLog(f.TempDir()+"/journal", journalKind, journalVersion)
	requireNoError(f, err)
	defer log.Close()
	f.Fuzz(func(t *testing.T, kind, text string) {
		restore := func(text string) (string, error) {
			j := &journal{log: log, outcomes: map[string]outcome{}}
			if err := j.applyEntry([]string{kind, text}); err != nil || kind == "run" {
				return marshalJSON(j.record), err
			}
			return marshalJSON(j.outcomes[j.order[0]]), nil
		}
		stored, err := restore(text)
		if err != nil {
			if !strings.Contains(err.Error(), "is damaged") {
				t.Fatal(err)
			}
			return
		}
		if restored, err := restore(stored); err != nil || restored != stored {
			t.Fatalf("%s is read back as %s (%v)", stored, restored, err)
		}
	})
}
