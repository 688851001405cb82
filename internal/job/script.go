// Package job runs users' shell scripts and detects the failure of any command or pipeline stage in them.
package job

import (
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ffkit/ffkit/internal/stats"
	"github.com/ffkit/ffkit/record"
)

// A Script is a POSIX shell script that stops at the first command or pipeline stage that fails.
type Script struct{ text string }

// prelude defines the shell functions that the wrapped pipelines call. It is one line, so the shell's
// messages keep the script's line numbers.
//
// ff_left writes a nonzero exit status to the descriptor in $2. ff_mark runs after the left side of a pipe
// has exited, while the pipe is still open, so the right side sees the failure mark before EOF. Status 141
// is SIGPIPE. The left side also counts as failed if its input is marked and the runner no longer exists,
// which means that the runner was killed while it was writing.
const prelude = `ff_enter() { case $ff_flags in *e*) set -e;; esac; return "$ff_status"; }; ` +
	`ff_mark() { case $1 in 0|141) [ -k /dev/stdin ] && [ ! -e "/proc/$PPID/fd/2" ] || return 0; set -- 1;; esac; ` +
	`[ ! -S /dev/fd/1 ] && command -p chmod +t /dev/fd/1 || printf %s '` + record.TruncationMarker + `'; return "$1"; }; ` +
	`ff_left() { ff_mark "$1" || echo "$?" >&"$2"; }; ` +
	`ff_first() { IFS= read -r ff_status; while read -r ff_flags; do :; done; return "${ff_status:-1}"; }; ` +
	// If the runner collects statistics, the outermost pipeline uses its shell's PID as its ID.
	`ff_name() { if [ -n "${` + stats.FileVariable + `-}" ] && [ -z "${` + stats.PipelineVariable + `-}" ]; then export ` + stats.PipelineVariable + `=$$; ` +
	`[ ! -r /proc/self/stat ] || IFS=' ' read -r ` + stats.PipelineVariable + ` ff_rest </proc/self/stat; fi; }; `

// The text inserted around the two sides of each pipe. Descriptor %[2]d saves the pipeline's stdout while
// exit statuses are piped to ff_first, which returns the left side's failure or else the right side's status.
//
// The shell that wraps the left side traps a SIGTERM sent to the whole script; otherwise the right side
// could see a clean EOF before it handles its own signal. That shell would print a message about the signal,
// so it passes its stderr to the stage through %[2]d and redirects its own to /dev/null.
const (
	beforeLeft  = `( ff_status=$? ff_flags=$-; set +e; ff_name; { { { trap : TERM; command exec %[2]d>&2 || exec %[2]d>/dev/null; exec 2>/dev/null; ( ff_enter && :; `
	afterLeft   = ` ) 2>&%[2]d %[1]d>&- %[2]d>&-; ff_left "$?" %[1]d; } `
	beforeRight = `( ff_enter && :; `
	afterRight  = ` ) >&%[2]d %[1]d>&- %[2]d>&-; echo "$?" >&%[1]d; } %[1]d>&1 | ff_first; } %[2]d>&1 )`
)

// An insertion is text to insert at a byte offset of the script.
type insertion struct {
	offset uint
	text   string
	order  int // orders insertions at the same offset, lowest first
}

// Parse validates and instruments the script text. name identifies the script in error messages.
func Parse(name, text string) (Script, error) {
	if len(text) > maxScriptBytes {
		return Script{}, newTooLongError(name)
	}
	file, err := parsePOSIX(name, text)
	if err != nil {
		return Script{}, wrapParseError(name, err)
	}
	if len(file.Stmts) == 0 {
		return Script{}, &record.Error{Cause: name + " has no command", Usage: true}
	}
	text, err = newInstrumenter(text, file, posixDialect).instrumentScript(name)
	if len(text) > maxScriptBytes {
		return Script{}, newTooLongError(name)
	}
	return Script{text}, err
}

// maxScriptBytes is Linux's limit on the length of one command-line argument.
const maxScriptBytes = 128<<10 - 1

func newTooLongError(name string) error {
	return &record.Error{Cause: name + " is too long for the shell's command line", Hint: "the limit is 128 KiB, of which each | takes about 300 bytes; split it", Usage: true}
}

func parsePOSIX(name, text string) (*syntax.File, error) {
	return posixDialect.parse(name, text)
}

// FindNamesAfterPID returns each NAME of a $$NAME in text whose $$ the shell would expand to its PID.
func FindNamesAfterPID(text string) (names []string) {
	if !strings.Contains(text, "$$") {
		return nil
	}
	file, err := parsePOSIX("", text)
	if err != nil {
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if param, ok := node.(*syntax.ParamExp); ok && param.Short && param.Param.Value == "$" {
			rest := text[min(param.End().Offset(), uint(len(text))):] + " "
			names = append(names, rest[:strings.IndexFunc(rest, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })])
		}
		return true
	})
	return names
}

// getStageRange returns the byte offsets of a stage, excluding a leading ! and here-document bodies.
func getStageRange(stage *syntax.Stmt) (start, end uint) {
	start = ^uint(0)
	if pipe, ok := stage.Cmd.(*syntax.BinaryCmd); ok {
		start, _ = getStageRange(pipe.X)
		_, end = getStageRange(pipe.Y)
	} else if stage.Cmd != nil {
		start, end = stage.Cmd.Pos().Offset(), stage.Cmd.End().Offset()
	}
	for _, redirect := range stage.Redirs {
		start, end = min(start, redirect.Pos().Offset()), max(end, redirect.Word.End().Offset())
	}
	return start, end
}
