package job

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ffkit/ffkit/internal/appendfile"
)

// loopFunctions export a loop's variables during its body, so that an append's receipt can identify the
// iteration. Both preserve $?. A value of 10,000 bytes or more could make exec fail, so it is exported as empty.
const loopFunctions = `ff_begin_iteration() { ff_status=$?; for ff_key do eval "ff_value=\${$ff_key-}"; case ${#ff_value} in ?????*) ff_value=;; esac; ` +
	`export "` + appendfile.LoopVariablePrefix + `$ff_key=$ff_value"; done; return "$ff_status"; }; ` +
	`ff_end_loop() { ff_status=$?; for ff_key do unset "` + appendfile.LoopVariablePrefix + `$ff_key"; done; return "$ff_status"; }; `

func (in *instrumenter) wrapLoop(loop syntax.Node, do syntax.Pos, variables []string) {
	variables = slices.DeleteFunc(variables, func(name string) bool { return !syntax.ValidName(name) || hasSecretName(name, "") })
	if len(variables) == 0 || !strings.HasPrefix(in.text[do.Offset():], "do") || !strings.HasSuffix(in.getSource(loop), "done") {
		return
	}
	names := strings.Join(variables, " ")
	in.surroundRange(loop.Pos().Offset(), "{ ", loop.End().Offset(), "; ff_end_loop "+names+" && :; }")
	in.insertText(do.Offset()+uint(len("do")), "ff_begin_iteration "+names+" && :; ")
}

// listConditionVariables returns the variables that the condition of a while loop reads into, assigns or expands.
func listConditionVariables(condition []*syntax.Stmt) (names []string) {
	for _, statement := range condition {
		for node := range syntax.Preorder(statement) {
			switch node := node.(type) {
			case *syntax.ParamExp:
				if node.Param != nil {
					names = append(names, node.Param.Value)
				}
			case *syntax.CallExpr:
				names = append(names, listAssignedVariables(node)...)
			}
		}
	}
	return names
}

func listAssignedVariables(call *syntax.CallExpr) (names []string) {
	if len(call.Args) == 0 {
		for _, assignment := range call.Assigns {
			names = append(names, assignment.Name.Value)
		}
	} else if call.Args[0].Lit() == "read" {
		for _, argument := range call.Args[1:] {
			names = append(names, argument.Lit())
		}
	}
	return names
}
