package pipemeta

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"
)

// A Source is a file or a glob that a stage of a pipeline has read. The last stage needs them to protect
// its targets, and they do not fit in the pipe's mode bits.
type Source struct {
	Path     string // absolute, or a canonical URL
	IsGlob   bool
	Size     int64
	Modified int64 // Unix nanoseconds
}

const (
	// slotCount bounds the files that remain when the readers of pipes are other programs. A pipe's slot is
	// its inode number modulo slotCount, and a later pipe overwrites it.
	slotCount = 4093
	// maxSlotSize bounds one slot. Sources past it are omitted.
	maxSlotSize = 64 << 10
	sourceLine  = "%q %t %d %d\n"
)

// slotDirectory is in memory, and is emptied at boot, when inode numbers restart.
var slotDirectory = "/dev/shm"

// findSlot returns the path of the slot of pipe, and the first line that marks the slot as this pipe's.
func findSlot(pipe *os.File, createsDirectory bool) (path string, firstLine []byte, ok bool) {
	info, err := pipe.Stat()
	if err != nil || info.Mode()&fs.ModeNamedPipe == 0 || !isAnonymousPipe(pipe) {
		return "", nil, false
	}
	directory := slotDirectory + "/ffkit-" + strconv.Itoa(os.Geteuid())
	if createsDirectory {
		_ = os.Mkdir(directory, 0o700) // it usually exists
	}
	// Another user may have created the name first.
	directoryInfo, err := os.Lstat(directory)
	if err != nil || directoryInfo.Mode() != fs.ModeDir|0o700 || int(directoryInfo.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return "", nil, false
	}
	inode := info.Sys().(*syscall.Stat_t).Ino
	return fmt.Sprintf("%s/pipe-%d", directory, inode%slotCount), fmt.Appendln(nil, inode), true
}

// SendSources adds sources to those that the reader of pipe receives. Call it before the pipe is closed.
// It does nothing if pipe is not an anonymous pipe or its slot cannot be written.
func SendSources(pipe *os.File, sources []Source) {
	if len(sources) == 0 {
		return
	}
	path, firstLine, ok := findSlot(pipe, true)
	if !ok {
		return
	}
	content, _ := os.ReadFile(path) // that of an earlier writer to the same pipe, if any
	if !bytes.HasPrefix(content, firstLine) {
		content = firstLine
	}
	for _, s := range sources {
		line := fmt.Appendf(nil, sourceLine, s.Path, s.IsGlob, s.Size, s.Modified)
		if len(content)+len(line) > maxSlotSize {
			break
		}
		content = append(content, line...)
	}
	_ = os.WriteFile(path, content, 0o600)
}

// ReceiveSources returns the sources of the earlier stages, and frees the slot. Call it after pipe has ended.
func ReceiveSources(pipe *os.File) (sources []Source) {
	path, firstLine, ok := findSlot(pipe, false)
	if !ok {
		return nil
	}
	content, _ := os.ReadFile(path) // there is none if the writer read no file
	content, isThisPipe := bytes.CutPrefix(content, firstLine)
	if !isThisPipe {
		return nil
	}
	_ = os.Remove(path)
	for line := range bytes.Lines(content) {
		var s Source
		if _, err := fmt.Sscanf(string(line), sourceLine, &s.Path, &s.IsGlob, &s.Size, &s.Modified); err == nil {
			sources = append(sources, s)
		}
	}
	return sources
}
