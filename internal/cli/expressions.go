package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/ops/expr"
)

// ExpressionHelp is the help paragraph on expressions.
const ExpressionHelp = `Expressions use PowerCenter's syntax: 'text' in single quotes, "Order Date" for a column
name with special characters, and $$NAME for a parameter. Decimal arithmetic is exact.
Text in arithmetic, division by zero and an invalid date make a bad row.
--list-functions lists the functions.`

// maxDefinitionFileSize limits a file of parameters or functions, in bytes.
const maxDefinitionFileSize = 4 << 20

type expressionFlags struct {
	params                    expr.Params
	paramFiles, functionFiles []string
	section                   string
	listFunctions             bool
}

func (f *expressionFlags) defineFlags(set *pflag.FlagSet) {
	f.params = expr.Params{}
	set.Func("param", "set the parameter $$NAME, as `NAME=VALUE`; may be repeated", f.params.Set)
	set.Func("param-file", "read parameters from `FILE`; --param overrides them", newAppendSetter(&f.paramFiles))
	set.StringVar(&f.section, "param-section", "", "read the section `NAME` of --param-file, in addition to [Global]")
	set.Func("functions", "read user-defined functions from `FILE`; may be repeated", newAppendSetter(&f.functionFiles))
	set.BoolVar(&f.listFunctions, "list-functions", false, "list the built-in functions")
}

func newAppendSetter(list *[]string) func(string) error {
	return func(text string) error {
		*list = append(*list, text)
		return nil
	}
}

// LoadScope returns the parameters and user-defined functions from the environment and the flags.
func (s *Session) LoadScope() (expr.Scope, error) {
	f := &s.flags.expressions
	scope := expr.Scope{Params: expr.Params{}, MaxValue: s.MaxRecord(), Now: time.Now()}
	for name := range strings.FieldsSeq(os.Getenv(expr.ParamsVariable)) {
		scope.Params[strings.ToUpper(name)] = os.Getenv(name)
	}
	section := expr.ParseSection(f.section)
	found := f.section == ""
	err := cmp.Or(s.RequireFlag("param-file", "param-section"), readDefinitionFiles(f.paramFiles, func(file, text string) error {
		found = found || section.IsDefinedIn(text)
		return scope.Params.Read(file, text, section)
	}))
	if err == nil && !found {
		err = NewUsageError(fmt.Sprintf("no --param-file has the section %q", f.section), "name it as the file does, as in folder.WF:workflow")
	}
	maps.Copy(scope.Params, f.params)
	if err == nil {
		scope.Functions, err = LoadFunctions(f.functionFiles)
	}
	return scope, err
}

// LoadFunctions reads files of user-defined functions.
func LoadFunctions(files []string) (*expr.Library, error) {
	library := new(expr.Library)
	if err := readDefinitionFiles(files, library.Read); err != nil {
		return nil, err
	}
	return library, library.CheckRecursion()
}

// readDefinitionFiles calls parse with the name and the text of each file, and stops at the first error.
func readDefinitionFiles(files []string, parse func(file, text string) error) error {
	for _, file := range files {
		text, err := format.ReadText(file, maxDefinitionFileSize)
		if err == nil {
			err = parse(file, string(text))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ParseAssignments parses the NAME = EXPRESSION values of a flag such as -e.
func ParseAssignments(texts []string) (assignments []expr.Assignment, err error) {
	for _, text := range texts {
		a, err := expr.ParseAssignment(text)
		if err != nil {
			return nil, err
		}
		assignments = append(assignments, a)
	}
	return assignments, nil
}

func formatFunctionList() string {
	var text strings.Builder
	for _, family := range expr.Families() {
		fmt.Fprintf(&text, "%s:\n", family.Title)
		for _, f := range family.Functions {
			fmt.Fprintf(&text, "  %s\n      %s\n", f.Signature(), f.Description)
		}
		text.WriteString("\n")
	}
	return strings.TrimSuffix(text.String(), "\n")
}
