package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ffkit/ffkit/internal/testserver"
)

func (s *fixture) writeWorkflow(text string) {
	s.requireNoError(os.WriteFile(filepath.Join(s.home, "job.yaml"), []byte(text), 0o666))
}

// startWorkflow starts job.yaml, and returns when its scripts have created files. waitForExit waits for every
// process that holds the run's stdout.
func (s *fixture) startWorkflow(files ...string) (cmd *exec.Cmd, waitForExit func()) {
	output, input, err := os.Pipe()
	s.requireNoError(err)
	cmd = s.newCommand("exec ffrun job.yaml")
	cmd.Stdout = input
	s.requireNoError(cmd.Start())
	s.requireNoError(input.Close())
	s.assertOutput("for f in "+strings.Join(files, " ")+"; do until test -e $f; do sleep 0.01; done; done", "")
	return cmd, func() {
		if cmd.Wait() == nil {
			s.Error("an interrupted run succeeded")
		}
		s.requireNoError(output.SetReadDeadline(time.Now().Add(5 * time.Second)))
		if _, err := io.Copy(io.Discard, output); err != nil {
			s.Errorf("a process is still running: %v", err)
		}
		s.requireNoError(output.Close())
	}
}

// hardToKillScript starts processes that leave their group, clear their environment, ignore SIGTERM, or all three.
const hardToKillScript = `
      sh -c 'trap "" TERM; touch 1; sleep 60' &
      timeout 60 sh -c 'touch 2; sleep 60' &
      (setsid sh -c 'trap "" TERM; touch 3; sleep 60' &)
      env -i PATH="$PATH" setsid sh -c 'trap "" TERM; touch 4; sleep 60' &
      ffrun --state inner -c 'trap "" TERM; touch 5; sleep 60' &
      { echo k; echo 1; touch 6; sleep 60; } | ffdst partial.csv
`

func TestEndingAWorkflowLeavesNoProcess(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ keys, flag, status string }{
		"stop":     {"", "--stop", "stopped"},
		"abort":    {"", "--abort", "aborted"},
		"SIGTERM":  {"", "", "aborted"},
		"time-out": {"    timeout: 3s\n", "", "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newFixture(t, "local", testserver.Config{})
			s.writeWorkflow("grace: 10ms\ntasks:\n  next: {after: load, run: touch next}\n  load:\n" + c.keys + "    run: |" + hardToKillScript)
			cmd, waitForExit := s.startWorkflow("1", "2", "3", "4", "5", "6")
			if c.flag != "" {
				s.assertOutput("ffrun job.yaml --status | grep -c running; ffrun job.yaml "+c.flag, "2\n")
			} else if c.keys == "" {
				s.requireNoError(cmd.Process.Signal(syscall.SIGTERM))
			}
			waitForExit()
			s.assertOutput("test ! -e next; ls -A | grep partial || ffrun job.yaml --status | sed 's/,.*//; q'", "job: "+c.status+"\n")
		})
	}
}

func TestStopLetsScriptFinishAndRecoveryResumes(t *testing.T) {
	t.Parallel()
	s := newFixture(t, "local", testserver.Config{})
	s.writeWorkflow(`grace: 1m
tasks:
  hold: {wait: {file: ready}}
  load:
    run: |
      touch began
      until ffrun job.yaml --status | grep -q '^hold *stopped'; do sleep 0.01; done
      echo load >>done
  next: {after: load, run: echo next >>done}
`)
	_, waitForExit := s.startWorkflow("began")
	s.assertFails("ffrun job.yaml", "already running")
	s.assertOutput("ffrun job.yaml --stop; cat done", "load\n")
	waitForExit()
	s.assertOutput("touch ready; ffrun job.yaml --recover; cat done", "load\nnext\n")
}

func TestWorkflowWaitsForARemoteFile(t *testing.T) {
	runOnServers(t, func(s *fixture) {
		s.writeWorkflow("tasks:\n  flag: {wait: {file: $$DIR/ready, delete: true}, timeout: 1s}\n")
		s.assertFails(`ffrun job.yaml --param "DIR=$S"`, "time-out of 1s")
		s.writeFile("ready", "")
		s.assertOutput(`sed -i 's/, timeout: 1s//' job.yaml; ffrun job.yaml --param "DIR=$U"; ls "$D"`, "")
	})
}
