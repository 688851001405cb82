package drop

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/fileutil"
)

// descriptorCacheLifetime limits how long one scan of /proc is reused for files that have not changed since.
const descriptorCacheLifetime = time.Second

// A writerDetector finds local files that a process has open for writing. The zero value is ready to use.
type writerDetector struct {
	mu          sync.Mutex
	descriptors map[string][]string // the writable /proc/PID/fd/N entries, by the base name of their file
	scanTime    time.Time
	events      *writeEventTracker // nil unless watchEvents was called
}

// isOpenForWriting tries a lease, which detects every writer but requires owning the file or CAP_LEASE.
// Its fallbacks are inotify events and the descriptors of the processes that this user may inspect.
func (w *writerDetector) isOpenForWriting(path string) bool {
	isOpen, isConclusive := probeLease(path)
	if isConclusive {
		return isOpen
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.events.isBeingWritten(path) || w.hasWritableDescriptor(path)
}

// watchEvents tracks the writers of the files in directory until the returned function is called.
func (w *writerDetector) watchEvents(directory string) (stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events = newWriteEventTracker(directory)
	return w.events.close
}

// probeLease requests a read lease, which the kernel refuses while the file is open for writing.
func probeLease(path string) (isOpen, isConclusive bool) {
	file, _, err := fileutil.OpenRegular(path, os.O_RDONLY)
	if err != nil {
		return false, false
	}
	defer file.Close() //nolint:errcheck // it is not written
	descriptor := file.Fd()
	_, err = unix.FcntlInt(descriptor, unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		// Closing would not release the lease while a concurrently forked child shares the descriptor.
		_, _ = unix.FcntlInt(descriptor, unix.F_SETLEASE, unix.F_UNLCK)
		return false, true
	}
	// NFS and SMB also return EAGAIN when the server has not delegated the file.
	isOpen = errors.Is(err, unix.EAGAIN) && !isNetworkMount(path)
	return isOpen, isOpen
}

func (w *writerDetector) hasWritableDescriptor(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	const timestampGranularity = 20 * time.Millisecond
	changeTime := time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
	if time.Since(w.scanTime) > descriptorCacheLifetime || changeTime.Add(timestampGranularity).After(w.scanTime) {
		w.scanTime = time.Now()
		w.descriptors = listWritableDescriptors()
	}
	return slices.ContainsFunc(w.descriptors[filepath.Base(path)], func(descriptor string) bool {
		opened, err := os.Stat(descriptor)
		return err == nil && os.SameFile(opened, info)
	})
}

// listWritableDescriptors does not follow the links, because that blocks on an unresponsive mount.
func listWritableDescriptors() map[string][]string {
	descriptors := map[string][]string{}
	links, _ := filepath.Glob("/proc/[0-9]*/fd/*") // the pattern is valid
	for _, link := range links {
		// The mode of the link is the access mode of the descriptor.
		info, err := os.Lstat(link)
		if err != nil || info.Mode()&unix.S_IWUSR == 0 {
			continue
		}
		target, err := os.Readlink(link)
		if err == nil {
			name := filepath.Base(target)
			descriptors[name] = append(descriptors[name], link)
		}
	}
	return descriptors
}
