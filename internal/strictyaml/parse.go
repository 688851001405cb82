// Package strictyaml maps YAML nodes to Go values. It rejects unknown and duplicate keys, limits alias
// expansion, and reports each error with its file and line.
package strictyaml

import (
	"bytes"
	"io"
	"sort"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/ffkit/ffkit/internal/lazyregexp"
)

// Parse returns the first two document nodes of text; a missing document is nil. The second lets the
// caller reject a file with several documents.
func Parse(text []byte) (first, second *yaml.Node, syntaxErr *SyntaxError) {
	documents, err := decodeDocuments(text)
	if err != nil {
		return nil, nil, newSyntaxError(text, err)
	}
	if documents[0] != nil && bytes.ContainsRune(text, '!') {
		markBareTags(documents[0], lineBreakPattern().Split(string(text), -1))
	}
	return documents[0], documents[1], nil
}

func decodeDocuments(text []byte) (documents [2]*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for i := range documents {
		document := new(yaml.Node)
		if err := decoder.Decode(document); err == io.EOF {
			break
		} else if err != nil {
			return documents, err
		}
		documents[i] = document
	}
	return documents, nil
}

var lineBreakPattern = lazyregexp.New("\r\n|[\n\r\u0085\u2028\u2029]") // every line break that YAML counts

// markBareTags sets yaml.TaggedStyle on each scalar that starts with a bare "!". The yaml package drops
// that tag, which would silently remove the negation from a script such as "! grep x".
func markBareTags(root *yaml.Node, lines []string) {
	lineNumber := 0
	var lineRunes []rune
	var markNode func(n *yaml.Node)
	markNode = func(n *yaml.Node) {
		if n.Line != lineNumber && n.Line >= 1 && n.Line <= len(lines) {
			lineNumber, lineRunes = n.Line, []rune(lines[n.Line-1])
		}
		if n.Kind == yaml.ScalarNode && n.Column >= 1 && n.Column <= len(lineRunes) && lineRunes[n.Column-1] == '!' {
			n.Style |= yaml.TaggedStyle
		}
		for _, child := range n.Content {
			markNode(child)
		}
	}
	markNode(root)
}

// A SyntaxError reports text that is not valid YAML.
type SyntaxError struct {
	// ReportedLine is the line that the yaml package names. It is often 0, or the first line of the
	// enclosing mapping; see FindLine.
	ReportedLine int
	Cause        string

	text []byte
	err  error
}

// errorPrefixPattern extracts the line from a syntax error, which the yaml package offers only as text.
var errorPrefixPattern = lazyregexp.New(`^yaml: (?:line (\d+): )?`)

func newSyntaxError(text []byte, err error) *SyntaxError {
	e := &SyntaxError{Cause: err.Error(), text: text, err: err}
	if match := errorPrefixPattern().FindStringSubmatch(e.Cause); match != nil {
		e.ReportedLine, _ = strconv.Atoi(match[1]) // 0 if no line is named
		e.Cause = e.Cause[len(match[0]):]
	}
	return e
}

func (e *SyntaxError) Error() string { return e.err.Error() }

// FindLine returns the line that causes the error: the last line of the shortest prefix of the text that
// fails in the same way.
func (e *SyntaxError) FindLine() int {
	lines := bytes.SplitAfter(e.text, []byte{'\n'})
	minLine := max(e.ReportedLine, 1)
	return minLine + sort.Search(len(lines)-minLine, func(extraLines int) bool {
		_, err := decodeDocuments(bytes.Join(lines[:minLine+extraLines], nil))
		return err != nil && err.Error() == e.err.Error()
	})
}
