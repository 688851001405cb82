package flow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ffkit/ffkit/internal/lazyregexp"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/record"
)

// An expression is a condition or value in a workflow. It is evaluated on a one-row table whose columns
// are the task attributes and variables that it references.
type expression struct {
	node *expr.Node
	text string
	position
	references []reference
	program    *expr.Program
	table      *record.Table
}

// A reference identifies a variable, an attribute of a task, or (if task is nil) an attribute of the run.
type reference struct {
	task      *task
	attribute string
	variable  string
}

// runPseudoTask is the name by which an expression refers to all ancestors of its task.
const runPseudoTask = "workflow"

// taskAttributes maps each attribute name, including PowerCenter's aliases, to its canonical name.
var taskAttributes = map[string]string{
	"status": "status", "read": "read", "written": "written", "rejected": "rejected", "result": "result", "error": "error", "exit": "exit", "seconds": "seconds",
	"srcsuccessrows": "read", "tgtsuccessrows": "written", "srcfailedrows": "rejected", "condition": "result", "errormsg": "error", "errorcode": "exit",
}

var runAttributes = []string{"status", "errors", "name", "run", "log"}

func (p *parser) parseExpression(n *yaml.Node) *expression {
	p.AddNodeSize(n, expressionSize)
	if p.Err() != nil {
		return &expression{}
	}
	node, err := expr.Parse(p.DecodeString(n))
	p.CheckError(n, err)
	return &expression{node: node, text: n.Value, position: p.getPosition(n)}
}

// A template is text with $$NAME and ${EXPRESSION} placeholders. literals holds the text around them, so it
// has one more element than expressions.
type template struct {
	literals    []string
	expressions []*expression
}

var placeholderPattern = lazyregexp.New(`\$\$[A-Za-z_]\w*|\$\{(?:'[^']*'|[^'}])*\}`)

func (p *parser) parseTemplate(n *yaml.Node) *template {
	text := p.DecodeString(n)
	t := &template{literals: placeholderPattern().Split(text, -1)}
	if slices.ContainsFunc(t.literals, func(text string) bool { return strings.Contains(text, "${") }) {
		p.FailAt(n, "a ${ has no }", "for those two characters themselves, write ${'${'}")
	}
	for _, placeholder := range placeholderPattern().FindAllString(text, -1) {
		placeholderNode := *n
		placeholderNode.Value = placeholder
		if placeholder[1] == '{' {
			placeholderNode.Value = placeholder[2 : len(placeholder)-1]
		}
		t.expressions = append(t.expressions, p.parseExpression(&placeholderNode))
	}
	return t
}

// isConstant reports whether t has no placeholder.
func (t *template) isConstant() bool { return len(t.expressions) == 0 }

// clone returns an unbound copy of t.
func (t *template) clone() *template {
	if t == nil {
		return nil
	}
	copied := &template{literals: t.literals}
	for _, f := range t.expressions {
		copied.expressions = append(copied.expressions, &expression{node: f.node, position: f.position})
	}
	return copied
}

// compile resolves the references of f, an expression of t, and compiles it.
func (f *expression) compile(t *task, scope expr.Scope, variables map[string]string, form expr.Form) (err error) {
	if f.node, err = scope.Expand(f.node); err != nil {
		return f.wrapError(err)
	}
	names := []string{"."}
	f.node.Walk(func(n *expr.Node) {
		if _, isVariable := variables[strings.ToUpper(n.Text)]; n.Op == expr.Param && isVariable {
			n.Op, n.Text = expr.Name, "$$"+strings.ToUpper(n.Text)
		} else if n.Op == expr.Name && slices.Contains(conditionStatuses, status(strings.ToLower(n.Text))) {
			n.Op = expr.String
		}
		if n.Op == expr.Name && !slices.Contains(names, n.Text) && err == nil {
			var r reference
			r, err = f.parseReference(t, n.Text)
			names, f.references = append(names, n.Text), append(f.references, r)
		}
	})
	if err != nil {
		return err
	}
	isStatus := func(n *expr.Node) bool {
		return n.Op == expr.Name && f.references[slices.Index(names, n.Text)-1].attribute == "status"
	}
	f.node.Walk(func(n *expr.Node) {
		for _, arg := range n.Args {
			isComparison := n.Text == "=" || n.Text == "!=" || n.Text == "IN"
			if isComparison && arg.Op == expr.String && slices.ContainsFunc(n.Args, isStatus) {
				arg.Text = strings.ToLower(arg.Text)
				if !slices.Contains(conditionStatuses, status(arg.Text)) {
					err = f.newError(fmt.Sprintf("no task has the status %q", arg.Text), "compare it with 'succeeded', 'failed' or 'skipped'")
				}
			}
		}
	})
	if err != nil {
		return err
	}
	csv := record.Layout{Delimiter: ','}
	f.table = record.NewTable(csv, csv.BuildHeader(names))
	scope.Params = t.params
	f.program, err = expr.Compile(f.table, expr.Spec{Scope: scope, Outputs: []expr.Output{{Value: f.node, As: form}}})
	return f.wrapError(err)
}

// wrapError adds the position of f to a *record.Error that has no line.
func (f *expression) wrapError(err error) error {
	if recordErr, ok := errors.AsType[*record.Error](err); ok && recordErr.Line == 0 {
		return f.newError(recordErr.Cause, recordErr.Hint)
	}
	return err
}

func (f *expression) parseReference(t *task, name string) (reference, error) {
	if variable, ok := strings.CutPrefix(name, "$$"); ok {
		return reference{variable: variable}, nil
	}
	dotIndex := strings.LastIndexByte(name, '.')
	if dotIndex < 0 {
		return reference{}, f.newError(fmt.Sprintf("%q is no attribute of a task", name),
			`write load.status, or "load-1.status" if the task's name has a dash; a parameter is $$NAME, and a string literal needs single quotes`)
	}
	owner, attribute := name[:dotIndex], strings.ToLower(name[dotIndex+1:])
	r, knownAttributes := reference{attribute: attribute}, runAttributes
	if !strings.EqualFold(owner, runPseudoTask) {
		var names []string
		for e := range t.iterateAncestors() {
			names = append(names, e.name)
			if strings.EqualFold(e.name, owner) {
				r.task = e
				break
			}
		}
		if r.task == nil {
			return r, f.newError(fmt.Sprintf("%v comes after no task %q%s", t, owner, formatSuggestion(owner, names)), "it can read only the tasks that its after: leads to")
		}
		r.attribute, knownAttributes = taskAttributes[attribute], slices.Compact(slices.Sorted(maps.Values(taskAttributes)))
	}
	if !slices.Contains(knownAttributes, r.attribute) {
		return r, f.newError(fmt.Sprintf("%s has no attribute %q%s", owner, attribute, formatSuggestion(attribute, knownAttributes)), "there are "+strings.Join(knownAttributes, ", "))
	}
	return r, nil
}
