package main

import (
	"fmt"
	"strings"
)

var (
	zshEscaper  = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`)
	fishEscaper = strings.NewReplacer(`\`, `\\`, "'", `\'`)
)

func quoteShellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func joinLongFlags(c commandHelp) string {
	var names []string
	for _, f := range c.listFlags() {
		names = append(names, "--"+f.long)
	}
	return strings.Join(names, " ")
}

func joinShortNames(commands []commandHelp) string {
	var names []string
	for _, c := range commands {
		names = append(names, c.getShortName())
	}
	return strings.Join(names, " ")
}

// formatBashCompletion completes flags, and leaves other words to bash's file name completion.
func formatBashCompletion(c commandHelp) string {
	return fmt.Sprintf(`_%s() {
  COMPREPLY=()
  case $2 in -*) COMPREPLY=($(compgen -W %s -- "$2")) ;; esac
}
complete -o bashdefault -o default -F _%[1]s %[1]s
`, c.name, quoteShellWord(joinLongFlags(c)))
}

// formatProgramBashCompletion completes the command name, and then that command's flags.
func formatProgramBashCompletion(commands []commandHelp) string {
	var cases strings.Builder
	for _, c := range commands {
		fmt.Fprintf(&cases, "    %s) words=%s ;;\n", c.getShortName(), quoteShellWord(joinLongFlags(c)))
	}
	return fmt.Sprintf(`_ffkit() {
  local words=
  if [[ $COMP_CWORD == 1 ]]; then
    words='%s help --help --version'
  elif [[ $COMP_CWORD == 2 && ${COMP_WORDS[1]} == help ]]; then
    words='%[1]s'
  elif [[ $2 == -* ]]; then
    case ${COMP_WORDS[1]#ff} in
%[2]s    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$2"))
}
complete -o bashdefault -o default -F _ffkit ffkit
`, joinShortNames(commands), cases.String())
}

func formatZshCompletion(c commandHelp) string {
	var text strings.Builder
	text.WriteString("#compdef " + c.name + "\n_arguments -S \\\n")
	for _, f := range c.listFlags() {
		var action, longSuffix, shortSuffix string
		if f.requiresValue() {
			action = ":" + zshEscaper.Replace(f.valueName) + ":"
			longSuffix, shortSuffix = "=", "+"
		}
		if f.takesFile() {
			action += "_files"
		} else if f.valueName == "DIR" {
			action += "_files -/"
		}
		spec := "[" + zshEscaper.Replace(f.getSummary()) + "]" + action
		text.WriteString("  " + quoteShellWord("*--"+f.long+longSuffix+spec))
		if f.short != "" {
			text.WriteString(" " + quoteShellWord("*-"+f.short+shortSuffix+spec))
		}
		text.WriteString(" \\\n")
	}
	return text.String() + "  '*:file:_files'\n"
}

// formatProgramZshCompletion completes the command name, and then calls that command's completion function.
func formatProgramZshCompletion(commands []commandHelp) string {
	var entries strings.Builder
	for _, c := range commands {
		fmt.Fprintf(&entries, "  %s\n", quoteShellWord(c.getShortName()+":"+c.summary))
	}
	return fmt.Sprintf(`#compdef ffkit
local -a subcommands=(
%s)
local name=${words[2]#ff}
if (( CURRENT == 2 )); then
  subcommands+=('help:Show the help of a command.')
  _describe command subcommands
elif [[ $CURRENT == 3 && $name == help ]]; then
  _describe command subcommands
elif [[ $name == (%s) ]]; then
  shift words
  (( CURRENT-- ))
  _ff$name
fi
`, entries.String(), strings.ReplaceAll(joinShortNames(commands), " ", "|"))
}

// formatFishFlags returns a complete command for each flag of c. selector holds the options that say where they apply.
func formatFishFlags(c commandHelp, selector string) string {
	var text strings.Builder
	for _, f := range c.listFlags() {
		fmt.Fprintf(&text, "complete %s -l %s -d '%s'", selector, f.long, fishEscaper.Replace(f.getSummary()))
		if f.short != "" {
			text.WriteString(" -s " + f.short)
		}
		if f.takesFile() || f.valueName == "DIR" {
			text.WriteString(" -r")
		} else if f.requiresValue() {
			text.WriteString(" -x")
		}
		text.WriteString("\n")
	}
	return text.String()
}

// formatProgramFishCompletion completes the command name, and then that command's flags.
func formatProgramFishCompletion(commands []commandHelp) string {
	var text strings.Builder
	text.WriteString(`function __ffkit_is_command
    set -l words (commandline -opc)
    contains -- "$words[2]" $argv ff$argv
end
complete -c ffkit -f -n __fish_use_subcommand -a help -d 'Show the help of a command.'
`)
	for _, c := range commands {
		fmt.Fprintf(&text, "complete -c ffkit -f -n '__fish_use_subcommand; or __ffkit_is_command help' -a %s -d '%s'\n", c.getShortName(), fishEscaper.Replace(c.summary))
		text.WriteString(formatFishFlags(c, "-c ffkit -n '__ffkit_is_command "+c.getShortName()+"'"))
	}
	return text.String()
}
