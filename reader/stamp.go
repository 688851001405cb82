package reader

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// ComputeStamp returns a string that changes whenever the inputs do. ok is false unless they are all
// local regular files. Call it before reading them.
//
// The string includes each file's ctime, which no program can set back. A file that changed within the
// last clock tick could change again with the same ctime, so ComputeStamp first waits for that tick to end.
func ComputeStamp(operands []string) (stamp string, ok bool) {
	r := new(Reader)
	if r.resolveOperands(operands) != nil {
		return "", false
	}
	for _, in := range r.inputs {
		var info unix.Stat_t
		if in.size < 0 || unix.Stat(in.path, &info) != nil {
			return "", false
		}
		changeTime := time.Unix(info.Ctim.Unix())
		tick := 20 * time.Millisecond
		if changeTime.Nanosecond() == 0 {
			tick = 2 * time.Second
		}
		time.Sleep(min(time.Until(changeTime.Add(tick)), tick))
		stamp += fmt.Sprintln(info.Ino, info.Size, info.Mtim, info.Ctim)
	}
	return stamp, true
}
