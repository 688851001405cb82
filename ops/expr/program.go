package expr

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A Form is the representation in which an output's values are returned.
type Form uint8

// The forms.
const (
	AsText   Form = iota // formatted for output
	AsBool               // booleans, with null as false
	AsNumber             // exact decimals

	asSerialized // strings that [binder.deserialize] parses
	asIdentity   // keys that are equal if and only if the values are
	asOrdered    // order-preserving keys
	asRanked     // an order-preserving key, the serialized value, a zero byte and the value's length
)

// An Output is one result of a program.
type Output struct {
	Value *Node
	Name  string // if not empty, later outputs may reference it
	As    Form

	ordering *ordering // for asOrdered and asRanked
}

// A Spec defines what a program computes for each row.
type Spec struct {
	Scope
	// Variables are evaluated in order before the outputs, and retain their values from row to row.
	Variables []Assignment
	Outputs   []Output
	// AllowRunningTotals enables CUME. The caller must then honor [Program.Ordered].
	AllowRunningTotals bool
	// AdjacentColumns lists the columns that are written with the outputs. Computed numbers use their decimal separator.
	AdjacentColumns []int
}

// A Program is a Spec compiled against a table. NewEvaluator is safe for concurrent use.
type Program struct {
	Spec
	// Ordered is set if a row's results depend on earlier rows. One evaluator must then process all rows in order.
	Ordered bool
	// NeedsFields is set if a field after the first is read, so that [Evaluator.Load] needs each block's fields.
	NeedsFields bool

	table              *record.Table
	grouping           *Grouping // non-nil if the rows are the groups of this grouping
	variableTypes      []typeInfo
	typesAreFinal      bool                           // variableTypes is final
	rowByRow           bool                           // a variable reads a value from the previous row
	readsDecimalCommas bool                           // a column with decimal commas is parsed as numbers
	getSampleSeparator func() record.DecimalSeparator // memoizes findSampleSeparator

	mu          sync.Mutex // serializes bind, which updates the program's fields
	columnInfos map[int]*columnInfo
}

// Compile type-checks spec against table t and returns the program.
func Compile(t *record.Table, spec Spec) (*Program, error) {
	p, err := newProgram(t, spec)
	if err != nil {
		return nil, err
	}
	p.inferVariableTypes()
	separator := p.chooseDecimalSeparator()
	if _, err = p.bind(); err == nil && p.chooseDecimalSeparator() != separator {
		// Binding changed the decimal separator, so check again with the one that evaluators will use.
		p.inferVariableTypes()
		_, err = p.bind()
	}
	return p, err
}

func newProgram(t *record.Table, spec Spec) (*Program, error) {
	p := &Program{Spec: spec, table: t, columnInfos: map[int]*columnInfo{}}
	p.MaxValue = cmp.Or(p.MaxValue, DefaultMaxValue)
	if p.Now.IsZero() {
		p.Now = time.Now()
	}
	p.Variables, p.Outputs = slices.Clone(p.Variables), slices.Clone(p.Outputs)
	p.getSampleSeparator = sync.OnceValue(p.findSampleSeparator)
	x := newExpander(p.Functions)
	for i, v := range p.Variables {
		p.Variables[i].Value = x.expandRoot(v.Value)
	}
	for i, o := range p.Outputs {
		p.Outputs[i].Value = x.expandRoot(o.Value)
	}
	return p, x.err
}

func (p *Program) getColumnType(column int) typeInfo {
	if p.columnInfos[column] == nil {
		p.columnInfos[column] = &columnInfo{name: p.table.Columns[column], parser: scalar.NewColumnParser(p.table, column), columnType: scalar.InferColumnType(p.table, column)}
	}
	s := typeInfo{kind: untypedKind, isRaw: true, column: p.columnInfos[column]}
	if declared := p.table.DeclaredColumns[p.table.Columns[column]].Type; declared != "" {
		s.kind = convertColumnType(declared)
	}
	return s
}

func convertColumnType(t record.ColumnType) kind {
	switch {
	case t.IsNumeric():
		return numberKind
	case t == record.DateColumn:
		return dateKind
	case t == record.TextColumn:
		return textKind
	}
	return untypedKind
}

func (p *Program) newBinder() *binder {
	return &binder{frame: &frame{table: p.table, maxTextLength: p.MaxValue}, program: p, decimalSeparator: p.chooseDecimalSeparator()}
}

// NewEvaluator returns an evaluator whose variables have their initial values.
func (p *Program) NewEvaluator() *Evaluator {
	e, _ := p.bind() // cannot fail, because it succeeded in Compile
	return e
}

func (p *Program) bind() (*Evaluator, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.newBinder()
	e := &Evaluator{frame: b.frame, Results: make([]Result, len(p.Outputs))}
	if p.grouping != nil {
		b.groups = p.grouping.newBinder()
		e.groups = b.groups
	}
	variables, _ := b.bindVariables()
	e.steps = append(e.steps, variables)
	used := p.findReferencedOutputs()
	for i, o := range p.Outputs {
		t := b.bind(o.Value)
		if o.Name != "" && used[i] {
			s := b.newStore(t.typeInfo)
			e.steps = append(e.steps, s.newAssignStep(t))
			b.states = append(b.states, s)
			b.namedValues = append(b.namedValues, namedValue{o.Name, func() term { return s.newTerm(0) }})
			t = s.newTerm(0)
			t.node = o.Value
		} else if o.Name != "" {
			b.namedValues = append(b.namedValues, namedValue{name: o.Name})
		}
		e.steps = append(e.steps, b.newOutputStep(o, t, &e.Results[i]))
	}
	e.states = b.states
	// Small batches keep the vectors in the L1 cache, and bound the memory of a large program.
	e.maxBatchSize = min(max(32<<10/(b.bufferCount+1), 1), 256)
	if b.sharesTotal {
		e.maxBatchSize = 1
	}
	e.batchSize = e.maxBatchSize
	return e, b.bindErr
}

// findReferencedOutputs reports for each output whether a later output may reference it by name.
func (p *Program) findReferencedOutputs() []bool {
	used, names := make([]bool, len(p.Outputs)), map[string]bool{}
	for i, o := range slices.Backward(p.Outputs) {
		used[i] = names[normalizeName(o.Name)]
		o.Value.Walk(func(n *Node) {
			if n.Op == Name {
				names[normalizeName(n.Text)] = true
			}
		})
	}
	return used
}

func (b *binder) newOutputStep(o Output, t term, dst *Result) func(rows []int32) {
	var values evalFunc[[]byte]
	switch format := b.table.DeclaredColumns[o.Name].Format; {
	case o.As == AsBool:
		return newResultStep(&dst.Bools, b.asBool(t))
	case o.As == AsNumber:
		return newResultStep(&dst.Numbers, b.asNumber(t))
	case o.As != AsText:
		values = b.encodeOutput(o, t)
	case t.kind == dateKind && format != nil:
		values = apply(b.frame, b.asDate(t), func(d time.Time) ([]byte, bool) { return b.commitText(format.Append(b.arena, d)) })
	default:
		delimiter := b.table.Delimiter
		values = b.asText(t.withoutUTF8Check())
		dst.NeedsNoQuotes = t.kind == numberKind && !t.isRaw && b.decimalSeparator == record.DecimalPoint && delimiter != '-' && delimiter != '.'
	}
	return newResultStep(&dst.Texts, values)
}

func newResultStep[T scalarValue](dst *Vector[T], s evalFunc[T]) func(rows []int32) {
	return func(rows []int32) { *dst = s(rows) }
}
