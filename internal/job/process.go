package job

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/ffkit/ffkit/internal/stats"
)

// stopGracePeriod is the time between SIGTERM and SIGKILL.
const stopGracePeriod = 2 * time.Second

// A Process is a running script and its descendants.
type Process struct {
	cmd         *exec.Cmd
	tag         string
	descendants map[processID]bool // every process that has been attributed to the script
	exited      chan struct{}
	err         error
	detach      func() bool
	stopOnce    sync.Once
}

// A processID distinguishes a process from a later one that reuses its PID.
type processID struct {
	pid       int
	startTime string
}

func (s Script) newCommand() *exec.Cmd { return exec.Command("/bin/sh", "-e", "-c", "--", s.text) }

// Start runs the script with env added to the environment. The script is stopped when ctx is canceled.
func (s Script) Start(ctx context.Context, stdin, stdout *os.File, env []string) (*Process, error) {
	cmd := s.newCommand()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, os.Stderr
	// The script's commands count as stages of this command's pipeline.
	cmd.Env = slices.Concat(os.Environ(), env, []string{stats.PipelineVariable + "=" + stats.GetPipelineID()})
	return startProcess(ctx, cmd, "")
}

// startProcess starts cmd. tag, if not empty, is a NAME=VALUE that only cmd and its descendants have in their environment.
func startProcess(ctx context.Context, cmd *exec.Cmd, tag string) (*Process, error) {
	cmd.SysProcAttr = newSysProcAttr()
	p := &Process{cmd: cmd, tag: tag, descendants: map[processID]bool{}, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends Pdeathsig when the thread that started the shell exits, so that thread must stay alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	p.detach = context.AfterFunc(ctx, p.Stop)
	return p, nil
}

// Wait blocks until the shell has exited. Until Release is called, canceling the context still stops the
// script's background processes.
func (p *Process) Wait() error {
	<-p.exited
	return p.err
}

// Release detaches the script from the context, so that its background processes keep running.
func (p *Process) Release() { p.detach() }

// Stop terminates the script's process group, and each process outside the group that has the tag or
// descends from the script. It returns when they have exited or have been sent SIGKILL.
func (p *Process) Stop() {
	p.stopOnce.Do(func() {
		pollInterval, deadline := time.Millisecond, time.Now().Add(stopGracePeriod)
		for alive := p.sendSignal(syscall.SIGTERM); alive; pollInterval = min(2*pollInterval, 50*time.Millisecond) {
			time.Sleep(pollInterval)
			if overdue := time.Since(deadline); overdue < 0 {
				alive = p.sendSignal(0)
			} else {
				// The next iteration kills any child that was forked during this one. The time bound covers a process in uninterruptible sleep.
				alive = p.sendSignal(syscall.SIGKILL) && overdue < stopGracePeriod/4
			}
		}
	})
	<-p.exited
}

// sendSignal sends sig to the script's processes, and reports whether any of them exists.
func (p *Process) sendSignal(sig syscall.Signal) (alive bool) {
	group := p.cmd.Process.Pid
	externalPIDs, hasLiveMember, isScanned := findProcesses(group, p.tag, p.descendants)
	// kill also succeeds for a group of unreaped zombies, as in a container with no init process.
	alive = syscall.Kill(-group, sig) == nil && (hasLiveMember || !isScanned)
	for _, pid := range externalPIDs {
		alive = syscall.Kill(pid, sig) == nil || alive
	}
	return alive
}
