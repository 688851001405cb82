package fileutil

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A directoryLimit is the access that a directory above a source leaves to each class: all or none.
type directoryLimit struct {
	groupID      uint32
	group, other fs.FileMode
}

// addDirectories records the absolute path dir and the directories above it. l.mu must be held.
func (l *AccessLimit) addDirectories(dir string) {
	if l.directories == nil {
		l.directories = map[string]directoryLimit{}
	}
	for ; ; dir = filepath.Dir(dir) {
		if _, isRecorded := l.directories[dir]; isRecorded {
			return
		}
		info, err := os.Stat(dir)
		if err != nil {
			return
		}
		const searchBit = 1
		group, other := getClassModes(dir, info)
		l.directories[dir] = directoryLimit{getGroupID(info), group & searchBit * classBits, other & searchBit * classBits}
	}
}

// getDirectoryDenials returns the bits that the directories above the sources deny to a file of groupID at
// path. A directory that also contains path protects it already. l.mu must be held.
func (l *AccessLimit) getDirectoryDenials(path string, groupID uint32) (group, other fs.FileMode) {
	path = resolveAbsolute(path)
	for dir, limit := range l.directories {
		if strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/") {
			continue
		}
		if limit.groupID != groupID {
			limit.group &= limit.other
			limit.other = limit.group
		}
		group |= classBits &^ limit.group
		other |= classBits &^ limit.other
	}
	return group, other
}

// resolveAbsolute returns the absolute form of path without symbolic links, as far as they can be resolved.
func resolveAbsolute(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if filepath.IsAbs(path) {
		return path
	}
	workingDir, _ := os.Getwd()
	workingDir, _ = filepath.EvalSymlinks(workingDir)
	return filepath.Join(workingDir, path)
}

// getOpenPath returns a path in the directory of file, which may have no name yet.
func getOpenPath(file *os.File) string {
	if path, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(file.Fd()))); err == nil {
		return path
	}
	return file.Name()
}
