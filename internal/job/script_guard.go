package job

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// guardTemplate defines ff_guard, which runs in a command substitution inserted before a command word. If
// that word resolves to a shell or may be a shell script, it prints the launcher's command line, joined so
// that $IFS splits it. Otherwise it prints nothing, and the shell runs the command as written. It preserves $?.
// Its first argument is the fallback output, used if $IFS would split the launcher's path.
const guardTemplate = `ff_run() { @EXECUTABLE@ @RUN@ "$@"; }; ` +
	`ff_guard() { ff_status=$?; set +ex; ff_fallback=$1; shift; ff_path=$(command -v -- "${1-}"); ff_line=; case $ff_path in */*) ;; *) return "$ff_status";; esac; ` +
	`[ -f "$ff_path" ] && [ -x "$ff_path" ] || return "$ff_status"; ` +
	`case ${ff_path##*/} in @SHELLS@) ;; *) IFS= read -r ff_line <"$ff_path";; esac; ` +
	`case $ff_line in '#!'*sh*) ;; '#!'*|?ELF*) return "$ff_status";; esac; ` +
	`ff_line=$ff_fallback; set -- @EXECUTABLE@ @RUN@; case ${IFS-x} in '') ;; *) case $1$2 in *["${IFS- }"]*) ;; *) ff_line="$*";; esac;; esac; ` +
	`printf %s "$ff_line"; return "$ff_status"; }; `

func quoteWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func getQuotedExecutable() string {
	path, _ := os.Executable() // guardCommand inserts nothing without it
	return quoteWord(path)
}

func buildGuardFunctions(d dialect) string {
	return strings.NewReplacer("@EXECUTABLE@", getQuotedExecutable(), "@RUN@", runArgument+string(d),
		"@SHELLS@", strings.Join(slices.Sorted(maps.Keys(shellDialects)), "|")).Replace(guardTemplate)
}

// builtinNames are builtins that are not also programs on the PATH. They need no guard.
var builtinNames = strings.Fields(`: [ alias break cd continue declare echo eval exit export false getopts let local mapfile print printf
	pwd read readonly return set shift shopt test trap true type typeset ulimit umask unset wait`)

// A commandPrefix describes a program that runs the command in its arguments.
type commandPrefix struct {
	valueOptions string // the options whose value is the next word
	operandCount int    // the operands before the command
}

var commandPrefixes = map[string]commandPrefix{
	"command": {}, "exec": {valueOptions: "-a"}, "nohup": {}, "setsid": {},
	"env":     {valueOptions: "-u -C -S"},
	"flock":   {valueOptions: "-w -E", operandCount: 1},
	"ionice":  {valueOptions: "-c -n"},
	"nice":    {valueOptions: "-n"},
	"stdbuf":  {valueOptions: "-i -o -e"},
	"time":    {valueOptions: "-f -o"},
	"timeout": {valueOptions: "-k -s", operandCount: 1},
	"xargs":   {valueOptions: "-a -d -E -I -L -n -P -s"},
}

// skipPrefix returns the words of the command that a prefix program runs, given the words after its name.
func (in *instrumenter) skipPrefix(name string, prefix commandPrefix, words []*syntax.Word) []*syntax.Word {
	for ; len(words) > 0; words = words[1:] {
		source := in.getSource(words[0])
		switch {
		case strings.HasPrefix(source, "-") && name == "command":
			return nil // it only describes the command, or changes the search
		case slices.Contains(strings.Fields(prefix.valueOptions), source) && len(words) > 1:
			words = words[1:]
		case strings.HasPrefix(source, "-") || name == "env" && strings.Contains(source, "="):
		case prefix.operandCount > 0:
			prefix.operandCount--
		default:
			return words
		}
	}
	return nil
}

// skipPrefixes returns the words of the command that any prefix programs, or find -exec, finally run.
func (in *instrumenter) skipPrefixes(words []*syntax.Word) (command []*syntax.Word, hasPrefix bool) {
	for len(words) > 0 {
		name := filepath.Base(words[0].Lit())
		if prefix, found := commandPrefixes[name]; found {
			words = in.skipPrefix(name, prefix, words[1:])
		} else if index := slices.IndexFunc(words, isExecAction); name == "find" && index > 0 {
			words = words[index+1:]
		} else {
			break
		}
		hasPrefix = true
	}
	return words, hasPrefix
}

func isExecAction(word *syntax.Word) bool { return word.Lit() == "-exec" || word.Lit() == "-execdir" }

// guardCommand makes a simple command start any script file through the launcher.
func (in *instrumenter) guardCommand(words []*syntax.Word) {
	if _, err := os.Executable(); err != nil || len(words) == 0 || in.functions[words[0].Lit()] != nil {
		return
	}
	if name := words[0].Lit(); (name == "." || name == "source") && len(words) > 1 {
		if in.isRepeatable(words[1]) {
			in.surroundRange(words[1].Pos().Offset(), `"$(`+getQuotedExecutable()+" "+sourceArgument+string(in.dialect)+" ", words[1].End().Offset(), `)"`)
		}
		return
	}
	words, hasPrefix := in.skipPrefixes(words)
	fallback := "ff_run"
	if hasPrefix {
		fallback = "''" // a program cannot run a shell function
	}
	if len(words) == 0 || !in.mayStartScript(words[0].Lit()) || !in.isRepeatable(words[0]) {
		return
	}
	in.insertText(words[0].Pos().Offset(), "$(ff_guard "+fallback+" "+in.getSource(words[0])+" 2>/dev/null && :) ")
}

// mayStartScript reports false for a literal command name that is known to be no shell and no script file.
func (in *instrumenter) mayStartScript(name string) bool {
	if slices.Contains(builtinNames, name) || strings.Contains(in.text, "alias "+name+"=") {
		return false
	}
	if _, isShell := shellDialects[name]; isShell || strings.Contains(name, "/") || strings.Contains(in.text, "PATH=") {
		return true
	}
	path, err := exec.LookPath(name)
	return err != nil || buildInterpreterCommand(path, posixDialect) != nil
}

// pathCommands have no side effects in a command substitution.
var pathCommands = []string{"basename", "cd", "command", "dirname", "pwd", "readlink", "realpath", "which"}

// isRepeatable reports whether a word can be expanded once more on its line without side effects.
func (in *instrumenter) isRepeatable(word *syntax.Word) bool {
	source := in.getSource(word)
	if strings.ContainsAny(source, "\n\\") {
		return false
	}
	for node := range syntax.Preorder(word) {
		switch node := node.(type) {
		case *syntax.CallExpr:
			if len(node.Args) == 0 || !slices.Contains(pathCommands, node.Args[0].Lit()) {
				return false
			}
		case *syntax.ArithmExp, *syntax.ProcSubst:
			return false
		}
	}
	return true
}
