package expr

import (
	"fmt"
	"math"
	"strings"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// newNumericBuilder returns the builder of a unary numeric function that cannot fail.
//
//go:noinline
func newNumericBuilder(fn func(exact.Number) exact.Number) builder {
	return func(c *call) term {
		return newNumberTerm(apply(c.frame, c.bindNumberArg(0), func(n exact.Number) (exact.Number, bool) { return fn(n), true }))
	}
}

func computeSign(n exact.Number) exact.Number { return exact.New(int64(n.Sign()), 0) }

// newRoundingBuilder returns the builder of ROUND or TRUNC, for numbers and for dates.
func newRoundingBuilder(fn func(exact.Number, int) exact.Number, nearest bool) builder {
	return func(c *call) term {
		value := c.bindArg(0)
		isDate := value.kind == dateKind || !c.hasArg(1) && value.kind == untypedKind && value.column != nil && value.column.columnType == record.DateColumn
		if c.hasArg(1) && c.bindArg(1).isStoredAsText() {
			text, ok := evalConstant(c.binder, c.bindArg(1), c.asText)
			isDate = isDate || ok && !scalar.IsNumber(text)
		}
		if isDate {
			return buildRoundDate(c, nearest)
		}
		f := c.frame
		return newNumberTerm(apply2(f, c.bindNumberArg(0), c.bindIntArg(1, 0), func(n exact.Number, scale int) (exact.Number, bool) {
			return f.checkDigitLimit(fn(n, max(scale, -exact.MaxDigits-1)))
		}))
	}
}

func buildToDecimal(c *call) term {
	if !c.hasArg(1) {
		return newNumberTerm(c.bindNumberArg(0))
	}
	f := c.frame
	return newNumberTerm(apply2(f, c.bindNumberArg(0), c.bindIntArg(1, 0), func(n exact.Number, scale int) (exact.Number, bool) {
		if scale < 0 || scale > exact.MaxDigits {
			return n, f.failRowWith(fmt.Sprintf("the scale of TO_DECIMAL must be from 0 to %d", exact.MaxDigits), "")
		}
		n, _ = n.Round(scale).Rescale(scale)
		return f.checkDigitLimit(n)
	}))
}

func buildToInteger(c *call) term {
	if c.evalFlagArg(1) {
		return newNumericBuilder(func(n exact.Number) exact.Number { return n.Trunc(0) })(c)
	}
	return newNumericBuilder(func(n exact.Number) exact.Number { return n.Round(0) })(c)
}

func buildIsNumber(c *call) term {
	t := c.bindArg(0)
	parser := c.newValueParser(t.typeInfo)
	return newBoolTerm(apply(c.frame, c.formatText(t, record.DecimalPoint), func(text []byte) (bool, bool) {
		_, ok := parser.parseNumber(text)
		return ok, true
	}))
}

// failUndefined fails the row because the function is undefined for args, and returns false.
func (c *call) failUndefined(args ...exact.Number) bool {
	return c.failRow(func() (string, string) {
		var texts []string
		for _, n := range args {
			texts = append(texts, strings.Trim(record.QuoteExcerpt(n.Append(nil)), `"`))
		}
		return fmt.Sprintf("%s(%s) has no value, or one that is too large", c.Text, strings.Join(texts, ", ")), "guard it with IIF"
	})
}

// convertFloatResult converts result, the floating-point value of the function for args, or fails the row.
func (c *call) convertFloatResult(result float64, args ...exact.Number) (exact.Number, bool) {
	n, ok := exact.FromFloat(result)
	return n, ok || c.failUndefined(args...)
}

func newFloatBuilder(fn func(float64) float64) builder {
	return func(c *call) term {
		return newNumberTerm(apply(c.frame, c.bindNumberArg(0), func(n exact.Number) (exact.Number, bool) { return c.convertFloatResult(fn(n.Float64()), n) }))
	}
}

func buildLog(c *call) term {
	return newNumberTerm(apply2(c.frame, c.bindNumberArg(0), c.bindNumberArg(1), func(base, n exact.Number) (exact.Number, bool) {
		if base.Sign() <= 0 {
			return n, c.failUndefined(base, n)
		}
		return c.convertFloatResult(math.Log(n.Float64())/math.Log(base.Float64()), base, n)
	}))
}

func buildSqrt(c *call) term {
	return newNumberTerm(apply(c.frame, c.bindNumberArg(0), func(n exact.Number) (exact.Number, bool) {
		if n.Sign() < 0 {
			return n, c.failUndefined(n)
		}
		return n.Sqrt(), true
	}))
}

// buildPower is exact for an integer exponent, unless the result would have too many digits.
func buildPower(c *call) term {
	return newNumberTerm(apply2(c.frame, c.bindNumberArg(0), c.bindNumberArg(1), func(base, exponent exact.Number) (exact.Number, bool) {
		if integer, ok := exponent.Int64(); ok {
			if n, ok := base.Pow(int(integer)); ok {
				return n, true
			}
		}
		result := math.Pow(base.Float64(), exponent.Float64())
		if base.Sign() < 0 && exponent.Mod(exact.New(2, 0)).Abs().Cmp(exact.New(1, 0)) == 0 {
			result = -math.Abs(result) // a large odd exponent rounds to an even float64
		}
		return c.convertFloatResult(result, base, exponent)
	}))
}

// buildCume builds a running total, which is null until its first non-null value.
func buildCume(c *call) term {
	c.isVolatile = true
	c.program.Ordered = true
	if !c.program.AllowRunningTotals {
		return c.fail(c.newError("CUME works only in ffmap, ffwhere and ffroute", "compute it with ffmap first"))
	}
	c.terms = nil
	value, total := newOperand(c.asNumber(c.bind(applyCondition(c.Node, 1)))), c.getRunningTotal(c.Node)
	return newNumberTerm(applyMany(c.frame, func(i int) (exact.Number, bool) {
		if !value.Nulls[i] && (!c.sharesTotal || !total.added) {
			total.current = subtotal{total.current.sum.Add(value.Values[i]), true}
			total.added = true
		}
		return total.current.sum, total.current.hasValue
	}, nullableOperand{value}))
}

func (b *binder) getRunningTotal(n *Node) *runningTotal {
	if total := b.runningTotals[n]; total != nil {
		b.sharesTotal = true
		return total
	}
	if b.runningTotals == nil {
		b.runningTotals = map[*Node]*runningTotal{}
	}
	b.runningTotals[n] = new(runningTotal)
	b.states = append(b.states, b.runningTotals[n])
	return b.runningTotals[n]
}

// applyCondition returns the first argument of call n, changed to null in the rows where the argument at
// conditionIndex is not true. That argument may be omitted.
func applyCondition(n *Node, conditionIndex int) *Node {
	if len(n.Args) <= conditionIndex {
		return n.Args[0]
	}
	return n.Args[0].derive(Call, "IIF", n.Args[conditionIndex], n.Args[0], n.derive(Call, "NULL"))
}

type subtotal struct {
	sum      exact.Number
	hasValue bool
}

type runningTotal struct {
	previous, committed, current subtotal
	added                        bool // a value was added in the current batch
}

func (r *runningTotal) begin(int)  { r.current, r.added = r.committed, false }
func (r *runningTotal) commit(int) { r.previous, r.committed = r.committed, r.current }
func (r *runningTotal) rollback()  { r.committed = r.previous }
