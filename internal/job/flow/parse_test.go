package flow

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/record"
)

// validPrefix precedes the text of each invalid workflow.
const validPrefix = "tasks:\n  first: {run: touch ran, dir: .}\n"

var invalidWorkflows = []struct {
	text     string
	line     int64
	expected string
}{
	{"  a: {rnu: x}", 3, `unknown key "rnu" in task "a"; did you mean "run"?`},
	{"job: 2", 3, `did you mean "jobs"?`},
	{"jobs: 0", 3, "1 or more"},
	{"grace: soon", 3, "expected a duration"},
	{"  a: {after: first}", 3, "does nothing"},
	{"  a: {run: x, timer: 1}", 3, "two types"},
	{"  FIRST: {run: x}", 3, "there twice"},
	{"  a/b: {run: x}", 3, "cannot be a name"},
	{"  workflow: {run: x}", 3, "cannot be called"},
	{"  a:\n    run: x\n    after:\n    - first\n    - frist", 7, `no such task; did you mean "first"?`},
	{"  a: {run: x, after: a}", 3, "cycle: a waits for a"},
	{"  a: {run: x, after: b}\n  b: {run: x, after: a}", 3, "a waits for b waits for a"},
	{"  a: {timer: 1, capture: X}", 3, "means nothing"},
	{"  a: {timer: teatime}", 3, "cannot wait for"},
	{"  a: {control: pause}", 3, "fail, stop or abort"},
	{"  a: {control: fail, message: '${first.status'}", 3, "has no }"},

	{"  a:\n    run: |\n      echo a\n      echo 'b", 6, "in the script: "},
	{"  a:\n    command:\n    - echo a\n    - fi", 6, "in the script: "},
	{"  a:\n    run: |\n      echo a\n      b=(1 2)", 6, "in the script: arrays"},
	{"  a: {run: }", 3, "has no command"},
	{"  a: {run: " + strings.Repeat("a|", 1000) + "a}", 3, "too long"},
	{"  a: {run: ffwhere \"n > $$N\"}\nparams: {N: 1}", 3, "process number"},

	{"  a:\n    run: x\n    when: $$DAY = 1", 5, `no parameter "DAY"`},
	{"params:\n  DAY:", 4, "DAY has no value"},
	{"  a: {run: x, when: first.read > 0}", 3, `comes after no task "first"`},
	{"  a: {run: x, after: first, when: first.rows > 0}", 3, `no attribute "rows"`},
	{"  a: {run: x, after: first, when: first.status = 'ok'}", 3, `no task has the status "ok"`},
	{"  a: {run: x, when: DAY = 1}", 3, "no attribute of a task"},
	{"  a: {decision: 1 +}", 3, "expected a value"},

	{"  a: {wait: {}}", 3, "either a file or an event"},
	{"  a: {wait: {event: go}}", 3, "no task raises"},
	{"  a: {wait: {event: go}}\n  b: {raise: go, after: a}", 3, "cycle"},
	{"  a: {wait: {event: go}}\n  b: {raise: go, after: a}\n  c: {raise: go, after: b}", 3, "cycle"},
	{"  a: {worklet: w.yaml}", 3, "runs itself"},
	{"  a: {worklet: missing.yaml}", 3, "no such file"},
	{"  a: {worklet: .}", 3, "no file of a workflow"},

	{"  a: {email: {to: a@example.org, subject: s}}", 3, "needs a server"},
	{"  a: {email: {subject: s}}", 3, "needs to and subject"},
	{"  a: {email: {to: nobody, subject: s}}", 3, "is no address"},
	{"mail: {server: '127.0.0.1:smtp'}", 3, "HOST:PORT"},
	{"mail: {password: x}", 3, "FF_SMTP_PASSWORD"},

	{"  a:\n\trun: x", 4, "cannot start any token"},
	{"  a:\n    run: echo a: b", 4, "not allowed"},
	{"  a:\n    run: x\n   after: first\n  b: {run: x}", 5, "did not find expected key"},
	{"  a: {run: x}\n  b: *a\n  c: {run: x}", 4, "unknown anchor"},
	{"  a: {run: x}\n  b: {run: caf\xe9 x}\n  c: {run: x}", 4, "save the file as UTF-8"},
	{"  a: {run: x}\n\x1a", 4, "control characters"},
	{"  a:\n    run: ! grep x", 4, "expected one value"},
	{"---\ntasks: {}", 3, "second document"},

	{"  a: &a {<<: *a, run: x}", 3, "larger than the limit"},
	{"  a: {run: [&s '#" + strings.Repeat("x", 100_000) + "'" + strings.Repeat(", *s", 1000) + "]}", 3, "larger than the limit"},
	{"  a: {control: fail, message: " + strings.Repeat("$$A", 100_000) + "}", 3, "larger than the limit"},
}

