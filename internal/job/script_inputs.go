package job

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ffkit/ffkit/internal/appendfile"
)

// inputsFunction exports its arguments, so that the receipt of an append from a pipe can identify the
// input files. It preserves $?, and keeps the value below 10,000 bytes so that exec cannot fail.
const inputsFunction = `ff_set_inputs() { ff_status=$?; ff_value=; for ff_key do ff_key=$ff_value$ff_key'` + appendfile.InputSeparator + `'; ` +
	`case ${#ff_key} in ?????*) ;; *) ff_value=$ff_key;; esac; done; export "` + appendfile.InputsVariable + `=$ff_value"; return "$ff_status"; }; `

// exportInputs exports the words that may name the input of statement: the positional parameters that the
// enclosing function or script uses, and the operands of its stages.
func (in *instrumenter) exportInputs(statement *syntax.Stmt) {
	words := slices.Concat(in.listPositionalParameters(statement), in.listOperands(statement))
	in.surroundStatement(statement, "ff_set_inputs "+strings.Join(words, " ")+" && :; ", "")
}

// listPositionalParameters returns nothing inside a for loop, whose variable identifies the input.
func (in *instrumenter) listPositionalParameters(statement *syntax.Stmt) (words []string) {
	var scope syntax.Node = in.file
	isInForLoop := false
	syntax.Walk(in.file, func(node syntax.Node) bool {
		if node == nil || node.Pos().After(statement.Pos()) || statement.Pos().After(node.End()) {
			return false
		}
		switch node := node.(type) {
		case *syntax.FuncDecl:
			scope = node.Body
			isInForLoop = false
		case *syntax.ForClause:
			isInForLoop = true
		}
		return true
	})
	syntax.Walk(scope, func(node syntax.Node) bool {
		if param, ok := node.(*syntax.ParamExp); ok && param.Param != nil && len(param.Param.Value) == 1 && strings.Contains("123456789", param.Param.Value) {
			words = append(words, `"${`+param.Param.Value+`-}"`)
		}
		_, isFunction := node.(*syntax.FuncDecl)
		return !isFunction && !isInForLoop
	})
	slices.Sort(words)
	return slices.Compact(words)
}

// listOperands returns the redirected inputs of statement and the arguments of all its stages but the last. It
// returns nothing if the last stage may run a command for each of them, as xargs does.
func (in *instrumenter) listOperands(statement *syntax.Stmt) (operands []string) {
	var words []*syntax.Word
	for _, stage := range listStages(statement) {
		call, isCall := stage.Cmd.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 {
			operands = nil
			words = nil
			continue
		}
		if call.Args[0].Lit() == "xargs" {
			return nil
		}
		for _, word := range words {
			operands = append(operands, in.getSource(word))
		}
		words = slices.DeleteFunc(slices.Clone(call.Args[1:]), func(word *syntax.Word) bool { return !in.isPlainPath(word) })
		for _, redirect := range stage.Redirs {
			if redirect.Op == syntax.RdrIn && in.isPlainPath(redirect.Word) {
				operands = append(operands, in.getSource(redirect.Word))
			}
		}
	}
	return operands
}

func listStages(statement *syntax.Stmt) []*syntax.Stmt {
	if pipe, ok := statement.Cmd.(*syntax.BinaryCmd); ok && isPipe(pipe) {
		return append(listStages(pipe.X), listStages(pipe.Y)...)
	}
	return []*syntax.Stmt{statement}
}

// isPlainPath reports whether word is no option, and has no pattern and no expansion but that of variables.
func (in *instrumenter) isPlainPath(word *syntax.Word) bool {
	source := in.getSource(word)
	return !strings.HasPrefix(source, "-") && !strings.ContainsAny(source, "\n\\`(*?[@=!") && (strings.Contains(source, "$") || !strings.ContainsAny(source, " {"))
}
