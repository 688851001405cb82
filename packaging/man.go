package main

import (
	"fmt"
	"strings"

	"github.com/ffkit/ffkit/internal/cli"
)

var roffEscaper = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "^", `\(ha`, "~", `\(ti`, "\n.", "\n\\&.")

// escapeRoff escapes text so that roff prints it literally, even at the start of a line.
func escapeRoff(text string) string { return `\&` + roffEscaper.Replace(text) }

func formatManPage(c commandHelp, commands []commandHelp, r release) string {
	var page strings.Builder
	page.WriteString(formatManHeader(c, r) + ".SH OPTIONS\n")
	for _, group := range c.groups {
		fmt.Fprintf(&page, ".SS %s\n", group.title)
		for _, f := range group.flags {
			names := "--" + f.long
			if f.short != "" {
				names = "-" + f.short + ", " + names
			}
			valueName := f.valueName
			if f.isValueOptional {
				valueName = "[" + valueName + "]"
			}
			fmt.Fprintf(&page, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", escapeRoff(names), escapeRoff(valueName), escapeRoff(f.description))
		}
	}
	page.WriteString(".SH EXAMPLES\n")
	for _, example := range c.examples {
		fmt.Fprintf(&page, ".PP\n%s\n", escapeRoff(example))
	}
	return page.String() + formatManFooter(c.name, commands)
}

// formatProgramManPage returns the man page of ffkit itself, which lists the commands.
func formatProgramManPage(commands []commandHelp, r release) string {
	program := commandHelp{name: programName, summary: cli.ProgramSummary, synopsis: cli.ProgramSynopsis, description: cli.ProgramDescription}
	var page strings.Builder
	page.WriteString(formatManHeader(program, r) + ".SH COMMANDS\n")
	for i, c := range commands {
		if i == 0 || c.category != commands[i-1].category {
			fmt.Fprintf(&page, ".SS %s\n", c.category)
		}
		fmt.Fprintf(&page, ".TP\n\\fB%s\\fR, \\fB%s\\fR(1)\n%s\n", c.getShortName(), c.name, escapeRoff(c.summary))
	}
	return page.String() + formatManFooter(programName, commands)
}

// formatManHeader returns the title and the NAME, SYNOPSIS and DESCRIPTION sections.
func formatManHeader(c commandHelp, r release) string {
	summary := strings.ToLower(c.summary[:1]) + strings.TrimSuffix(c.summary[1:], ".")
	return fmt.Sprintf(".TH %s 1 %s \"ffkit %s\" \"ffkit manual\"\n.nh\n.ad l\n", strings.ToUpper(c.name), r.date, r.version) +
		fmt.Sprintf(".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n.B %[1]s\n%[3]s\n.SH DESCRIPTION\n", c.name, roffEscaper.Replace(summary), escapeRoff(c.synopsis)) +
		strings.ReplaceAll(escapeRoff(strings.TrimSpace(c.description)), "\n\n", "\n.PP\n") + "\n"
}

// formatManFooter returns the EXIT STATUS and SEE ALSO sections of the page for name.
func formatManFooter(name string, commands []commandHelp) string {
	var text strings.Builder
	text.WriteString(".SH EXIT STATUS\n0 on success, 1 on a data or system error, and 2 on a usage error.\n.SH SEE ALSO\n")
	for _, other := range append([]commandHelp{{name: programName}}, commands...) {
		if other.name != name {
			fmt.Fprintf(&text, ".BR %s (1),\n", other.name)
		}
	}
	return text.String() + "and the manual in share/doc/ffkit.\n"
}
