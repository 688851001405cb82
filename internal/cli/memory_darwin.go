package cli

import "golang.org/x/sys/unix"

// getMemoryLimit returns the machine's memory in bytes, or zero if it is unknown.
func getMemoryLimit() int64 {
	n, _ := unix.SysctlUint64("hw.memsize")
	return int64(n)
}

func getPeakMemory() int64 {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // it fails only on a bad argument
	return usage.Maxrss
}