func TestInvalidWorkflowsAreRejectedWithLineAndChangeNothing(t *testing.T) {
	dir := t.TempDir()
	lastRun, _ := runFile(t, writeFile(t, dir, "w.yaml", "tasks: {a: {control: fail}}"), RunOptions{})
	journalBefore, err := os.ReadFile(dir + "/.ffrun/w.yaml/journal")
	if requireNoError(t, err); lastRun.record.Status != statusFailed {
		t.Fatalf("the run that must stay unchanged is %s", lastRun.record.Status)
	}
	for _, c := range invalidWorkflows {
		unix := validPrefix + c.text + "\n"
		for _, text := range []string{unix, "\xef\xbb\xbf" + strings.ReplaceAll(unix, "\n", "\r\n")} {
			_, err := runFile(t, writeFile(t, dir, "w.yaml", text), RunOptions{})
			recordErr, ok := errors.AsType[*record.Error](err)
			if !ok || !recordErr.Usage || recordErr.Line != c.line || !strings.Contains(err.Error(), c.expected) {
				t.Errorf("%.100q: got %.300v, expected %q at line %d", text, err, c.expected, c.line)
			}
		}
	}
	if _, err := runFile(t, writeFile(t, dir, "w.yaml", validPrefix), RunOptions{LogDir: dir + "/w.yaml/logs"}); err == nil {
		t.Error("a log that cannot be written is not rejected")
	}
	journalAfter, _ := os.ReadFile(dir + "/.ffrun/w.yaml/journal")
	if _, err := os.Stat(dir + "/ran"); err == nil || !bytes.Equal(journalBefore, journalAfter) {
		t.Error("a task ran, or the journal changed")
	}
}

func TestExponentialWorkletExpansionIsRejected(t *testing.T) {
	dir := t.TempDir()
	file := writeFile(t, dir, "0.yaml", "tasks: {a: {timer: 0}}")
	for i := range 40 {
		file = writeFile(t, dir, fmt.Sprint(i+1, ".yaml"), fmt.Sprintf("tasks: {a: {worklet: %d.yaml}, b: {worklet: %[1]d.yaml}}", i))
	}
	if _, err := Load(file); err == nil || !strings.Contains(err.Error(), "more than 10000 tasks") {
		t.Errorf("got %v", err)
	}
}

func TestEarlierKeysOverrideMergedKeys(t *testing.T) {
	w, err := Load(writeFile(t, t.TempDir(), "w.yaml", `tasks:
  a: &a {timer: 0, retries: 1, timeout: 1s}
  b: &b {timer: 0, retries: 2, retry-wait: 2s}
  c: {<<: [*a, *b], timeout: 3s}`))
	requireNoError(t, err)
	if c := w.tasks[2]; c.retries != 1 || c.retryDelay.Seconds() != 2 || c.timeout.Seconds() != 3 {
		t.Errorf("got %d retries, after %v, with %v", c.retries, c.retryDelay, c.timeout)
	}
}
