package reader

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/parallel"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/internal/storage/local"
	"github.com/ffkit/ffkit/record"
)

// An input is one file that is known to exist.
type input struct {
	path     string // the path or URL to open; empty for standard input
	name     string // the name in messages
	size     int64  // negative if unknown
	isRemote bool
	inode    uint64 // of a local regular file, from the same stat as size
	// isTarget is set if a glob matched the file and Options.Targets has it.
	isTarget bool
	spooled  *io.SectionReader // if not nil, a spooled copy that is read instead of path
}

// A TargetSet is the files that the reader's command writes. Its methods take a path or URL, and may be
// called concurrently.
type TargetSet interface {
	// Contains reports whether the file is a target, which globs then exclude. info may be nil.
	Contains(name string, info fs.FileInfo) bool
	// AddInput is called for each regular file that is named literally, before it is read. The name of
	// standard input is empty.
	AddInput(name string, info fs.FileInfo) error
	// AddGlob is called for each pattern that is expanded.
	AddGlob(pattern string)
}

// StandardInputName is the name of standard input in messages and rejects.
const StandardInputName = "standard input"

var standardInput = input{name: StandardInputName, size: -1}

// resolveOperands expands operands, including globs and lists, into r.inputs.
func (r *Reader) resolveOperands(operands []string) error {
	if len(operands) == 0 {
		operands = []string{"-"}
	}
	indirect := r.options.Lists == Indirect
	if r.options.Lists == ListByName && len(operands) == 1 && isListName(operands[0]) {
		var err error
		if indirect, err = r.isTrustedList(operands[0]); err != nil {
			return err
		} else if !indirect {
			expanded, err := r.expandName("", operands[0])
			if err != nil {
				return err
			}
			return newAmbiguousListError(expanded[0].name, "is named like a list, but only a local file that you or root own is followed automatically")
		}
	}
	inputs, err := expandAll(r.chooseConcurrency(operands), len(operands), func(i int) ([]input, error) {
		if operands[i] == "-" {
			return []input{r.resolveStandardInput()}, nil
		}
		return r.expandName("", operands[i])
	})
	if err == nil && indirect {
		inputs, err = r.expandLists(inputs)
	}
	r.inputs = inputs
	return err
}

// chooseConcurrency returns how many of names to stat concurrently. That helps for remote names and for many local ones.
func (r *Reader) chooseConcurrency(names []string) int {
	for _, name := range names {
		if _, remote := r.parseRemoteName(name); remote {
			return remoteConcurrency
		}
	}
	return min(1+len(names)/256, parallel.ResolveThreads(0), 4)
}

// expandAll concatenates expand(0) to expand(n-1), which run concurrently. It returns the error of the lowest index that fails.
func expandAll(concurrency, n int, expand func(i int) ([]input, error)) ([]input, error) {
	expanded := make([][]input, n)
	var mu sync.Mutex
	var firstErr error
	failedIndex := n
	parallel.ForEach(concurrency, n, func(_, i int) {
		mu.Lock()
		isNeeded := i < failedIndex
		mu.Unlock()
		if !isNeeded {
			return
		}
		var err error
		expanded[i], err = expand(i)
		mu.Lock()
		defer mu.Unlock()
		if err != nil && i < failedIndex {
			failedIndex, firstErr = i, err
		}
	})
	return slices.Concat(expanded...), firstErr
}

// parseRemoteName returns the form of name for messages, and whether it is remote.
func (r *Reader) parseRemoteName(name string) (string, bool) {
	if r.options.Remote == nil {
		return name, false
	}
	return r.options.Remote.Handles(name)
}

