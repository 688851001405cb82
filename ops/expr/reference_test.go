package expr_test

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/record"
)

// This file implements a reference interpreter that evaluates one row at a time, with math/big and runes.

// A value is null, a number with a scale, or a text. A condition is the number 0 or 1.
type value struct {
	null   bool
	number *big.Rat
	scale  int
	text   string
}

var null = value{null: true}

func (v value) String() string {
	if v.number != nil {
		return v.number.FloatString(v.scale)
	}
	return v.text
}

func (v value) isTrue() bool { return !v.null && v.number.Sign() != 0 }

func (v value) compare(w value) int {
	if v.number != nil {
		return v.number.Cmp(w.number)
	}
	return strings.Compare(v.text, w.text)
}

func newInteger(n int) value { return value{number: big.NewRat(int64(n), 1)} }

func newBool(value bool) value {
	if value {
		return newInteger(1)
	}
	return newInteger(0)
}

func parseDecimal(text string) value {
	n, _ := new(big.Rat).SetString(text)
	_, scale, _ := strings.Cut(text, ".")
	return value{null: text == "", number: n, scale: len(scale)}
}

func truncate(n *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(n.Num(), n.Denom())) }

// zeroDivisor is the panic value for a division by zero, which makes a bad row.
type zeroDivisor struct{}

func divide(a, b value) *big.Rat {
	if b.number.Sign() == 0 {
		panic(zeroDivisor{})
	}
	return new(big.Rat).Quo(a.number, b.number)
}

// computeQuotient returns a/b with the largest of 12 decimal places, the dividend's scale and 12 significant
// digits. It removes trailing zeros beyond the dividend's scale.
func computeQuotient(a, b value) value {
	q, scale := divide(a, b), max(12, a.scale)
	if _, fraction, small := strings.Cut("^"+new(big.Rat).Abs(q).FloatString(900), "^0."); small && q.Sign() != 0 {
		scale = max(scale, len(fraction)-len(strings.TrimLeft(fraction, "0"))+12)
	}
	text := q.FloatString(scale)
	for ; scale > a.scale && strings.HasSuffix(text, "0"); scale-- {
		text = text[:len(text)-1]
	}
	return parseDecimal(text)
}

// A tree is the text of an expression, and its reference implementation.
type tree struct {
	text string
	eval func(row []string) value
}

type treeKind int

const (
	numberTree treeKind = iota
	textTree
	boolTree
)

// newStrictTree returns an operation that evaluates all its arguments, and is null if any is null.
func newStrictTree(format string, fn func(v []value) value, args ...tree) tree {
	return newLazyTree(format, func(row []string) value {
		var values []value
		for _, arg := range args {
			values = append(values, arg.eval(row))
		}
		if slices.ContainsFunc(values, func(v value) bool { return v.null }) {
			return null
		}
		return fn(values)
	}, args...)
}

func newLazyTree(format string, eval func(row []string) value, args ...tree) tree {
	for _, arg := range args {
		format = strings.Replace(format, "§", arg.text, 1)
	}
	return tree{format, eval}
}

var (
	sampleNumbers = []string{"0", "1", "2", "3", "-7", "0.10", "-2.5", "100", "0.003", "9223372036854775807", "-12345678901234567890123456789012.345678"}
	sampleTexts   = []string{"a", "B", "ab", "añb", " a ", "a,b", `"`, "abcdefgh", "abcdefghi"}
)

type treeGenerator struct{ *rapid.T }

func (t treeGenerator) drawInt(n int) int { return rapid.IntRange(0, n).Draw(t.T, "choice") }

func (t treeGenerator) drawLeaf(k treeKind) tree {
	newLiteral := func(text string, v value) tree { return tree{text, func([]string) value { return v }} }
	switch i := t.drawInt(2); {
	case k == boolTree:
		return t.drawComparison(0)
	case k == numberTree && i < 2:
		return tree{fmt.Sprintf("(+n%d)", i), func(row []string) value { return parseDecimal(row[i]) }}
	case k == numberTree:
		text := sampleNumbers[t.drawInt(len(sampleNumbers)-1)]
		return newLiteral("("+text+")", parseDecimal(text))
	case i < 2:
		return tree{fmt.Sprintf("t%d", i), func(row []string) value { return value{null: row[2+i] == "", text: row[2+i]} }}
	}
	text := sampleTexts[t.drawInt(len(sampleTexts)-1)]
	return newLiteral("'"+text+"'", value{text: text})
}

