package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/command"
)

const programName = "ffkit"

// A commandHelp is the parsed --help-all text of a command.
type commandHelp struct {
	name, summary, synopsis string
	category                string // the command's section in ffkit's command list
	description             string
	groups                  []flagGroup
	examples                []string
}

type flagGroup struct {
	title string
	flags []flagHelp
}

type flagHelp struct {
	short, long     string // without dashes
	valueName       string // empty if the flag takes no value
	isValueOptional bool
	description     string
}

var (
	groupTitlePattern = regexp.MustCompile(`^([A-Z][a-z ]*):\n  `)
	flagLinePattern   = regexp.MustCompile(`^  (?:-(\w), |    )--([\w-]+)(?: (\S+(?: = \S+)?))?(?:  +(.*))?$`)
)

// loadCommands returns the help of every command, in the order of ffkit's command list.
func loadCommands() (commands []commandHelp, err error) {
	for _, group := range command.Groups() {
		for _, c := range group.Commands {
			help, err := parseHelp(c.Name, cli.FormatFullHelp(c))
			if err != nil {
				return nil, err
			}
			help.category = group.Title
			commands = append(commands, help)
		}
	}
	return commands, nil
}

func parseHelp(name, text string) (commandHelp, error) {
	paragraphs := strings.Split(strings.TrimSuffix(text, "\n"), "\n\n")
	if len(paragraphs) < 3 || !strings.HasPrefix(paragraphs[1], "Usage: "+name+" ") {
		return commandHelp{}, fmt.Errorf("the help of %s has no usage line", name)
	}
	c := commandHelp{name: name, summary: paragraphs[0], synopsis: strings.TrimPrefix(paragraphs[1], "Usage: "+name+" ")}
	for _, paragraph := range paragraphs[2:] {
		title := groupTitlePattern.FindStringSubmatch(paragraph)
		lines := strings.Split(paragraph, "\n")[1:]
		switch {
		case title == nil:
			c.description += paragraph + "\n\n"
		case title[1] == "Examples":
			for _, line := range lines {
				c.examples = append(c.examples, strings.TrimSpace(line))
			}
		default:
			flags, err := parseFlags(lines)
			if err != nil {
				return c, fmt.Errorf("the help of %s: %w", name, err)
			}
			c.groups = append(c.groups, flagGroup{title[1], flags})
		}
	}
	return c, nil
}

func parseFlags(lines []string) (flags []flagHelp, err error) {
	for _, line := range lines {
		if match := flagLinePattern.FindStringSubmatch(line); match != nil {
			valueName, _, isValueOptional := strings.Cut(match[3], "[=")
			flags = append(flags, flagHelp{match[1], match[2], valueName, isValueOptional, match[4]})
		} else if len(flags) > 0 && strings.HasPrefix(line, "       ") {
			last := &flags[len(flags)-1]
			last.description = strings.TrimSpace(last.description + " " + strings.TrimSpace(line))
		} else {
			return nil, fmt.Errorf("%q is not a flag line", line)
		}
	}
	return flags, nil
}

// getShortName returns the command's name as ffkit's first argument.
func (c commandHelp) getShortName() string { return strings.TrimPrefix(c.name, "ff") }

func (c commandHelp) listFlags() (flags []flagHelp) {
	for _, group := range c.groups {
		flags = append(flags, group.flags...)
	}
	return flags
}

// requiresValue reports whether the next argument is the flag's value.
func (f flagHelp) requiresValue() bool { return f.valueName != "" && !f.isValueOptional }

func (f flagHelp) takesFile() bool { return f.valueName == "FILE" || f.valueName == "TARGET" }

// getSummary returns the first clause of the flag's description.
func (f flagHelp) getSummary() string {
	text, _, _ := strings.Cut(f.description, "; ")
	text, _, _ = strings.Cut(text, " (default")
	return text
}
