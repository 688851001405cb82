package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs the scripts in testdata/script. They have these commands in addition to testscript's own:
//
//	sh STATUS SCRIPT   run SCRIPT with sh -c and assert its exit status; for 0, also assert an empty stderr
//	noisy SCRIPT       like sh 0, but allow output on stderr
//	prints TEXT        assert that stdout is exactly TEXT, with \n, \r and \t as in Go
//	rows FILE N        write a table of N records: id from 1, one of 1000 groups, and a random name
//	peak MIB           assert that the --stats line on stderr shows a peak memory of at most MIB
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"sh":     newScriptCommand(2, runQuietly),
			"noisy":  newScriptCommand(1, func(ts *testscript.TestScript, args []string) { runShell(ts, 0, args[0]) }),
			"prints": newScriptCommand(1, checkOutput),
			"rows":   newScriptCommand(2, writeRows),
			"peak":   newScriptCommand(1, checkPeak),
		},
	})
}

func newScriptCommand(arity int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) != arity {
			ts.Fatalf("expected %d arguments and no !", arity)
		}
		run(ts, args)
	}
}

func parseScriptInt(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

func runShell(ts *testscript.TestScript, expected int, script string) {
	status := 0
	err := ts.Exec("sh", "-c", script)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if status != expected {
		ts.Fatalf("exit status %d, expected %d", status, expected)
	}
}

// runQuietly also checks stderr, because a pipeline's exit status is only that of its last stage.
func runQuietly(ts *testscript.TestScript, args []string) {
	expected := parseScriptInt(ts, args[0])
	runShell(ts, expected, args[1])
	if expected == 0 && ts.ReadFile("stderr") != "" {
		ts.Fatalf("success must print nothing on standard error")
	}
}

func checkOutput(ts *testscript.TestScript, args []string) {
	expected := strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t").Replace(args[0])
	if actual := ts.ReadFile("stdout"); actual != expected {
		ts.Fatalf("standard output is\n%q, expected\n%q", actual, expected)
	}
}

func writeRows(ts *testscript.TestScript, args []string) {
	random := rand.New(rand.NewPCG(1, 2))
	data := []byte("id,group,name\n")
	for i := range parseScriptInt(ts, args[1]) {
		data = fmt.Appendf(data, "%d,g%d,name-%x\n", i+1, random.IntN(1000), random.Uint64())
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o666))
}

func checkPeak(ts *testscript.TestScript, args []string) {
	var stats struct {
		Peak int `json:"peak_memory_bytes"`
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stderr")), &stats))
	if limit := parseScriptInt(ts, args[0]) << 20; stats.Peak <= 0 || stats.Peak > limit {
		ts.Fatalf("peak memory is %d bytes, expected at most %d", stats.Peak, limit)
	}
}