func (t treeGenerator) drawTree(k treeKind, depth int) tree {
	if depth <= 0 || t.drawInt(5) == 5 {
		return t.drawLeaf(k)
	}
	if t.drawInt(3) == 3 {
		return t.drawConditional(k, depth-1)
	}
	return [...]func(int) tree{t.drawNumber, t.drawText, t.drawBool}[k](depth - 1)
}

func (t treeGenerator) drawConditional(k treeKind, depth int) tree {
	a, b := t.drawTree(k, depth), t.drawTree(k, depth)
	selectBy := func(first func(row []string) bool) func([]string) value {
		return func(row []string) value {
			if first(row) {
				return a.eval(row)
			}
			return b.eval(row)
		}
	}
	switch t.drawInt(2) {
	case 0:
		condition := t.drawTree(boolTree, depth)
		return newLazyTree("IIF(§, §, §)", selectBy(func(row []string) bool { return condition.eval(row).isTrue() }), condition, a, b)
	case 1:
		return newLazyTree("COALESCE(§, §)", selectBy(func(row []string) bool { return !a.eval(row).null }), a, b)
	}
	operandKind := treeKind(t.drawInt(1))
	x, y := t.drawTree(operandKind, depth), t.drawLeaf(operandKind)
	return newLazyTree("DECODE(§, §, §, §)", selectBy(func(row []string) bool {
		v, w := x.eval(row), y.eval(row)
		return v.null == w.null && (v.null || v.compare(w) == 0)
	}), x, y, a, b)
}

func (t treeGenerator) drawNumber(depth int) tree {
	a, n := t.drawTree(numberTree, depth), t.drawInt(3)
	switch i := t.drawInt(7); i {
	case 5:
		return newStrictTree("ABS(§)", func(v []value) value { return value{number: new(big.Rat).Abs(v[0].number), scale: v[0].scale} }, a)
	case 6:
		return newStrictTree(fmt.Sprintf("ROUND(§, %d)", n), func(v []value) value { return parseDecimal(v[0].number.FloatString(min(n, v[0].scale))) }, a)
	case 7:
		return newStrictTree("LENGTH(§)", func(v []value) value { return newInteger(len([]rune(v[0].text))) }, t.drawTree(textTree, depth))
	default:
		return newStrictTree("(§ "+"+-*/%"[i:i+1]+" §)", func(v []value) value {
			x, y, z, scale := v[0].number, v[1].number, new(big.Rat), max(v[0].scale, v[1].scale)
			switch i {
			case 0:
				return value{number: z.Add(x, y), scale: scale}
			case 1:
				return value{number: z.Sub(x, y), scale: scale}
			case 2:
				return value{number: z.Mul(x, y), scale: v[0].scale + v[1].scale}
			case 3:
				return computeQuotient(v[0], v[1])
			}
			return value{number: z.Sub(x, z.Mul(y, truncate(divide(v[0], v[1])))), scale: scale}
		}, a, t.drawTree(numberTree, depth))
	}
}

func (t treeGenerator) drawText(depth int) tree {
	a, n, start := t.drawTree(textTree, depth), t.drawInt(6), t.drawInt(8)-4
	newTextTree := func(format string, fn func(s string) string) tree {
		return newStrictTree(format, func(v []value) value { return value{text: fn(v[0].text)} }, a)
	}
	switch t.drawInt(5) {
	case 0:
		b := t.drawTree(treeKind(t.drawInt(2)), depth)
		return newLazyTree("(§ || §)", func(row []string) value {
			v, w := a.eval(row), b.eval(row)
			return value{null: v.null && w.null, text: v.String() + w.String()}
		}, a, b)
	case 1:
		return newTextTree(fmt.Sprintf("SUBSTR(§, %d, %d)", start, n), func(s string) string {
			runes, from := []rune(s), start-1
			if start < 0 {
				from = len(runes) + start
			}
			runes = runes[min(max(from, 0), len(runes)):]
			return string(runes[:min(n, len(runes))])
		})
	case 2:
		return newTextTree(fmt.Sprintf("LPAD(§, %d, 'éx')", n), func(s string) string {
			runes := []rune(s)
			return string(append([]rune("éxéxéx")[:max(n-len(runes), 0)], runes...)[:n])
		})
	case 3:
		return newTextTree("UPPER(§)", strings.ToUpper)
	case 4:
		return newTextTree("TRIM(§, 'ñb a')", func(s string) string { return strings.Trim(s, "ñb a") })
	}
	return newTextTree("REPLACESTR(1, §, 'ab', 'a')", func(s string) string { return strings.ReplaceAll(s, "ab", "a") })
}

