package storage

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// maxConcurrentLookups limits the directories that a glob lists at once, which hides network round trips.
const maxConcurrentLookups = 16

// A Match is a file that a glob found.
type Match struct {
	Name string // the path or URL
	Info fs.FileInfo
}

// IsGlob reports whether name has a wildcard.
func IsGlob(name string) bool { return strings.ContainsAny(name, "*?[") }

// QuoteGlob returns a pattern that matches only name.
func QuoteGlob(name string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", `\`, `[\\]`).Replace(name)
}

// MatchName reports whether one element of a path matches a shell pattern.
func MatchName(pattern, name string) (bool, error) {
	return path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
}

// IsURL reports whether name starts with a scheme, such as sftp://.
func IsURL(name string) bool {
	root, _ := SplitURL(name)
	return root != ""
}

// SplitURL returns the scheme and authority of a URL, and the path that follows. The root of a local
// path is empty.
func SplitURL(name string) (root, filePath string) {
	scheme, rest, isURL := strings.Cut(name, "://")
	if !isURL || scheme == "" || strings.Contains(scheme, "/") {
		return "", name
	}
	authority, _, _ := strings.Cut(rest, "/")
	return name[:len(name)-len(rest)+len(authority)], rest[len(authority):]
}

// Glob returns the files that match pattern, without directories, in the byte order of each element. As
// in a shell, any element may use *, ? and [...], one that matches nothing stands for itself, and a leading
// dot must be matched by a dot. No match is not an error. A directory that cannot be listed is, because
// skipping it would lose data.
func Glob(ctx context.Context, backend Backend, pattern string) ([]Match, error) {
	root, filePath := SplitURL(pattern)
	elements := strings.Split(filePath, "/")
	directories := []Match{{Name: root}}
	for _, element := range elements[:len(elements)-1] {
		if hasWildcard(element) {
			matches, err := matchElement(ctx, backend, directories, element)
			if err != nil {
				return nil, err
			}
			directories, element = slices.DeleteFunc(matches, func(m Match) bool { return !m.Info.IsDir() }), ""
		}
		for i := range directories {
			directories[i].Name += element + "/"
		}
	}
	matches, err := matchElement(ctx, backend, directories, elements[len(elements)-1])
	return slices.DeleteFunc(matches, func(m Match) bool { return m.Info.IsDir() }), err
}

func hasWildcard(element string) bool { return IsGlob(element) || strings.Contains(element, `\`) }

// matchElement returns the entries of directories that match element. Each directory's name is empty or
// ends in a slash.
func matchElement(ctx context.Context, backend Backend, directories []Match, element string) ([]Match, error) {
	results := make([][]Match, len(directories))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentLookups)
	for i, directory := range directories {
		group.Go(func() (err error) {
			results[i], err = matchInDirectory(ctx, backend, directory.Name, element)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(results...), nil
}

func matchInDirectory(ctx context.Context, backend Backend, directory, element string) ([]Match, error) {
	if !hasWildcard(element) {
		info, err := backend.Stat(ctx, directory+element)
		if err != nil {
			return nil, err
		}
		return []Match{{directory + element, info}}, nil
	}
	flags := FollowLinks
	if element[0] == '.' {
		flags |= IncludeHidden
	}
	matchesPattern := func(name string) bool {
		matched, _ := MatchName(element, name) // a malformed pattern stands for itself
		return matched
	}
	entries, err := backend.List(ctx, directory, func(name string) bool { return name == element || matchesPattern(name) }, flags)
	if err != nil {
		return nil, err
	}
	matches := make([]Match, 0, len(entries))
	for _, info := range entries {
		if info.Name() != element || len(entries) == 1 || matchesPattern(element) {
			matches = append(matches, Match{directory + info.Name(), info})
		}
	}
	slices.SortFunc(matches, func(a, b Match) int { return strings.Compare(a.Name, b.Name) })
	return matches, nil
}
