package drop

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A writeState is what inotify has reported about the writers of one file.
type writeState uint8

const (
	stateUnknown writeState = iota
	stateCreated            // created by open or by link
	stateOpened             // created and then opened, in an unknown mode
	stateWriting            // modified, and not closed since
	stateClosed             // closed by a writer, so a modify event without an open event is from utimensat
)

// A writeEventTracker follows the inotify events of a directory. Unlike a lease or /proc, these show an
// unprivileged user the writes of other users. A nil tracker reports no writer.
type writeEventTracker struct {
	directory string
	inotify   *os.File
	conn      syscall.RawConn

	mu     sync.Mutex
	states map[string]writeState // by file name
	buffer [16 << 10]byte
}

// newWriteEventTracker returns nil if inotify is unavailable.
func newWriteEventTracker(directory string) *writeEventTracker {
	descriptor, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	t := &writeEventTracker{directory: filepath.Clean(directory), inotify: os.NewFile(uintptr(descriptor), "inotify"), states: map[string]writeState{}}
	const mask = unix.IN_CREATE | unix.IN_OPEN | unix.IN_MODIFY | unix.IN_CLOSE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_EXCL_UNLINK
	_, err = unix.InotifyAddWatch(descriptor, directory, mask)
	if err == nil {
		t.conn, err = t.inotify.SyscallConn()
	}
	if err != nil {
		t.close()
		return nil
	}
	// Read calls the function whenever events are queued, until the file is closed.
	go t.conn.Read(func(descriptor uintptr) bool { //nolint:errcheck // it always ends with the error of the closed file
		t.readEvents(descriptor)
		return false
	})
	return t
}

func (t *writeEventTracker) close() {
	if t != nil {
		_ = t.inotify.Close() // it is only read
	}
}

func (t *writeEventTracker) isBeingWritten(path string) bool {
	if t == nil || filepath.Dir(path) != t.directory || t.conn.Control(t.readEvents) != nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	state := t.states[filepath.Base(path)]
	return state == stateWriting || state == stateOpened
}

// readEvents applies all queued events without blocking.
func (t *writeEventTracker) readEvents(descriptor uintptr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		size, err := unix.Read(int(descriptor), t.buffer[:])
		if err != nil || size == 0 {
			return
		}
		const maskOffset, lengthOffset = 4, 12 // in struct inotify_event
		for events := t.buffer[:size]; len(events) > 0; {
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[lengthOffset:])
			name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")
			t.applyEvent(string(name), binary.NativeEndian.Uint32(events[maskOffset:]))
			events = events[end:]
		}
	}
}

func (t *writeEventTracker) applyEvent(name string, mask uint32) {
	state := t.states[name]
	switch {
	case mask == unix.IN_Q_OVERFLOW:
		clear(t.states) // a lost close event would block its file forever
	case mask == unix.IN_CREATE:
		t.states[name] = stateCreated
	case mask == unix.IN_OPEN && state == stateCreated:
		t.states[name] = stateOpened
	case mask == unix.IN_MODIFY && state != stateClosed:
		t.states[name] = stateWriting
	case mask == unix.IN_CLOSE_WRITE, mask == unix.IN_MOVED_TO:
		t.states[name] = stateClosed
	case mask == unix.IN_OPEN && state == stateClosed, mask == unix.IN_DELETE, mask == unix.IN_MOVED_FROM:
		delete(t.states, name)
	case mask == unix.IN_CLOSE_NOWRITE && state == stateOpened:
		delete(t.states, name)
	}
}
