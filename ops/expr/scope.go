// Package expr implements PowerCenter's expression language with exact decimals. An expression is parsed and
// type-checked once, and then evaluated over batches of records. docs/expressions.md defines the language.
package expr

import (
	"fmt"
	"strings"
	"time"

	"github.com/ffkit/ffkit/record"
)

// DefaultMaxValue is the maximum length of a computed string in bytes when Scope.MaxValue is zero.
const DefaultMaxValue = 64 << 20

// A Scope holds the parameters, functions and limits available to expressions. The zero value is an empty scope.
type Scope struct {
	Params    Params
	Functions *Library
	MaxValue  int       // the maximum length of a computed string in bytes
	Now       time.Time // the value of SYSDATE; zero means the time of compilation
}

// Expand returns n with its user-defined functions inlined.
func (s Scope) Expand(n *Node) (*Node, error) {
	x := newExpander(s.Functions)
	n = x.expandRoot(n)
	return n, x.err
}

// describe returns a string that changes whenever the meaning of the expanded node n does.
func (s Scope) describe(n *Node) string {
	text := n.String()
	n.Walk(func(n *Node) {
		if n.Op == Param {
			text += fmt.Sprintf(" %q", s.Params[strings.ToUpper(n.Text)])
		} else if n.matches(Call, "SYSDATE") {
			text += s.Now.Format(" " + time.DateTime)
		}
	})
	return text
}

// newUnknownNameError returns the error for n, a name that is not in known. It suggests the nearest match.
func newUnknownNameError(n *Node, kind string, known []string, hint string) error {
	cause := fmt.Sprintf("no %s %q", kind, n.Text)
	if nearest := record.FindClosestMatch(n.Text, known); nearest != "" {
		cause += fmt.Sprintf("; did you mean %q?", nearest)
	}
	return n.newError(cause, hint)
}

func newArgCountError(n *Node, params string) error {
	return n.newError(fmt.Sprintf("wrong number of arguments: %d, for %s(%s)", len(n.Args), n.Text, params), "")
}
