package pipemeta

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/testutil"
)

func newPipe(t *testing.T) (readEnd, writeEnd *os.File) {
	t.Helper()
	readEnd, writeEnd, err := os.Pipe()
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, errors.Join(readEnd.Close(), writeEnd.Close())) })
	return readEnd, writeEnd
}

func TestOnlyTheWriterThatSetTheMarkClearsIt(t *testing.T) {
	readEnd, writeEnd := newPipe(t)
	markComplete := MarkIncomplete(writeEnd)
	MarkIncomplete(writeEnd)()
	if !IsIncomplete(readEnd) {
		t.Error("a second writer cleared the mark")
	}
	markComplete()
	if IsIncomplete(readEnd) {
		t.Error("the mark remains after its writer succeeded")
	}
}

func TestMetadataAndIncompleteMarkAreIndependent(t *testing.T) {
	readEnd, writeEnd := newPipe(t)
	for bits := range 32 {
		expected := Metadata{Layout: bits & 7, NoHeader: bits&8 != 0, QuotedHeader: bits&16 != 0}
		markComplete := MarkIncomplete(writeEnd)
		SetMetadata(writeEnd, expected)
		if !IsIncomplete(readEnd) {
			t.Errorf("%+v clears the mark", expected)
		}
		markComplete()
		if GetMetadata(readEnd) != expected {
			t.Errorf("got %+v, expected %+v", GetMetadata(readEnd), expected)
		}
	}
}

func TestNamedFIFOKeepsItsMode(t *testing.T) {
	path := t.TempDir() + "/fifo"
	testutil.RequireNoError(t, unix.Mkfifo(path, 0o700))
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	testutil.RequireNoError(t, err)
	MarkIncomplete(f)
	SetMetadata(f, Metadata{Layout: 2, NoHeader: true})
	metadata := GetMetadata(f)
	info, err := f.Stat()
	testutil.RequireNoError(t, errors.Join(err, f.Close()))
	if info.Mode() != os.ModeNamedPipe|0o700 || metadata != (Metadata{}) {
		t.Errorf("the FIFO has mode %v and metadata %+v", info.Mode(), metadata)
	}
}