// expandName returns the files that a path, glob or URL names, or an error if there are none. A relative
// path is resolved against dir. An existing file takes precedence over a glob of the same name.
func (r *Reader) expandName(dir, name string) ([]input, error) {
	displayName, remote := r.parseRemoteName(name)
	path, pattern := name, name
	if !remote && dir != "" && !filepath.IsAbs(name) {
		// Join would clean away a .. that follows a symbolic link.
		path, pattern = dir+name, storage.QuoteGlob(dir)+name
		displayName = path
	}
	expanded, info, err := r.statInput(path)
	if err == nil {
		err = r.registerLiteralInput(path, info)
	}
	if err == nil || !errors.Is(err, fs.ErrNotExist) || !storage.IsGlob(name) {
		return []input{expanded}, err
	}
	if r.options.Targets != nil {
		r.options.Targets.AddGlob(pattern)
	}
	var matches []input
	if remote {
		matches, err = r.matchRemote(pattern)
	} else {
		matches, err = r.matchLocal(pattern, displayName)
	}
	if err == nil && len(matches) == 0 {
		err = &record.Error{File: displayName, Cause: "no file matches"}
	}
	if err != nil {
		return nil, err
	}
	matches = slices.DeleteFunc(matches, func(in input) bool { return in.isTarget })
	if len(matches) == 0 {
		return nil, &record.Error{
			File: displayName, Cause: "no file matches, other than this command's own targets",
			Hint: "a glob excludes the targets; name the inputs literally, or write to another directory",
		}
	}
	return matches, nil
}

// isTarget reports whether the command writes the file at a path or URL.
func (r *Reader) isTarget(name string, info fs.FileInfo) bool {
	return r.options.Targets != nil && r.options.Targets.Contains(name, info)
}

// registerLiteralInput reports to Options.Targets an input that no glob matched, and so may be a target.
func (r *Reader) registerLiteralInput(name string, info fs.FileInfo) error {
	if r.options.Targets == nil || !info.Mode().IsRegular() {
		return nil
	}
	return r.options.Targets.AddInput(name, info)
}

func (r *Reader) matchRemote(pattern string) (inputs []input, err error) {
	matches, err := storage.Glob(r.ctx, r.options.Remote, pattern)
	slices.SortFunc(matches, func(a, b storage.Match) int { return strings.Compare(a.Name, b.Name) })
	for _, match := range matches {
		displayName, _ := r.parseRemoteName(match.Name)
		inputs = append(inputs, input{path: match.Name, name: displayName, size: match.Info.Size(), isRemote: true, isTarget: r.isTarget(match.Name, nil)})
	}
	return inputs, err
}

func (r *Reader) matchLocal(pattern, displayName string) ([]input, error) {
	matches, err := storage.Glob(r.ctx, local.Backend{}, pattern)
	paths := make([]string, len(matches))
	for i, match := range matches {
		paths[i] = match.Name
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", displayName, err)
	}
	return expandAll(r.chooseConcurrency(paths), len(paths), func(i int) ([]input, error) {
		in, info, err := r.statInput(paths[i])
		if r.isTarget(paths[i], info) {
			return []input{{isTarget: true}}, nil
		}
		return []input{in}, err
	})
}

// statInput returns the input at path, or an error unless it exists and is readable.
func (r *Reader) statInput(path string) (in input, info fs.FileInfo, err error) {
	in = input{path: path, size: -1}
	in.name, in.isRemote = r.parseRemoteName(path)
	if in.isRemote {
		if info, err = r.options.Remote.Stat(r.ctx, path); err != nil {
			return in, nil, err
		}
	} else if info, err = os.Stat(path); err == nil && info.Mode().IsRegular() {
		err = unix.Access(path, unix.R_OK)
	}
	switch {
	case err != nil:
		return in, info, fmt.Errorf("%s: %w", in.name, fileutil.GetCause(err))
	case info.IsDir():
		return in, info, &record.Error{File: in.name, Cause: "is a directory", Hint: fmt.Sprintf("name its files with a glob, such as '%s/*.csv'", strings.TrimSuffix(in.name, "/"))}
	case info.Mode().IsRegular() && os.SameFile(info, r.options.Output):
		return in, info, newInputIsOutputError(in.name)
	case info.Mode().IsRegular():
		in.size = info.Size()
		in.name = r.options.Alias.getName(info, in.name)
		in.inode, _, _ = local.GetIdentity(info)
	}
	return in, info, nil
}

func newInputIsOutputError(name string) error {
	return &record.Error{File: name, Cause: "is both an input and standard output", Hint: fmt.Sprintf("write it with %s, or leave it out of the inputs", option.Output)}
}

// InputPaths yields the path or URL of each input, after globs and lists are expanded. Standard input is "-".
func (r *Reader) InputPaths() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, in := range r.inputs {
			path := in.path
			if path == "" {
				path = "-"
			}
			if !yield(path) {
				return
			}
		}
	}
}
