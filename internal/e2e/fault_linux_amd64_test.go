package e2e

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/testfault"
)

var (
	faultCount = flag.Int("faults", 1, "how many system calls TestFaults injects a fault into for each job and mode; 0 for all")
	faultSeed  = flag.Uint64("fault-seed", 1, "the random seed of TestFaults")
)

var faultMessages = map[testfault.Mode]string{testfault.Fail: unix.EIO.Error(), testfault.DiskFull: unix.ENOSPC.Error()}

// TestFaults injects each kind of fault into file system calls of each job. If FF_TEST_MOUNTS is 1 it also runs
// the jobs on small file systems, which requires unshare, nsenter and permission to create a user namespace.
func TestFaults(t *testing.T) {
	t.Parallel()
	for i, job := range faultJobs {
		t.Run(job.name, func(t *testing.T) {
			t.Parallel()
			h, random := newHarness(t, job), rand.New(rand.NewPCG(*faultSeed, uint64(i)))
			for _, mode := range []testfault.Mode{testfault.Fail, testfault.ShortTransfer, testfault.DiskFull, testfault.Kill} {
				h.injectFaults(mode, random)
			}
			if os.Getenv("FF_TEST_MOUNTS") == "1" {
				h.mountSmallDisks()
				h.runOnFullDisk("out")
				h.runOnFullDisk("work")
			}
		})
	}
}

func (h *harness) injectFaults(mode testfault.Mode, random *rand.Rand) {
	h.restoreFiles()
	result, calls := h.runWithFault(h.job.script, mode, 0)
	if result.exitCode != 0 || len(calls) == 0 {
		h.Fatalf("with no fault it exits %d after %d calls\n%s", result.exitCode, len(calls), result.stderr)
	}
	if h.job.hasTrait(traitSpills) && !slices.ContainsFunc(calls, func(c testfault.Call) bool { return c.Kind == "write" && strings.HasPrefix(c.Path, h.dir+"/work/") }) {
		h.Fatal("it writes no work file")
	}
	injectedCounts := map[string]int{}
	injectFault := func(callNumber int) bool {
		h.restoreFiles()
		result, calls := h.runWithFault(h.job.script, mode, callNumber)
		if len(calls) < callNumber {
			return false
		}
		call := calls[callNumber-1]
		injectedCounts[call.Kind]++
		result.faultDescription = fmt.Sprintf("%s at call %d (%s %s)", mode, callNumber, call.Kind, strings.TrimPrefix(call.Path, h.dir+"/"))
		result.expectedMessage, result.isKilled = faultMessages[mode], mode == testfault.Kill
		// Only the holder of a lock may remove the lock file.
		result.mayLeaveTempFiles = result.isKilled || call.Kind == "unlink" || call.Kind == "lock"
		result.isSyncFailing = mode == testfault.DiskFull
		h.verifyOutcome(result)
		return true
	}
	// The call count varies between runs, so with -faults 0 continue until a run ends before its fault.
	for callNumber := 1; *faultCount == 0 && (injectFault(callNumber) || callNumber < len(calls)); callNumber++ {
	}
	for _, i := range random.Perm(len(calls))[:min(*faultCount, len(calls))] {
		injectFault(i + 1)
	}
	h.Log("faults:", h.job.name, mode, injectedCounts)
}

const smallDiskBytes = 4 << 20

// mountSmallDisks mounts a tmpfs on out and on work, in the private mount namespace of a child process.
func (h *harness) mountSmallDisks() {
	namespaceProcess := h.newCommand(fmt.Sprintf(`exec unshare --map-root-user --mount sh -ec '
		for name in out work; do mount -t tmpfs -o size=%d tmpfs "$D/$name"; done; echo; read -r _ || true' 2>&1`, smallDiskBytes))
	stdin, err := namespaceProcess.StdinPipe()
	h.requireNoError(err)
	stdout, err := namespaceProcess.StdoutPipe()
	h.requireNoError(err)
	h.requireNoError(namespaceProcess.Start())
	h.Cleanup(func() { _, _ = stdin.Close(), namespaceProcess.Wait() })
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "\n" {
		h.Fatalf("mounting: %s (%v)", line, err)
	}
	h.pathPrefix = fmt.Sprintf("/proc/%d/root", namespaceProcess.Process.Pid)
	h.commandPrefix = fmt.Sprintf("nsenter --target %d --user --mount --preserve-credentials ", namespaceProcess.Process.Pid)
}

// runOnFullDisk runs the job with no free space in dir, and then with increasing free space until it succeeds.
func (h *harness) runOnFullDisk(dir string) {
	if h.job.setup == tornAppendSetup {
		return // its journal refers to a file on the other file system
	}
	fillerPath, pageSize := h.resolvePath(dir+"/filler"), int64(os.Getpagesize())
	for freePages, runCount := int64(0), 0; ; freePages, runCount = freePages+1+freePages/2, runCount+1 {
		h.restoreFiles()
		var disk unix.Statfs_t
		h.requireNoError(unix.Statfs(h.resolvePath(dir), &disk))
		if freePages > int64(disk.Bavail) {
			h.Fatalf("it fails even with %d pages in %s", disk.Bavail, dir)
		}
		h.requireNoError(os.WriteFile(fillerPath, make([]byte, (int64(disk.Bavail)-freePages)*pageSize), 0o666))
		result := h.runWithoutFault(h.job.script)
		h.requireNoError(os.Remove(fillerPath))
		result.faultDescription, result.expectedMessage = fmt.Sprintf("%d free pages in %s", freePages, dir), unix.ENOSPC.Error()
		h.verifyOutcome(result)
		if result.exitCode == 0 {
			h.Log("full disk:", h.job.name, dir, runCount)
			return
		}
	}
}
