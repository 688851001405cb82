package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ffkit/ffkit/ftp"
	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/pipemeta"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// ownTargets is the [reader.TargetSet] of a session: the files that the command writes. They are added
// before the inputs are opened.
type ownTargets struct {
	doneMarker string
	isAppend   bool

	mu       sync.Mutex
	files    []ownTarget
	patterns []*regexp.Regexp       // of the locations of partitions
	inputs   map[string]inPlaceFile // by location
	sources  []pipemeta.Source      // all inputs, as they were named
}

var _ reader.TargetSet = (*ownTargets)(nil)

// An ownTarget is one file that the command writes. Its location is its canonical URL, or its absolute path without symbolic links.
type ownTarget struct {
	name     string // as it was given
	location string
	info     fs.FileInfo // nil if the file is remote or did not exist
}

// An inPlaceFile is an input that the command will replace.
type inPlaceFile struct {
	name    string // a path or URL
	info    fs.FileInfo
	version appendfile.Version // of a local file
}

// resolveLocation returns the location of a path or URL, or "" if it cannot be resolved.
func resolveLocation(name string) string {
	if storage.IsURL(name) {
		return ftp.Canonical(name)
	}
	location, _ := fileutil.ResolvePath(name) // opening the file reports the error
	return location
}

// add records a target and its done marker.
func (t *ownTargets) add(name string) {
	if name == "" || name == "-" {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range slices.Compact([]string{name, name + t.doneMarker}) {
		target := ownTarget{name: name, location: resolveLocation(name)}
		if !storage.IsURL(name) {
			target.info, _ = os.Stat(name)
		}
		t.files = append(t.files, target)
	}
}

// DeclareTargetPattern records that the command writes the files that match pattern. Call it before the input
// is opened. Each {} matches a number if numbered is set, and otherwise any text within one path component.
func (s *Session) DeclareTargetPattern(pattern string, numbered bool) {
	const placeholder = "ffkit-placeholder" // unlike {}, it is unchanged in a canonical URL
	location := regexp.QuoteMeta(resolveLocation(strings.ReplaceAll(pattern, "{}", placeholder)))
	expression := strings.ReplaceAll(location, placeholder, choose(numbered, `[0-9]+`, `[^/]+`))
	t := &s.ownTargets
	compiled, err := regexp.Compile(strings.ToValidUTF8("^"+expression+"(?:"+regexp.QuoteMeta(t.doneMarker)+")?$", "\ufffd"))
	if err == nil { // only a pattern far longer than any path fails
		t.patterns = append(t.patterns, compiled)
	}
}

// findLocation returns the location of the input name if it is also a target, or "". An empty name is standard input.
func (t *ownTargets) findLocation(name string, info fs.FileInfo) string {
	t.mu.Lock()
	files := t.files
	t.mu.Unlock()
	// Resolving a path takes a system call for each component, so most inputs are ruled out first.
	index := slices.IndexFunc(files, func(target ownTarget) bool {
		return os.SameFile(info, target.info) || filepath.Base(name) == filepath.Base(target.location)
	})
	switch {
	case name == "" && index >= 0:
		return files[index].location
	case name == "" || index < 0 && len(t.patterns) == 0 && !storage.IsURL(name):
		return ""
	}
	location := resolveLocation(name)
	if slices.ContainsFunc(files, func(target ownTarget) bool { return target.location == location }) ||
		slices.ContainsFunc(t.patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(location) }) {
		return location
	}
	return ""
}

func (t *ownTargets) Contains(name string, info fs.FileInfo) bool {
	return t.findLocation(name, info) != ""
}

func (t *ownTargets) AddInput(name string, info fs.FileInfo) (err error) {
	if name != "" {
		t.trackSource(pipemeta.Source{Path: name, Size: info.Size(), Modified: info.ModTime().UnixNano()})
	}
	location := t.findLocation(name, info)
	if location == "" || t.isAppend {
		return nil
	}
	input := inPlaceFile{name: choose(name == "", location, name), info: info}
	if !storage.IsURL(name) {
		input.version, err = appendfile.GetVersion(location, info)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inputs == nil {
		t.inputs = map[string]inPlaceFile{}
	}
	_, recorded := t.inputs[location]
	if !recorded {
		t.inputs[location] = input
	}
	return err
}

// lockInPlaceFiles fails if an input that is also a target has changed since it was found. Local ones
// stay locked against other runs until unlock is called, which is never nil.
func (s *Session) lockInPlaceFiles() (unlock func(), err error) {
	var unlocks []func()
	var locked []fs.FileInfo
	unlock = func() {
		for _, unlockFile := range unlocks {
			unlockFile()
		}
	}
	inputs := s.ownTargets.inputs
	for _, location := range slices.Sorted(maps.Keys(inputs)) {
		input := inputs[location]
		displayName, remote := s.remote.Handles(input.name)
		if remote {
			err = s.compareRemoteFile(input)
		} else if !slices.ContainsFunc(locked, func(info fs.FileInfo) bool { return os.SameFile(info, input.info) }) {
			var unlockFile func()
			unlockFile, err = input.version.Lock(s.Context)
			if err == nil {
				unlocks = append(unlocks, unlockFile)
				locked = append(locked, input.info)
			}
		}
		if errors.Is(err, appendfile.ErrModified) {
			return unlock, newConcurrentChangeError(displayName)
		} else if err != nil {
			return unlock, fmt.Errorf("%s: %w", displayName, fileutil.GetCause(err))
		}
	}
	return unlock, nil
}

func newConcurrentChangeError(name string) error {
	return &record.Error{
		File: name, Cause: "is both an input and a target, and another process changed it during this run",
		Hint: "no target was written; run the command again",
	}
}

func (s *Session) compareRemoteFile(input inPlaceFile) error {
	info, err := s.remote.Stat(s.Context, input.name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (info.Size() != input.info.Size() || !info.ModTime().Equal(input.info.ModTime())) {
		return appendfile.ErrModified
	}
	return err
}
