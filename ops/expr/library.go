package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/internal/option"
)

// A Library holds user-defined functions. The zero value is empty.
type Library struct {
	functions map[string]*userFunction
}

type userFunction struct {
	name    string
	params  []string // upper-cased
	body    *Node
	private bool // only other user-defined functions may call it
	position
}

// Read parses text, the contents of file, and adds its functions. Each definition starts on a new line, as
// [private] name(args) = expression. Call CheckRecursion after the last file.
func (l *Library) Read(file, text string) error {
	if l.functions == nil {
		l.functions = map[string]*userFunction{}
	}
	p := newParser(file, text)
	for p.token.kind != endToken {
		p.nodeCount = 0
		f := p.parseDefinition()
		if _, builtIn := lookUpFunction(f.name); builtIn {
			p.fail(f.position, f.name+" is a built-in function", "choose another name")
		} else if l.functions[f.name] != nil {
			p.fail(f.position, "the function "+f.name+" is defined twice", "")
		}
		if p.err == nil {
			l.functions[f.name] = f
		}
	}
	return p.err
}

func (p *parser) parseDefinition() *userFunction {
	if !p.token.startsLine {
		p.failUnexpected("an operator")
	}
	name, f := p.advance(), new(userFunction)
	if (name.matches("private") || name.matches("public")) && p.token.kind == wordToken {
		f.private = name.matches("private")
		name = p.advance()
	}
	f.name = strings.ToUpper(name.text)
	f.position = name.position
	if name.kind != wordToken {
		p.fail(name.position, "expected the name of a function", "as in net(gross, rate) = gross / (1 + rate)")
	}
	for _, arg := range p.parseArguments() {
		param := strings.ToUpper(arg.Text)
		if arg.Op != Name || slices.Contains(f.params, param) {
			p.fail(arg.position, "each argument needs a unique name", "")
		}
		f.params = append(f.params, param)
	}
	p.expect("=")
	f.body = p.parseExpression()
	return f
}

// findCallee returns the user-defined function that n calls, or nil.
func (l *Library) findCallee(n *Node) *userFunction {
	if l == nil || n.Op != Call && n.Op != UserCall {
		return nil
	}
	return l.functions[n.Text]
}

func (l *Library) listNames() []string {
	if l == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(l.functions))
}

// CheckRecursion returns an error if a function calls itself, directly or indirectly, or calls nest deeper than MaxDepth.
func (l *Library) CheckRecursion() (err error) {
	done := map[*userFunction]bool{}
	var visit func(f *userFunction, path []string)
	visit = func(f *userFunction, path []string) {
		path = append(path, f.name)
		f.body.Walk(func(n *Node) {
			switch callee := l.findCallee(n); {
			case callee == nil || done[callee] || err != nil:
			case slices.Contains(path, callee.name):
				cycle := strings.Join(path[slices.Index(path, callee.name):], " calls ")
				err = n.newError(fmt.Sprintf("recursion is not allowed: %s calls %s", cycle, callee.name), "")
			case len(path) > MaxDepth:
				err = n.newError(fmt.Sprintf("functions call each other more than %d deep", MaxDepth), "")
			default:
				visit(callee, path)
			}
		})
		done[f] = true
	}
	for _, name := range l.listNames() {
		visit(l.functions[name], nil)
	}
	return err
}

// An expander inlines user-defined functions. Argument nodes are shared, not copied, so the result stays
// small in memory, and its expanded size is checked before it is traversed.
type expander struct {
	library   *Library
	sizes     map[*Node]int
	nodeCount int
	err       error
}

func newExpander(l *Library) *expander { return &expander{library: l, sizes: map[*Node]int{}} }

// An invocation is one call of a user-defined function. function is nil for the top-level expression.
type invocation struct {
	function  *userFunction
	args      []*Node
	cumeNodes map[*Node]*Node // expanded CUME nodes, so that one that BETWEEN references twice keeps one total
}

// expandRoot returns the top-level expression n with its user-defined functions inlined.
func (x *expander) expandRoot(n *Node) *Node { return x.expand(n, new(invocation)) }

// expand returns n with user-defined functions inlined, and the parameters of caller replaced by its arguments.
func (x *expander) expand(n *Node, caller *invocation) *Node {
	if x.err != nil {
		return n
	}
	if n.Op == Name && caller.function != nil {
		if i := slices.Index(caller.function.params, strings.ToUpper(n.Text)); i >= 0 {
			return caller.args[i]
		}
	}
	result, size := n.derive(n.Op, n.Text), 1
	if n.matches(Call, "CUME") {
		if caller.cumeNodes == nil {
			caller.cumeNodes = map[*Node]*Node{}
		} else if total := caller.cumeNodes[n]; total != nil {
			return total
		}
		caller.cumeNodes[n] = result
	}
	for _, arg := range n.Args {
		arg = x.expand(arg, caller)
		result.Args = append(result.Args, arg)
		size += x.sizes[arg]
	}
	x.sizes[result] = size
	switch f := x.library.findCallee(n); {
	case x.err != nil:
	case size > MaxNodes || x.nodeCount > 2*MaxNodes:
		x.err = n.newError(tooManyNodesMessage, "")
	case f == nil && n.Op == UserCall:
		x.err = newUnknownNameError(n, "user-defined function", x.library.listNames(), fmt.Sprintf("define it in a file, and name that with %s", option.Functions))
	case f == nil:
		x.nodeCount++
	case f.private && caller.function == nil:
		x.err = n.newError(f.name+" is private, so only other user-defined functions may call it", "")
	case len(n.Args) != len(f.params):
		x.err = newArgCountError(n, strings.ToLower(strings.Join(f.params, ", ")))
	default:
		x.nodeCount++
		return x.expand(f.body, &invocation{function: f, args: result.Args})
	}
	return result
}
