package cli

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// getMemoryLimit returns the smaller of the machine's memory and this process's cgroup limit, in bytes.
func getMemoryLimit() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // it fails only on a bad pointer
	membership, _ := os.ReadFile("/proc/self/cgroup")
	return applyCgroupLimits("/sys/fs/cgroup", string(membership), int64(info.Totalram)*int64(info.Unit))
}

// applyCgroupLimits returns the minimum of limit and the limits of the cgroups in membership and their ancestors.
func applyCgroupLimits(root, membership string, limit int64) int64 {
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		mount, file := root, "memory.max"
		if len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), "memory") {
			mount, file = root+"/memory", "memory.limit_in_bytes"
		} else if len(fields) != 3 || fields[1] != "" {
			continue
		}
		for dir := path.Join("/", fields[2]); ; dir = path.Dir(dir) {
			text, _ := os.ReadFile(path.Join(mount, dir, file))
			if n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && n > 0 {
				limit = min(limit, n)
			}
			if dir == "/" {
				break
			}
		}
	}
	return limit
}

// getPeakMemory reads the peak resident size from /proc, because getrusage includes the parent's memory before exec.
func getPeakMemory() int64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	number, _, _ := strings.Cut(rest, "kB")
	n, _ := strconv.ParseInt(strings.TrimSpace(number), 10, 64)
	return n << 10
}
