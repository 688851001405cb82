package filelock

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// minStalledChecks is the number of consecutive checks without progress that count as a deadlock.
	minStalledChecks = 4
	// maxIdleTicks is the CPU time, in clock ticks, that idle processes may use between two checks.
	maxIdleTicks = 1
)

// A stallDetector detects that the holder of a lock is blocked on its output, because a process that reads the
// output of both the holder and this process is waiting for this one. The zero value is ready for use.
type stallDetector struct {
	stalledChecks int
	ticks         int    // the CPU time of the holder and the consumers at the last check
	holderWrites  string // the holder's count of bytes written at the last check
}

// isDeadlocked must be called at intervals of deadlockCheckInterval.
func (d *stallDetector) isDeadlocked(f *os.File) bool {
	previous := *d
	*d = stallDetector{}
	holders := listLockingDescriptors(f, "[0-9]*")
	if len(holders) == 0 {
		return false
	}
	holder, self := getDescriptorPID(holders[0]), strconv.Itoa(os.Getpid())
	if !isOutputFull(holder) || getOutputPipe(holder) == getOutputPipe(self) {
		return false
	}
	readers := mapPipeReaders()
	ownConsumers := listConsumers(self, readers)
	consumers := listConsumers(holder, readers)
	shared := slices.DeleteFunc(slices.Clone(consumers), func(pid string) bool { return !slices.Contains(ownConsumers, pid) })
	// A consumer that is blocked on its own output does not wait for this process.
	if len(shared) == 0 || slices.ContainsFunc(shared, isOutputFull) {
		return false
	}
	for _, pid := range append(consumers, holder) {
		if pid != self {
			d.ticks += readCPUTicks(pid)
		}
	}
	d.holderWrites = readWriteCount(holder)
	if d.ticks-previous.ticks <= maxIdleTicks && d.holderWrites == previous.holderWrites {
		d.stalledChecks = previous.stalledChecks + 1
	}
	return d.stalledChecks >= minStalledChecks
}

// A pipeID identifies an anonymous or a named pipe. The zero value means no pipe.
type pipeID struct{ device, inode uint64 }

func getPipeID(descriptor string) pipeID {
	info, err := os.Stat(descriptor)
	if err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return pipeID{}
	}
	stat := info.Sys().(*syscall.Stat_t)
	return pipeID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // the type of Dev depends on the platform
}

func getOutputPipe(pid string) pipeID { return getPipeID("/proc/" + pid + "/fd/1") }

// mapPipeReaders returns, for each pipe, the PIDs that have it open for reading.
func mapPipeReaders() map[pipeID][]string {
	readers := map[pipeID][]string{}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, descriptor := range descriptors {
		// The mode of the link is the access mode of the descriptor.
		if info, err := os.Lstat(descriptor); err != nil || info.Mode()&0o400 == 0 {
			continue
		}
		if pipe := getPipeID(descriptor); pipe != (pipeID{}) {
			readers[pipe] = append(readers[pipe], getDescriptorPID(descriptor))
		}
	}
	return readers
}

// listConsumers returns the processes that read the standard output of pid, directly or through each other.
func listConsumers(pid string, readers map[pipeID][]string) []string {
	pids := []string{pid}
	for i := 0; i < len(pids); i++ {
		for _, reader := range readers[getOutputPipe(pids[i])] {
			if !slices.Contains(pids, reader) {
				pids = append(pids, reader)
			}
		}
	}
	return pids[1:]
}

// isOutputFull reports whether the standard output of pid is a pipe on which a write would block.
func isOutputFull(pid string) bool {
	if getOutputPipe(pid) == (pipeID{}) {
		return false
	}
	fd, err := unix.Open("/proc/"+pid+"/fd/1", unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd) //nolint:errcheck // nothing is written
	readyCount, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, 0)
	return err == nil && readyCount == 0
}

// readStatFields returns the fields of /proc/pid/stat after the command name.
func readStatFields(pid string) []string {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}

func readCPUTicks(pid string) int {
	const userTimeField, systemTimeField = 11, 12
	fields := readStatFields(pid)
	if len(fields) <= systemTimeField {
		return 0
	}
	userTicks, _ := strconv.Atoi(fields[userTimeField])
	systemTicks, _ := strconv.Atoi(fields[systemTimeField])
	return userTicks + systemTicks
}

// readWriteCount returns the decimal count of bytes that pid has written, or "" if the kernel does not report it.
func readWriteCount(pid string) string {
	counters, _ := os.ReadFile("/proc/" + pid + "/io")
	_, count, _ := strings.Cut(string(counters), "wchar: ")
	count, _, _ = strings.Cut(count, "\n")
	return count
}
