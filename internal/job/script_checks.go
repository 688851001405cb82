package job

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// checkTemplate defines the functions that run after a statement has failed with the status $ff_result.
//
// ff_abort exits the shell as set -e does, so it has no effect if a caller tests the status, or after
// set +e. ff_check does the same if one of its arguments names a command that may run ffkit.
const checkTemplate = `ff_return() { return "$1"; }; ` +
	`ff_abort() { case $-,${ff_unchecked-},$ff_result in *e*|*,1,*|*,141) ;; *) set -e; ff_return "$ff_result"; set +e;; esac; return "$ff_result"; }; ` +
	`ff_check() { if @EXECUTABLE@ ` + probeArgument + ` "${ff_functions-}" "$@" </dev/null; then ff_abort; else return "$ff_result"; fi; }; `

// pipefailFunctions enable pipefail before a protected pipeline, and restore the script's own setting before
// any other. Restoring it directly after the pipeline would overwrite PIPESTATUS. Both preserve $?.
const pipefailFunctions = `ff_set_pipefail() { ff_status=$?; [[ -o pipefail ]] || { set -o pipefail; ff_pipefail=1; }; return "$ff_status"; }; ` +
	`ff_reset_pipefail() { ff_status=$?; [ -z "${ff_pipefail-}" ] || set +o pipefail; ff_pipefail=; return "$ff_status"; }; `

// buildCheckFunctions also lists the functions that fail with an ffkit command, for a script that sources this one.
func (in *instrumenter) buildCheckFunctions() string {
	text := strings.ReplaceAll(checkTemplate, "@EXECUTABLE@", getQuotedExecutable())
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(in.functions)), func(name string) bool { return !in.mayReturnFFKitStatus(name) })
	if len(names) > 0 {
		text += `ff_functions="${ff_functions-} "` + quoteWord(strings.Join(names, " ")) + "; "
	}
	return text
}

// mayReturnFFKitStatus reports whether the status of a function may be that of an ffkit command.
func (in *instrumenter) mayReturnFFKitStatus(name string) bool {
	block, isBlock := in.functions[name].Cmd.(*syntax.Block)
	if isBlock && len(block.Stmts) > 0 && !strings.Contains(in.getSource(block), "return") {
		return in.isAssumed(in.findUsage(block.Stmts[len(block.Stmts)-1]))
	}
	return in.mayFunctionRunFFKit(name)
}

// A statementRole describes a statement's relation to the commands around it.
type statementRole struct {
	isHandled bool // the script reads its status, or the status becomes that of an enclosing command
	isStage   bool // it is an operand of a pipe
	feedsPipe bool // it is within a stage of a protected pipeline, and is not a condition
}

// assignListRoles gives the statements of a list their roles. The last one has the status of the list.
func (in *instrumenter) assignListRoles(statements []*syntax.Stmt, list statementRole) {
	for i, statement := range statements {
		role := statementRole{isHandled: list.isHandled, feedsPipe: list.feedsPipe}
		if i+1 < len(statements) {
			role.isHandled = in.readsStatus(statements[i+1])
		}
		in.roles[statement] = role
	}
}

func (in *instrumenter) assignConditionRoles(statements []*syntax.Stmt) {
	for _, statement := range statements {
		in.roles[statement] = statementRole{isHandled: true}
	}
}

// assignChildRoles gives the statements directly inside a compound command their roles.
func (in *instrumenter) assignChildRoles(command syntax.Command, role statementRole) {
	switch command := command.(type) {
	case *syntax.Block:
		in.assignListRoles(command.Stmts, role)
	case *syntax.Subshell:
		in.assignListRoles(command.Stmts, statementRole{isHandled: true, feedsPipe: role.feedsPipe})
	case *syntax.IfClause:
		for clause := command; clause != nil; clause = clause.Else {
			in.assignConditionRoles(clause.Cond)
			in.assignListRoles(clause.Then, role)
		}
	case *syntax.CaseClause:
		for _, item := range command.Items {
			in.assignListRoles(item.Stmts, role)
		}
	case *syntax.WhileClause:
		in.assignConditionRoles(command.Cond)
		in.assignListRoles(command.Do, statementRole{feedsPipe: role.feedsPipe})
	case *syntax.ForClause:
		in.assignListRoles(command.Do, statementRole{feedsPipe: role.feedsPipe})
	case *syntax.FuncDecl:
		in.roles[command.Body] = statementRole{isHandled: true}
	case *syntax.TimeClause:
		in.roles[command.Stmt] = role
	case *syntax.BinaryCmd:
		in.roles[command.X] = statementRole{isHandled: true}
		in.roles[command.Y] = role
	}
}

