package expr

import (
	"bytes"
	"slices"

	"github.com/ffkit/ffkit/record"
)

// A batchState is state that persists from one batch of rows to the next. A failed batch leaves it unchanged.
type batchState interface {
	begin(rows int)
	commit(rows int)
	// rollback undoes the last commit.
	rollback()
}

// A store holds the values of a variable or a named output for the current batch.
type store interface {
	batchState
	// newAssignStep returns the step that evaluates t and stores its values.
	newAssignStep(t term) func(rows []int32)
	// newTerm returns a term for the stored values: of the same rows if lag is 0, or of the previous rows if it is 1.
	newTerm(lag int) term
}

// A typedStore implements store. Index 0 of its vector holds the value of the row before the batch.
type typedStore[T scalarValue] struct {
	Vector[T]
	last     T
	lastNull bool

	frame   *frame
	convert func(term) evalFunc[T]
	wrap    func(evalFunc[T]) term
	// retain copies a value from memory that will be reused into the store's buffer. clone copies it to new memory.
	retain, clone func(T) T
}

func (b *binder) newStore(s typeInfo) store {
	switch {
	case s.isStoredAsText() || s.kind == nullKind:
		// Two buffers alternate, because results and other variables may still reference the previous value.
		var current, previous []byte
		retain := func(text []byte) []byte {
			current, previous = append(previous[:0], text...), current
			return current
		}
		return newTypedStore(b, s, b.asText, func(values evalFunc[[]byte]) term { return term{typeInfo: s, text: values} }, retain, bytes.Clone)
	case s.kind == numberKind:
		return newTypedStore(b, s, b.asNumber, newNumberTerm, identity, identity)
	case s.kind == dateKind:
		return newTypedStore(b, s, b.asDate, newDateTerm, identity, identity)
	}
	return newTypedStore(b, s, b.asBool, newBoolTerm, identity, identity)
}

func identity[T scalarValue](value T) T { return value }

func newTypedStore[T scalarValue](b *binder, s typeInfo, convert func(term) evalFunc[T], wrap func(evalFunc[T]) term, retain, clone func(T) T) store {
	start, null, _ := evalOnce(b.frame, convert(b.newZeroValue(s)))
	b.bufferCount++
	return &typedStore[T]{Vector: Vector[T]{make([]T, 1), make([]bool, 1)}, last: start, lastNull: null, frame: b.frame, convert: convert, wrap: wrap, retain: retain, clone: clone}
}

func (s *typedStore[T]) begin(rows int) {
	s.Values[0], s.Nulls[0] = s.last, s.lastNull
	s.Values, s.Nulls = slices.Grow(s.Values[:1], rows)[:1+rows], slices.Grow(s.Nulls[:1], rows)[:1+rows]
}

func (s *typedStore[T]) commit(rows int) {
	s.last, s.lastNull = s.retain(s.Values[rows]), s.Nulls[rows]
}

func (s *typedStore[T]) rollback() { s.last, s.lastNull = s.clone(s.Values[0]), s.Nulls[0] }

func (s *typedStore[T]) newAssignStep(t term) func(rows []int32) {
	values := s.convert(t)
	return func(rows []int32) {
		x, offset := values(rows), int(rows[0])-s.frame.firstRow+1
		for i, value := range x.Values {
			s.Values[offset+i], s.Nulls[offset+i] = value, x.Nulls[i]
		}
	}
}

func (s *typedStore[T]) newTerm(lag int) term {
	return s.wrap(newVectorReader(s.frame, &s.Vector, 1-lag))
}

// newVectorReader returns an evalFunc that reads src, in which the first row of the batch is at index.
//
//go:noinline
func newVectorReader[T scalarValue](f *frame, src *Vector[T], index int) evalFunc[T] {
	buffer := newBuffer[T](f)
	return func(rows []int32) Vector[T] {
		shift := index - f.firstRow
		if offset := int(rows[0]) + shift; int(rows[len(rows)-1]-rows[0]) == len(rows)-1 {
			return Vector[T]{src.Values[offset:][:len(rows)], src.Nulls[offset:][:len(rows)]}
		}
		out := buffer.resize(len(rows))
		for i, row := range rows {
			out.Values[i], out.Nulls[i] = src.Values[int(row)+shift], src.Nulls[int(row)+shift]
		}
		return out
	}
}

// bindVariables declares the variables. It returns the step that evaluates them, and the types of their
// expressions. References to the variables use the types in Program.variableTypes.
func (b *binder) bindVariables() (step func(rows []int32), types []typeInfo) {
	p := b.program
	stores := make([]store, len(p.Variables))
	current := 0
	for i, v := range p.Variables {
		if _, err := b.table.FindColumn(v.Name); err == nil || slices.ContainsFunc(p.Variables[:i], func(w Assignment) bool { return isSameName(v.Name, w.Name) }) {
			b.fail(&record.Error{Cause: "the variable " + v.Name + " has the name of a column or of another variable", Hint: "choose another", Usage: true})
		}
		stores[i] = b.newStore(p.variableTypes[i])
		b.namedValues = append(b.namedValues, namedValue{v.Name, func() term {
			p.Ordered = p.Ordered || i >= current
			p.rowByRow = p.rowByRow || i >= current
			return stores[i].newTerm(boolToInt(i >= current))
		}})
	}
	var steps []func([]int32)
	for i, v := range p.Variables {
		t := b.bind(v.Value)
		types = append(types, t.typeInfo)
		if t.typeInfo != p.variableTypes[i] && !p.typesAreFinal {
			t = term{}
		}
		steps = append(steps, stores[i].newAssignStep(t))
		b.states = append(b.states, stores[i])
		current = i + 1
	}
	return func(rows []int32) {
		for n := selectIf(p.rowByRow, 1, len(rows)); len(rows) > 0 && len(steps) > 0 && b.err == nil; rows = rows[n:] {
			for _, step := range steps {
				step(rows[:n])
			}
		}
	}, types
}

func isSameName(a, b string) bool { return normalizeName(a) == normalizeName(b) }

func normalizeName(name string) string {
	return record.NameNormalizers[len(record.NameNormalizers)-1](name)
}

// inferVariableTypes iterates to a fixed point, because the type of each variable may depend on any other.
func (p *Program) inferVariableTypes() {
	p.typesAreFinal = false
	p.variableTypes = make([]typeInfo, len(p.Variables))
	for round := 0; round < 2*len(p.Variables)+2 && len(p.Variables) > 0; round++ {
		b := p.newBinder()
		_, types := b.bindVariables()
		if b.bindErr != nil || slices.Equal(types, p.variableTypes) {
			break
		}
		p.variableTypes = types
	}
	for i, s := range p.variableTypes {
		if s.kind == nullKind {
			p.variableTypes[i] = typeInfo{kind: untypedKind, isRaw: true}
		}
	}
	p.typesAreFinal = true
}
