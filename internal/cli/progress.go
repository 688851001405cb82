package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/ffkit/ffkit/internal/pipemeta"
)

const (
	progressDelay    = time.Second
	progressInterval = 200 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// A progressBar is the state of the progress line on the terminal.
type progressBar struct{ isVisible, isStopped bool }

func (b *progressBar) stop() {
	if b.isVisible {
		fmt.Fprint(os.Stderr, eraseLine)
	}
	b.isVisible, b.isStopped = false, true
}

// showProgress draws the progress bar on standard error, if that is a terminal and the records are not written to a terminal.
func (s *Session) showProgress() {
	stderr := int(os.Stderr.Fd())
	if !term.IsTerminal(stderr) || os.Getenv("TERM") == "dumb" {
		return
	}
	go func() {
		for time.Sleep(progressDelay); s.drawProgress(stderr); {
			time.Sleep(progressInterval)
		}
	}()
}

func (s *Session) drawProgress(stderr int) (shouldContinue bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The stages of a pipeline share one line, so only the first stage that is still running draws it.
	if s.progressBar.isStopped || len(s.readers) == 0 || pipemeta.IsIncomplete(os.Stdin) {
		return !s.progressBar.isStopped
	}
	// A target given as an operand is known only after the input has been opened.
	if (s.flags.output == "" || s.flags.output == "-") && term.IsTerminal(int(os.Stdout.Fd())) {
		return false
	}
	var done, total int64
	for _, r := range s.readers {
		d, t := r.Progress()
		done += d
		total += t
	}
	read, written := s.countRecords()
	line := formatProgressLine(s.command.Name, done, total, read, written)
	if width, _, err := term.GetSize(stderr); err == nil && width > 0 {
		line = line[:min(len(line), width-1)]
	}
	fmt.Fprint(os.Stderr, eraseLine+line)
	s.progressBar.isVisible = true
	return true
}

func formatProgressLine(name string, done, total, read, written int64) string {
	const barWidth = 20
	bar := ""
	if total > 0 && done <= total {
		filled := int(barWidth * done / total)
		bar = fmt.Sprintf(" [%s%s] %3d%%", strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), 100*done/total)
	}
	return fmt.Sprintf("%s%s %d MB, %d records read, %d written", name, bar, done/1e6, read, written)
}
