package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/display"
)

// helpWidth is the maximum line length of the flag lists in help texts.
const helpWidth = 100

// FormatFullHelp returns the text that c prints for --help-all.
func FormatFullHelp(c Command) string {
	s := newSession(c)
	s.defineFlags()
	return s.formatHelp(true)
}

// formatHelp returns the summary, the synopsis, the command's own flags, the examples, the description
// and the shared flags. It lists only the names of the shared flags unless describeAll is set.
func (s *Session) formatHelp(describeAll bool) string {
	c := s.command
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\nUsage: %s %s\n", c.Summary, c.Name, c.Synopsis)
	sharedGroups := s.flagGroups
	if c.DefineFlags != nil {
		text.WriteString(formatFlagGroup(s.flagGroups[0]))
		sharedGroups = s.flagGroups[1:]
	}
	fmt.Fprintf(&text, "\nExamples:\n  %s\n\n%s\n", strings.ReplaceAll(c.Examples, "\n", "\n  "), c.Description)
	if describeAll {
		for _, group := range sharedGroups {
			text.WriteString(formatFlagGroup(group))
		}
		return text.String()
	}
	fmt.Fprintf(&text, "\nShared flags (%s --help-all describes them):\n", c.Name)
	for _, group := range sharedGroups {
		text.WriteString(formatFlagNames(group))
	}
	return text.String()
}

// formatFlagGroup returns a blank line, the group's title, and each flag with its description.
func formatFlagGroup(group flagGroup) string {
	// pflag appends [=true|false] to each value that has an IsBoolFlag method, so the copies hide that method.
	copies := pflag.NewFlagSet("", pflag.ContinueOnError)
	copies.SortFlags = false
	group.set.VisitAll(func(f *pflag.Flag) {
		flagCopy := *f
		if f.Value.Type() == "bool" {
			flagCopy.Value = struct{ pflag.Value }{f.Value}
		}
		copies.AddFlag(&flagCopy)
	})
	return fmt.Sprintf("\n%s:\n%s", group.title, copies.FlagUsagesWrapped(helpWidth))
}

// formatFlagNames returns the group's title and the names of its flags, wrapped at helpWidth.
func formatFlagNames(group flagGroup) string {
	var names []string
	group.set.VisitAll(func(f *pflag.Flag) {
		name := "--" + f.Name
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + "/" + name
		}
		names = append(names, name)
	})
	return display.FormatHangingIndent("  "+group.title, len("  Expressions  "), strings.Join(names, " "), helpWidth)
}
