package pipemeta

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/internal/testutil"
)

func useTemporarySlots(t *testing.T) {
	original := slotDirectory
	slotDirectory = t.TempDir()
	t.Cleanup(func() { slotDirectory = original })
}

func TestSourcesOfAllWritersArriveOnce(t *testing.T) {
	useTemporarySlots(t)
	readEnd, writeEnd := newPipe(t)
	expected := []Source{{Path: "/a b\n\xff\".csv", Size: 3, Modified: 4}, {Path: "/in/*.csv", IsGlob: true}}
	SendSources(writeEnd, expected[:1])
	SendSources(writeEnd, expected[1:])
	if actual := ReceiveSources(readEnd); !slices.Equal(actual, expected) {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
	if left, _ := filepath.Glob(slotDirectory + "/*/*"); len(left) > 0 {
		t.Errorf("%q remain after the sources were received", left)
	}
}

func TestSlotIsBoundedAndBelongsToOnePipe(t *testing.T) {
	useTemporarySlots(t)
	readEnd, writeEnd := newPipe(t)
	SendSources(writeEnd, slices.Repeat([]Source{{Path: strings.Repeat("x", 1000)}}, 100))
	path, _, _ := findSlot(readEnd, false)
	content, err := os.ReadFile(path)
	if err != nil || len(content) > maxSlotSize {
		t.Fatalf("the slot has %d bytes (%v), expected at most %d", len(content), err, maxSlotSize)
	}
	testutil.RequireNoError(t, os.WriteFile(path, append([]byte("9"), content...), 0o600))
	if actual := ReceiveSources(readEnd); actual != nil {
		t.Errorf("got %d sources of another pipe", len(actual))
	}
}
