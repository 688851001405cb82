package writer

import (
	"context"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/record"
)

const stdoutName = "standard output"

// openDestination sets w.dst to a remote upload, a stream, an append or an atomic file, according to name.
func (w *Writer) openDestination(ctx context.Context, name string) (err error) {
	if w.options.Append && (w.options.FooterText != nil || w.options.HeaderText.hasTotals()) {
		return &record.Error{Cause: "a file that is appended to can have no footer and no totals", Hint: "they would be wrong after the next run", Usage: true}
	}
	if remote := w.options.Remote; remote != nil {
		if displayName, ok := remote.Handles(name); ok {
			w.name = displayName
			if w.options.Append {
				return &record.Error{Cause: "a remote file cannot be appended to", Hint: "append to a local file, and send that", Usage: true}
			}
			w.dst, err = remote.Create(ctx, name)
			return err
		}
	}
	if name == "-" {
		var out io.Writer = os.Stdout
		if w.options.Stdout != nil {
			out = w.options.Stdout
		}
		w.name, w.stream = stdoutName, newStreamDestination(out, false)
		w.dst = w.stream
		return nil
	}
	direct, err := openDirect(name)
	switch {
	case err != nil:
	case direct != nil:
		w.stream = newStreamDestination(direct, true)
		w.dst = w.stream
	case w.options.Append:
		w.pendingAppend, err = appendfile.New(name, w.options.WorkDir)
		if err == nil {
			w.dst, w.pendingAppend.Attempt = w.pendingAppend, w.options.Attempt
		}
	default:
		var pending *atomicfile.PendingFile
		pending, err = atomicfile.Create(name)
		if err == nil {
			w.dst, w.pending, w.preallocator = pending, pending, pending.NewPreallocator()
		}
	}
	return err
}

// openDirect opens a target that cannot be replaced by a rename: a descriptor, a device or a FIFO. It
// returns nil for any other name.
func openDirect(name string) (*os.File, error) {
	if fd, ok := parseDescriptorPath(name); ok {
		// Reopening the name would lose the offset and flags that the shell set.
		dup, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
		if err != nil {
			return nil, err
		}
		return os.NewFile(uintptr(dup), name), nil
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return os.OpenFile(name, os.O_WRONLY, 0)
	}
	return nil, nil
}

func parseDescriptorPath(name string) (fd int, ok bool) {
	switch name {
	case "/dev/stdout":
		return 1, true
	case "/dev/stderr":
		return 2, true
	}
	for _, dir := range []string{"/dev/fd/", "/proc/self/fd/"} {
		if number, ok := strings.CutPrefix(name, dir); ok {
			fd, err := strconv.Atoi(number)
			return fd, err == nil
		}
	}
	return 0, false
}
