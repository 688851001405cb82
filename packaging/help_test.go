package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/command"
)

func TestManPageAndCompletionsListEveryFlag(t *testing.T) {
	flagPattern := regexp.MustCompile(`(?m)^  (?:-\w, |    )--([\w-]+)`)
	for _, group := range command.Groups() {
		for _, definition := range group.Commands {
			text := cli.FormatFullHelp(definition)
			c, err := parseHelp(definition.Name, text)
			if err != nil {
				t.Fatal(err)
			}
			var expected, actual []string
			for _, match := range flagPattern.FindAllStringSubmatch(text, -1) {
				expected = append(expected, match[1])
			}
			page, commands := formatManPage(c, nil, release{}), []commandHelp{c}
			for _, f := range c.listFlags() {
				actual = append(actual, f.long)
				for _, file := range []struct{ kind, content, expected string }{
					{"man page", page, roffEscaper.Replace("--"+f.long) + `\fR`},
					{"bash completion", formatBashCompletion(c), "--" + f.long},
					{"zsh completion", formatZshCompletion(c), "*--" + f.long},
					{"bash completion of ffkit", formatProgramBashCompletion(commands), "--" + f.long},
					{"fish completion of ffkit", formatProgramFishCompletion(commands), "-l " + f.long + " "},
				} {
					if f.description == "" || !strings.Contains(file.content, file.expected) {
						t.Errorf("%s: --%s has no description, or is missing from the %s", c.name, f.long, file.kind)
					}
				}
			}
			if !slices.Equal(actual, expected) || len(c.examples) == 0 || c.description == "" {
				t.Errorf("%s: parsed the flags %v, expected %v, with %d examples", c.name, actual, expected, len(c.examples))
			}
		}
	}
}

func TestProgramManPageListsEveryCommand(t *testing.T) {
	commands, err := loadCommands()
	if err != nil {
		t.Fatal(err)
	}
	page := formatProgramManPage(commands, release{})
	for _, c := range commands {
		if !strings.Contains(page, `\fB`+c.name+`\fR(1)`) {
			t.Errorf("%s is missing", c.name)
		}
	}
}

func TestEscapeRoff(t *testing.T) {
	if actual, expected := escapeRoff(".a \\n -x\n.b\n'c"), "\\&.a \\en \\-x\n\\&.b\n\\(aqc"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
