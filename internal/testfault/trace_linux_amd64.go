package testfault

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Mode is a kind of injected fault.
type Mode string

// The modes. Each counts only the calls that it applies to.
const (
	Fail          Mode = "fail"  // the call returns EIO
	ShortTransfer Mode = "short" // a read or a write transfers half its bytes
	DiskFull      Mode = "fill"  // a write transfers half its bytes, and every later call that needs disk space returns ENOSPC
	Kill          Mode = "kill"  // the process receives SIGKILL instead of making a modifying call
)

// A Fault selects the call that fails. Calls are counted across all threads and processes.
type Fault struct {
	ProgramDir string // only calls by executables in this directory count
	Dir        string // only calls on this directory or paths under it count
	Mode       Mode
	CallNumber int // 1-based; 0 injects no fault
}

// A Result describes a finished run.
type Result struct {
	ExitCode int    // as a shell reports it
	Calls    []Call // the counted calls; the fault was injected if there are at least CallNumber
}

const runTimeout = time.Minute

// Run runs cmd until it and all its descendants have exited. Its standard streams must be files or nil.
func (f Fault) Run(cmd *exec.Cmd) (Result, error) {
	runtime.LockOSThread() // ptrace requests must come from the thread that attached
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := cmd.Start(); err != nil {
		return Result{}, fmt.Errorf("starting a child under ptrace: %w", err)
	}
	defer cmd.Process.Release() //nolint:errcheck // traceUntilExit has reaped it
	const options = unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_EXITKILL |
		unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC
	childPID := cmd.Process.Pid
	if err := errors.Join(waitForStop(childPID), installFilter(childPID), unix.PtraceSetOptions(childPID, options), unix.PtraceCont(childPID, 0)); err != nil {
		_ = cmd.Process.Kill()
		return Result{}, fmt.Errorf("installing the seccomp filter: %w", err)
	}
	t := &tracer{Fault: f, threads: map[int]bool{childPID: true}}
	defer time.AfterFunc(runTimeout, t.killAll).Stop()
	err := t.traceUntilExit(childPID)
	return t.Result, err
}

type tracer struct {
	Fault
	Result

	mu       sync.Mutex
	threads  map[int]bool
	timedOut bool
}

func (t *tracer) killAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timedOut = true
	for threadID := range t.threads {
		_ = unix.Kill(threadID, unix.SIGKILL)
	}
}

func (t *tracer) traceUntilExit(childPID int) error {
	for {
		// These flags match this thread's tracees, and none of the children of other tests.
		var status unix.WaitStatus
		threadID, err := unix.Wait4(-1, &status, unix.WCLONE|unix.WNOTHREAD, nil)
		t.mu.Lock()
		timedOut := t.timedOut
		if err == nil {
			t.handleEvent(threadID, status, threadID == childPID)
		}
		t.mu.Unlock()
		switch {
		case err == nil, errors.Is(err, unix.EINTR):
		case !errors.Is(err, unix.ECHILD):
			return err
		case timedOut:
			return fmt.Errorf("timed out after %v", runTimeout)
		default:
			return nil
		}
	}
}

// handleEvent ignores ptrace errors, which mean that the thread has been killed in the meantime.
func (t *tracer) handleEvent(threadID int, status unix.WaitStatus, isChild bool) {
	if !status.Stopped() {
		delete(t.threads, threadID)
		if isChild && status.Signaled() {
			t.ExitCode = 128 + int(status.Signal())
		} else if isChild {
			t.ExitCode = status.ExitStatus()
		}
		return
	}
	signal, resume := 0, unix.PtraceCont
	switch stop := status.StopSignal(); {
	case !t.threads[threadID]:
		t.threads[threadID] = true
	case status.TrapCause() == unix.PTRACE_EVENT_SECCOMP:
		if t.handleSyscallEntry(threadID) {
			resume = unix.PtraceSyscall
		}
	case stop == unix.SIGTRAP|0x80: // syscall-exit stop of a close that must fail
		var regs unix.PtraceRegs
		if unix.PtraceGetRegs(threadID, &regs) == nil {
			setSyscallError(threadID, &regs, unix.EIO)
		}
	case stop != unix.SIGTRAP:
		signal = int(stop)
	}
	if t.timedOut {
		_ = unix.Kill(threadID, unix.SIGKILL)
	}
	_ = resume(threadID, signal)
}

// handleSyscallEntry counts a call, and injects the fault if it is the selected one. It returns true if the
// call must execute before it fails, as close must, which frees its descriptor whatever it returns.
func (t *tracer) handleSyscallEntry(threadID int) (failsOnExit bool) {
	var regs unix.PtraceRegs
	if unix.PtraceGetRegs(threadID, &regs) != nil {
		return false
	}
	call, isFileCall := decodeCall(threadID, &regs)
	if !isFileCall || !strings.HasPrefix(call.Path+"/", t.Dir+"/") || !t.canInjectFault(call, &regs) || filepath.Dir(readProcLink(threadID, "exe")) != t.ProgramDir {
		return false
	}
	t.Calls = append(t.Calls, call)
	switch n := len(t.Calls); {
	case t.CallNumber == 0, n < t.CallNumber, n > t.CallNumber && t.Mode != DiskFull:
	case t.Mode == Kill:
		_ = unix.Kill(threadID, unix.SIGKILL)
	case call.Kind == "close":
		return true
	case t.Mode == Fail:
		setSyscallError(threadID, &regs, unix.EIO)
	case t.Mode == ShortTransfer, n == t.CallNumber && call.Kind == "write" && regs.Rdx > 1:
		regs.Rdx /= 2
		_ = unix.PtraceSetRegs(threadID, &regs)
	default:
		setSyscallError(threadID, &regs, unix.ENOSPC)
	}
	return false
}

// setSyscallError makes the current system call return errno. At syscall entry it also skips the call.
func setSyscallError(threadID int, regs *unix.PtraceRegs, errno unix.Errno) {
	regs.Orig_rax, regs.Rax = ^uint64(0), -uint64(errno)
	_ = unix.PtraceSetRegs(threadID, regs)
}

func (t *tracer) canInjectFault(c Call, regs *unix.PtraceRegs) bool {
	switch t.Mode {
	case ShortTransfer:
		return (c.Kind == "read" || c.Kind == "write") && regs.Rdx > 1
	case DiskFull:
		return needsDiskSpace(c, regs)
	case Kill:
		return needsDiskSpace(c, regs) || c.Kind == "unlink" || c.Kind == "truncate"
	}
	return true
}
