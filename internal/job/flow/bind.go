package flow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/internal/lazyregexp"
	"github.com/ffkit/ffkit/ops/expr"
)

// A ParamFile is the name and content of a parameter file.
type ParamFile struct{ Name, Text string }

// Inputs are the values that a run receives from outside its workflow file.
type Inputs struct {
	Params     map[string]string // keyed by name, in the letter case that the user typed
	ParamFiles []ParamFile
	Scope      expr.Scope // its Params are replaced for each task
}

// AddParamFile reads the parameter file name and appends it to ParamFiles.
func (in *Inputs) AddParamFile(name string) error {
	text, err := format.ReadText(name, maxFileBytes)
	in.ParamFiles = append(in.ParamFiles, ParamFile{name, string(text)})
	return err
}

// A plan is a workflow whose expressions have been compiled against its inputs.
type plan struct {
	*Workflow
	// variables holds the initial values, keyed by upper-case name.
	variables       map[string]string
	persistentNames []string // upper case
	// declaredNames are the names of parameters and variables in their original letter case.
	declaredNames map[string]bool
	raisers       map[string][]*task // the raise tasks of each event
	// parents maps each task of a worklet to the task that runs the worklet.
	parents map[*task]*task
}

var paramLinePattern = lazyregexp.New(`(?m)^[ \t]*\$*([A-Za-z_]\w*)[ \t]*=`)

// newPlan validates everything that depends on in. persistedValues holds the persistent variables from earlier runs.
func newPlan(w *Workflow, in Inputs, persistedValues map[string]string) (*plan, error) {
	p := &plan{Workflow: w, variables: map[string]string{}, declaredNames: map[string]bool{}, raisers: map[string][]*task{}, parents: map[*task]*task{}}
	for name := range in.Params {
		p.declaredNames[name] = true
	}
	for _, file := range in.ParamFiles {
		for _, match := range paramLinePattern().FindAllStringSubmatch(file.Text, -1) {
			p.declaredNames[match[1]] = true
		}
	}
	params, err := in.resolveParams(w, "")
	if err != nil {
		return nil, err
	}
	p.declareVariables(persistedValues, params)
	if err := p.bindWorkflow(w, in, map[string]string{}, &Workflow{}); err != nil {
		return nil, err
	}
	return p, p.checkEvents()
}

// resolveParams returns the parameters of the task at taskPath. The most specific section of the parameter
// files wins, and --param overrides the files.
func (in Inputs) resolveParams(w *Workflow, taskPath string) (expr.Params, error) {
	params := expr.Params{}
	for _, file := range in.ParamFiles {
		if err := params.Read(file.Name, file.Text, expr.Section{Workflow: w.Name, Task: strings.ReplaceAll(taskPath, "/", ".")}); err != nil {
			return nil, err
		}
	}
	for name, value := range in.Params {
		params[strings.ToUpper(name)] = value
	}
	return params, nil
}

func (p *plan) declareVariables(persistedValues, params map[string]string) {
	declareVariable := func(name, value string) string {
		key := strings.ToUpper(name)
		p.declaredNames[name], p.variables[key] = true, cmp.Or(p.variables[key], value)
		return key
	}
	for _, w := range p.listWorkflows() {
		for _, s := range w.variables {
			if key := declareVariable(s.name, s.value); s.isPersistent {
				p.persistentNames = append(p.persistentNames, key)
			}
		}
	}
	for _, t := range p.listAllTasks() {
		if t.capture != "" {
			declareVariable(t.capture, "")
		}
		for _, a := range t.assignments {
			declareVariable(a.name, "")
		}
	}
	for _, w := range p.listWorkflows() {
		for _, s := range w.params {
			if _, assigned := p.variables[strings.ToUpper(s.name)]; assigned {
				declareVariable(s.name, s.value)
			}
		}
	}
	for key := range p.variables {
		if value, ok := params[key]; ok {
			p.variables[key] = value
		} else if value, ok := persistedValues[key]; ok && slices.Contains(p.persistentNames, key) {
			p.variables[key] = value
		}
	}
}

