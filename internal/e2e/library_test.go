package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The example's module copies this module's requirements, so it needs no download.
func TestLibraryExampleRunsInAnotherModule(t *testing.T) {
	program := regexp.MustCompile("(?ms)^```go\n(.*?)^```$").FindStringSubmatch(readTextFile(t, "docs/library.md"))
	checkout, err := os.Getwd()
	if program == nil || err != nil {
		t.Fatalf("found no program (%v)", err)
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"main.go": program[1], "go.mod": readTextFile(t, "go.mod"), "go.sum": readTextFile(t, "go.sum"),
		"orders.csv": "id,amount\n1,9.5\n2,120\n3,-1\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	const module = "github.com/ffkit/ffkit"
	var out []byte
	for _, args := range [][]string{
		{"go", "mod", "edit", "-module=example.com/sortorders", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + checkout},
		{"go", "run", "-buildvcs=false", "."},
		{"ffsrc", "sorted.csv.gz"},
	} {
		command := exec.CommandContext(t.Context(), args[0], args[1:]...)
		command.Dir, command.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off", "CGO_ENABLED=0")
		if out, err = command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, out)
		}
	}
	if expected := "id,amount\n2,120\n1,9.5\n3,-1\n"; string(out) != expected {
		t.Errorf("got %q, expected %q", out, expected)
	}
}
