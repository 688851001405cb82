package record

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/ffkit/ffkit/internal/option"
)

// An Error reports invalid data or an invalid request.
type Error struct {
	File  string // empty if the error is not specific to a file
	Line  int64  // one-based; zero if the error is not specific to a line
	Cause string
	Hint  string // a suggested fix
	Usage bool   // the request is invalid, not the data

	BadRow bool // the error is confined to one record, which a [Rejecter] can accept
}

// Error returns FILE:LINE: CAUSE, followed by one line for each hint.
func (e *Error) Error() string {
	text := e.Cause
	switch {
	case e.Line > 0:
		text = fmt.Sprintf("%s:%d: %s", e.File, e.Line, text)
	case e.File != "":
		text = e.File + ": " + text
	}
	if e.Hint != "" {
		text += "\nhint: " + e.Hint
	}
	if e.BadRow {
		text += "\nhint: " + option.Rejects.WithValue("FILE") + " collects bad rows and continues"
	}
	return text
}

// QuoteExcerpt quotes value for an error message, truncated to at most 60 bytes at a character boundary.
func QuoteExcerpt(value []byte) string {
	n := 60
	if len(value) <= n {
		return strconv.Quote(string(value))
	}
	for n > 56 && !utf8.RuneStart(value[n]) {
		n--
	}
	return strconv.Quote(string(value[:n])) + "..."
}
