// Package storagetest is the conformance suite that every storage backend passes.
package storagetest

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/internal/storage"
)

// Run tests backend in root, which is the path or URL of an empty directory.
func Run(t *testing.T, backend storage.Backend, root string) {
	for name, test := range map[string]func(fixture){
		"RoundTrip":             testRoundTrip,
		"MissingFile":           testMissingFile,
		"OnlyCommitChangesFile": testOnlyCommitChangesFile,
		"CreateNew":             testCreateNew,
		"RenameAndRemove":       testRenameAndRemove,
		"List":                  testList,
		"Glob":                  testGlob,
		"Canonical":             testCanonical,
	} {
		t.Run(name, func(t *testing.T) { test(fixture{t, backend, root + "/" + name + "/"}) })
	}
}

// A fixture is one test's backend and directory.
type fixture struct {
	*testing.T
	backend   storage.Backend
	directory string // ends in a slash
}

func (f fixture) assertError(actual, expected error) {
	f.Helper()
	if !errors.Is(actual, expected) {
		f.Fatalf("got the error %v, expected %v", actual, expected)
	}
}

func (f fixture) writeFile(name, content string) {
	f.Helper()
	file, err := f.backend.Create(f.Context(), f.directory+name)
	f.assertError(err, nil)
	f.assertError(storage.WriteAll(file, strings.NewReader(content)), nil)
}

func (f fixture) assertContent(name, expected string) {
	f.Helper()
	file, err := f.backend.Open(f.Context(), f.directory+name)
	f.assertError(err, nil)
	actual, err := io.ReadAll(file)
	f.assertError(errors.Join(err, file.Close()), nil)
	if string(actual) != expected {
		f.Fatalf("%s has %d bytes, %.20q; expected %d, %.20q", name, len(actual), actual, len(expected), expected)
	}
}

func (f fixture) assertMissing(name string) {
	f.Helper()
	_, err := f.backend.Stat(f.Context(), f.directory+name)
	f.assertError(err, fs.ErrNotExist)
}

func (f fixture) assertList(flags storage.ListFlags, expected ...string) {
	f.Helper()
	entries, err := f.backend.List(f.Context(), f.directory, func(name string) bool { return name != "excluded" }, flags)
	f.assertError(err, nil)
	var actual []string
	for _, entry := range entries {
		actual = append(actual, entry.Name())
	}
	slices.Sort(actual)
	if !slices.Equal(actual, expected) {
		f.Fatalf("with flags %d, listed %q, expected %q", flags, actual, expected)
	}
}

func testRoundTrip(f fixture) {
	for name, content := range map[string]string{"empty": "", "a b#%.csv": "a\r\nb\n\x00", "new/directory/large": strings.Repeat("0123456789", 30_000)} {
		f.writeFile(name, content)
		f.assertContent(name, content)
		info, err := f.backend.Stat(f.Context(), f.directory+name)
		f.assertError(err, nil)
		if info.Size() != int64(len(content)) || !info.Mode().IsRegular() {
			f.Errorf("%s has size %d and mode %v, expected a regular file of size %d", name, info.Size(), info.Mode(), len(content))
		}
	}
}

func testMissingFile(f fixture) {
	f.writeFile("present", "")
	f.assertMissing("missing")
	_, err := f.backend.Open(f.Context(), f.directory+"missing")
	f.assertError(err, fs.ErrNotExist)
	_, err = f.backend.List(f.Context(), f.directory+"missing", func(string) bool { return true }, 0)
	f.assertError(err, fs.ErrNotExist)
}

func testOnlyCommitChangesFile(f fixture) {
	f.writeFile("target", "old")
	for _, commits := range []bool{false, true} {
		file, err := f.backend.Create(f.Context(), f.directory+"target")
		f.assertError(err, nil)
		_, err = io.WriteString(file, "new")
		f.assertError(errors.Join(err, file.Prepare()), nil)
		f.assertContent("target", "old")
		expected := "old"
		if commits {
			f.assertError(file.Commit(), nil)
			expected = "new"
		}
		file.Abort()
		file.Abort()
		f.assertContent("target", expected)
		f.assertList(storage.IncludeHidden, "target")
	}
}

func testCreateNew(f fixture) {
	for _, expected := range []error{nil, fs.ErrExist} {
		file, err := f.backend.CreateNew(f.Context(), f.directory+"file", nil)
		if err == nil {
			err = storage.WriteAll(file, strings.NewReader("first"))
		}
		f.assertError(err, expected)
	}
	f.assertContent("file", "first")
}

func testRenameAndRemove(f fixture) {
	f.writeFile("a", "1")
	f.writeFile("b", "2")
	f.assertError(f.backend.Rename(f.Context(), f.directory+"a", f.directory+"b"), fs.ErrExist)
	f.assertContent("b", "2")
	f.assertError(f.backend.Rename(f.Context(), f.directory+"a", f.directory+"new/a"), nil)
	f.assertContent("new/a", "1")
	f.assertMissing("a")
	f.assertError(f.backend.Remove(f.Context(), f.directory+"b"), nil)
	f.assertMissing("b")
}

func testList(f fixture) {
	for _, name := range []string{"a", ".hidden", "excluded", "directory/b"} {
		f.writeFile(name, "")
	}
	f.assertList(0, "a")
	f.assertList(storage.IncludeHidden, ".hidden", "a")
	f.assertList(storage.FollowLinks, "a", "directory")
}

func testGlob(f fixture) {
	for _, name := range []string{"b.csv", "a.csv", ".c.csv", "d.txt", "day1/x.csv", "day2/y.csv", "dir.csv/x.csv", "v[1]/z.csv"} {
		f.writeFile(name, "")
	}
	for pattern, expected := range map[string]string{
		"*.csv": "a.csv b.csv", ".*": ".c.csv", "[!a].???": "b.csv d.txt", "day[12]/*": "day1/x.csv day2/y.csv",
		"*/x.csv": "day1/x.csv dir.csv/x.csv", "v[1]/*": "v[1]/z.csv", storage.QuoteGlob("v[1]") + "/*": "v[1]/z.csv",
		"a.csv": "a.csv", "*.json": "", "missing/*": "", "day*/": "",
	} {
		matches, err := storage.Glob(f.Context(), f.backend, f.directory+pattern)
		var actual []string
		for _, match := range matches {
			actual = append(actual, strings.TrimPrefix(match.Name, f.directory))
		}
		if strings.Join(actual, " ") != expected || err != nil {
			f.Errorf("%s matches %q (%v), expected %q", pattern, actual, err, expected)
		}
	}
}

func testCanonical(f fixture) {
	f.writeFile("directory/a", "")
	canonical := f.backend.Canonical(f.directory + "directory/a")
	if other := f.backend.Canonical(f.directory + "./directory//a"); other != canonical {
		f.Errorf("one file has the canonical names %s and %s", canonical, other)
	}
	if f.backend.Canonical(f.directory+"directory/b") == canonical {
		f.Errorf("two files have the canonical name %s", canonical)
	}
}
