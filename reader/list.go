package reader

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/record"
)

// A ListMode selects whether operands are data files or lists of data files.
type ListMode uint8

// The values of ListMode.
const (
	// Direct reads every operand as data.
	Direct ListMode = iota
	// Indirect reads every operand as a list: one path, glob or URL per line.
	Indirect
	// ListByName reads a single local operand as a list if it is named *.lst, *.list or *list.txt and the
	// user or root owns it. Any other single operand that looks like a list is an error.
	ListByName
)

func isListName(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".lst") || strings.HasSuffix(name, ".list") || strings.HasSuffix(name, "list.txt")
}

// isTrustedList reports whether path may be followed as a list. A file that a third party uploaded must not be.
func (r *Reader) isTrustedList(path string) (bool, error) {
	link, linkErr := os.Lstat(path)
	file, err := os.Stat(path)
	err = cmp.Or(linkErr, err)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.ENAMETOOLONG) {
		return false, fmt.Errorf("%s: %w", path, fileutil.GetCause(err))
	}
	return hasTrustedOwner(link) && hasTrustedOwner(file) && !os.SameFile(file, r.options.Alias.File), nil
}

func hasTrustedOwner(info fs.FileInfo) bool {
	if info == nil {
		return false
	}
	owner, ok := info.Sys().(*syscall.Stat_t)
	return ok && (owner.Uid == 0 || int(owner.Uid) == os.Geteuid())
}

func newAmbiguousListError(name, reason string) error {
	return &record.Error{
		Cause: name + " " + reason,
		Hint:  fmt.Sprintf("add %s to read the files that it names, or %s to read it as data", option.Indirect, option.Direct),
		Usage: true,
	}
}

// checkUnfollowedList returns an error if the only operand is not named like a list, but a sampled line names a file.
func (r *Reader) checkUnfollowedList(operands []string) error {
	first := r.inputs[0]
	if r.options.Lists != ListByName || len(operands) != 1 || len(r.inputs) != 1 ||
		first.path != operands[0] || first.isRemote || !r.table.IsPlainLines() {
		return nil
	}
	dir, _ := filepath.Split(first.path)
	for i := range r.table.Sample.Len() {
		entry := trimListLine(r.table.Sample.Record(i))
		for _, path := range slices.Compact([]string{dir + entry, entry}) {
			if info, err := os.Stat(path); err == nil && !info.IsDir() {
				return newAmbiguousListError(first.name, fmt.Sprintf("may be a list of files: line %d names %s", i+1, path))
			}
		}
	}
	return nil
}

// trimListLine returns line without surrounding whitespace, or "" if it is blank or a comment.
func trimListLine(line []byte) string {
	line = bytes.TrimSpace(line)
	if bytes.HasPrefix(line, []byte{'#'}) {
		return ""
	}
	return string(line)
}

// expandLists returns the files that lists name.
func (r *Reader) expandLists(lists []input) (files []input, err error) {
	// All lists are read first, so that their connections are free when the entries are checked.
	entries, lines := make([][]string, len(lists)), make([][]int64, len(lists))
	for i, list := range lists {
		if entries[i], lines[i], err = r.readEntries(list); err != nil {
			return nil, err
		}
		if !list.isRemote && r.options.OnList != nil {
			r.options.OnList(trimEntries(entries[i]))
		}
	}
	for i, list := range lists {
		listedFiles, err := r.expandList(list, entries[i], lines[i])
		if err != nil {
			return nil, err
		}
		files = append(files, listedFiles...)
	}
	if len(files) == 0 {
		// An empty list is equivalent to an input of zero bytes.
		files = []input{{path: os.DevNull, name: lists[0].name}}
	}
	return files, nil
}

// maxListLine is longer than any path, so a data file that is given as a list fails early.
const maxListLine = 64 << 10

func (r *Reader) expandList(list input, entries []string, lines []int64) ([]input, error) {
	concurrency := max(r.chooseConcurrency([]string{list.path}), r.chooseConcurrency(entries))
	return expandAll(concurrency, len(entries), func(i int) ([]input, error) {
		expanded, err := r.expandEntry(list, entries[i])
		if err == nil {
			return expanded, nil
		}
		if !hasHint(err) {
			err = fmt.Errorf("%w\nhint: fix or remove the entry; a relative one starts at the list's directory", err)
		}
		return nil, fmt.Errorf("%s:%d: %w", list.name, lines[i], err)
	})
}

