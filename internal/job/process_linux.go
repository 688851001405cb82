package job

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// newSysProcAttr gives a script its own process group, and terminates its shell if the runner is killed,
// so that the script's next command does not process a truncated input.
func newSysProcAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}

// findProcesses scans /proc for a script's live processes: those in group, those with tag in their
// environment, and their descendants. It returns the PIDs outside group, such as the children of timeout
// and setsid, whether group has a live member, and whether /proc could be scanned. It records every match
// in descendants, because a parent may exit before the next scan.
func findProcesses(group int, tag string, descendants map[processID]bool) (externalPIDs []int, hasLiveMember, isScanned bool) {
	if tag == "" {
		return nil, false, false
	}
	var queue []processID
	unmatchedChildren := map[int][]processID{} // keyed by parent PID
	inGroup := map[processID]bool{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		id, parent, processGroup, alive := readStat(entry.Name())
		if !alive {
			continue
		}
		isScanned = true
		inGroup[id] = processGroup == group
		if inGroup[id] || descendants[id] || hasVariable(entry.Name(), tag) {
			queue = append(queue, id)
		} else {
			unmatchedChildren[parent] = append(unmatchedChildren[parent], id)
		}
	}
	for ; len(queue) > 0; queue = append(queue[1:], unmatchedChildren[queue[0].pid]...) {
		descendants[queue[0]] = true
		if inGroup[queue[0]] {
			hasLiveMember = true
		} else {
			externalPIDs = append(externalPIDs, queue[0].pid)
		}
	}
	return externalPIDs, hasLiveMember, isScanned
}

// readStat parses /proc/name/stat. alive is false for a zombie, or if name is not the PID of a process.
func readStat(name string) (id processID, parent, group int, alive bool) {
	pid, err := strconv.Atoi(name)
	if err != nil {
		return id, 0, 0, false
	}
	stat, _ := os.ReadFile("/proc/" + name + "/stat")
	const stateField, parentField, groupField, startTimeField = 0, 1, 2, 19 // field indexes after the command name
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startTimeField || fields[stateField] == "Z" {
		return id, 0, 0, false
	}
	parent, _ = strconv.Atoi(fields[parentField])
	group, _ = strconv.Atoi(fields[groupField])
	return processID{pid, fields[startTimeField]}, parent, group, true
}

func hasVariable(name, variable string) bool {
	env, _ := os.ReadFile("/proc/" + name + "/environ")
	return bytes.Contains(env, []byte(variable+"\x00"))
}
