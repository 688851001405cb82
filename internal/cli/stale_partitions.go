package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/writer"
)

// RemoveNumberedPartitions schedules the removal of the partitions of pattern that follow number lastWritten.
// It stops at the first missing number, so that an unrelated file such as 2024.csv stays.
func (s *Session) RemoveNumberedPartitions(pattern string, lastWritten int) error {
	var names []string
	for number := lastWritten + 1; !s.flags.target.Append; number++ {
		name := strings.ReplaceAll(pattern, "{}", strconv.Itoa(number))
		if !s.isRegularFile(name) && (s.flags.doneMarker == "" || !s.isRegularFile(name+s.flags.doneMarker)) {
			break
		}
		names = append(names, name)
	}
	// With the highest number first, an interrupted removal leaves no gap that would stop the next run.
	slices.Reverse(names)
	return s.removeStalePartitions(pattern, names)
}

// RemoveMatchingPartitions schedules the removal of every file that matches pattern and whose {} text satisfies isStale.
func (s *Session) RemoveMatchingPartitions(pattern string, isStale func(text string) bool) error {
	normalize := filepath.Clean
	if s.IsURL(pattern) {
		normalize = s.remote.Canonical
	}
	server, pathPattern := storage.SplitURL(pattern)
	matches, err := storage.Glob(s.Context, s.getStorage(), server+strings.ReplaceAll(storage.QuoteGlob(pathPattern), "{}", "*"))
	if err != nil {
		return err
	}
	expression := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(normalize(pattern), "\uFFFD")), `\{\}`, "([^/]+)") + "$")
	var names []string
	for _, match := range matches {
		groups := expression.FindStringSubmatch(normalize(match.Name))
		if len(groups) < 2 || !isStale(groups[1]) {
			continue
		}
		if name := strings.ReplaceAll(pattern, "{}", groups[1]); normalize(name) == normalize(match.Name) && s.isRegularFile(name) {
			names = append(names, name)
		}
	}
	return s.removeStalePartitions(pattern, names)
}

func (s *Session) isRegularFile(name string) bool {
	info, err := s.getStorage().Stat(s.Context, name)
	return err == nil && info.Mode().IsRegular()
}

// removeStalePartitions schedules the removal of names, except those that are inputs of this run.
func (s *Session) removeStalePartitions(pattern string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	inputs := map[string]bool{}
	for _, r := range s.readers {
		for path := range r.InputPaths() {
			inputs[s.getFileID(getLocalPath(path))] = true
		}
	}
	for _, operand := range s.Operands {
		inputs[s.getFileID(operand)] = true // it may be a list of the inputs
	}
	delete(inputs, "")
	for _, name := range names {
		if inputs[s.getFileID(name)] {
			displayName, _ := s.remote.Handles(name)
			fmt.Fprintf(os.Stderr, "%s: %s: this stale partition is kept, because it is an input\n", s.command.Name, displayName)
			continue
		}
		target := writer.StaleTarget{Name: name}
		if !s.IsURL(name) {
			info, err := os.Stat(name)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			target.Info = info
			target.DirectoryDepth = strings.Count(filepath.Clean(pattern[strings.Index(pattern, "{}"):]), "/")
		}
		s.Targets.RemoveOnPublish(target)
	}
	return nil
}

// getFileID returns a key that is equal for the names of one file, or "" if a local file does not exist.
func (s *Session) getFileID(name string) string {
	if s.IsURL(name) {
		return s.remote.Canonical(name)
	}
	info, err := os.Stat(name)
	if err != nil {
		return ""
	}
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Dev, stat.Ino)
}