// readsStatus reports whether statement uses the status of the previous one.
func (in *instrumenter) readsStatus(statement *syntax.Stmt) (isRead bool) {
	syntax.Walk(statement, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			return false
		case *syntax.ParamExp:
			isRead = isRead || node.Param != nil && (node.Param.Value == "?" || strings.EqualFold(node.Param.Value, "PIPESTATUS"))
		case *syntax.CallExpr:
			if len(node.Args) > 0 && node == statement.Cmd {
				name := node.Args[0].Lit()
				isRead = isRead || len(node.Args) == 1 && (name == "return" || name == "exit") || in.startsByReadingStatus(name)
			}
		case *syntax.Stmt:
			// A command in the body of a compound command sees the status of an earlier one there.
			return node == statement || !isAfterFirstCommand(statement, node)
		}
		return !isRead
	})
	return isRead
}

// isAfterFirstCommand reports whether another command of outer ends before inner starts.
func isAfterFirstCommand(outer, inner *syntax.Stmt) bool {
	for node := range syntax.Preorder(outer) {
		if call, ok := node.(*syntax.CallExpr); ok {
			return !call.End().After(inner.Pos())
		}
	}
	return false
}

// startsByReadingStatus reports whether name is a function that tests the status of the command before its call.
func (in *instrumenter) startsByReadingStatus(name string) bool {
	if in.functions[name] == nil || in.activeFunctions[name] {
		return false
	}
	in.activeFunctions[name] = true
	defer delete(in.activeFunctions, name)
	return in.readsStatus(in.functions[name])
}

// visitStatement protects a pipeline, and in a script file checks the status of a command that may run ffkit.
func (in *instrumenter) visitStatement(statement *syntax.Stmt) {
	role := in.roles[statement]
	role.isHandled = role.isHandled || statement.Negated || statement.Background || statement.Coprocess
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	_, isSubshell := statement.Cmd.(*syntax.Subshell)
	isPipeline := isPipe(statement.Cmd)
	if !isPipeline {
		in.assignChildRoles(statement.Cmd, role)
	}
	if !isCall && !isSubshell && !isPipeline {
		return
	}
	var u usage
	if !role.isStage {
		u = in.findUsage(statement)
		if in.isFile && !role.isHandled {
			in.checkStatus(statement, u)
		}
		if u.isPossible() && !isSubshell {
			in.exportInputs(statement)
		}
	}
	if isCall && !role.isStage {
		in.trackOptions(statement, call)
	}
	if isPipeline {
		in.visitPipeline(statement, role, !in.isFile || role.feedsPipe || u.isPossible())
	}
}

func (in *instrumenter) visitPipeline(statement *syntax.Stmt, role statementRole, isProtected bool) {
	pipe := statement.Cmd.(*syntax.BinaryCmd)
	if in.dialect != posixDialect && !role.isStage {
		if isProtected {
			in.surroundStatement(statement, "ff_set_pipefail && :; ", "")
		} else {
			in.surroundStatement(statement, "ff_reset_pipefail && :; ", "")
		}
	}
	in.roles[pipe.X] = statementRole{isHandled: true, isStage: true, feedsPipe: isProtected}
	in.roles[pipe.Y] = statementRole{isHandled: true, isStage: true}
	if isProtected {
		in.wrapPipe(pipe)
	}
}

func (in *instrumenter) surroundStatement(statement *syntax.Stmt, before, after string) {
	start, end := getStageRange(statement)
	in.surroundRange(start, "{ "+before, end, "; "+after+"}")
}

// checkStatus stops the script if statement fails and runs ffkit.
func (in *instrumenter) checkStatus(statement *syntax.Stmt, u usage) {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		switch name := call.Args[0].Lit(); {
		case in.functions[name] != nil:
			u = usage{isCertain: in.mayReturnFFKitStatus(name)}
		case name == "wait":
			u = usage{isCertain: in.mentionsFFKit && len(call.Args) > 1}
		default:
			u = in.findCallUsage(call.Args) // a substitution in an argument does not affect the status
		}
	}
	action := "ff_check"
	for _, word := range u.unresolved {
		if in.isRepeatable(word) {
			action += " " + in.getSource(word)
		} else {
			u.isCertain = u.isCertain || in.mentionsFFKit
		}
	}
	if u.isCertain {
		action = "ff_abort"
	} else if action == "ff_check" {
		return
	}
	after := "ff_result=$?; "
	if in.dialect != posixDialect {
		after += "ff_reset_pipefail; "
	}
	in.surroundStatement(statement, "", after+"case $ff_result in 0) ;; *) "+action+";; esac; ")
}

// trackOptions makes the script's own set +e and pipefail settings override the added ones.
func (in *instrumenter) trackOptions(statement *syntax.Stmt, call *syntax.CallExpr) {
	if len(call.Args) == 0 || call.Args[0].Lit() != "set" && call.Args[0].Lit() != "setopt" {
		return
	}
	for i, word := range call.Args[1:] {
		switch option := word.Lit(); {
		case option == "--":
			return
		case strings.HasPrefix(option, "+") && strings.Contains(option, "e"), option == "errexit" && call.Args[i].Lit() == "+o":
			in.surroundStatement(statement, "ff_unchecked=1; ", "")
		case option == "pipefail":
			in.surroundStatement(statement, "ff_pipefail=; ", "")
		}
	}
}
