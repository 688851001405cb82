package e2e

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// openTerminal returns both ends of a pseudo-terminal. Output written to terminal can be read from master.
func openTerminal(t *testing.T) (terminal, master *os.File) {
	t.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	master = os.NewFile(uintptr(fd), "master")
	t.Cleanup(func() { _ = master.Close() })
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		err = master.SetReadDeadline(time.Now().Add(20 * time.Second)) // prevents a hang if the test fails
	}
	if err == nil {
		terminal, err = os.OpenFile("/dev/pts/"+strconv.Itoa(int(number)), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	return terminal, master
}

func TestTerminalShowsProgressAndThenErasesIt(t *testing.T) {
	for _, args := range [][]string{{"ffsort", "-o", "out.csv"}, {"ffdst", "out.csv"}} {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			terminal, master := openTerminal(t)
			cmd := exec.Command(filepath.Join(binDir, args[0]), args[1:]...)
			cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = t.TempDir(), []string{"TERM=xterm"}, terminal, terminal
			input, err := cmd.StdinPipe()
			if err == nil {
				err = cmd.Start()
			}
			_ = terminal.Close()
			if err != nil {
				t.Fatal(err)
			}
			// Keep stdin open, so that the command keeps running until the progress line has been read.
			_, _ = io.WriteString(input, "id,name\n"+strings.Repeat("1,anna\n", 20000))
			output := bufio.NewReader(master)
			first, err := output.ReadString(',')
			if err != nil || !strings.HasPrefix(first, "\r\x1b[K"+args[0]+" 0 MB") {
				t.Errorf("the terminal shows %q (%v), expected a line of progress", first, err)
			}
			_ = input.Close()
			rest, _ := io.ReadAll(output) // the read fails with EIO once the terminal is closed
			if err := cmd.Wait(); err != nil || !strings.HasSuffix(string(rest), "written\r\x1b[K") {
				t.Errorf("the terminal ends with %q (%v), expected the line erased", rest, err)
			}
		})
	}
}
