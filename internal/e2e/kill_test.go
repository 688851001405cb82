//go:build linux

package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ffkit/ffkit/internal/testserver"
)

var (
	killLimit = flag.Int("kills", 8, "how many running processes TestKillsCauseNoLossOrDuplicates kills")
	killSeed  = flag.Uint64("kill-seed", 1, "the random seed of the kill tests")
)

// loadScript appends the rows of $FF_FILE to all.csv twice, and adds them to the totals between the two.
const loadScript = `ffsort -k id "$FF_FILE" | ffdst --append all.csv; ` +
	`cat "$FF_FILE" | ffagg -g id --state totals.state -e "n=COUNT(*)" >/dev/null; ` +
	`ffsrc "$FF_FILE" | cat | ffdst --append all.csv`

// A batchJob is a command line that loads the files of $D/in, and resumes if it is run again.
type batchJob struct {
	runner, arguments string
	server            testserver.Kind
	finalDir          string // the directory that must hold the input files afterwards
}

var batchJobs = []batchJob{
	{"ffdrop", `$U/in --archive $U/done`, "local", "done"},
	{"ffrun", `job.yaml --recover`, "local", "in"},
	{"ffdrop", `$U/in --marker .ok --jobs 2`, "local", "in"},
	{"ffdrop", `$U/in --marker .ok --archive $D/done`, testserver.SFTP, "done"},
	{"ffrun", `job.yaml --recover --jobs 1`, "local", "in"},
	{"ffdrop", `$U/in --marker .ok --archive $U/done --jobs 3`, "local", "done"},
	{"ffdrop", `$U/in`, "local", "in"},
	{"ffrun", `job.yaml --recover --jobs 2`, "local", "in"},
	{"ffdrop", `$U/in --archive $U/done --jobs 2`, testserver.FTP, "done"},
}

// TestKillsCauseNoLossOrDuplicates sends SIGKILL to runners and their stages, and reruns them immediately. The
// seed determines the delays and the targets but not the process state, so the result must be correct for any timing.
func TestKillsCauseNoLossOrDuplicates(t *testing.T) {
	t.Parallel()
	k := &processKiller{random: rand.New(rand.NewPCG(*killSeed, 0)), countsByName: map[string]int{}}
	for round := 0; k.killCount < *killLimit && !t.Failed(); round++ {
		job := batchJobs[round%len(batchJobs)]
		t.Run(fmt.Sprint(round, "-", job.runner), func(t *testing.T) {
			s := newFixture(t, job.server, testserver.Config{})
			files := s.writeBatchInputs(k.random, job)
			k.runWithKills(s, job, min(*killLimit-k.killCount, max(3, min(*killLimit/len(batchJobs), 12))))
			s.verifyBatchResult(job, files)
		})
	}
	for _, killedName := range slices.Sorted(maps.Keys(k.countsByName)) {
		t.Logf("%4d %s", k.countsByName[killedName], killedName)
	}
}

// writeBatchInputs writes the input files, which it returns, and a workflow that loads each in a task.
func (s *fixture) writeBatchInputs(random *rand.Rand, job batchJob) (files map[string]string) {
	files, workflow := map[string]string{}, "tasks:\n"
	for i := range 4 {
		name, content := fmt.Sprintf("f%d.csv", i), "id,text\n"
		for row := range 1 + random.IntN(300) {
			content += fmt.Sprintf("%d,%x\n", 1000*i+row, random.Uint64())
		}
		if i%2 == 1 {
			content = files[fmt.Sprintf("f%d.csv", i-1)]
		}
		files[name] = content
		s.writeFile("in/"+name, content)
		if strings.Contains(job.arguments, "--marker") {
			s.writeFile("in/"+name+".ok", "")
		}
		workflow += fmt.Sprintf("  load%d:\n    run: |\n      FF_FILE=%s/in/%s; %s\n", i, s.dir, name, loadScript)
	}
	s.requireNoError(os.WriteFile(filepath.Join(s.home, "job.yaml"), []byte(workflow+"    after: [load0]\n"), 0o666))
	return files
}

func (s *fixture) verifyBatchResult(job batchJob, files map[string]string) {
	rows, totals := []string{"id,text"}, map[string]int{}
	for _, content := range files {
		for _, row := range strings.Fields(content)[1:] {
			id, _, _ := strings.Cut(row, ",")
			rows = append(rows, row, row)
			totals[id]++
		}
	}
	sums := []string{"id,n"}
	for id, n := range totals {
		sums = append(sums, fmt.Sprint(id, ",", n))
	}
	for script, expected := range map[string][]string{
		`cat all.csv`: rows,
		`echo id,text | ffagg --has-header -g id --state totals.state -e "n=COUNT(*)"`: sums,
	} {
		stdout, stderr, err := s.runScript(script)
		if actual := strings.Fields(stdout); err != nil || !slices.Equal(slices.Sorted(slices.Values(actual)), slices.Sorted(slices.Values(expected))) {
			s.Errorf("%s\nreturns %d rows that differ from the %d expected (%v)\n%s", script, len(actual), len(expected), err, stderr)
		}
	}
	// Except for the ledger and the temporary files of killed writes, only the input files may remain.
	s.assertOutput(`rm -f $D/in/.ffdrop/idle $D/*/.ffkit-*; cd $D/in; rm -rf .ffdrop/ledger .ffdrop/receipts .ffdrop/.ffkit-*; find . -type l`, "")
	found := s.readAllFiles()
	for name, content := range files {
		if found[job.finalDir+"/"+name] != content || len(found) != len(files) {
			s.Fatalf("%s/%s is not as it was sent, or there are other files: %q", job.finalDir, name, slices.Sorted(maps.Keys(found)))
		}
	}
}

