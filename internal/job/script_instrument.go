package job

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ffkit/ffkit/record"
)

// A dialect is the language of a shell, named by that shell.
type dialect string

const (
	posixDialect dialect = "sh"
	bashDialect  dialect = "bash"
	kornDialect  dialect = "ksh"
	zshDialect   dialect = "zsh"
)

func (d dialect) parse(name, text string) (*syntax.File, error) {
	variant := map[dialect]syntax.LangVariant{
		posixDialect: syntax.LangPOSIX, bashDialect: syntax.LangBash, kornDialect: syntax.LangBash, zshDialect: syntax.LangZsh,
	}[d]
	return syntax.NewParser(syntax.Variant(variant)).Parse(strings.NewReader(text), name)
}

// In a shell that has pipefail, only the stages before the last are wrapped. The number of stages is
// unchanged, so PIPESTATUS and a last stage that runs in the current shell still work.
const (
	beforeStage = `{ ff_status=$? ff_flags=$-; set +e; trap - ERR; trap : TERM; ( ff_enter && :; `
	afterStage  = ` ); ff_mark "$?"; } `
	// A middle stage propagates the failure mark of an input that is at EOF, and keeps its own exit status.
	afterMiddleStage = ` ); ff_status=$?; if [ -k /dev/stdin ] && ! read -r ff_line && [ -k /dev/stdin ]; then ff_mark 1; fi; ff_mark "$ff_status"; } `
)

// An instrumenter collects the insertions for one script.
type instrumenter struct {
	text    string
	file    *syntax.File
	dialect dialect
	// isFile is set for a script that another script starts. Only its commands and pipelines that may run ffkit are protected.
	isFile bool
	depth  int // the number of script files followed to reach this one

	functions        map[string]*syntax.Stmt // the bodies, by name
	activeFunctions  map[string]bool         // the functions being searched, to end recursion
	assignedValues   map[string][]*syntax.Word
	hasSourceCommand bool
	mentionsFFKit    bool

	insertions []insertion
	nodeCount  int
	roles      map[*syntax.Stmt]statementRole
	// statusFD and outputFD are descriptors that the script does not use; zero if there are too few.
	statusFD, outputFD int
	hasPipe            bool
	hasInexactPipe     bool
}

func newInstrumenter(text string, file *syntax.File, d dialect) *instrumenter {
	in := &instrumenter{
		text: text, file: file, dialect: d, mentionsFFKit: mentionsFFKit(text),
		functions: map[string]*syntax.Stmt{}, activeFunctions: map[string]bool{},
		assignedValues: map[string][]*syntax.Word{}, roles: map[*syntax.Stmt]statementRole{},
	}
	in.collectDeclarations(file)
	return in
}

// instrumentScript returns a script whose pipelines, loops and script files are reported to ffkit's commands.
// It adds no line, so line numbers stay the same.
func (in *instrumenter) instrumentScript(name string) (string, error) {
	text, d := in.text, in.dialect
	in.assignListRoles(in.file.Stmts, statementRole{isHandled: true})
	syntax.Walk(in.file, in.visitNode)
	switch {
	case in.hasInexactPipe:
		return "", &record.Error{Cause: name + " has a pipe in nested backquotes", Hint: "write $(...) instead", Usage: true}
	case in.hasPipe && d == posixDialect && in.outputFD == 0:
		return "", &record.Error{Cause: name + " must leave two of the descriptors 3 to 9 unused", Usage: true}
	case len(in.insertions) == 0:
		return text, nil
	}
	functions := prelude + loopFunctions + inputsFunction + buildGuardFunctions(d) + in.buildCheckFunctions()
	if d != posixDialect {
		functions += pipefailFunctions
	}
	if d == bashDialect && compileExportPattern().MatchString(text) {
		functions += "export -f ff_enter ff_mark ff_begin_iteration ff_end_loop ff_guard ff_run ff_set_inputs ff_return ff_abort ff_check ff_set_pipefail ff_reset_pipefail; "
	}
	return functions + applyInsertions(text, in.insertions), nil
}

func compileExportPattern() *regexp.Regexp {
	return regexp.MustCompile(`\b(export|declare|typeset)\s+-\w*f`)
}

func applyInsertions(text string, insertions []insertion) string {
	slices.SortStableFunc(insertions, func(a, b insertion) int {
		return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.order, b.order))
	})
	var result strings.Builder
	copiedEnd := uint(0)
	for _, in := range insertions {
		result.WriteString(text[copiedEnd:in.offset] + in.text)
		copiedEnd = in.offset
	}
	return result.String() + text[copiedEnd:]
}

