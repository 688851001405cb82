package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ffkit/ffkit/internal/testserver"
)

var stageKills = flag.Int("stage-kills", 1, "how many times TestKilledStageLeavesOldOrCompleteTarget kills each stage of each job")

// TestKilledStageLeavesOldOrCompleteTarget sends SIGKILL to each stage of the main job. The seed determines
// the delays, as fractions of the duration of a run.
func TestKilledStageLeavesOldOrCompleteTarget(t *testing.T) {
	t.Parallel()
	const start = "ffsrc list.txt | ffseq | ffsort -k seq -desc "
	for i, end := range []string{"-o $D/out.csv", "| ffdst $D/out.csv", "-S 256K -o $D/out.csv", "-S 256K | ffdst $D/out.csv"} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			s, job := newFixture(t, "local", testserver.Config{}), start+end
			s.writeTable("in.csv", 40000)
			s.assertOutput(`rm $D/in.csv; printf 'in.csv\nin.csv\n' >list.txt`, "")
			startTime := time.Now()
			s.assertOutput(job, "")
			runDuration := time.Since(startTime)
			completeOutput := s.readAllFiles()["out.csv"]
			random := rand.New(rand.NewPCG(*killSeed, uint64(i)))
			stages := strings.Split(job, "|")
			for n, stage := range stages {
				processName, outcomes := strings.Fields(stage)[0], map[string]int{}
				// Reduce the maximum delay whenever the stage exits before the kill.
				for killCount, maxDelay := 0, runDuration; killCount < *stageKills && !t.Failed(); {
					outcome := s.killStage(job, processName, n == len(stages)-1, completeOutput, time.Duration(random.Float64()*float64(maxDelay)))
					outcomes[outcome]++
					if outcome == "missed" {
						maxDelay -= maxDelay / 4
					} else {
						killCount, maxDelay = killCount+1, maxDelay+maxDelay/8
					}
				}
				t.Log("kills:", processName, outcomes)
			}
		})
	}
}

// killStage runs job once, kills the stage processName after delay, and checks the target and the exit code.
// It returns "old" or "new" for the target's content, or "missed" if the stage had already exited.
func (s *fixture) killStage(job, processName string, isLastStage bool, completeOutput string, delay time.Duration) (outcome string) {
	const old = "old\n"
	s.writeFile("out.csv", old)
	var stderr strings.Builder
	cmd := s.newCommand(job)
	cmd.Stderr = &stderr
	s.requireNoError(cmd.Start())
	time.Sleep(delay)
	isKilled := killByName(cmd, processName)
	_ = cmd.Wait() // the exit code is checked below
	code, files := cmd.ProcessState.ExitCode(), s.readAllFiles()
	outcome = map[string]string{old: "old", completeOutput: "new"}[files["out.csv"]]
	isCorrect := code == 0 && outcome == "new"
	switch {
	case isKilled && isLastStage: // it may have renamed the file already
		isCorrect = code == 137 && outcome != ""
	case isKilled && !isCorrect: // unless the stage had already written everything and marked its output complete
		isCorrect = code == 1 && outcome == "old" && strings.Contains("\n"+stderr.String(), "\nff")
	}
	if !isCorrect || len(files) > 1 && (!isKilled || !isLastStage) {
		s.Errorf("%s\nwith %s killed (%t) exits %d, and leaves %d files and a target of %d bytes\n%s", job, processName, isKilled, code, len(files), len(files["out.csv"]), &stderr)
	}
	if len(files) > 1 {
		s.assertOutput("rm $D/.ffkit-*.tmp", "")
	}
	if !isKilled {
		return "missed"
	}
	return outcome
}

// killByName waits for a descendant of cmd called processName, and reports whether it killed that process before it exited.
func killByName(cmd *exec.Cmd, processName string) bool {
	for _, state := readProcessState(cmd.Process.Pid); state != 'Z'; _, state = readProcessState(cmd.Process.Pid) {
		for _, pid := range listDescendants(cmd.Process.Pid) {
			if name, _ := readProcessState(pid); name == processName {
				return killIfRunning(pid) != ""
			}
		}
		time.Sleep(200 * time.Microsecond)
	}
	return false
}
