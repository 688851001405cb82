package expr

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ffkit/ffkit/record"
)

// An Op is the kind of a Node.
type Op uint8

// The node kinds. Each comment describes the node's Text.
const (
	Number   Op = iota // the literal's digits
	String             // the literal's value
	Name               // the name of a column, variable or function argument
	Param              // the parameter's name, without $$
	Call               // the upper-case function name; TRUE, FALSE, NULL and SYSDATE are calls
	UserCall           // the name after :UDF.
	Operator           // a unary or binary operator; <> and ^= are normalized to !=
)

// A Node is a node of an expression's syntax tree.
type Node struct {
	Op   Op
	Text string
	Args []*Node

	position
}

// An Assignment binds a name to an expression.
type Assignment struct {
	Name  string
	Value *Node
}

// A document is the source text of one or more expressions.
type document struct {
	file, text string // file is empty if the text did not come from a file
}

// A position is the start of a node or token in a document. The zero value means unknown.
type position struct {
	doc    *document
	offset int
}

// newError returns a usage error that shows the source line with a caret at p.
func (p position) newError(cause, hint string) *record.Error {
	recordErr := &record.Error{Cause: cause, Hint: hint, Usage: true}
	if p.doc == nil {
		return recordErr
	}
	const maxContext = 60
	before, after := p.doc.text[:p.offset], p.doc.text[p.offset:]
	if p.doc.file != "" {
		recordErr.File, recordErr.Line = p.doc.file, int64(1+strings.Count(before, "\n"))
	}
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after, _, _ = strings.Cut(after, "\n")
	if len(before) > maxContext {
		before = "..." + strings.ToValidUTF8(before[len(before)-maxContext:], "")
	}
	if len(after) > maxContext {
		after = strings.ToValidUTF8(after[:maxContext], "") + "..."
	}
	line := strings.Map(func(r rune) rune { return max(r, ' ') }, before+after)
	recordErr.Cause += fmt.Sprintf("\n  %s\n  %*s^", line, utf8.RuneCountInString(before), "")
	return recordErr
}

// derive returns a new node with the position of n.
func (n *Node) derive(op Op, text string, args ...*Node) *Node {
	return &Node{Op: op, Text: text, Args: args, position: n.position}
}

func (n *Node) matches(op Op, text string) bool { return n.Op == op && n.Text == text }

// Walk calls visit for n and its descendants in pre-order.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, arg := range n.Args {
		arg.Walk(visit)
	}
}

// String returns the canonical text of n, which parses to the same tree.
//
// The output must not change: it is written to stored totals and compared with them on later runs.
// TestNodeStringIsStable pins it.
func (n *Node) String() string {
	var text strings.Builder
	n.writeText(&text)
	return text.String()
}

func (n *Node) writeText(dst *strings.Builder) {
	writeQuoted := func(quote string) { dst.WriteString(quote + strings.ReplaceAll(n.Text, quote, quote+quote) + quote) }
	prefix, separator := "(", ", "
	switch n.Op {
	case Number:
		dst.WriteString(n.Text)
		return
	case String:
		writeQuoted("'")
		return
	case Name:
		writeQuoted(`"`)
		return
	case Param:
		dst.WriteString("$$" + n.Text)
		return
	case Call:
		prefix = n.Text + "("
		if len(n.Args) == 0 && slices.Contains(keywordFunctions, n.Text) {
			dst.WriteString(n.Text)
			return
		}
	case UserCall:
		prefix = ":UDF." + n.Text + "("
	case Operator:
		separator = " " + n.Text + " "
		if len(n.Args) == 1 {
			prefix += n.Text + " "
		}
	}
	dst.WriteString(prefix)
	for i, arg := range n.Args {
		if i > 0 {
			dst.WriteString(separator)
		}
		arg.writeText(dst)
	}
	dst.WriteString(")")
}
