package expr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// A Fold is the function with which an accumulator combines the values of a group. All except LastRow skip nulls.
type Fold uint8

// The folds, each with the type of its input. Stored totals contain these numeric values, so they must not change.
const (
	Count      Fold = iota // booleans; counts those that are true
	Sum                    // numbers
	Min                    // strings; keeps the smallest
	Max                    // strings; keeps the largest
	First                  // strings
	Last                   // strings
	LastRow                // strings
	Distinct               // keys; counts the distinct ones
	Percentile             // numbers
)

// An Accumulator folds one output of [Grouping.Rows] over each group.
type Accumulator struct {
	Fold       Fold
	Percent    exact.Number // for Percentile
	CountIndex int          // for Percentile: the index of the accumulator that counts its values

	identity     string // Percent and the argument's text, to deduplicate accumulators
	argumentType typeInfo
}

// ParseRanked returns the number that [AppendRanked] encoded in value.
func (a *Accumulator) ParseRanked(value []byte) exact.Number {
	n, _ := exact.Parse(extractRankedText(value))
	return n
}

// A Grouping computes one output row per group. Rows computes each accumulator's input from the input rows,
// and Groups computes the outputs from the accumulators' results.
type Grouping struct {
	Accumulators []Accumulator
	Rows, Groups *Program

	keyColumns  []int
	typeChecker *binder
}

// CompileGrouping compiles outputs, which may use aggregate functions. keys has the column index of each
// part of the group key, or -1 for a part whose text may differ between the rows of a group.
func CompileGrouping(t *record.Table, scope Scope, keys []int, outputs []Assignment) (*Grouping, error) {
	spec := Spec{Scope: scope}
	for _, o := range outputs {
		spec.Outputs = append(spec.Outputs, Output{Value: o.Value, Name: o.Name})
	}
	groups, err := newProgram(t, spec)
	if err != nil {
		return nil, err
	}
	rows, _ := newProgram(t, Spec{Scope: groups.Scope})
	g := &Grouping{Rows: rows, Groups: groups, keyColumns: keys, typeChecker: rows.newBinder()}
	groups.grouping = g
	groups.columnInfos = rows.columnInfos
	if _, err = groups.bind(); err == nil {
		_, err = rows.bind()
	}
	groups.readsDecimalCommas = groups.readsDecimalCommas || rows.readsDecimalCommas
	return g, err
}

// CheckMixedTypes returns an error if MIN or MAX found text among numbers in a column whose type could not
// be inferred from the sample.
func (g *Grouping) CheckMixedTypes() (err error) {
	for _, o := range g.Rows.Outputs {
		if o.ordering != nil {
			err = cmp.Or(err, o.ordering.mixedTypes.Err())
		}
	}
	return err
}

// Totals is the input of an evaluator of [Grouping.Groups]. Its vectors are indexed by group number.
type Totals struct {
	Keys    []Vector[[]byte] // the values of each part of the key
	Results []Result         // one per accumulator: Texts if it retains an input value, otherwise Numbers
}

// Reset empties the vectors.
func (t *Totals) Reset() {
	for i := range t.Keys {
		t.Keys[i].reset()
	}
	for i := range t.Results {
		t.Results[i].Texts.reset()
		t.Results[i].Numbers.reset()
	}
}

// Totals returns the input that the caller fills before each Run of an evaluator of [Grouping.Groups].
func (e *Evaluator) Totals() *Totals { return &e.groups.Totals }

// A groupBinder resolves aggregate calls to accumulators for a binder.
type groupBinder struct {
	*Grouping
	Totals
}

func (g *Grouping) newBinder() *groupBinder {
	return &groupBinder{Grouping: g, Keys: make([]Vector[[]byte], len(g.keyColumns)), Results: make([]Result, len(g.Accumulators))}
}

