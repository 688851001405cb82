package expr

import (
	"fmt"
	"slices"
	"strings"
)

// The limits of an expression.
const (
	MaxDepth = 500    // the nesting depth of parentheses, calls and unary operators
	MaxNodes = 50_000 // the nodes in all expressions of a program, after user-defined functions are inlined
)

// keywordFunctions are the functions that are called without parentheses.
var keywordFunctions = []string{"TRUE", "FALSE", "NULL", "SYSDATE"}

// precedenceLevels lists the binary operators from lowest to highest precedence.
var precedenceLevels = [...][]string{{"OR"}, {"AND"}, {"=", "<>", "!=", "^="}, {"<", "<=", ">", ">="}, {"||"}, {"+", "-"}, {"*", "/", "%"}}

const (
	equalityLevel   = 2
	relationalLevel = 3
)

// A parser is a recursive descent parser. It retains its first error, after which every token is endToken.
type parser struct {
	lexer            lexer
	token            token
	err              error
	depth, nodeCount int
}

func newParser(file, text string) *parser {
	p := &parser{lexer: lexer{position{doc: &document{file: file, text: text}}}}
	p.advance()
	return p
}

// Parse parses text as one expression.
func Parse(text string) (*Node, error) {
	p := newParser("", text)
	n := p.parseToEnd()
	return n, p.err
}

// ParseAssignment parses text as NAME = EXPRESSION.
func ParseAssignment(text string) (Assignment, error) {
	p := newParser("", text)
	name := p.advance()
	if name.kind != wordToken && name.kind != quotedToken || name.text == "" || !p.accept("=") {
		p.fail(name.position, "expected a name and = first", `as in total = qty * price, or "Net Pay" = pay - tax`)
	}
	value := p.parseToEnd()
	return Assignment{Name: name.text, Value: value}, p.err
}

func (p *parser) parseToEnd() *Node {
	n := p.parseExpression()
	if p.token.kind != endToken {
		p.failUnexpected("an operator")
	}
	return n
}

func (p *parser) fail(start position, cause, hint string) {
	if p.err == nil {
		p.err = start.newError(cause, hint)
	}
	p.token = token{}
}

func (p *parser) failUnexpected(expected string) {
	hint := ""
	switch t := p.token; {
	case t.matches("LIKE"):
		hint = "use REG_MATCH(text, pattern) or INSTR(text, part) > 0"
	case t.matches("WHEN"):
		hint = "write CASE as DECODE(TRUE, condition, result, ..., default)"
	case t.kind == wordToken && expected == "an operator":
		hint = "a string literal needs single quotes, and a column name with spaces in double quotes"
	}
	p.fail(p.token.position, fmt.Sprintf("expected %s, found %v", expected, p.token), hint)
}

// advance returns the current token and reads the next.
func (p *parser) advance() token {
	t := p.token
	if p.err == nil {
		p.token, p.err = p.lexer.scanToken()
		if p.err != nil {
			p.token = token{}
		}
	}
	return t
}

func (p *parser) accept(word string) bool {
	found := p.token.matches(word)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.failUnexpected(word)
	}
}

func (p *parser) newNode(start token, op Op, text string, args ...*Node) *Node {
	p.countNodes(start, 1)
	return &Node{Op: op, Text: text, Args: args, position: start.position}
}

func (p *parser) countNodes(start token, nodes int) {
	p.nodeCount += nodes
	if p.nodeCount > MaxNodes {
		p.fail(start.position, tooManyNodesMessage, "")
	}
}

var tooManyNodesMessage = fmt.Sprintf("the expressions have more than %d parts", MaxNodes)

func (p *parser) parseExpression() *Node { return p.parseBinary(0) }

func (p *parser) isAtLevel(level int) bool {
	return slices.ContainsFunc(precedenceLevels[level], p.token.matches)
}

func (p *parser) parseBinary(level int) *Node {
	if level == len(precedenceLevels) {
		return p.parseUnary()
	}
	before := p.nodeCount
	left := p.parseBinary(level + 1)
	if level == equalityLevel && p.isAtPredicate() {
		left = p.parsePredicate(left, p.nodeCount-before)
	}
	for chained := false; p.isAtLevel(level); chained = true {
		if chained && level == relationalLevel {
			p.fail(p.token.position, "comparisons do not chain", "write a < b AND b < c")
		}
		t := p.advance()
		operator := strings.ToUpper(t.text)
		if level == equalityLevel && operator != "=" {
			operator = "!="
		}
		left = p.newNode(t, Operator, operator, left, p.parseBinary(level+1))
	}
	return left
}

