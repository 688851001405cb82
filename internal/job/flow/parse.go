package flow

import (
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/ffkit/ffkit/internal/strictyaml"
)

// Limits on a workflow.
const (
	maxFileBytes = 4 << 20
	maxTasks     = 10_000 // including the tasks of its worklets

	// Aliases and worklets can expand a small file to a very large workflow.
	maxExpandedBytes = 16 << 20
	expressionSize   = 256 // bytes that one expression adds to the expanded size
)

// A parser reads a workflow and its worklets. It keeps its first error.
type parser struct {
	strictyaml.Decoder
	openFiles []os.FileInfo // the stack of files being parsed, to detect worklet cycles
	taskCount int
}

// Load parses the workflow in file and its worklets, and validates the links between tasks.
func Load(file string) (*Workflow, error) {
	p := newParser()
	w := p.parseWorkflow(file, "")
	return w, p.Err()
}

func (p *parser) getPosition(n *yaml.Node) position { return position{p.File, n.Line} }

func (p *parser) parseWorkflow(file, prefix string) *Workflow {
	w := newWorkflow(file)
	root, err := p.loadDocument(file)
	if err != nil {
		p.SetError(err)
		return w
	}
	info, _ := os.Stat(file)
	defer func(parentFile string) { p.File, p.openFiles = parentFile, p.openFiles[:len(p.openFiles)-1] }(p.File)
	p.File, p.openFiles = file, append(p.openFiles, info)
	p.DecodeFields(root, "a workflow", strictyaml.Fields{
		"name":        func(n *yaml.Node) { w.Name = p.parseName(n, taskNamePattern()) },
		"description": func(*yaml.Node) {},
		"dir":         func(n *yaml.Node) { w.dir = p.parsePath(n) },
		"jobs":        func(n *yaml.Node) { w.maxJobs = p.DecodeInt(n, 1) },
		"grace":       func(n *yaml.Node) { w.gracePeriod = p.DecodeDuration(n) },
		"keep-logs":   func(n *yaml.Node) { w.maxLogCount = p.DecodeInt(n, 1) },
		"mail":        func(n *yaml.Node) { p.DecodeFields(n, "mail", w.mail.buildFields(p)) },
		"params":      func(n *yaml.Node) { w.params = p.parseSettings(n, false) },
		"variables":   func(n *yaml.Node) { w.variables = p.parseSettings(n, true) },
		"tasks": func(n *yaml.Node) {
			p.DecodeEntries(n, "tasks", func(key, value *yaml.Node) { w.tasks = append(w.tasks, p.parseTask(key, value, prefix)) })
		},
	})
	if len(w.tasks) == 0 {
		p.FailAt(root, "there is no task", "write tasks:, and under that a name and run: for each")
	}
	if p.Err() == nil {
		p.SetError(w.resolveLinks())
	}
	return w
}

func (p *parser) parseSettings(n *yaml.Node, areVariables bool) (settings []setting) {
	p.DecodeEntries(n, "a list of names and values", func(key, value *yaml.Node) {
		s := setting{name: p.parseName(key, variableNamePattern()), position: p.getPosition(key)}
		if areVariables && value.Kind == yaml.MappingNode {
			p.DecodeFields(value, "a variable", strictyaml.Fields{
				"value":   func(n *yaml.Node) { s.value = p.DecodeString(n) },
				"persist": func(n *yaml.Node) { s.isPersistent = p.DecodeBool(n) },
			})
		} else {
			s.value, s.isRequired = p.DecodeString(value), !areVariables && value.Tag == "!!null"
		}
		settings = append(settings, s)
	})
	return settings
}
