package local_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/internal/storage/local"
	"github.com/ffkit/ffkit/internal/storage/storagetest"
	"github.com/ffkit/ffkit/internal/testutil"
)

func TestConformance(t *testing.T) {
	for _, backend := range []local.Backend{{}, {NoFollow: true}} {
		t.Run(fmt.Sprintf("%+v", backend), func(t *testing.T) { storagetest.Run(t, backend, t.TempDir()) })
	}
}

func TestListFollowsLinksOnlyIfAsked(t *testing.T) {
	directory := t.TempDir()
	const fileCount = 1200 // several batches
	for i := range fileCount {
		if err := os.WriteFile(fmt.Sprintf("%s/%d", directory, i), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for link, destination := range map[string]string{"link": "0", "dangling": "missing"} {
		if err := os.Symlink(destination, directory+"/"+link); err != nil {
			t.Fatal(err)
		}
	}
	for flags, expected := range map[storage.ListFlags]int{0: fileCount, storage.FollowLinks: fileCount + 2} {
		entries, err := local.Backend{}.List(t.Context(), directory, func(string) bool { return true }, flags)
		if len(entries) != expected || err != nil {
			t.Errorf("flags %d: got %d entries (%v), expected %d", flags, len(entries), err, expected)
		}
	}
	if _, err := (local.Backend{NoFollow: true}).Open(t.Context(), directory+"/link"); err == nil {
		t.Error("NoFollow opened a symbolic link")
	}
}

func TestCreateNewKeepsAFileThatAppearsMeanwhile(t *testing.T) {
	path := t.TempDir() + "/file"
	file, err := local.Backend{}.CreateNew(t.Context(), path, nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte("first"), 0o600); err != nil {
		t.Fatal(err)
	}
	err = storage.WriteAll(file, strings.NewReader("second"))
	if content, _ := os.ReadFile(path); !errors.Is(err, fs.ErrExist) || string(content) != "first" {
		t.Errorf("got %q and the error %v, expected the first content and fs.ErrExist", content, err)
	}
}

func TestCreateNewCopiesTheModeAndTimeOfItsModel(t *testing.T) {
	directory := t.TempDir()
	testutil.RequireNoError(t, os.WriteFile(directory+"/model", nil, 0o640))
	testutil.RequireNoError(t, os.Chtimes(directory+"/model", time.Time{}, time.Unix(1e9, 0)))
	model, err := os.Stat(directory + "/model")
	testutil.RequireNoError(t, err)
	file, err := local.Backend{}.CreateNew(t.Context(), directory+"/new/a", model)
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, storage.WriteAll(file, strings.NewReader("a")))
	if info, err := os.Stat(directory + "/new/a"); err != nil || info.Mode() != model.Mode() || !info.ModTime().Equal(model.ModTime()) {
		t.Errorf("the new file is %v (%v), expected the mode and time of %v", info, err, model)
	}
}
