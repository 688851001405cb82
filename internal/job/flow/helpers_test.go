package flow

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ffkit/ffkit/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

// A testingT is a *testing.T, *testing.F or *rapid.T.
type testingT interface {
	Helper()
	Fatal(args ...any)
}

func requireNoError(t testingT, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t testingT, dir, name, text string) (path string) {
	path = filepath.Join(dir, name)
	requireNoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// runFile runs the workflow in file, and returns its journal as read back from disk.
func runFile(t testingT, file string, options RunOptions) (*journal, error) {
	w, err := Load(file)
	if err != nil {
		return nil, err
	}
	in, err := LocateInstance(file, "", "", "")
	requireNoError(t, err)
	defer in.Close()
	options.PrintNotice = func(string) {}
	if options.Params == nil {
		options.Params = map[string]string{}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	runErr := in.Run(ctx, w, options)
	requireNoError(t, ctx.Err())
	j, err := openJournal(in.getJournalPath())
	requireNoError(t, err)
	j.log.Close()
	return j, runErr
}