func (in *instrumenter) collectDeclarations(file *syntax.File) {
	freeFDs := []int{9, 8, 7, 6, 5, 4, 3}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Redirect:
			freeFDs = slices.DeleteFunc(freeFDs, func(fd int) bool {
				return node.N != nil && node.N.Value == strconv.Itoa(fd) || node.Word.Lit() == strconv.Itoa(fd)
			})
		case *syntax.FuncDecl:
			if node.Name != nil {
				in.functions[node.Name.Value] = node.Body
			}
		case *syntax.Assign:
			if node.Name != nil {
				in.assignedValues[node.Name.Value] = append(in.assignedValues[node.Name.Value], node.Value)
			}
		case *syntax.CallExpr:
			in.hasSourceCommand = in.hasSourceCommand || len(node.Args) > 0 && (node.Args[0].Lit() == "." || node.Args[0].Lit() == "source")
		}
	}
	if len(freeFDs) >= 2 {
		in.statusFD, in.outputFD = freeFDs[0], freeFDs[1]
	}
}

func (in *instrumenter) getSource(node syntax.Node) string {
	return in.text[node.Pos().Offset():min(node.End().Offset(), uint(len(in.text)))]
}

// surroundRange inserts text at two offsets. Outer nodes are visited first, so they open first and close last.
func (in *instrumenter) surroundRange(start uint, before string, end uint, after string) {
	in.nodeCount++
	in.insertions = append(in.insertions, insertion{start, " " + before, in.nodeCount}, insertion{end, " " + after, -in.nodeCount})
}

func (in *instrumenter) insertText(offset uint, text string) {
	in.nodeCount++
	in.insertions = append(in.insertions, insertion{offset, " " + text, in.nodeCount})
}

func (in *instrumenter) visitNode(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.CmdSubst:
		// The parser's offsets are not exact around escaped backquotes.
		if source := in.getSource(node); node.Backquotes && strings.Contains(source, "\\`") {
			in.hasInexactPipe = in.hasInexactPipe || strings.Contains(source, "|")
			return false
		}
		in.assignListRoles(node.Stmts, statementRole{isHandled: true})
	case *syntax.FuncDecl:
		// A function whose text is printed runs in a shell that lacks the prelude, as over ssh.
		return node.Name == nil || !regexp.MustCompile(`\b(declare|typeset) -f [\w ]*\b`+regexp.QuoteMeta(node.Name.Value)+`\b`).MatchString(in.text)
	case *syntax.Stmt:
		in.visitStatement(node)
	case *syntax.ProcSubst:
		in.assignListRoles(node.Stmts, statementRole{isHandled: true})
		if node.Op == syntax.CmdIn && len(node.Stmts) > 0 {
			in.surroundRange(node.OpPos.Offset()+uint(len("<(")), beforeStage, node.Rparen.Offset(), afterStage)
		}
	case *syntax.ForClause:
		if loop, ok := node.Loop.(*syntax.WordIter); ok {
			in.wrapLoop(node, node.DoPos, []string{loop.Name.Value})
		}
	case *syntax.WhileClause:
		in.wrapLoop(node, node.DoPos, listConditionVariables(node.Cond))
	case *syntax.CallExpr:
		in.guardCommand(node.Args)
	}
	return true
}

func isPipe(command syntax.Command) bool {
	binary, ok := command.(*syntax.BinaryCmd)
	return ok && (binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll)
}

func (in *instrumenter) wrapPipe(pipe *syntax.BinaryCmd) {
	in.hasPipe = true
	if in.dialect != posixDialect {
		stage, after := pipe.X, afterStage
		// The pipes of ksh are sockets, which carry no mark, so there all earlier stages are wrapped as one.
		if isPipe(stage.Cmd) && in.dialect != kornDialect {
			stage, after = stage.Cmd.(*syntax.BinaryCmd).Y, afterMiddleStage
		}
		start, _ := getStageRange(stage)
		in.surroundRange(start, beforeStage, pipe.OpPos.Offset(), after)
		return
	}
	leftStart, _ := getStageRange(pipe.X)
	rightStart, rightEnd := getStageRange(pipe.Y)
	in.surroundRange(leftStart, fmt.Sprintf(beforeLeft, in.statusFD, in.outputFD), pipe.OpPos.Offset(), fmt.Sprintf(afterLeft, in.statusFD, in.outputFD))
	in.surroundRange(rightStart, beforeRight, rightEnd, fmt.Sprintf(afterRight, in.statusFD, in.outputFD))
}
