package expr

import (
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/record"
)

var tooManyDigitsMessage = fmt.Sprintf("a number has more than %d digits", exact.MaxDigits)

func buildOperator(c *call) term {
	switch operator := c.Text; {
	case operator == "NOT":
		return newBoolTerm(apply(c.frame, c.asBool(c.bindArg(0)), func(value bool) (bool, bool) { return !value, true }))
	case len(c.Args) == 1 && operator == "-":
		return newNumericBuilder(exact.Number.Neg)(c)
	case len(c.Args) == 1:
		return newNumberTerm(c.bindNumberArg(0))
	case operator == "AND" || operator == "OR":
		return newBoolTerm(newLogicalOperator(c.frame, c.asBool(c.bindArg(0)), c.asBool(c.bindArg(1)), operator == "OR"))
	case operator == "||":
		return buildConcat(c)
	case operator == "+":
		c.requireSameUnit(c.bindArg(0), c.bindArg(1))
		return buildArithmetic(c, exact.Number.Add)
	case operator == "-":
		c.requireSameUnit(c.bindArg(0), c.bindArg(1))
		return buildArithmetic(c, exact.Number.Sub)
	case operator == "*":
		return buildArithmetic(c, exact.Number.Mul)
	case operator == "/":
		return newDivisionBuilder(exact.Number.Quo)(c)
	case operator == "%":
		return newDivisionBuilder(exact.Number.Mod)(c)
	}
	return newBoolTerm(c.bindComparison(c.Text, c.bindArg(0), c.bindArg(1)))
}

// checkDigitLimit returns n, and fails the row if it has more than exact.MaxDigits digits.
func (f *frame) checkDigitLimit(n exact.Number) (exact.Number, bool) {
	if _, scale, small := n.Int64Parts(); small && scale <= exact.MaxDigits {
		return n, true
	}
	return n, !n.IsTooLong() || f.failRowWith(tooManyDigitsMessage, "ROUND the intermediate results")
}

func buildArithmetic(c *call, fn func(a, b exact.Number) exact.Number) term {
	f := c.frame
	return newNumberTerm(apply2(f, c.bindNumberArg(0), c.bindNumberArg(1), func(a, b exact.Number) (exact.Number, bool) { return f.checkDigitLimit(fn(a, b)) }))
}

func newDivisionBuilder(fn func(a, b exact.Number) exact.Number) builder {
	return func(c *call) term {
		f := c.frame
		return newNumberTerm(apply2(f, c.bindNumberArg(0), c.bindNumberArg(1), func(a, b exact.Number) (exact.Number, bool) {
			if b.Sign() == 0 {
				return b, f.failRow(func() (string, string) {
					return fmt.Sprintf("division by zero: the divisor %s is 0", describeNode(c.Args[1])), "guard it, as in IIF(b = 0, NULL, a / b)"
				})
			}
			return f.checkDigitLimit(fn(a, b))
		}))
	}
}

// describeNode returns the text of n for an error message, truncated if it is long.
func describeNode(n *Node) string {
	if text := n.String(); len(text) <= 60 {
		return text
	}
	return record.QuoteExcerpt([]byte(n.String()))
}

// newLogicalOperator evaluates AND, or OR if shortCircuitValue is true, with three-valued logic. right is
// evaluated only for the rows in which left is null or differs from shortCircuitValue.
//
//go:noinline
func newLogicalOperator(f *frame, left, right evalFunc[bool], shortCircuitValue bool) evalFunc[bool] {
	buffer := newBuffer[bool](f)
	var pending rowSubset
	return func(rows []int32) Vector[bool] {
		x, out := left(rows), buffer.resize(len(rows))
		copy(out.Values, x.Values)
		copy(out.Nulls, x.Nulls)
		pending.rows, pending.indexes = slices.Grow(pending.rows[:0], len(rows)), slices.Grow(pending.indexes[:0], len(rows))
		pendingRows, indexes, n := pending.rows[:len(rows)], pending.indexes[:len(rows)], 0
		for i, row := range rows {
			pendingRows[n], indexes[n] = row, int32(i)
			n += boolToInt(x.Values[i] != shortCircuitValue) | boolToInt(x.Nulls[i])
		}
		if n == 0 {
			return out
		}
		y := right(pendingRows[:n])
		for j, i := range indexes[:n] {
			out.Values[i] = y.Values[j]
			if y.Nulls[j] || out.Nulls[i] {
				out.Nulls[i] = y.Nulls[j] || y.Values[j] != shortCircuitValue
				out.Values[i] = shortCircuitValue && !out.Nulls[i]
			}
		}
		return out
	}
}

// buildConcat concatenates a whole chain of || in one step. It skips nulls, and is null only if all operands are.
func buildConcat(c *call) term {
	nodes := slices.Clone(c.Args)
	slices.Reverse(nodes)
	for nodes[len(nodes)-1].matches(Operator, "||") {
		last := nodes[len(nodes)-1]
		nodes = append(nodes[:len(nodes)-1], last.Args[1], last.Args[0])
	}
	slices.Reverse(nodes)
	c.Node = c.derive(c.Op, c.Text, nodes...)
	c.terms = make([]*term, len(nodes))
	var parts []*typedOperand[[]byte]
	var operands []operand
	for i := range nodes {
		parts = append(parts, newOperand(c.bindTextArg(i)))
		operands = append(operands, nullableOperand{parts[i]})
	}
	f := c.frame
	return newTextTerm(applyMany(f, func(i int) ([]byte, bool) {
		size, hasValue := 0, false
		for _, part := range parts {
			size += len(part.Values[i])
			hasValue = hasValue || !part.Nulls[i]
		}
		if !hasValue || !f.checkCapacity(size) {
			return nil, false
		}
		start := len(f.arena)
		arena := slices.Grow(f.arena, size+record.PaddingBytes)
		for _, part := range parts {
			arena = sortkey.AppendShort(arena, part.Values[i])
		}
		f.arena = arena
		return arena[start:], true
	}, operands...))
}
