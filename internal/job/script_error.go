package job

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ffkit/ffkit/record"
)

// A SyntaxError reports a script that is not valid POSIX shell. It wraps a usage *record.Error whose
// message includes the script's name and the position.
type SyntaxError struct {
	Line  int    // 1-based line of the script
	Cause string // the message without the name and the position
	Hint  string

	err error
}

func (e *SyntaxError) Error() string { return e.err.Error() }

func (e *SyntaxError) Unwrap() error { return e.err }

// wrapParseError converts the shell parser's error for the script called name to a usage error, which is
// a *SyntaxError if the line is known.
func wrapParseError(name string, err error) error {
	usageErr := &record.Error{Cause: err.Error(), Hint: "the script is run by /bin/sh, so it must be POSIX shell", Usage: true}
	var position syntax.Pos
	if parseErr, ok := errors.AsType[syntax.ParseError](err); ok {
		position = parseErr.Pos
	} else if langErr, ok := errors.AsType[syntax.LangError](err); ok {
		position = langErr.Pos
	}
	if position.Line() == 0 {
		return usageErr
	}
	cause := strings.TrimPrefix(usageErr.Cause, name+":"+position.String()+": ")
	return &SyntaxError{Line: int(position.Line()), Cause: cause, Hint: usageErr.Hint, err: usageErr}
}
