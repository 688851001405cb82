package e2e

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/internal/testfault"
	"github.com/ffkit/ffkit/internal/testserver"
)

// A harness runs one job repeatedly from the same initial files, and verifies the files after each run.
type harness struct {
	*fixture
	job                         faultJob
	pathPrefix, commandPrefix   string   // set if the job runs in its own mount namespace
	initialFiles, expectedFiles snapshot // before and after a run with no fault
	expectedStdout              string   // of the run with no fault
}

// A snapshot maps each file under out and work to its content. A symlink maps to symlinkPrefix plus its target.
type snapshot map[string]string

const symlinkPrefix = "\x00link "

// A runResult is the result of one run, with a description of the injected fault.
type runResult struct {
	exitCode          int
	stdout, stderr    string
	faultDescription  string
	expectedMessage   string // text that stderr must contain on failure; empty if the run must succeed
	isKilled          bool
	mayLeaveTempFiles bool
	isSyncFailing     bool // every sync since the fault has failed
}

func newHarness(t *testing.T, job faultJob) *harness {
	h := &harness{fixture: newFixture(t, "local", testserver.Config{}), job: job}
	var err error
	h.dir, err = filepath.EvalSymlinks(h.dir)
	h.requireNoError(err)
	h.env = append(h.env, "TMPDIR="+h.dir+"/work")
	h.requireNoError(os.Mkdir(h.dir+"/work", 0o777))
	for name, content := range buildFaultInputs() {
		h.writeFile(name, content)
	}
	if job.setup == tornAppendSetup {
		h.createTornAppend()
	} else {
		h.requireSuccess(job.setup)
	}
	h.initialFiles = h.takeSnapshot()
	h.expectedStdout = h.requireSuccess(job.script)
	h.expectedFiles = h.takeSnapshot()
	return h
}

// createTornAppend kills an append at each successive system call, until one leaves a partial write.
func (h *harness) createTornAppend() {
	h.initialFiles = h.takeSnapshot()
	for callNumber := 1; ; callNumber++ {
		h.restoreFiles()
		if result, _ := h.runWithFault("ffdst --append out/t.csv big.csv", testfault.Kill, callNumber); result.exitCode == 0 {
			h.Fatal("no kill left a partial append")
		}
		if h.takeSnapshot()["out/t.csv"] != h.initialFiles["out/t.csv"] {
			return
		}
	}
}