// addAccumulator returns the index of accumulator a over value, and adds it unless an identical one exists.
func (g *groupBinder) addAccumulator(b *binder, a Accumulator, value *Node, form Form) int {
	a.identity = a.Percent.String() + value.String()
	if i := slices.IndexFunc(g.Accumulators, func(existing Accumulator) bool { return existing.Fold == a.Fold && existing.identity == a.identity }); i >= 0 {
		return i
	}
	a.argumentType = g.typeChecker.bind(value).typeInfo
	if g.typeChecker.bindErr != nil {
		b.fail(g.typeChecker.bindErr)
	}
	o := Output{Value: value, As: form}
	if form == asRanked {
		o.ordering = newExtremumOrdering(a.argumentType)
	}
	g.Accumulators = append(g.Accumulators, a)
	g.Rows.Outputs = append(g.Rows.Outputs, o)
	return len(g.Accumulators) - 1
}

// newGroupReader returns an evalFunc that reads the result of getVector, which has one value per group.
func newGroupReader[T scalarValue](f *frame, getVector func() *Vector[T]) evalFunc[T] {
	var batchValues Vector[T]
	values := newVectorReader(f, &batchValues, 0)
	return func(rows []int32) Vector[T] {
		v := getVector()
		batchValues = Vector[T]{v.Values[f.firstRow:], v.Nulls[f.firstRow:]}
		return values(rows)
	}
}

func (c *call) bindNumericAggregate(a Accumulator, value *Node, form Form) evalFunc[exact.Number] {
	g := c.groups
	i := g.addAccumulator(c.binder, a, value, form)
	return newGroupReader(c.frame, func() *Vector[exact.Number] { return &g.Results[i].Numbers })
}

func (g *groupBinder) bindValueAggregate(b *binder, fold Fold, value *Node) term {
	form := asSerialized
	if fold == Min || fold == Max {
		form = asRanked
	}
	i := g.addAccumulator(b, Accumulator{Fold: fold}, value, form)
	values := newGroupReader(b.frame, func() *Vector[[]byte] { return &g.Results[i].Texts })
	if form == asRanked {
		values = apply(b.frame, values, func(value []byte) ([]byte, bool) { return extractRankedText(value), true })
	}
	return b.deserialize(g.Accumulators[i].argumentType, values)
}

// bindColumn binds a column that is outside any aggregate call to its value in the group's last row.
func (g *groupBinder) bindColumn(b *binder, n *Node, column int) term {
	if i := slices.Index(g.keyColumns, column); i >= 0 {
		return b.withUTF8Check(term{typeInfo: b.program.getColumnType(column), text: newGroupReader(b.frame, func() *Vector[[]byte] { return &g.Keys[i] })})
	}
	return g.bindValueAggregate(b, LastRow, n)
}

func newAggregateBuilder(build builder) builder {
	return func(c *call) term {
		c.isVolatile = true
		if c.groups == nil {
			hint := fmt.Sprintf("aggregates belong in ffagg %s, and not inside each other", option.Expression)
			if c.Text == "MIN" || c.Text == "MAX" {
				hint += "; to compare values in a row, use LEAST or GREATEST"
			}
			return c.fail(c.newError(c.Text+" is an aggregate", hint))
		}
		return build(c)
	}
}

// deriveNotNull returns the condition that value is not null.
func deriveNotNull(value *Node) *Node {
	if value.matches(Call, "TRUE") {
		return value
	}
	return value.derive(Operator, "NOT", value.derive(Call, "ISNULL", value))
}

func (c *call) bindCount(value *Node) evalFunc[exact.Number] {
	return c.bindNumericAggregate(Accumulator{Fold: Count}, deriveNotNull(value), AsBool)
}

func (c *call) bindSum(value *Node) evalFunc[exact.Number] {
	return c.bindNumericAggregate(Accumulator{Fold: Sum}, value, AsNumber)
}

func buildCount(c *call) term {
	if c.hasArg(1) && c.Args[0].matches(Call, "TRUE") {
		return newNumberTerm(c.bindNumericAggregate(Accumulator{Fold: Count}, c.Args[1], AsBool))
	}
	return newNumberTerm(c.bindCount(applyCondition(c.Node, 1)))
}

