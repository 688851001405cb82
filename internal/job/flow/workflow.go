// Package flow runs workflows: graphs of tasks with dependencies and conditions.
package flow

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/internal/strictyaml"
)

// A Workflow is a file of tasks, or one script.
type Workflow struct {
	Name string

	file        string
	dir         string // the scripts' working directory; empty means the current one
	maxJobs     int
	gracePeriod time.Duration
	maxLogCount int
	params      []setting
	variables   []setting
	mail        mailServer
	tasks       []*task
}

// A setting is a parameter or a variable that a workflow declares.
type setting struct {
	name, value  string
	isRequired   bool // a parameter with no default
	isPersistent bool
	position
}

// A taskKind is the type of a task.
type taskKind string

const (
	pipelineTask   taskKind = "pipeline"
	commandTask    taskKind = "command"
	emailTask      taskKind = "email"
	decisionTask   taskKind = "decision"
	assignmentTask taskKind = "assignment"
	timerTask      taskKind = "timer"
	controlTask    taskKind = "control"
	waitTask       taskKind = "wait"
	raiseTask      taskKind = "raise"
	workletTask    taskKind = "worklet"
)

type task struct {
	name string
	path string // name, prefixed by the names of the enclosing worklet tasks
	kind taskKind
	position

	links        []link
	predecessors []*task
	condition    *expression
	retries      int
	retryDelay   time.Duration
	timeout      time.Duration

	// The kind determines which of these fields are set.
	source      string // the text of script
	script      job.Script
	dir         string
	capture     string
	email       email
	decision    *expression
	assignments []assignment
	text        *template // a timer's time, a control task's message, or a wait task's file name
	action      string    // a control task's fail, stop or abort
	event       string
	deletesFile bool // delete the awaited file when it appears
	worklet     *Workflow

	params map[string]string // keyed by upper-case name
}

type link struct {
	name string
	position
}

type assignment struct {
	name  string
	value *expression
}

// A position is a line of a workflow file.
type position struct {
	file string
	line int
}

func (p position) newError(cause, hint string) error {
	return strictyaml.NewError(p.file, p.line, cause, hint)
}

// NewScriptWorkflow returns a workflow whose only task runs the script text.
func NewScriptWorkflow(text string) (*Workflow, error) {
	script, err := job.Parse("-c", text)
	w := newWorkflow("")
	w.Name = "script"
	w.tasks = []*task{{name: "script", path: "script", kind: pipelineTask, source: text, script: script, retryDelay: defaultRetryDelay}}
	return w, err
}

const defaultRetryDelay = time.Second

func newWorkflow(file string) *Workflow {
	name := filepath.Base(file)
	return &Workflow{Name: name[:len(name)-len(filepath.Ext(name))], file: file, maxJobs: 4, gracePeriod: 10 * time.Second, maxLogCount: 30}
}

// listAllTasks returns the tasks of w, with each worklet's tasks after the task that runs it.
func (w *Workflow) listAllTasks() (tasks []*task) {
	for _, t := range w.tasks {
		tasks = append(tasks, t)
		if t.worklet != nil {
			tasks = append(tasks, t.worklet.listAllTasks()...)
		}
	}
	return tasks
}

// listWorkflows returns w and all its worklets.
func (w *Workflow) listWorkflows() []*Workflow {
	workflows := []*Workflow{w}
	for _, t := range w.listAllTasks() {
		if t.worklet != nil {
			workflows = append(workflows, t.worklet)
		}
	}
	return workflows
}

func (t *task) runsScript() bool { return t.kind == pipelineTask || t.kind == commandTask }

func (t *task) String() string { return fmt.Sprintf("task %q", t.path) }
