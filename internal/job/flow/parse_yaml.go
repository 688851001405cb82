package flow

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/strictyaml"
	"github.com/ffkit/ffkit/record"
)

func newParser() *parser {
	p := new(parser)
	p.Dialect = strictyaml.Dialect{
		MaxExpandedSize: maxExpandedBytes,
		TooLargeCause:   fmt.Sprintf("with its aliases and worklets written out, the workflow is larger than the limit of %d MiB", maxExpandedBytes>>20),
		FoldKey:         strings.ToLower,
		DescribeDuplicateKey: func(key string) (cause, hint string) {
			return fmt.Sprintf("%q is there twice", key), "names ignore letter case"
		},
		DescribeUnknownKey: func(key, mappingName string, knownKeys []string) (cause, hint string) {
			return fmt.Sprintf("unknown key %q in %s%s", key, mappingName, formatSuggestion(key, knownKeys)), "the keys are " + strings.Join(knownKeys, ", ")
		},
	}
	return p
}

// loadDocument returns the root node of file, which must hold exactly one YAML document.
func (p *parser) loadDocument(file string) (*yaml.Node, error) {
	text, err := format.ReadText(file, maxFileBytes)
	if err != nil {
		return nil, err
	}
	p.AddFileSize(len(text))
	first, second, syntaxErr := strictyaml.Parse(text)
	switch {
	case syntaxErr != nil:
		hint := "indent with spaces, and put a script or a condition that has quotes, colons or braces on its own lines after |"
		if !utf8.Valid(text) {
			hint = "save the file as UTF-8"
		}
		return nil, position{file, syntaxErr.FindLine()}.newError(syntaxErr.Cause, hint)
	case first == nil:
		return nil, position{file, 0}.newError("is empty", "a workflow is tasks:, and under that a name and run: for each")
	case second != nil && second.Content[0].Tag != "!!null":
		return nil, position{file, second.Line}.newError("a second document starts here", "a file contains one workflow")
	}
	return first.Content[0], nil
}

// formatSuggestion returns a "did you mean" suffix for a message, or "" if no candidate is close to word.
func formatSuggestion(word string, candidates []string) string {
	if nearest := record.FindClosestMatch(word, candidates); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}
