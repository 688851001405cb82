package testutil

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
)

// StartLockHolder runs the current test in a child process, which calls acquireLocks with a new
// directory and then blocks until it is killed. In the child it does not return.
func StartLockHolder(t *testing.T, acquireLocks func(dir string)) (dir string, pid int, kill func()) {
	if ChildDir != "" {
		acquireLocks(ChildDir)
		fmt.Println("locked")
		_, _ = io.Copy(io.Discard, os.Stdin) // returns when the parent exits
		t.FailNow()
	}
	dir = t.TempDir()
	cmd := NewChildCommand(t, dir)
	_, err := cmd.StdinPipe()
	RequireNoError(t, err)
	stdout, err := cmd.StdoutPipe()
	RequireNoError(t, err)
	RequireNoError(t, cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(kill)
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "locked\n" {
		t.Fatalf("the lock holder printed %q (%v)", line, err)
	}
	return dir, cmd.Process.Pid, kill
}

const childDirVariable = "FFKIT_TEST_CHILD_DIR"

// ChildDir is the dir argument of [NewChildCommand] in the child process, and empty in the parent.
var ChildDir = os.Getenv(childDirVariable)

// NewChildCommand returns a command that runs the current test in a child process, with [ChildDir] set to dir.
func NewChildCommand(t *testing.T, dir string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childDirVariable+"="+dir)
	return cmd
}
