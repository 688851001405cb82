package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/record"
)

// A CommandGroup is a section of the command list.
type CommandGroup struct {
	Title    string
	Commands []Command
}

// The help text of ffkit itself.
const (
	ProgramSummary     = "Read, validate, transform and publish flat files."
	ProgramSynopsis    = "COMMAND [flags] [FILE...]"
	ProgramDescription = `Each command is also installed under its own name: ffsort is the same as ffkit sort.
ffkit help COMMAND shows a command's flags and examples, and ffkit --version the version.`
)

const (
	programName = "ffkit"
	// commandPrefix starts the name of every command. It is optional in ffkit's first argument.
	commandPrefix = "ff"
)

// Dispatch runs the command that the executable's name selects or, if there is none of that name,
// the command that the first argument selects. It does not return.
func Dispatch(groups []CommandGroup) {
	byName := map[string]Command{}
	var shortNames []string
	for _, group := range groups {
		for _, c := range group.Commands {
			byName[c.Name] = c
			shortNames = append(shortNames, strings.TrimPrefix(c.Name, commandPrefix))
		}
	}
	if c, found := byName[filepath.Base(os.Args[0])]; found {
		Main(c)
	}
	args := os.Args[1:]
	if len(args) > 1 && args[0] == "help" {
		args = []string{args[1], "--help"}
	}
	if len(args) > 0 {
		if c, found := byName[commandPrefix+strings.TrimPrefix(args[0], commandPrefix)]; found {
			// Retries identify a command by os.Args[1:], which must be equal for ffkit sort and ffsort.
			os.Args = append([]string{c.Name}, args[1:]...)
			Main(c)
		}
	}
	runAndExit(programName, func() (err error) {
		switch {
		case len(args) == 0 || slices.Contains([]string{"help", "-h", "-help", "--help", "-help-all", "--help-all"}, args[0]):
			_, err = fmt.Print(formatCommandList(groups))
		case args[0] == "--version" || args[0] == "-version":
			err = printVersion(programName)
		default:
			cause := fmt.Sprintf("unknown command %q", args[0])
			if nearest := record.FindClosestMatch(args[0], shortNames); nearest != "" {
				cause += fmt.Sprintf("; did you mean %q?", nearest)
			}
			err = NewUsageError(cause, "ffkit with no arguments lists the commands")
		}
		return err
	})
}

// formatCommandList returns the help text of ffkit itself.
func formatCommandList(groups []CommandGroup) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\nUsage: %s %s\n", ProgramSummary, programName, ProgramSynopsis)
	for _, group := range groups {
		fmt.Fprintf(&text, "\n%s:\n", group.Title)
		for _, c := range group.Commands {
			fmt.Fprintf(&text, "  %-7s %s\n", strings.TrimPrefix(c.Name, commandPrefix), c.Summary)
		}
	}
	return text.String() + "\n" + ProgramDescription + "\n"
}
