// Package testutil has the assertions, file helpers and generators that the tests of several packages share.
package testutil

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// RequireNoError stops the test if err is not nil.
func RequireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// AssertDirContent asserts that dir contains exactly the expected files, each given as name=content, sorted by name.
func AssertDirContent(t *testing.T, dir string, expected ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	RequireNoError(t, err)
	var actual []string
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		RequireNoError(t, err)
		actual = append(actual, entry.Name()+"="+string(content))
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("the directory contains %q, expected %q", actual, expected)
	}
}

// WriteFile writes content to path, or stops the test.
func WriteFile(t *testing.T, path, content string) {
	t.Helper()
	RequireNoError(t, os.WriteFile(path, []byte(content), 0o666))
}

// ReadFile returns the content of the file at path, or stops the test.
func ReadFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	RequireNoError(t, err)
	return string(content)
}

// AssertErrorContains asserts that err is not nil and that its message contains substring.
func AssertErrorContains(t *testing.T, err error, substring string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), substring) {
		t.Errorf("got error %v, expected one containing %q", err, substring)
	}
}
