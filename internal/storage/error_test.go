package storage_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"testing"

	"github.com/ffkit/ffkit/internal/storage"
)

func TestErrorHidesItsUnderlyingError(t *testing.T) {
	cause := fmt.Errorf("bad hunter2\n%w, %w", fs.ErrNotExist, io.EOF)
	err := storage.NewError("ftp://host/a", cause, "retry", "", "hunter2")
	if expected := "ftp://host/a: bad *** file does not exist, EOF\nhint: retry"; err.Error() != expected {
		t.Errorf("the message is %q, expected %q", err, expected)
	}
	if errors.Unwrap(err) != nil {
		t.Error("Unwrap exposes the password")
	}
	if !errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) {
		t.Error("expected the error to match fs.ErrNotExist and not io.EOF")
	}
}
