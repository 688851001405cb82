package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseExecutablePages unmaps the resident pages of the executable's code and constants. Initialization
// and login touch megabytes of them that the rest of a run never uses. They stay in the page cache, so
// those still in use return with a minor fault.
func releaseExecutablePages() {
	smaps, err := os.Open("/proc/self/smaps")
	if err != nil {
		return
	}
	defer smaps.Close() //nolint:errcheck // it is only read
	var start, end uintptr
	// The executable's read-only mappings have the lowest addresses.
	for lines := bufio.NewScanner(smaps); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) < 2 {
			return
		}
		if !strings.HasSuffix(fields[0], ":") {
			isReadOnlyFile := len(fields) > 5 && strings.HasPrefix(fields[1], "r-") && strings.HasPrefix(fields[5], "/")
			if _, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end); err != nil || !isReadOnlyFile {
				return
			}
		} else if fields[0] == "Anonymous:" && fields[1] == "0" {
			// A mapping with anonymous pages has been relocated, and would lose those changes.
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
