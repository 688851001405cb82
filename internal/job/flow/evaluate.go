package flow

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/record"
)

// evaluateExpression evaluates f for t. overrides holds the variables that t has already assigned.
func (r *run) evaluateExpression(t *task, f *expression, overrides map[string]string) (*expr.Result, error) {
	var row record.Block
	row.Data = []byte{'.'}
	for _, ref := range f.references {
		value, isOverridden := overrides[ref.variable]
		if !isOverridden {
			value = r.resolveReference(t, ref)
		}
		row.Data = f.table.AppendValue(append(row.Data, ','), []byte(value))
	}
	row.Append([]byte{'\n'})
	var fields record.Fields
	e := f.program.NewEvaluator()
	err := fields.Split(f.table, &row)
	e.Load(&row, &fields)
	if err == nil {
		_, err = e.Run(0, 1)
	}
	return &e.Results[0], f.wrapError(err)
}

func (r *run) evaluateCondition(t *task, f *expression) (bool, error) {
	result, err := r.evaluateExpression(t, f, nil)
	return err == nil && result.Bools.Values[0], err
}

func (r *run) evaluateText(t *task, f *expression, overrides map[string]string) (string, error) {
	result, err := r.evaluateExpression(t, f, overrides)
	if err != nil {
		return "", err
	}
	return string(result.Texts.Values[0]), nil
}

// renderTemplate returns the text of tmpl, or "" if it is nil. Substituted values are not expanded again.
func (r *run) renderTemplate(t *task, tmpl *template) (text string, err error) {
	for i := 0; tmpl != nil && i < len(tmpl.literals) && err == nil; i++ {
		text += tmpl.literals[i]
		if i < len(tmpl.expressions) {
			var value string
			value, err = r.evaluateText(t, tmpl.expressions[i], nil)
			text += value
		}
	}
	return text, err
}

func (r *run) resolveReference(current *task, ref reference) string {
	if ref.variable != "" {
		return r.getVariable(ref.variable)
	}
	if ref.task == nil {
		return r.getRunAttribute(current, ref.attribute)
	}
	o := r.getOutcome(ref.task)
	formatInt := func(n int64) string { return strconv.FormatInt(n, 10) }
	return map[string]string{
		"status": string(o.Status), "read": formatInt(o.Read), "written": formatInt(o.Written), "rejected": formatInt(o.Rejected), "result": o.Result,
		"error": o.formatError(), "exit": strconv.Itoa(o.ExitStatus), "seconds": fmt.Sprintf("%.3f", o.Seconds()),
	}[ref.attribute]
}

func (r *run) getRunAttribute(current *task, attribute string) string {
	var errs []string
	for _, t := range slices.Backward(slices.Collect(current.iterateAncestors())) {
		if o := r.getOutcome(t); o.Status == statusFailed {
			errs = append(errs, t.path+": "+o.formatError())
		}
	}
	runStatus := statusSucceeded
	if len(errs) > 0 {
		runStatus = statusFailed
	}
	return map[string]string{"status": string(runStatus), "errors": strings.Join(errs, "\n\n"), "name": r.getTitle(), "run": r.record.ID, "log": r.logPath}[attribute]
}