type processKiller struct {
	random       *rand.Rand
	countsByName map[string]int
	killCount    int
}

// runWithKills reruns job until it succeeds, and kills one process in each run until n have been killed.
func (k *processKiller) runWithKills(s *fixture, job batchJob, n int) {
	line := "exec " + job.runner + " " + job.arguments
	if job.runner == "ffdrop" {
		line += " --settle 0s --run '" + loadScript + "'"
	}
	// Orphans of a killed runner run concurrently with the next run. This pipe reaches EOF when all have exited.
	stdoutReader, stdout, err := os.Pipe()
	s.requireNoError(err)
	defer func() {
		s.requireNoError(stdout.Close())
		_, _ = io.Copy(io.Discard, stdoutReader)
		s.requireNoError(stdoutReader.Close())
	}()
	// The delays grow so that runs make progress even on a slow machine.
	for targetCount, maxDelay := k.killCount+n, 30*time.Millisecond; ; maxDelay += maxDelay / 8 {
		var stderr bytes.Buffer
		cmd := s.newCommand(line)
		cmd.Stdout, cmd.Stderr = stdout, &stderr
		s.requireNoError(cmd.Start())
		killedName := ""
		if k.killCount < targetCount {
			time.Sleep(time.Duration(k.random.Int64N(int64(maxDelay))))
			killedName = k.killRandomProcess(cmd, job.runner)
		}
		if err := cmd.Wait(); killedName != "" {
			k.countsByName[killedName]++
			k.killCount++
		} else if err != nil {
			s.Fatalf("%s\nfails with no kill (%v)\n%s", line, err, &stderr)
		} else {
			return
		}
	}
}

// killRandomProcess kills the runner or one of its descendants and returns its description, or "" if the runner has exited.
func (k *processKiller) killRandomProcess(cmd *exec.Cmd, runner string) (killedName string) {
	pid := cmd.Process.Pid
	shouldKillStage, choice := k.random.IntN(2) == 0, k.random.Int()
	for name, state := readProcessState(pid); state != 'Z'; name, state = readProcessState(pid) {
		if name == runner && !shouldKillStage && killIfRunning(pid) != "" {
			return runner
		}
		stages := listDescendants(pid)
		// Most descendants are the shells that wrap the stages; usually exclude them, or they would get most kills.
		if choice%4 > 0 {
			stages = slices.DeleteFunc(stages, func(pid int) bool { name, _ := readProcessState(pid); return name == "sh" })
		}
		if shouldKillStage && len(stages) > 0 {
			if name := killIfRunning(stages[choice/4%len(stages)]); name != "" {
				return strings.Replace(name, runner, "sh", 1) + " under " + runner // a forked child has its parent's name until exec
			}
		}
		time.Sleep(200 * time.Microsecond)
	}
	return ""
}

// killIfRunning kills pid and returns its name, or "" if it had already exited. SIGSTOP first removes the race with its exit.
func killIfRunning(pid int) string {
	process, _ := os.FindProcess(pid) // holds a pidfd, so PID reuse is harmless
	defer process.Release()           //nolint:errcheck // it only closes the pidfd
	name, state := "", byte('Z')
	if process.Signal(syscall.SIGSTOP) == nil {
		// A process in uninterruptible sleep, on disk I/O or a child's exec, stops only afterwards.
		for name, state = readProcessState(pid); state == 'R' || state == 'S'; name, state = readProcessState(pid) {
			time.Sleep(50 * time.Microsecond)
		}
	}
	if process.Kill() != nil || state == 'Z' || state == 'X' {
		return ""
	}
	return name
}

// readProcessState returns the name and state letter of pid. The state is Z if the process does not exist.
func readProcessState(pid int) (name string, state byte) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	open, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	if end < 0 {
		return "", 'Z'
	}
	return string(stat[open+1 : end]), stat[end+2]
}

func listDescendants(pid int) (pids []int) {
	childrenFiles, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, childrenFile := range childrenFiles {
		text, _ := os.ReadFile(childrenFile)
		for field := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(field)
			pids = append(append(pids, child), listDescendants(child)...)
		}
	}
	return pids
}