// hasHint reports whether err already suggests a fix.
func hasHint(err error) bool {
	if remoteErr, ok := errors.AsType[*storage.Error](err); ok {
		return remoteErr.Hint != ""
	}
	recordErr, ok := errors.AsType[*record.Error](err)
	return ok && recordErr.Hint != ""
}

func (r *Reader) readEntries(list input) (entries []string, lines []int64, err error) {
	listReader := &Reader{
		ctx: r.ctx, inputs: []input{list},
		options: Options{
			Hints: record.Hints{Lines: true}, MaxRecord: maxListLine, blockSize: record.BlockSize,
			Stdin: r.options.Stdin, Remote: r.options.Remote,
		},
	}
	defer listReader.Close()
	var b record.Block
	var scratch []byte
	for err = listReader.advanceFile(); err == nil; {
		if err = listReader.Next(&b); err != nil {
			break
		}
		b.StoreLineNumbers()
		for i := range b.Len() {
			text, _ := listReader.table.SplitEOL(b.Record(i))
			entry := listReader.table.Unquote(text, &scratch)
			if len(entry) > 0 {
				entries, lines = append(entries, string(entry)), append(lines, b.Line(i))
			}
		}
	}
	if err == io.EOF {
		err = nil
	}
	return entries, lines, err
}

// trimEntries returns the lines of a list without comments and surrounding whitespace.
func trimEntries(lines []string) (entries []string) {
	for _, line := range lines {
		entry := trimListLine([]byte(line))
		if entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// resolveEntry converts an entry of list to the arguments of expandName.
func (r *Reader) resolveEntry(list input, entry string) (dir, name string, err error) {
	if list.isRemote {
		name, err = r.options.Remote.Resolve(list.path, entry)
		return "", name, err
	}
	dir, _ = filepath.Split(list.path)
	if list.size < 0 || list.path == "/dev/stdin" || dir == "/dev/fd/" {
		dir = "" // a list from a command or a descriptor has no directory of its own
	}
	return dir, entry, nil
}

// entryExists reports whether an entry of list is the exact name of a file.
func (r *Reader) entryExists(list input, entry string) bool {
	dir, name, err := r.resolveEntry(list, entry)
	if err != nil || entry == "" {
		return false
	}
	var info fs.FileInfo
	_, remote := r.parseRemoteName(name)
	switch {
	case remote:
		info, err = r.options.Remote.Stat(r.ctx, name)
	case filepath.IsAbs(name):
		info, err = os.Stat(name)
	default:
		info, err = os.Stat(dir + name)
	}
	return err == nil && !info.IsDir()
}

// parseListLine returns the entry on a line of list, or "" for a blank line or a comment.
// A leading # and surrounding spaces are part of the entry if a file has that exact name.
func (r *Reader) parseListLine(list input, line string) (string, error) {
	entry := trimListLine([]byte(line))
	if entry == line {
		return entry, nil
	}
	for _, literal := range slices.Compact([]string{line, strings.TrimSpace(line)}) {
		if literal == entry || !r.entryExists(list, literal) {
			continue
		}
		other := cmp.Or(entry, strings.TrimSpace(strings.TrimLeft(strings.TrimSpace(literal), "#")))
		if r.entryExists(list, other) {
			return "", &record.Error{
				Cause: fmt.Sprintf("the line is ambiguous, because both %q and %q exist", literal, other),
				Hint:  "start the entry with ./ to keep a leading # or space, write a trailing space as [ ], or remove those characters",
			}
		}
		return literal, nil
	}
	return entry, nil
}

// expandEntry returns the files that a line of list names.
func (r *Reader) expandEntry(list input, line string) ([]input, error) {
	entry, err := r.parseListLine(list, line)
	if err != nil || entry == "" {
		return nil, err
	}
	dir, entry, err := r.resolveEntry(list, entry)
	if err != nil {
		return nil, err
	}
	expanded, err := r.expandName(dir, entry)
	if err != nil || !strings.ContainsAny(entry, "*?[") {
		return expanded, err
	}
	// A glob such as *.txt excludes the list itself.
	expanded = slices.DeleteFunc(expanded, func(in input) bool { return filepath.Clean(in.name) == filepath.Clean(list.name) })
	if len(expanded) == 0 {
		displayName, _ := r.parseRemoteName(entry)
		return nil, &record.Error{File: displayName, Cause: "no file matches"}
	}
	return expanded, nil
}