func (t treeGenerator) drawComparison(depth int) tree {
	k, operator := treeKind(t.drawInt(1)), []string{"=", "<", ">=", "<>", "<=", ">"}[t.drawInt(5)]
	return newStrictTree("(§ "+operator+" §)", func(v []value) value {
		return newBool(strings.Contains(operator, "<=>"[v[0].compare(v[1])+1:][:1]))
	}, t.drawTree(k, depth), t.drawTree(k, depth))
}

func (t treeGenerator) drawBool(depth int) tree {
	switch i := t.drawInt(5); i {
	case 0, 1:
		a, b, shortCircuitValue := t.drawTree(boolTree, depth), t.drawTree(boolTree, depth), i == 1
		return newLazyTree([]string{"(§ AND §)", "(§ OR §)"}[i], func(row []string) value {
			v := a.eval(row)
			if !v.null && v.isTrue() == shortCircuitValue {
				return v
			}
			if w := b.eval(row); !v.null || !w.null && w.isTrue() == shortCircuitValue {
				return w
			}
			return null
		}, a, b)
	case 2:
		return newStrictTree("(NOT §)", func(v []value) value { return newBool(!v[0].isTrue()) }, t.drawTree(boolTree, depth))
	case 3:
		a := t.drawTree(treeKind(t.drawInt(2)), depth)
		return newLazyTree("ISNULL(§)", func(row []string) value { return newBool(a.eval(row).null) }, a)
	case 4:
		k := treeKind(t.drawInt(1))
		a, b, c := t.drawTree(k, depth), t.drawLeaf(k), t.drawLeaf(k)
		return newLazyTree("IN(§, §, §)", func(row []string) value {
			v := a.eval(row)
			if v.null {
				return null
			}
			return newBool(slices.ContainsFunc([]value{b.eval(row), c.eval(row)}, func(w value) bool { return !w.null && v.compare(w) == 0 }))
		}, a, b, c)
	}
	return t.drawComparison(depth)
}

func (e tree) evalToText(row []string) (text string, ok bool) {
	defer func() {
		if failure := recover(); failure != nil && failure != (zeroDivisor{}) {
			panic(failure)
		}
	}()
	return e.eval(row).String(), true
}

func TestEvaluatorMatchesReferenceInterpreter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random, layout := seeded.NewRand(t), record.Layout{Delimiter: ','}
		rows, table := make([][]string, rapid.SampledFrom([]int{40, 1, 300}).Draw(t, "rows")), []byte("n0,n1,t0,t1,id\n")
		for i := range rows {
			for _, values := range [][]string{sampleNumbers, sampleNumbers, sampleTexts, sampleTexts} {
				text := values[random.IntN(len(values))]
				if random.IntN(6) == 0 {
					text = ""
				}
				rows[i], table = append(rows[i], text), append(layout.AppendValue(table, []byte(text)), ',')
			}
			table = fmt.Appendf(table, "%d\n", i)
		}
		for k := range boolTree + 1 {
			e := treeGenerator{t}.drawTree(k, 4)
			var expected []string
			for _, row := range rows {
				if text, ok := e.evalToText(row); ok {
					expected = append(expected, text)
				}
			}
			src := openSource(string(table))
			src.table.Rejects = record.Discard{}
			if actual, err := evaluate(src, e.text); err != nil || !slices.Equal(actual, expected) {
				t.Fatalf("%s over\n%s gives %q (%v), expected\n%q", e.text, table, actual, err, expected)
			}
			assertEvaluatesSafely(t, e.text)
		}
	})
}
