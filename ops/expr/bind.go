package expr

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/pattern"
	"github.com/ffkit/ffkit/record"
)

// A binder type-checks nodes and compiles them to evalFuncs over one frame. It retains its first error.
type binder struct {
	*frame
	program          *Program
	decimalSeparator record.DecimalSeparator // the decimal separator of formatted numbers
	namedValues      []namedValue            // later entries shadow earlier ones, and all shadow columns
	states           []batchState
	groups           *groupBinder // non-nil if the rows are groups
	nodeCount        int
	bindErr          error

	// A node may be bound more than once, as the first argument of DECODE is. All copies of a CUME call share
	// one total. The copies see different subsets of the rows, so rows must then be evaluated one at a time.
	runningTotals map[*Node]*runningTotal
	sharesTotal   bool
}

// A namedValue is a variable, or a named output that later outputs may reference.
type namedValue struct {
	name    string
	getTerm func() term
}

func (b *binder) fail(err error) term {
	if b.bindErr == nil {
		b.bindErr = err
	}
	return term{constant: true}
}

func (b *binder) bind(n *Node) (t term) {
	b.nodeCount++
	if b.nodeCount > 2*MaxNodes {
		b.fail(n.newError(tooManyNodesMessage, ""))
	}
	switch {
	case b.bindErr != nil:
	case n.Op == Number:
		number, ok := exact.Parse([]byte(n.Text))
		t = b.newNumberLiteral(number)
		if !ok {
			b.fail(n.newError(tooManyDigitsMessage, ""))
		}
	case n.Op == String:
		t = b.newTextLiteral([]byte(n.Text), textKind)
	case n.Op == Param:
		t = b.bindParam(n)
	case n.Op == Name:
		t = b.bindName(n)
	default:
		t = b.bindCall(n)
	}
	t.node = n
	return t
}

// The evalFunc of a literal is created lazily, because the literals of a long IN list need none.

func (b *binder) newNumberLiteral(n exact.Number) term {
	return term{kind: numberKind, constant: true, materialize: func(kind) term { return newNumberTerm(repeatValue(b.frame, n, false)) }}
}

func (b *binder) newTextLiteral(text []byte, k kind) term {
	s := typeInfo{kind: k, isRaw: k == untypedKind}
	return term{typeInfo: s, constant: true, materialize: func(kind) term { return term{typeInfo: s, constant: true, text: repeatValue(b.frame, text, false)} }}
}

// evalConstant returns the value of t, converted by convert. ok is false if t is null or not constant.
func evalConstant[T scalarValue](b *binder, t term, convert func(term) evalFunc[T]) (value T, ok bool) {
	if !t.constant {
		return value, false
	}
	bufferCount := b.bufferCount
	value, null, _ := evalOnce(b.frame, convert(t))
	b.bufferCount = bufferCount
	return value, !null
}

// foldConstant evaluates t, whose arguments are constant. If that fails, t is returned as non-constant,
// because no row may ever evaluate it.
func (b *binder) foldConstant(t term) term {
	switch {
	case t.materialize != nil:
	case t.kind == nullKind:
		t.constant = true
	case t.text != nil:
		t.text, t.constant = foldEvalFunc(b.frame, t.text)
	case t.number != nil:
		t.number, t.constant = foldEvalFunc(b.frame, t.number)
	case t.date != nil:
		t.date, t.constant = foldEvalFunc(b.frame, t.date)
	default:
		t.boolean, t.constant = foldEvalFunc(b.frame, t.boolean)
	}
	return t
}

// maxFoldedLength limits the length of a constant-folded string, because every evaluator retains a copy.
const maxFoldedLength = 64 << 10

func foldEvalFunc[T scalarValue](f *frame, s evalFunc[T]) (evalFunc[T], bool) {
	maxTextLength := f.maxTextLength
	f.maxTextLength = min(maxTextLength, maxFoldedLength)
	value, null, err := evalOnce(f, s)
	f.maxTextLength = maxTextLength
	if err != nil {
		return s, false
	}
	return repeatValue(f, value, null), true
}

func (b *binder) bindParam(n *Node) term {
	value, err := b.program.Params.lookUp(n)
	switch {
	case err != nil:
		return b.fail(err)
	case value == "":
		return b.newTextLiteral(nil, textKind)
	}
	return b.newTextLiteral([]byte(value), untypedKind)
}

func (b *binder) bindName(n *Node) term {
	for i, normalize := range record.NameNormalizers {
		for _, v := range slices.Backward(b.namedValues) {
			if normalize(v.name) == normalize(n.Text) {
				return v.getTerm()
			}
		}
		if i == 0 && slices.Contains(b.table.Columns, n.Text) {
			break
		}
	}
	column, err := b.table.FindColumn(n.Text)
	switch {
	case err != nil:
		return b.fail(b.newUnknownColumnError(n, err))
	case b.groups != nil:
		return b.groups.bindColumn(b, n, column)
	}
	b.program.NeedsFields = b.program.NeedsFields || column > 0
	return b.withUTF8Check(term{typeInfo: b.program.getColumnType(column), text: b.newColumnReader(column)})
}

