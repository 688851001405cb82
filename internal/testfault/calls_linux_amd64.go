package testfault

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A Call is a system call on a file.
type Call struct {
	Kind string // such as "open", "write" or "rename"
	Path string // for a rename or a link, the new name
}

// A signature has the indexes of the system call arguments that identify the file.
type signature struct {
	kind               string
	fdIndex, pathIndex int
}

const noArgument = -1

var signatures = map[uint64]signature{
	unix.SYS_OPENAT:          {"open", 0, 1},
	unix.SYS_CLOSE:           {"close", 0, noArgument},
	unix.SYS_READ:            {"read", 0, noArgument},
	unix.SYS_PREAD64:         {"read", 0, noArgument},
	unix.SYS_WRITE:           {"write", 0, noArgument},
	unix.SYS_PWRITE64:        {"write", 0, noArgument},
	unix.SYS_SPLICE:          {"copy", 0, noArgument},
	unix.SYS_COPY_FILE_RANGE: {"copy", 0, noArgument},
	unix.SYS_SENDFILE:        {"copy", 1, noArgument},
	unix.SYS_LSEEK:           {"seek", 0, noArgument},
	unix.SYS_FSYNC:           {"sync", 0, noArgument},
	unix.SYS_FDATASYNC:       {"sync", 0, noArgument},
	unix.SYS_SYNCFS:          {"sync", 0, noArgument},
	unix.SYS_FTRUNCATE:       {"truncate", 0, noArgument},
	unix.SYS_FALLOCATE:       {"allocate", 0, noArgument},
	unix.SYS_FLOCK:           {"lock", 0, noArgument},
	unix.SYS_FCNTL:           {"lock", 0, noArgument},
	unix.SYS_FCHMOD:          {"chmod", 0, noArgument},
	unix.SYS_FCHOWN:          {"chown", 0, noArgument},
	unix.SYS_GETDENTS64:      {"list", 0, noArgument},
	unix.SYS_FSTAT:           {"stat", 0, noArgument},
	unix.SYS_NEWFSTATAT:      {"stat", 0, 1},
	unix.SYS_STATX:           {"stat", 0, 1},
	unix.SYS_FACCESSAT:       {"stat", 0, 1},
	unix.SYS_FACCESSAT2:      {"stat", 0, 1},
	unix.SYS_READLINKAT:      {"readlink", 0, 1},
	unix.SYS_MKDIRAT:         {"mkdir", 0, 1},
	unix.SYS_UNLINKAT:        {"unlink", 0, 1},
	unix.SYS_RENAMEAT:        {"rename", 2, 3},
	unix.SYS_RENAMEAT2:       {"rename", 2, 3},
	unix.SYS_LINKAT:          {"link", 2, 3},
	unix.SYS_SYMLINKAT:       {"link", 1, 2},
}

// decodeCall describes the system call that threadID is entering. It returns false if that is not a file operation.
func decodeCall(threadID int, regs *unix.PtraceRegs) (Call, bool) {
	args := [...]uint64{regs.Rdi, regs.Rsi, regs.Rdx, regs.R10}
	s, isKnown := signatures[regs.Orig_rax]
	if !isKnown || regs.Orig_rax == unix.SYS_FCNTL && args[1] != unix.F_GETLK && args[1] != unix.F_SETLK && args[1] != unix.F_SETLKW {
		return Call{}, false
	}
	path := ""
	if s.pathIndex != noArgument {
		path = readCString(threadID, uintptr(args[s.pathIndex]))
	}
	if !filepath.IsAbs(path) {
		link := fmt.Sprint("fd/", int32(args[s.fdIndex]))
		if int32(args[s.fdIndex]) == unix.AT_FDCWD {
			link = "cwd"
		}
		path = filepath.Join(readProcLink(threadID, link), path)
	}
	return Call{s.kind, path}, true
}

// needsDiskSpace reports whether the call can fail with ENOSPC. Some file systems report that only at a sync.
func needsDiskSpace(c Call, regs *unix.PtraceRegs) bool {
	switch c.Kind {
	case "write", "allocate", "mkdir", "link", "rename", "sync":
		return true
	}
	return c.Kind == "open" && (regs.Rdx&unix.O_CREAT != 0 || regs.Rdx&unix.O_TMPFILE == unix.O_TMPFILE)
}

func readProcLink(threadID int, name string) string {
	target, _ := os.Readlink(fmt.Sprintf("/proc/%d/%s", threadID, name))
	return target
}

func readCString(threadID int, address uintptr) string {
	var text []byte
	for word := make([]byte, 8); ; address += 8 {
		n, err := unix.PtracePeekData(threadID, address, word)
		part, _, foundNUL := bytes.Cut(word[:n], []byte{0})
		text = append(text, part...)
		if foundNUL || err != nil {
			return string(text)
		}
	}
}