func (p *parser) isAtPredicate() bool {
	return slices.ContainsFunc([]string{"IS", "IN", "BETWEEN", "NOT"}, p.token.matches)
}

// parsePredicate parses IS [NOT] NULL, [NOT] BETWEEN or [NOT] IN after value, which has valueSize nodes.
func (p *parser) parsePredicate(value *Node, valueSize int) (n *Node) {
	t := p.token
	isNullTest := p.accept("IS")
	negated := p.accept("NOT")
	switch {
	case isNullTest:
		p.expect("NULL")
		n = p.newNode(t, Call, "ISNULL", value)
	case p.accept("BETWEEN"):
		low := p.newNode(t, Operator, ">=", value, p.parseBinary(relationalLevel+1))
		p.expect("AND")
		p.countNodes(t, valueSize)
		n = p.newNode(t, Operator, "AND", low, p.newNode(t, Operator, "<=", value, p.parseBinary(relationalLevel+1)))
	default:
		p.expect("IN")
		n = p.newNode(t, Call, "IN", append([]*Node{value}, p.parseArguments()...)...)
	}
	if negated {
		return p.newNode(t, Operator, "NOT", n)
	}
	return n
}

func (p *parser) parseUnary() *Node {
	t := p.token
	defer func() { p.depth-- }()
	p.depth++
	if p.depth > MaxDepth {
		p.fail(t.position, fmt.Sprintf("the expression is nested more than %d deep", MaxDepth), "")
	}
	if !p.accept("-") && !p.accept("+") && !p.accept("NOT") {
		return p.parsePrimary()
	}
	n := p.newNode(t, Operator, strings.ToUpper(t.text), p.parseUnary())
	for level := equalityLevel; level < len(precedenceLevels) && n.Text == "NOT"; level++ {
		if p.isAtLevel(level) || p.isAtPredicate() {
			p.fail(t.position, "PowerCenter applies this NOT to the next value only, and SQL to the whole comparison", "write NOT (a = b), or (NOT a) = b")
		}
	}
	return n
}

func (p *parser) parsePrimary() *Node {
	t := p.token
	upper := strings.ToUpper(t.text)
	if t.kind == endToken || t.kind == symbolToken && t.text != "(" || t.matches("AND") || t.matches("OR") {
		p.failUnexpected("a value")
		return new(Node)
	}
	p.advance()
	switch {
	case t.kind == symbolToken:
		n := p.parseExpression()
		p.expect(")")
		return n
	case t.kind == numberToken:
		return p.newNode(t, Number, t.text)
	case t.kind == stringToken:
		return p.newNode(t, String, t.text)
	case t.kind == paramToken:
		return p.newNode(t, Param, t.text)
	case t.kind == userFunctionToken:
		return p.newNode(t, UserCall, upper, p.parseArguments()...)
	case t.kind == wordToken && p.token.matches("("):
		return p.parseCall(t, upper)
	case t.kind == wordToken && slices.Contains(keywordFunctions, upper):
		return p.newNode(t, Call, upper)
	}
	return p.newNode(t, Name, t.text)
}

func (p *parser) parseCall(t token, name string) *Node {
	if name != "COUNT" {
		return p.newNode(t, Call, name, p.parseArguments()...)
	}
	p.expect("(")
	if star := p.token; p.accept("*") {
		return p.newNode(t, Call, name, p.parseRemainingArguments(p.newNode(star, Call, "TRUE"))...)
	}
	if p.accept("DISTINCT") {
		name = "COUNT_DISTINCT"
	}
	return p.newNode(t, Call, name, p.parseRemainingArguments(p.parseExpression())...)
}

func (p *parser) parseArguments() []*Node {
	p.expect("(")
	if p.accept(")") {
		return nil
	}
	return p.parseRemainingArguments(p.parseExpression())
}

func (p *parser) parseRemainingArguments(args ...*Node) []*Node {
	for p.accept(",") {
		args = append(args, p.parseExpression())
	}
	if !p.accept(")") {
		p.failUnexpected(", or )")
	}
	return args
}
