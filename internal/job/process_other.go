//go:build !linux

package job

import "syscall"

// newSysProcAttr gives a script its own process group.
func newSysProcAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func findProcesses(int, string, map[processID]bool) (externalPIDs []int, hasLiveMember, isScanned bool) {
	return nil, false, false
}
