package writer_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/ffkit/ffkit/writer"
)

func TestOldMarkerIsKeptOnlyIfNoTargetChanged(t *testing.T) {
	for blockedName, expectsMarker := range map[string]bool{"first.csv": true, "second.csv": false} {
		directory := t.TempDir()
		markerPath := filepath.Join(directory, "first.csv.done")
		if err := os.WriteFile(markerPath, nil, 0o666); err != nil {
			t.Fatal(err)
		}
		group := writer.NewGroup(t.Context(), writer.Options{AllowEmpty: true}, ".done", "")
		for _, name := range []string{"first.csv", "second.csv"} {
			if _, err := group.Create(filepath.Join(directory, name)); err != nil {
				t.Fatal(err)
			}
		}
		// A directory at a target's path makes its rename fail.
		if err := errors.Join(group.Prepare(), os.Mkdir(filepath.Join(directory, blockedName), 0o777)); err != nil {
			t.Fatal(err)
		}
		if group.Commit() == nil {
			t.Fatalf("Publish succeeded although %s is a directory", blockedName)
		}
		group.Abort(nil)
		if _, err := os.Stat(markerPath); errors.Is(err, fs.ErrNotExist) == expectsMarker {
			t.Errorf("with %s blocked: Stat of the marker returned %v, expected a marker: %v", blockedName, err, expectsMarker)
		}
	}
}
