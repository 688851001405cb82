package expr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// ParamsVariable is the environment variable in which a workflow lists the environment variables that its
// commands expose as $$NAME. This package does not read it.
const ParamsVariable = "FF_PARAMS"

// Params maps upper-case parameter names to the values of $$NAME.
type Params map[string]string

// Set parses and stores NAME=VALUE. The $$ prefix is optional.
func (p Params) Set(text string) error {
	name, value, ok := splitParam(text)
	if !ok {
		return &record.Error{Cause: "expected NAME=VALUE", Usage: true}
	}
	p[name] = value
	return nil
}

func splitParam(text string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(text, "=")
	name = strings.TrimLeft(strings.TrimSpace(name), "$")
	return strings.ToUpper(name), value, ok && name != "" && measureName(name) == len(name)
}

// A Section identifies the section of a parameter file that a run reads in addition to [Global].
type Section struct {
	Workflow string
	Task     string // WORKLET.TASK for a task inside a worklet
	Folder   string // the PowerCenter repository folder; empty matches any
}

// ParseSection parses folder.WF:workflow.WT:worklet.ST:task, in which only the workflow is required.
func ParseSection(text string) (s Section) {
	text = strings.ToUpper(strings.Trim(text, "[] \t"))
	if folder, rest, ok := strings.Cut(text, "WF:"); ok {
		s.Folder, text = strings.TrimSuffix(folder, "."), rest
	}
	s.Workflow, s.Task, _ = strings.Cut(strings.ReplaceAll(text, ".WT:", ".ST:"), ".ST:")
	s.Task = strings.ReplaceAll(s.Task, ".ST:", ".")
	return s
}

// globalSpecificity is the specificity of [Global], and of the lines before the first section.
const globalSpecificity = 1

// computeSpecificity returns how specific s is, or zero if s does not apply to target.
func (s Section) computeSpecificity(target Section) int {
	switch {
	case s == Section{Workflow: "GLOBAL"}:
		return globalSpecificity
	case !strings.EqualFold(s.Workflow, target.Workflow), s.Folder != "" && target.Folder != "" && !strings.EqualFold(s.Folder, target.Folder):
		return 0
	case s.Task == "":
		return globalSpecificity + 1
	case strings.HasPrefix(strings.ToUpper(target.Task)+".", s.Task+"."):
		return globalSpecificity + 2 + strings.Count(s.Task, ".")
	}
	return 0
}

func isSectionHeader(line string) bool {
	return strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]")
}

// IsDefinedIn reports whether the parameter file text has section s, or an enclosing one other than [Global].
func (s Section) IsDefinedIn(text string) bool {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if isSectionHeader(line) {
			if heading := ParseSection(line); heading == s || heading.computeSpecificity(s) > globalSpecificity {
				return true
			}
		}
	}
	return false
}

// Read parses text, the contents of a parameter file. The most specific section that applies to target takes
// precedence. $NAME is a PowerCenter session parameter, and never overrides $$NAME.
func (p Params) Read(file, text string, target Section) error {
	type rank struct {
		doubleDollar, depth int
		folder              string
		conflict            error // set if a section of another folder has the same rank and another value
	}
	ranks, specificity, folder := map[string]rank{}, globalSpecificity, ""
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		switch {
		case line == "" || strings.ContainsAny(line[:1], "#;") || strings.HasPrefix(line, "--") || strings.HasPrefix(line, "//"):
		case isSectionHeader(line):
			section := ParseSection(line)
			specificity, folder = section.computeSpecificity(target), section.Folder
		default:
			name, value, ok := splitParam(line)
			if !ok {
				return &record.Error{File: file, Line: int64(i + 1), Cause: "expected $$NAME=VALUE or [SECTION]", Hint: "start a comment with #", Usage: true}
			}
			current, best := rank{doubleDollar: boolToInt(line[0] != '$' || line[1] == '$'), depth: specificity, folder: folder}, ranks[name]
			order := cmp.Or(current.doubleDollar-best.doubleDollar, current.depth-best.depth)
			if specificity == 0 || order < 0 {
				continue
			}
			value = strings.TrimSpace(value)
			if order == 0 {
				current.conflict = best.conflict
			}
			if order == 0 && folder != best.folder && folder != "" && best.folder != "" && value != p[name] {
				current.conflict = &record.Error{
					File: file, Line: int64(i + 1), Cause: fmt.Sprintf("parameter %s has different values in the folders %s and %s", name, best.folder, folder),
					Hint: "remove one section, or name the folder, as in " + option.ParamSection.WithValue("FOLDER.WF:WORKFLOW"), Usage: true,
				}
			}
			p[name], ranks[name] = value, current
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ranks)) {
		if ranks[name].conflict != nil {
			return ranks[name].conflict
		}
	}
	return nil
}

func (p Params) lookUp(n *Node) (string, error) {
	value, ok := p[strings.ToUpper(n.Text)]
	if !ok {
		hint := fmt.Sprintf("give it with %s, or in the [Global] section of a %s", option.Param.WithValue(n.Text+"=VALUE"), option.ParamFile)
		return "", newUnknownNameError(n, "parameter", slices.Sorted(maps.Keys(p)), hint)
	}
	return value, nil
}
