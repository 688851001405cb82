package flow

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/internal/strictyaml"
)

func (p *parser) parseTask(key, body *yaml.Node, prefix string) *task {
	t := &task{name: p.parseName(key, taskNamePattern()), position: p.getPosition(key), retryDelay: defaultRetryDelay}
	t.path = prefix + t.name
	p.taskCount++
	if p.taskCount > maxTasks {
		p.FailAt(key, fmt.Sprintf("there are more than %d tasks", maxTasks), "")
	} else if strings.EqualFold(t.name, runPseudoTask) {
		p.FailAt(key, "a task cannot be called "+runPseudoTask, "conditions use that name for the tasks before them")
	}
	kindSpecificKeys := map[string]*yaml.Node{}
	trackKey := func(name string, decode func(*yaml.Node)) func(*yaml.Node) {
		return func(n *yaml.Node) {
			kindSpecificKeys[name] = n
			decode(n)
		}
	}
	fields := strictyaml.Fields{
		"after": func(n *yaml.Node) {
			for _, item := range p.DecodeList(n) {
				t.links = append(t.links, link{p.DecodeString(item), p.getPosition(item)})
			}
		},
		"when":        func(n *yaml.Node) { t.condition = p.parseExpression(n) },
		"description": func(*yaml.Node) {},
		"retries":     func(n *yaml.Node) { t.retries = p.DecodeInt(n, 0) },
		"retry-wait":  func(n *yaml.Node) { t.retryDelay = p.DecodeDuration(n) },
		"timeout":     func(n *yaml.Node) { t.timeout = p.DecodeDuration(n) },
		"dir":         trackKey("dir", func(n *yaml.Node) { t.dir = p.parsePath(n) }),
		"capture":     trackKey("capture", func(n *yaml.Node) { t.capture = p.parseName(n, variableNamePattern()) }),
		"message":     trackKey("message", func(n *yaml.Node) { t.text = p.parseTemplate(n) }),
	}
	for name, k := range map[string]taskKind{
		"run": pipelineTask, "command": commandTask, "email": emailTask, "decision": decisionTask, "assign": assignmentTask,
		"timer": timerTask, "control": controlTask, "wait": waitTask, "raise": raiseTask, "worklet": workletTask,
	} {
		fields[name] = func(n *yaml.Node) {
			if t.kind != "" {
				p.FailAt(n, fmt.Sprintf("%v has two types: %s and %s", t, t.kind, k), "make two tasks of it")
			}
			t.kind = k
			p.parseAction(t, n)
		}
	}
	p.DecodeFields(body, t.String(), fields)
	if t.kind == "" {
		p.FailAt(key, t.String()+" does nothing", "give it one of run, command, email, decision, assign, timer, control, wait, raise and worklet")
	}
	for name, n := range kindSpecificKeys {
		if isApplicable := t.runsScript() && name != "message" || t.kind == controlTask && name == "message"; !isApplicable {
			p.FailAt(n, fmt.Sprintf("%s means nothing in a task of the type %s", name, t.kind), "")
		}
	}
	return t
}

// parseAction parses n, the value of the key that determines the kind of t.
func (p *parser) parseAction(t *task, n *yaml.Node) {
	var err error
	switch t.kind {
	case pipelineTask, commandTask:
		p.parseScript(t, n)
	case emailTask:
		p.DecodeFields(n, "an email", t.email.buildFields(p))
		if len(t.email.to) == 0 || t.email.subject == nil {
			p.FailAt(n, "an email needs to and subject", "")
		}
	case decisionTask:
		t.decision = p.parseExpression(n)
	case assignmentTask:
		p.DecodeEntries(n, "assign", func(key, value *yaml.Node) {
			t.assignments = append(t.assignments, assignment{p.parseName(key, variableNamePattern()), p.parseExpression(value)})
		})
	case timerTask:
		t.text = p.parseTemplate(n)
		if t.text.isConstant() {
			_, err = parseTimerDeadline(n.Value, time.Now(), time.Now())
		}
	case controlTask:
		t.action = strings.ToLower(p.DecodeString(n))
		if !slices.Contains([]string{"fail", "stop", "abort"}, t.action) {
			p.FailAt(n, "expected fail, stop or abort", "")
		}
	case waitTask:
		p.DecodeFields(n, "wait", strictyaml.Fields{
			"event":  func(n *yaml.Node) { t.event = strings.ToLower(p.parseName(n, taskNamePattern())) },
			"file":   func(n *yaml.Node) { t.text = p.parseTemplate(n) },
			"delete": func(n *yaml.Node) { t.deletesFile = p.DecodeBool(n) },
		})
		if (t.event == "") == (t.text == nil) {
			p.FailAt(n, "wait for either a file or an event", "as in wait: {file: ready.flag}")
		} else if t.deletesFile && t.event != "" {
			p.FailAt(n, "delete means nothing in a wait for an event", "")
		}
	case raiseTask:
		t.event = strings.ToLower(p.parseName(n, taskNamePattern()))
	case workletTask:
		var info os.FileInfo
		file := p.parsePath(n)
		info, err = os.Stat(file)
		if err == nil && slices.ContainsFunc(p.openFiles, func(openFile os.FileInfo) bool { return os.SameFile(openFile, info) }) {
			p.FailAt(n, "the worklets form a cycle: "+file+" runs itself", "")
		} else if err == nil && !info.Mode().IsRegular() {
			p.FailAt(n, file+" is no file of a workflow", "")
		} else if err == nil {
			t.worklet = p.parseWorkflow(file, t.path+"/")
		}
	}
	p.CheckError(n, err)
}

// parseScript parses n, a string or a list of commands, as the script of t.
func (p *parser) parseScript(t *task, n *yaml.Node) {
	var source strings.Builder
	var fileLines []int // the workflow file's line number for each line of the script
	for _, item := range p.DecodeList(n) {
		if p.Err() != nil {
			return
		}
		text := p.DecodeString(item)
		source.WriteString(text + "\n")
		for i := range strings.Count(text, "\n") + 1 {
			line := item.Line
			if item.Style&yaml.LiteralStyle != 0 {
				line += 1 + i
			}
			fileLines = append(fileLines, line)
		}
	}
	var err error
	t.source = source.String()
	t.script, err = job.Parse("the script", t.source)
	if syntaxErr, ok := errors.AsType[*job.SyntaxError](err); ok {
		line := fileLines[min(syntaxErr.Line, len(fileLines))-1]
		err = position{p.File, line}.newError("in the script: "+syntaxErr.Cause, syntaxErr.Hint)
	}
	p.CheckError(n, err)
}
