package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/record"
)

// A Bound is a comparison of a value from a lookup table row with a value from an input record.
type Bound struct {
	TrueWhen [3]bool // the result if the table's value is less than, equal to and greater than the input's
	// NullIsUnbounded is set if a null in the table satisfies the bound, as in ISNULL(last) OR day <= last.
	NullIsUnbounded bool
}

// A Match is a lookup condition, decomposed for indexing. Each side has a program whose first output is
// whether a row can match at all. The remaining outputs are order-preserving keys, one per bound.
type Match struct {
	Bounds       []Bound
	Table, Input *Program
	// Description changes whenever the outputs of Table would. It is stored with a cached lookup table.
	Description string
}

// The prefixes that qualify a column name with its side.
const (
	tablePrefix = "LOOKUP."
	inputPrefix = "INPUT."
)

type side uint8

const (
	tableSide side = 1 << iota
	inputSide
)

type matchCompiler struct {
	Match
	table, input *record.Table
	sides        map[*Node]side
	outputs      map[side][]Output
	err          error
}

// CompileMatch compiles condition, which must be comparisons joined by AND. A nil condition is always true.
func CompileMatch(table, input *record.Table, scope Scope, condition *Node) (_ *Match, err error) {
	alwaysTrue := Output{Value: &Node{Op: Call, Text: "TRUE"}, As: AsBool}
	m := &matchCompiler{table: table, input: input, sides: map[*Node]side{}, outputs: map[side][]Output{tableSide: {alwaysTrue}, inputSide: {alwaysTrue}}}
	if condition != nil {
		if condition, err = scope.Expand(condition); err != nil {
			return nil, err
		}
		m.splitCondition(m.resolveSides(condition))
	}
	if m.err != nil {
		return nil, m.err
	}
	if m.Table, err = newProgram(table, Spec{Scope: scope, Outputs: m.outputs[tableSide]}); err == nil {
		m.Input, err = newProgram(input, Spec{Scope: m.Table.Scope, Outputs: m.outputs[inputSide]})
	}
	if err != nil {
		return nil, err
	}
	tableBinder, inputBinder := m.Table.newBinder(), m.Input.newBinder()
	for i, bound := range m.Bounds {
		tableOutput, inputOutput := &m.Table.Outputs[i+1], &m.Input.Outputs[i+1]
		x, y := tableBinder.bind(tableOutput.Value), inputBinder.bind(inputOutput.Value)
		ordered := bound.TrueWhen[0] != bound.TrueWhen[2]
		tableOutput.ordering, inputOutput.ordering = newBoundOrdering(x.typeInfo, y.typeInfo, ordered), newBoundOrdering(x.typeInfo, y.typeInfo, ordered)
		if tableOutput.ordering.kind == numberKind {
			inputBinder.requireSameUnit(x, y)
		}
		m.Description += fmt.Sprint(bound, tableOutput.ordering.kind, "; ")
		if tableOutput.ordering.commonType != unknownType {
			m.Description += fmt.Sprint(tableOutput.ordering.commonType, "; ")
		}
	}
	for _, o := range m.Table.Outputs {
		m.Description += m.Table.describe(o.Value) + "; "
	}
	_, tableErr := m.Table.bind()
	_, inputErr := m.Input.bind()
	return &m.Match, cmp.Or(tableErr, inputErr, inputBinder.bindErr)
}

// newBoundOrdering returns the ordering of one side of a bound, by the type rules of the comparison operators.
func newBoundOrdering(table, input typeInfo, ordered bool) *ordering {
	for _, k := range []kind{dateKind, numberKind, boolKind, textKind} {
		if table.kind == k || input.kind == k {
			return &ordering{kind: chooseSortKind(typeInfo{kind: k})}
		}
	}
	o := &ordering{kind: untypedKind}
	var types [2]valueType
	for i, column := range []*columnInfo{input.column, table.column} {
		if column == nil {
			continue
		}
		types[i] = column.inferType()
		if types[i] == hexType {
			o.hex = &column.parser
		}
	}
	o.ignoresMultiplier = table.column != nil && input.column != nil && table.column.parser.HasSameUnit(&input.column.parser)
	switch common := chooseComparisonType(types[0], types[1], ordered); common {
	case numberType, paddedIntegerType:
		o.kind = numberKind
		if !ordered {
			o.commonType = numberType
		}
	case dateType:
		o.kind = dateKind
	case durationType, hexType:
		o.kind = textKind
		o.commonType = common
	case textType:
		o.kind = textKind
	}
	return o
}

