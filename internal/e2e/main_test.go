package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// binDir holds the commands, and is first on PATH while the tests run.
var binDir string

// sourceExtensions are the extensions of the files that the binary is built from.
var sourceExtensions = []string{".go", ".s", ".html", ".mod", ".sum"}

// TestSourcesAreInputs makes the sources inputs of this test binary. The test cache cannot see what a
// child process reads, so it would otherwise repeat an old result after the commands had changed.
func TestSourcesAreInputs(t *testing.T) {
	fileCount := 0
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !slices.Contains(sourceExtensions, filepath.Ext(path)) {
			return err
		}
		fileCount++
		_, err = os.Stat(path)
		return err
	})
	if err != nil || fileCount == 0 {
		t.Fatalf("found %d source files: %v", fileCount, err)
	}
}

func TestMain(m *testing.M) {
	if err := runWithCommands(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithCommands(m *testing.M) (err error) {
	if err := os.Chdir("../.."); err != nil {
		return err
	}
	commands, err := os.ReadDir("cmd")
	if err != nil {
		return err
	}
	if binDir, err = os.MkdirTemp("", "ffkit-bin-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X github.com/ffkit/ffkit/internal/cli.version=test", "-o", binDir, "./cmd/ffkit")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the commands: %w\n%s", err, out)
	}
	for _, command := range commands {
		if name := command.Name(); name != "ffkit" {
			if err := os.Symlink("ffkit", filepath.Join(binDir, name)); err != nil {
				return err
			}
		}
	}
	if err := os.Setenv("PATH", binDir+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		return err
	}
	m.Run() // the test binary exits with its result once TestMain returns
	return nil
}