// bindWorkflow sets the parameters of the tasks of w and compiles their expressions. w inherits its
// directory and mail settings from parent.
func (p *plan) bindWorkflow(w *Workflow, in Inputs, defaults map[string]string, parent *Workflow) error {
	w.dir = cmp.Or(w.dir, parent.dir)
	w.mail = w.mail.withDefaults(parent.mail)
	defaults = maps.Clone(defaults)
	for _, s := range w.params {
		_, inherited := defaults[strings.ToUpper(s.name)]
		p.declaredNames[s.name] = true
		if !s.isRequired && !inherited {
			defaults[strings.ToUpper(s.name)] = s.value
		}
	}
	for _, t := range w.tasks {
		params, err := in.resolveParams(p.Workflow, t.path)
		if err != nil {
			return err
		}
		t.dir, t.params = cmp.Or(t.dir, w.dir), maps.Clone(defaults)
		maps.Copy(t.params, params)
		if err := cmp.Or(p.checkParams(t, w, in), p.bindTask(t, w, in.Scope)); err != nil {
			return err
		}
		if t.kind == raiseTask {
			p.raisers[t.event] = append(p.raisers[t.event], t)
		} else if t.worklet != nil {
			for _, child := range t.worklet.tasks {
				p.parents[child] = t
			}
			if err := p.bindWorkflow(t.worklet, in, t.params, w); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkParams returns an error if t, a task of w, lacks a value for a parameter, or if its script has a
// $$NAME that the shell would expand to its PID.
func (p *plan) checkParams(t *task, w *Workflow, in Inputs) error {
	isDefined := func(name string) bool {
		_, isParam := t.params[strings.ToUpper(name)]
		_, isVariable := p.variables[strings.ToUpper(name)]
		return isParam || isVariable
	}
	for _, s := range w.params {
		if _, params := t.params[strings.ToUpper(s.name)]; params || w != p.Workflow && isDefined(s.name) {
			continue
		}
		hint := fmt.Sprintf("give it with --param %s=VALUE, or in a --param-file", s.name)
		if t == w.tasks[0] && !in.isSetForAnyTask(p.Workflow, w, s.name) {
			return s.newError(fmt.Sprintf("the parameter %s has no value", s.name), hint)
		}
		if !isDefined(s.name) && slices.ContainsFunc(t.listShellVariables(), func(name string) bool { return strings.EqualFold(name, s.name) }) {
			return t.newError(fmt.Sprintf("the parameter %s has no value in %v", s.name, t), hint)
		}
	}
	for _, name := range job.FindNamesAfterPID(t.source) {
		if isDefined(name) {
			return t.newError(fmt.Sprintf("in the script of %v, the shell would take $$%s for its process number", t, name),
				fmt.Sprintf(`write "$%s", or put an expression that reads $$%[1]s in single quotes`, name))
		}
	}
	return nil
}

// isSetForAnyTask reports whether the parameter name has a value for any task of w.
func (in Inputs) isSetForAnyTask(root, w *Workflow, name string) bool {
	return slices.ContainsFunc(w.listAllTasks(), func(t *task) bool {
		params, _ := in.resolveParams(root, t.path)
		_, ok := params[strings.ToUpper(name)]
		return ok
	})
}

func (p *plan) bindTask(t *task, w *Workflow, scope expr.Scope) (err error) {
	compileExpression := func(f *expression, form expr.Form) {
		if f != nil && err == nil {
			err = f.compile(t, scope, p.variables, form)
		}
	}
	compileExpression(t.condition, expr.AsBool)
	compileExpression(t.decision, expr.AsBool)
	for _, a := range t.assignments {
		compileExpression(a.value, expr.AsText)
	}
	templates := []*template{t.text}
	if t.kind == emailTask {
		t.email.mailServer = t.email.withDefaults(w.mail)
		if t.email.server == nil || t.email.from == nil {
			return t.newError(t.String()+" needs a server and a sender", "give them as mail: {server: HOST:PORT, from: ADDRESS} at the top")
		}
		templates = t.email.listTemplates()
	}
	for _, tmpl := range templates {
		for i := 0; tmpl != nil && i < len(tmpl.expressions); i++ {
			compileExpression(tmpl.expressions[i], expr.AsText)
		}
	}
	return err
}