func buildCountDistinct(c *call) term {
	return newNumberTerm(c.bindNumericAggregate(Accumulator{Fold: Distinct}, applyCondition(c.Node, 1), asIdentity))
}

func buildSum(c *call) term { return newNumberTerm(c.bindSum(applyCondition(c.Node, 1))) }

func buildAvg(c *call) term {
	value := applyCondition(c.Node, 1)
	return newNumberTerm(apply2(c.frame, c.bindSum(value), c.bindCount(value), func(sum, n exact.Number) (exact.Number, bool) {
		if n.Sign() == 0 {
			return n, false
		}
		return sum.Quo(n), true
	}))
}

func newValueAggregateBuilder(fold Fold) builder {
	return func(c *call) term { return c.groups.bindValueAggregate(c.binder, fold, applyCondition(c.Node, 1)) }
}

func buildMedian(c *call) term { return c.bindPercentile(exact.New(50, 0), applyCondition(c.Node, 1)) }

func buildPercentile(c *call) term {
	percent, ok := evalConstant(c.binder, c.bindArg(1), c.asNumber)
	if !ok || percent.Sign() < 0 || percent.Cmp(exact.New(100, 0)) > 0 {
		return c.fail(c.Args[1].newError("the percent must be a constant from 0 to 100", ""))
	}
	return c.bindPercentile(percent, applyCondition(c.Node, 2))
}

func (c *call) bindPercentile(percent exact.Number, value *Node) term {
	value = value.derive(Call, "TO_DECIMAL", value)
	countIndex := c.groups.addAccumulator(c.binder, Accumulator{Fold: Count}, deriveNotNull(value), AsBool)
	return newNumberTerm(c.bindNumericAggregate(Accumulator{Fold: Percentile, Percent: percent, CountIndex: countIndex}, value, AsNumber))
}

// newVarianceBuilder returns the builder of VARIANCE, or of STDDEV if takeRoot is true.
func newVarianceBuilder(takeRoot bool) builder {
	return func(c *call) term {
		value := applyCondition(c.Node, 1)
		count, sum, squares := newOperand(c.bindCount(value)), newOperand(c.bindSum(value)), newOperand(c.bindSum(value.derive(Operator, "*", value, value)))
		return newNumberTerm(applyMany(c.frame, func(i int) (exact.Number, bool) {
			n, s := count.Values[i], sum.Values[i]
			denominator := n.Mul(n.Sub(exact.New(1, 0)))
			if denominator.Sign() == 0 {
				return denominator, true
			}
			numerator := n.Mul(squares.Values[i]).Sub(s.Mul(s))
			if numerator.Sign() < 0 || denominator.Sign() < 0 {
				return numerator, c.failRowWith("the stored totals are damaged", fmt.Sprintf("restore them from a backup, or start again with %s", option.Reset))
			}
			if !takeRoot {
				return numerator.Quo(denominator).Trim(), true
			}
			// Multiplying by 1 at scale 24 adds decimal places, so that the division's rounding does not affect the root.
			return numerator.Mul(exact.New(1e12, 12)).Mul(exact.New(1e12, 12)).Quo(denominator).Sqrt().Round(max(12, s.Scale())).Trim(), true
		}, count, sum, squares))
	}
}

// SortTypes returns one code per accumulator for the type as which it orders its values. Totals that
// persist between runs store the codes, and pass them to RestoreSortTypes.
func (g *Grouping) SortTypes() []byte {
	codes := make([]byte, len(g.Accumulators))
	for i, o := range g.Rows.Outputs {
		if o.ordering != nil {
			codes[i] = o.ordering.getCode()
		}
	}
	return codes
}

// RestoreSortTypes makes the accumulators order their values as in the run whose SortTypes returned codes.
func (g *Grouping) RestoreSortTypes(codes []byte) {
	for i, o := range g.Rows.Outputs {
		if o.ordering != nil {
			o.ordering.restore(codes[i], o.Value)
		}
	}
}

// Columns returns the sorted indexes of the columns that the outputs read.
func (g *Grouping) Columns() []int { return slices.Sorted(maps.Keys(g.Rows.columnInfos)) }
