package filelock

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The functions in this file read Linux's /proc. Without it they detect no deadlock.

// listLockingDescriptors returns the /proc/PID/fd/N paths, for the PIDs that match pidPattern, that hold a flock on f.
func listLockingDescriptors(f *os.File, pidPattern string) []string {
	name, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(f.Fd())))
	if err != nil {
		return nil
	}
	descriptors, _ := filepath.Glob("/proc/" + pidPattern + "/fd/*")
	return slices.DeleteFunc(descriptors, func(descriptor string) bool {
		if target, _ := os.Readlink(descriptor); target != name {
			return true
		}
		info, _ := os.ReadFile(strings.Replace(descriptor, "/fd/", "/fdinfo/", 1))
		return !bytes.Contains(info, []byte("FLOCK"))
	})
}

// HasInheritedLock reports whether this process has inherited a descriptor that locks f, as under flock(1).
// Descriptors that this process opened are close-on-exec, so a lock of another goroutine does not count.
func HasInheritedLock(f *os.File) bool {
	return slices.ContainsFunc(listLockingDescriptors(f, "self"), func(descriptor string) bool {
		fd, _ := strconv.Atoi(filepath.Base(descriptor))
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		return err == nil && flags&unix.FD_CLOEXEC == 0
	})
}

func getDescriptorPID(descriptor string) string { return strings.Split(descriptor, "/")[2] }

// listAncestry returns pid and the PIDs of its ancestors.
func listAncestry(pid string) (pids []string) {
	for !slices.Contains(pids, pid) {
		fields := readStatFields(pid)
		if len(fields) < 2 {
			break
		}
		pids, pid = append(pids, pid), fields[1]
	}
	return pids
}

// mapPipeWriters returns, for each anonymous pipe, the PIDs that have it open for writing.
func mapPipeWriters() map[string][]string {
	writers := map[string][]string{}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, descriptor := range descriptors {
		pipe, _ := os.Readlink(descriptor)
		if !strings.HasPrefix(pipe, "pipe:") {
			continue
		}
		// The mode of the link is the access mode of the descriptor.
		if info, err := os.Lstat(descriptor); err == nil && info.Mode()&0o200 != 0 {
			writers[pipe] = append(writers[pipe], getDescriptorPID(descriptor))
		}
	}
	return writers
}

// isHolderDownstream reports whether the process that has locked f cannot reach the end of its
// standard input until this process has ended.
func isHolderDownstream(f *os.File) bool {
	holders := listLockingDescriptors(f, "[0-9]*")
	if len(holders) == 0 {
		return false
	}
	holderAncestry := listAncestry(getDescriptorPID(holders[0]))
	// A common ancestor, such as ffpart, feeds both processes and waits for neither before it closes their input.
	blockedPIDs := slices.DeleteFunc(listAncestry(strconv.Itoa(os.Getpid())), func(pid string) bool { return slices.Contains(holderAncestry, pid) })
	writers, upstreamPIDs := mapPipeWriters(), []string{getDescriptorPID(holders[0])}
	for i := 0; i < len(upstreamPIDs); i++ {
		stdin, _ := os.Readlink("/proc/" + upstreamPIDs[i] + "/fd/0")
		for _, pid := range writers[stdin] {
			if slices.Contains(blockedPIDs, pid) {
				return true
			}
			if !slices.Contains(upstreamPIDs, pid) {
				upstreamPIDs = append(upstreamPIDs, pid)
			}
		}
	}
	return false
}
