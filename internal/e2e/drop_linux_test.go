package e2e

import (
	"bufio"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/testserver"
)

// denySystemCalls makes the given calls fail with errno in this test's thread and in the processes that it starts.
func denySystemCalls(s *fixture, errno syscall.Errno, numbers ...uint32) {
	runtime.LockOSThread() // never unlocked, so the thread ends with the test
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for _, number := range numbers {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	s.requireNoError(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	_, _, result := syscall.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program)))
	if result != 0 {
		s.Fatal(result)
	}
}

func TestDropWorksWithoutSymbolicLinks(t *testing.T) {
	t.Parallel()
	s := newFixture(t, "local", testserver.Config{})
	s.writeFile("in/a.csv", "id\n1\n")
	s.writeFile("in/b.csv", "id\n2\n")
	denySystemCalls(s, unix.EPERM, unix.SYS_SYMLINKAT)
	drop := dropCommand + `--archive done --run 'ffdst --append all.csv; [ $FF_NAME = a.csv -o -e killed ] || { touch killed; kill -KILL $PPID; }'`
	if _, _, err := s.runScript(drop); err == nil {
		t.Fatal("ffdrop was not killed")
	}
	s.assertOutput(drop+`; cat all.csv; ls done; find $D -type l`, "id\n1\n2\na.csv\nb.csv\n")
}

func TestDropSkipsAFileThatIsOpenForWriting(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"", "--archive done", "--marker .ok"} {
		s := newFixture(t, "local", testserver.Config{})
		drop := dropCommand + `--match '*.csv' ` + flags + appendFlag
		s.assertOutput(`mkdir $D/in; touch $D/in/a.csv.ok; exec 5>$D/in/a.csv; printf 'id\n1' >&5
			`+drop+`; `+drop+` --status | tail -n 1; echo 0 >&5; exec 5>&-
			`+drop+`; cat all.csv`, "waiting,a.csv,,,for its writer to close it\nid\n10\n")
	}
}

func TestDropWatchProcessesAFileOnceItIsClosed(t *testing.T) {
	t.Parallel()
	s := newFixture(t, "local", testserver.Config{})
	s.writeFile("in/b.csv", "b\n")
	file, err := os.Create(filepath.Join(s.dir, "in/a.csv"))
	s.requireNoError(err)
	command := s.newCommand(`exec ` + dropCommand + `--watch --poll 1h --run cat`)
	stdout, err := command.StdoutPipe()
	s.requireNoError(err)
	s.requireNoError(command.Start())
	lines := bufio.NewScanner(stdout)
	expectLine := func(expected string) {
		if !lines.Scan() || lines.Text() != expected {
			t.Errorf("output is %q, expected %q", lines.Text(), expected)
		}
	}
	_, err = file.WriteString("first half, ")
	s.requireNoError(err)
	expectLine("b")
	_, err = file.WriteString("second half\n")
	s.requireNoError(err)
	s.requireNoError(file.Close())
	expectLine("first half, second half")
	s.requireNoError(command.Process.Signal(syscall.SIGTERM))
	_ = command.Wait() // the signal terminates it
}