// resolveSides returns a copy of n without side prefixes, and records in m.sides the sides that each node reads.
func (m *matchCompiler) resolveSides(n *Node) *Node {
	result := n.derive(n.Op, n.Text)
	for _, arg := range n.Args {
		arg = m.resolveSides(arg)
		result.Args = append(result.Args, arg)
		m.sides[result] |= m.sides[arg]
	}
	if n.Op != Name {
		return result
	}
	_, tableErr := m.table.FindColumn(n.Text)
	_, inputErr := m.input.FindColumn(n.Text)
	switch upper := strings.ToUpper(n.Text); {
	case tableErr == nil && inputErr == nil:
		m.err = cmp.Or(m.err, error(n.newError(fmt.Sprintf("the table and the input both have a column %q", n.Text),
			fmt.Sprintf("write lookup.%s for the table's, and input.%[1]s for the other", n.Text))))
	case tableErr == nil:
		m.sides[result] = tableSide
	case inputErr == nil:
		m.sides[result] = inputSide
	case strings.HasPrefix(upper, tablePrefix):
		m.sides[result], result.Text = tableSide, n.Text[len(tablePrefix):]
	case strings.HasPrefix(upper, inputPrefix):
		m.sides[result], result.Text = inputSide, n.Text[len(inputPrefix):]
	default:
		m.err = cmp.Or(m.err, newUnknownNameError(n, "column", slices.Concat(m.table.Columns, m.input.Columns),
			fmt.Sprintf("the table has %s, and the input has %s", m.table.FormatColumnList(), m.input.FormatColumnList())))
	}
	return result
}

// splitCondition splits n into bounds, and filters that read only one side.
func (m *matchCompiler) splitCondition(n *Node) {
	switch s := m.sides[n]; {
	case s != tableSide|inputSide:
		filter := &m.outputs[cmp.Or(s, inputSide)][0]
		filter.Value = n.derive(Operator, "AND", filter.Value, n)
	case n.matches(Operator, "AND"):
		m.splitCondition(n.Args[0])
		m.splitCondition(n.Args[1])
	case n.matches(Operator, "OR") && n.Args[0].matches(Call, "ISNULL") && len(n.Args[0].Args) == 1:
		m.addBound(n.Args[1], n.Args[0].Args[0])
	case n.matches(Operator, "OR") && n.Args[1].matches(Call, "ISNULL") && len(n.Args[1].Args) == 1:
		m.addBound(n.Args[0], n.Args[1].Args[0])
	default:
		m.addBound(n, nil)
	}
}

// addBound adds comparison n as a bound. If nullable is not nil, the bound is also satisfied when nullable is null.
func (m *matchCompiler) addBound(n, nullable *Node) {
	if trueWhen, isComparison := comparisonResults[n.Text]; isComparison && n.Op == Operator {
		tableNode, inputNode := n.Args[0], n.Args[1]
		if m.sides[tableNode] == inputSide {
			tableNode, inputNode = inputNode, tableNode
			trueWhen[0], trueWhen[2] = trueWhen[2], trueWhen[0]
		}
		if m.sides[tableNode] == tableSide && m.sides[inputNode] == inputSide && (nullable == nil || isSameName(nullable.String(), tableNode.String()) && trueWhen[0] != trueWhen[2]) {
			m.Bounds = append(m.Bounds, Bound{TrueWhen: trueWhen, NullIsUnbounded: nullable != nil})
			m.outputs[tableSide] = append(m.outputs[tableSide], Output{Value: tableNode, As: asOrdered})
			m.outputs[inputSide] = append(m.outputs[inputSide], Output{Value: inputNode, As: asOrdered})
			return
		}
	}
	m.err = cmp.Or(m.err, error(n.newError("this part of the condition cannot be indexed",
		"join comparisons with AND, each with the table on one side and the input on the other; an open end is (ISNULL(last) OR day <= last)")))
}
