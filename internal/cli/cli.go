// Package cli implements what all commands share: flag groups, help, signal handling, exit codes,
// the progress bar, and opening and publishing paths and URLs.
package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/pipemeta"
	"github.com/ffkit/ffkit/record"
)

// A Command is the definition of one command: its help text, flags and body.
type Command struct {
	Name        string
	Summary     string // one sentence
	Synopsis    string // the arguments after the name
	Description string
	Examples    string

	// DefaultCacheSize describes the default of --cache-size. If it is empty, the command has no cache flags.
	DefaultCacheSize string
	// CachedData names what the cache stores, as in "the input". If it is set, the command has the estimate flags.
	CachedData string
	// HasExpressions adds the flags for parameters and user-defined functions.
	HasExpressions bool
	// IsRunner is set for a command that runs scripts and reads no records. It has no record flags.
	IsRunner bool
	// NormalizesValues applies --null and --keep-spaces to the output's bytes, so that later stages need neither flag.
	NormalizesValues bool
	// DefineFlags defines the command's own flags. It may be nil.
	DefineFlags func(*pflag.FlagSet)
	// Run executes the command. If it returns nil, the targets opened through the session are published.
	Run func(*Session) error
}

// version is set by the Makefile through the linker.
var version string

// Exit codes. On a terminating signal, a command re-raises the signal instead.
const (
	exitFailure    = 1
	exitUsage      = 2
	exitClosedPipe = 128 + int(syscall.SIGPIPE)
)

// Main runs the command and exits.
func Main(c Command) { runAndExit(c.Name, func() error { return runCommand(c, os.Args[1:]) }) }

// runAndExit calls body, prints its error after name, and exits with the matching status.
func runAndExit(name string, body func() error) {
	option.SetNamer(getFlagName)
	markComplete := pipemeta.MarkIncomplete(os.Stdout)
	err := body()
	if err == nil {
		markComplete()
		os.Exit(0)
	}
	if isClosedPipe(err) {
		os.Exit(exitClosedPipe)
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
	if recordErr, ok := errors.AsType[*record.Error](err); ok && recordErr.Usage {
		os.Exit(exitUsage)
	}
	os.Exit(exitFailure)
}

func runCommand(c Command, args []string) error {
	s := newSession(c)
	switch err := s.parseArgs(args); {
	case err != nil:
		return err
	case s.flags.help || s.flags.helpAll:
		_, err = fmt.Print(s.formatHelp(s.flags.helpAll))
		return err
	case s.flags.expressions.listFunctions:
		_, err = fmt.Print(formatFunctionList())
		return err
	case s.flags.version:
		return printVersion(c.Name)
	}
	s.configureGC()
	return s.run()
}

func printVersion(name string) error {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	_, err := fmt.Printf("%s (ffkit) %s\n", name, version)
	return err
}

// NewUsageError returns an error that makes the command exit with status 2.
func NewUsageError(cause, hint string) error {
	return &record.Error{Cause: cause, Hint: hint, Usage: true}
}
