package cli

import (
	"fmt"
	"os"

	"github.com/ffkit/ffkit/reader"
)

// relaysToNextStage reports whether the command only copies its input into a pipe. An ambiguity in the
// input then has no effect yet, and is deferred to the next stage, which may resolve it by naming a column.
func (s *Session) relaysToNextStage() bool {
	return s.IsCopyOnly && s.flags.output == "" && isPipe(os.Stdout)
}

// trackHeaderGuess makes the session responsible for reporting the guess of src, if it has one.
func (s *Session) trackHeaderGuess(src *reader.Reader) {
	if src.Table() == nil {
		return // a file iterator has one table per file
	}
	guess := src.Table().HeaderGuess
	if guess == nil || guess.Reported || guess.IsHeader && (s.Verbatim || s.relaysToNextStage()) {
		return
	}
	guess.Reported = true
	s.headerGuesses = append(s.headerGuesses, guess)
}

// reportHeaderGuesses prints a line for each guess that no named column has confirmed or refuted.
func (s *Session) reportHeaderGuesses() {
	for _, guess := range s.headerGuesses {
		if guess.IsUnconfirmed() && !guess.IsRefuted() {
			fmt.Fprintf(os.Stderr, "%s: %s\n", s.command.Name, guess.FormatNotice())
		}
	}
}