func (h *harness) runWithoutFault(script string) runResult {
	cmd := h.newCommand(h.commandPrefix + `sh -c 'cd "$D"; eval "$SCRIPT"'`)
	cmd.Env = append(slices.Clip(cmd.Env), "SCRIPT="+script)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run() // the caller checks the exit code
	return runResult{exitCode: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

func (h *harness) requireSuccess(script string) string {
	result := h.runWithoutFault(script)
	if result.exitCode != 0 {
		h.Fatalf("%s\nexits %d\n%s", script, result.exitCode, result.stderr)
	}
	return result.stdout
}

func (h *harness) runWithFault(script string, mode testfault.Mode, callNumber int) (runResult, []testfault.Call) {
	var streams [2]*os.File
	for i := range streams {
		f, err := os.Create(filepath.Join(h.home, strconv.Itoa(i)))
		h.requireNoError(err)
		defer f.Close() //nolint:errcheck // only the child writes
		streams[i] = f
	}
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = h.dir, h.env, streams[0], streams[1]
	programs, err := filepath.EvalSymlinks(binDir)
	h.requireNoError(err)
	outcome, err := testfault.Fault{ProgramDir: programs, Dir: h.dir, Mode: mode, CallNumber: callNumber}.Run(cmd)
	if err != nil {
		h.Fatalf("%s at call %d: %v", mode, callNumber, err)
	}
	return runResult{exitCode: outcome.ExitCode, stdout: h.readFileOrSymlink(streams[0].Name()), stderr: h.readFileOrSymlink(streams[1].Name())}, outcome.Calls
}

func (h *harness) readFileOrSymlink(path string) string {
	if text, err := os.Readlink(path); err == nil {
		return symlinkPrefix + text
	}
	content, err := os.ReadFile(path)
	h.requireNoError(err)
	return string(content)
}

func (h *harness) resolvePath(name string) string { return h.pathPrefix + h.dir + "/" + name }

func (h *harness) takeSnapshot() snapshot {
	found := snapshot{}
	for _, rootDir := range []string{"out", "work"} {
		h.requireNoError(filepath.WalkDir(h.resolvePath(rootDir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				found[strings.TrimPrefix(path, h.resolvePath(""))] = h.readFileOrSymlink(path)
			}
			return err
		}))
	}
	return found
}

// restoreFiles restores the initial files. Those directly in out keep their inodes, which append journals record.
func (h *harness) restoreFiles() {
	entries, err := filepath.Glob(h.resolvePath("out/*"))
	h.requireNoError(err)
	for _, path := range entries {
		if content, existed := h.initialFiles[strings.TrimPrefix(path, h.resolvePath(""))]; !existed || strings.HasPrefix(content, symlinkPrefix) {
			h.requireNoError(os.RemoveAll(path))
		}
	}
	for name, content := range h.initialFiles {
		h.requireNoError(os.MkdirAll(filepath.Dir(h.resolvePath(name)), 0o777))
		if text, isLink := strings.CutPrefix(content, symlinkPrefix); isLink {
			h.requireNoError(os.Symlink(text, h.resolvePath(name)))
		} else {
			h.requireNoError(os.WriteFile(h.resolvePath(name), []byte(content), 0o666))
		}
	}
}

var (
	tempFilePattern = regexp.MustCompile(`/\.ffkit-[^/]*$|\.ffkit-append$|/\.[^/]*\.lock$`)
	// A runner's state differs between runs, so it is verified through the next run's behavior. The same
	// applies to a marker that ffdrop could not remove, which its ledger records as consumed.
	runnerStatePattern = regexp.MustCompile(`/\.ffdrop/|/\.state/|/totals\.state$|\.ok$`)
	crashPattern       = regexp.MustCompile(`panic|goroutine |fatal error|%!`)
)

// listDifferences returns the files of actual that match none of the expected snapshots. It ignores temporary files.
func (h *harness) listDifferences(actual snapshot, expectedSnapshots ...snapshot) (names []string) {
	// A runner retries a failed file after the later files, so the row order may differ.
	isEquivalent := func(a, b string) bool {
		return a == b || h.job.hasTrait(traitResumes) && slices.Equal(slices.Sorted(strings.Lines(a)), slices.Sorted(strings.Lines(b)))
	}
	allFiles := maps.Clone(actual)
	for _, expected := range expectedSnapshots {
		maps.Copy(allFiles, expected)
	}
	for _, name := range slices.Sorted(maps.Keys(allFiles)) {
		content, exists := actual[name]
		matches := func(expected snapshot) bool {
			other, ok := expected[name]
			return ok == exists && isEquivalent(other, content)
		}
		if !slices.ContainsFunc(expectedSnapshots, matches) && !tempFilePattern.MatchString(name) && (!h.job.hasTrait(traitResumes) || !runnerStatePattern.MatchString(name)) {
			names = append(names, name)
		}
	}
	return names
}

func (h *harness) reportFailure(result runResult, problem string, names ...string) {
	h.Errorf("%s: exit %d: %s %s\n%s", result.faultDescription, result.exitCode, problem, strings.Join(names, " "), result.stderr)
}

func (h *harness) assertFiles(result runResult, problem string, actual snapshot, expectedSnapshots ...snapshot) {
	if names := h.listDifferences(actual, expectedSnapshots...); names != nil {
		h.reportFailure(result, problem, names...)
	}
}

// verifyOutcome checks a run with an injected fault, and then a rerun without one.
func (h *harness) verifyOutcome(result runResult) {
	actual := h.takeSnapshot()
	if result.exitCode != 0 && !result.isKilled && (result.exitCode != 1 || result.expectedMessage == "" || !strings.Contains(result.stderr, result.expectedMessage)) || crashPattern.MatchString(result.stderr) {
		h.reportFailure(result, "expected exit status 1 and the error message")
	}
	for name := range actual {
		// An append journal must remain until the truncated file can be synced.
		isJournalNeeded := result.isSyncFailing && strings.HasSuffix(name, ".ffkit-append")
		if _, existed := h.initialFiles[name]; tempFilePattern.MatchString(name) && !existed && !isJournalNeeded && !result.mayLeaveTempFiles {
			h.reportFailure(result, "leftover temporary file:", name)
		}
	}
	finished := result.exitCode == 0
	if cache, existed := h.initialFiles["out/cache"]; finished && existed && actual["out/cache"] == cache {
		actual["out/cache"] = h.expectedFiles["out/cache"] // a run may succeed without updating the cache; the next run rebuilds it
	}
	switch {
	case finished && result.stdout != h.expectedStdout:
		h.reportFailure(result, "unexpected stdout")
	case finished:
		h.assertFiles(result, "success with unexpected content in", actual, h.expectedFiles)
	case !h.job.hasTrait(traitResumes):
		finished = h.verifyFailure(result, actual)
	}
	if finished && h.job.hasTrait(traitAppends|traitSequence) {
		return
	}
	rerun := h.runWithoutFault(h.job.script)
	result.stderr += "the next run:\n" + rerun.stderr
	switch {
	case rerun.exitCode != 0:
		h.reportFailure(result, "the next run fails")
	case h.job.hasTrait(traitSequence):
		h.verifySequence(result, actual)
	default:
		h.assertFiles(result, "the next run leaves unexpected content in", h.takeSnapshot(), h.expectedFiles)
	}
}

// verifyFailure asserts that each file is unchanged, or else complete and reported in a warning. It returns
// whether records were added.
func (h *harness) verifyFailure(result runResult, actual snapshot) (added bool) {
	actual, old := maps.Clone(actual), maps.Clone(h.initialFiles)
	for _, files := range []snapshot{actual, old} {
		for name := range files {
			if _, hasJournal := files[filepath.Dir(name)+"/."+filepath.Base(name)+".ffkit-append"]; hasJournal && (result.isKilled || h.job.setup == tornAppendSetup) {
				files[name] = h.initialFiles[name] // the next run verifies that the partial tail is removed
			}
		}
	}
	if h.job.setup == tornAppendSetup && actual["out/t.csv"] == buildFaultInputs()["out/t.csv"] {
		actual["out/t.csv"] = old["out/t.csv"]
	}
	if h.job.hasTrait(traitSequence) {
		actual["out/seq.state"] = old["out/seq.state"]
	}
	changed := h.listDifferences(actual, old)
	h.assertFiles(result, "neither unchanged nor complete:", actual, old, h.expectedFiles)
	if changed != nil && !result.isKilled && !strings.Contains(result.stderr, "already") {
		h.reportFailure(result, "no warning about the change to", changed...)
	}
	for _, name := range changed {
		if target, isMarker := strings.CutSuffix(name, ".done"); isMarker && actual[target] != h.expectedFiles[target] {
			h.reportFailure(result, "a marker exists before its file:", name)
		}
	}
	if h.job.hasTrait(traitAppends) && strings.Contains(h.job.script, "--state") {
		added = slices.Contains(changed, "out/totals.state")
		if added && !result.isKilled && !result.isSyncFailing {
			h.reportFailure(result, "it fails, and has changed the totals")
		}
		return added
	}
	return changed != nil && h.job.hasTrait(traitAppends)
}

// verifySequence asserts that the rerun wrote the same records, with sequence numbers above those already committed.
func (h *harness) verifySequence(result runResult, before snapshot) {
	parseSequenceNumber := func(row string) int { text, _, _ := strings.Cut(row, ","); n, _ := strconv.Atoi(text); return n }
	committedRows, rows, expected := strings.Fields(before["out/t.csv"]), strings.Fields(h.takeSnapshot()["out/t.csv"]), strings.Fields(h.expectedFiles["out/t.csv"])
	first := parseSequenceNumber(rows[1])
	for i := 1; i < len(expected); i++ {
		_, rest, _ := strings.Cut(expected[i], ",")
		expected[i] = strconv.Itoa(first+i-1) + "," + rest
	}
	if !slices.Equal(rows, expected) || first <= parseSequenceNumber(committedRows[len(committedRows)-1]) {
		h.reportFailure(result, "the next run repeats numbers or loses records")
	}
}
