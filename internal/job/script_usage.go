package job

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ffkit/ffkit/internal/lazyregexp"
)

const commandNamePattern = `ff(kit|src|dst|sort|seq|rev|map|where|route|agg|rank|join|lookup|merge|part|info|drop|run)`

var (
	commandMentionPattern = lazyregexp.New(`\b` + commandNamePattern + `\b`)
	commandPathPattern    = lazyregexp.New(`(^|/)` + commandNamePattern + `$`)
)

func mentionsFFKit(text string) bool { return commandMentionPattern().MatchString(text) }

// A usage tells whether a part of a script runs an ffkit command.
type usage struct {
	isCertain bool
	// unresolved has the command words that can be resolved only at run time.
	unresolved []*syntax.Word
}

func (u usage) isPossible() bool { return u.isCertain || len(u.unresolved) > 0 }

func (u *usage) add(other usage) {
	u.isCertain = u.isCertain || other.isCertain
	u.unresolved = append(u.unresolved, other.unresolved...)
}

// findUsage follows the functions, variables and script files that node runs.
func (in *instrumenter) findUsage(node syntax.Node) (u usage) {
	syntax.Walk(node, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			u.add(in.findCallUsage(call.Args))
		}
		return !u.isCertain
	})
	return u
}

func (in *instrumenter) findCallUsage(words []*syntax.Word) usage {
	words, _ = in.skipPrefixes(words)
	if len(words) == 0 {
		return usage{}
	}
	name, isLiteral := getLiteral(words[0])
	isShell := shellDialects[filepath.Base(name)] != ""
	switch {
	case !isLiteral:
		return in.findVariableUsage(words[0])
	case in.functions[name] != nil:
		return usage{isCertain: in.mayFunctionRunFFKit(name)}
	case isShell || name == "." || name == "source" || name == "eval":
		index := slices.IndexFunc(words[1:], func(word *syntax.Word) bool {
			source := in.getSource(word)
			return !strings.HasPrefix(source, "-") && source != "pipefail"
		})
		if index < 0 {
			return usage{}
		}
		operand := words[index+1]
		text, isLiteral := getLiteral(operand)
		switch isText := name == "eval" || isShell && strings.HasSuffix(words[index].Lit(), "c"); {
		case mentionsFFKit(in.getSource(operand)) && isText:
			return usage{isCertain: true}
		case isLiteral && isText:
			return usage{isCertain: mayScriptRunFFKit(text, in.depth+1)}
		case isLiteral:
			if script, ok := readScriptFile(text); ok {
				return usage{isCertain: mayScriptRunFFKit(script, in.depth+1)}
			}
		}
		return usage{unresolved: []*syntax.Word{operand}}
	}
	return in.findNameUsage(name, words[0])
}

// findNameUsage resolves name, the value of the command word.
func (in *instrumenter) findNameUsage(name string, word *syntax.Word) usage {
	if commandPathPattern().MatchString(name) {
		return usage{isCertain: true}
	}
	if slices.Contains(builtinNames, name) {
		return usage{}
	}
	if path, err := findExecutable(name); err == nil {
		return usage{isCertain: mayProgramRunFFKit(path, in.depth+1)}
	}
	if strings.Contains(name, "/") || in.hasSourceCommand || strings.Contains(in.text, "PATH=") || strings.Contains(in.text, "alias "+name+"=") {
		return usage{unresolved: []*syntax.Word{word}}
	}
	return usage{}
}

// findVariableUsage resolves a command word that is one variable, if the script assigns only names of other programs to it.
func (in *instrumenter) findVariableUsage(word *syntax.Word) usage {
	values := in.assignedValues[strings.Trim(in.getSource(word), `"${}`)]
	if len(values) > 0 && !slices.ContainsFunc(values, func(value *syntax.Word) bool {
		text, _ := getLiteral(value)
		name, _, _ := strings.Cut(text, " ")
		_, isPrefix := commandPrefixes[name]
		return name == "" || isPrefix || shellDialects[filepath.Base(name)] != "" || in.functions[name] != nil || in.findNameUsage(name, word).isPossible()
	}) {
		return usage{}
	}
	return usage{unresolved: []*syntax.Word{word}}
}

func (in *instrumenter) mayFunctionRunFFKit(name string) bool {
	if in.activeFunctions[name] {
		return false
	}
	in.activeFunctions[name] = true
	defer delete(in.activeFunctions, name)
	return in.isAssumed(in.findUsage(in.functions[name]))
}

// isAssumed decides a usage whose words cannot be expanded again. They count as ffkit commands only in a script that names one.
func (in *instrumenter) isAssumed(u usage) bool {
	return u.isCertain || slices.ContainsFunc(u.unresolved, func(word *syntax.Word) bool {
		source := in.getSource(word)
		return in.mentionsFFKit || strings.Contains(source, ".sh") || strings.Contains(source, "$0")
	})
}

// maxScriptDepth limits the search through script files, which may start each other recursively.
const maxScriptDepth = 4

func mayProgramRunFFKit(path string, depth int) bool {
	if buildInterpreterCommand(path, posixDialect) == nil {
		return false
	}
	text, _ := readScriptFile(path)
	return mayScriptRunFFKit(text, depth)
}

func mayScriptRunFFKit(text string, depth int) bool {
	if mentionsFFKit(text) {
		return true
	}
	file, err := bashDialect.parse("", text)
	if err != nil || depth > maxScriptDepth {
		return false
	}
	in := newInstrumenter(text, file, bashDialect)
	in.depth = depth
	return in.isAssumed(in.findUsage(file))
}

// probeCommands reports whether any of names is an ffkit command, a script file that may run one, or
// one of the space-separated functions.
func probeCommands(functions string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		command, _, _ := strings.Cut(name, " ")
		if commandPathPattern().MatchString(name) || commandPathPattern().MatchString(command) || slices.Contains(strings.Fields(functions), name) {
			return true
		}
		if path, err := findExecutable(name); err == nil {
			name = path
		}
		return mayProgramRunFFKit(name, 0)
	})
}

// getLiteral returns the value of a word that has no expansion.
func getLiteral(word *syntax.Word) (value string, ok bool) {
	if word == nil {
		return "", true
	}
	for node := range syntax.Preorder(word) {
		switch node := node.(type) {
		case *syntax.Word, *syntax.DblQuoted:
		case *syntax.Lit:
			value += strings.TrimPrefix(node.Value, `\`)
		case *syntax.SglQuoted:
			value += node.Value
		default:
			return "", false
		}
	}
	return value, true
}