func (b *binder) newUnknownColumnError(n *Node, err error) error {
	recordErr, _ := errors.AsType[*record.Error](err)
	var names []string
	for _, v := range b.namedValues {
		names = append(names, v.name)
	}
	if nearest := record.FindClosestMatch(n.Text, slices.Concat(b.table.Columns, names)); slices.Contains(names, nearest) {
		return newUnknownNameError(n, "column or variable", names, "")
	}
	if recordErr.Hint == "" && record.FindClosestMatch(n.Text, b.table.Columns) == "" {
		recordErr.Hint = "a string literal needs single quotes, which a shell keeps only inside double quotes"
	}
	return n.newError(recordErr.Cause, recordErr.Hint)
}

// A call is a function or operator node being bound. It is the argument of a builder.
type call struct {
	*binder
	*Node
	terms      []*term // the arguments, each nil until it is bound
	isVolatile bool    // the result is not constant, even if the arguments are
}

func (b *binder) bindCall(n *Node) term {
	build := buildOperator
	if n.Op == Call {
		f, exists := lookUpFunction(n.Text)
		if !exists {
			return b.fail(newUnknownNameError(n, "function", append(listFunctionNames(), b.program.Functions.listNames()...), fmt.Sprintf("ffmap %s shows them all", option.ListFunctions)))
		}
		build = f.build
		if !f.acceptsArgCount(len(n.Args)) {
			return b.fail(newArgCountError(n, f.Params))
		}
	}
	c := &call{binder: b, Node: n, terms: make([]*term, len(n.Args))}
	t := build(c)
	if b.bindErr != nil {
		return term{}
	}
	if c.isVolatile || slices.ContainsFunc(c.terms, func(t *term) bool { return t == nil || !t.constant }) {
		return t
	}
	return b.foldConstant(t)
}

func (c *call) hasArg(i int) bool { return i < len(c.Args) }

func (c *call) bindArg(i int) term {
	if c.terms[i] == nil {
		t := c.bind(c.Args[i])
		c.terms[i] = &t
	}
	return *c.terms[i]
}

// bindArgs binds and returns the arguments in [from, to).
func (c *call) bindArgs(from, to int) (terms []term) {
	for i := from; i < to; i++ {
		terms = append(terms, c.bindArg(i))
	}
	return terms
}

func (c *call) bindTextArg(i int) evalFunc[[]byte]         { return c.asText(c.bindArg(i)) }
func (c *call) bindNumberArg(i int) evalFunc[exact.Number] { return c.asNumber(c.bindArg(i)) }
func (c *call) bindDateArg(i int) evalFunc[time.Time]      { return c.asDate(c.bindArg(i)) }

// bindIntArg returns argument i as an integer, or defaultValue if it is omitted.
func (c *call) bindIntArg(i, defaultValue int) evalFunc[int] {
	if !c.hasArg(i) {
		return repeatValue(c.frame, defaultValue, false)
	}
	return c.asInteger(c.bindArg(i))
}

// bindOptionalTextArg returns argument i as a string, or defaultValue if it is omitted.
func (c *call) bindOptionalTextArg(i int, defaultValue string) evalFunc[[]byte] {
	if !c.hasArg(i) {
		return repeatValue(c.frame, []byte(defaultValue), false)
	}
	return c.bindTextArg(i)
}

// evalFlagArg returns the boolean value of argument i, which must be constant. An omitted or null one is false.
func (c *call) evalFlagArg(i int) bool {
	if !c.hasArg(i) {
		return false
	}
	if !c.bindArg(i).constant {
		c.fail(c.Args[i].newError("this flag must be a constant, such as 0 or 1", ""))
	}
	value, _ := evalConstant(c.binder, c.bindArg(i), c.asBool)
	return value
}

// bindCompiledArg binds an argument that must be compiled before use, such as a pattern or a date format.
// It returns the operand, and a function that returns the compiled value at index i of the current batch.
// A constant argument is compiled immediately, so that its error is a compile error.
func bindCompiledArg[T *record.DateFormat | *pattern.Pattern | *datePart](c *call, argIndex int, compile func(string) (T, error)) (operand, func(i int) (T, bool)) {
	var lastText string
	var compiled T
	var err error
	compileCached := func(text []byte) bool {
		if compiled == nil || string(text) != lastText {
			lastText = string(text)
			compiled, err = compile(lastText)
		}
		return err == nil
	}
	explain := func() (string, string) {
		if recordErr, ok := errors.AsType[*record.Error](err); ok {
			return recordErr.Cause, recordErr.Hint
		}
		return err.Error(), ""
	}
	if text, ok := evalConstant(c.binder, c.bindArg(argIndex), c.asText); ok && !compileCached(text) {
		c.fail(c.Args[argIndex].newError(explain()))
	}
	g := newOperand(c.bindTextArg(argIndex))
	return g, func(i int) (T, bool) {
		ok := compileCached(g.Values[i]) || c.failRow(explain)
		return compiled, ok
	}
}
