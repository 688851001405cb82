package storage

import (
	"errors"
	"io"
	"strings"
	"unicode"
)

// An Error is a failure of a remote backend. Its message names the file, so callers add no name.
//
// It has no Unwrap, because the underlying error may quote a password. [errors.Is] still matches that
// error, except against [io.EOF], which a caller would mistake for the end of a file.
type Error struct {
	Name  string // the URL, without its password
	Cause string // the message of the underlying error, redacted
	Hint  string // a suggested fix, or ""

	err error
}

// NewError returns the Error for err on the file name, which must contain no password. Each of secrets
// is masked in the message of err, since a server may have echoed it.
func NewError(name string, err error, hint string, secrets ...string) *Error {
	cause := err.Error()
	for _, secret := range secrets {
		if secret != "" {
			cause = strings.ReplaceAll(cause, secret, "***")
		}
	}
	return &Error{Name: replaceControls(name), Cause: replaceControls(cause), Hint: replaceControls(hint), err: err}
}

func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Name + ": " + e.Cause
	}
	return e.Name + ": " + e.Cause + "\nhint: " + e.Hint
}

// Is reports whether the underlying error matches target, unless target is [io.EOF].
func (e *Error) Is(target error) bool {
	return target != io.EOF && errors.Is(e.err, target) //nolint:errorlint // only io.EOF itself is excluded
}

// replaceControls replaces control characters with spaces, so that a server's text cannot forge lines
// of output or send escape sequences to a terminal.
func replaceControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
