package expr

import (
	"time"

	"github.com/ffkit/ffkit/exact"
)

// A scalarValue is the Go representation of one value. An int is a count or a position.
type scalarValue interface {
	[]byte | exact.Number | time.Time | bool | int
}

// A Vector holds one value per row of a batch. A null element has the zero value.
type Vector[T scalarValue] struct {
	Values []T
	Nulls  []bool
}

// An evalFunc evaluates a node for rows of the frame, which are in ascending order. It owns the result,
// which is valid until its next call.
//
// The constructors of hot evalFuncs are marked noinline: when the compiler inlines a constructor, it copies
// the closure and inlines nothing into the copy.
type evalFunc[T scalarValue] func(rows []int32) Vector[T]

// Append appends value and its null flag.
func (v *Vector[T]) Append(value T, null bool) {
	v.Values, v.Nulls = append(v.Values, value), append(v.Nulls, null)
}

func (v *Vector[T]) reset() { v.Values, v.Nulls = v.Values[:0], v.Nulls[:0] }

// resize returns a vector of n elements that reuses the memory of v if it is large enough.
func (v *Vector[T]) resize(n int) Vector[T] {
	if n > len(v.Values) {
		v.Values, v.Nulls = make([]T, n), make([]bool, n)
	}
	return Vector[T]{v.Values[:n], v.Nulls[:n]}
}

// setNullFrom sets the elements at index from and after to null.
func (v Vector[T]) setNullFrom(from int) {
	clear(v.Values[from:])
	for i := range v.Nulls[from:] {
		v.Nulls[from+i] = true
	}
}

// newBuffer returns the result buffer for one evalFunc, and counts it in f.
func newBuffer[T scalarValue](f *frame) *Vector[T] {
	f.bufferCount++
	return new(Vector[T])
}

func repeatValue[T scalarValue](f *frame, value T, null bool) evalFunc[T] {
	out := newBuffer[T](f)
	return func(rows []int32) Vector[T] {
		if len(rows) > len(out.Values) {
			for i := range out.resize(len(rows)).Values {
				out.Values[i], out.Nulls[i] = value, null
			}
		}
		return out.resize(len(rows))
	}
}

// apply evaluates the unary function fn and propagates nulls. fn returns false for a null result, and
// after failing the row.
//
//go:noinline
func apply[A, R scalarValue](f *frame, a evalFunc[A], fn func(A) (R, bool)) evalFunc[R] {
	buffer := newBuffer[R](f)
	return func(rows []int32) Vector[R] {
		x, out := a(rows), buffer.resize(len(rows))
		for i := range out.Values {
			if !x.Nulls[i] {
				if value, ok := fn(x.Values[i]); ok {
					out.Values[i], out.Nulls[i] = value, false
					continue
				}
			}
			if out.setNull(f, i) {
				break
			}
		}
		return out
	}
}

// setNull sets element i to null. If f has failed, it also sets the remaining elements and returns true.
func (v Vector[T]) setNull(f *frame, i int) (stop bool) {
	var zero T
	v.Values[i], v.Nulls[i] = zero, true
	if f.err != nil {
		v.setNullFrom(i)
	}
	return f.err != nil
}

// apply2 is like apply for a binary function.
//
//go:noinline
func apply2[A, B, R scalarValue](f *frame, a evalFunc[A], b evalFunc[B], fn func(A, B) (R, bool)) evalFunc[R] {
	buffer := newBuffer[R](f)
	return func(rows []int32) Vector[R] {
		x, y, out := a(rows), b(rows), buffer.resize(len(rows))
		for i := range out.Values {
			if !x.Nulls[i] && !y.Nulls[i] {
				if value, ok := fn(x.Values[i], y.Values[i]); ok {
					out.Values[i], out.Nulls[i] = value, false
					continue
				}
			}
			if out.setNull(f, i) {
				break
			}
		}
		return out
	}
}

// A typedOperand is an argument of [applyMany]: an evalFunc and its latest result.
type typedOperand[T scalarValue] struct {
	evalFunc[T]
	Vector[T]
}

// An operand is a typedOperand of any type.
type operand interface {
	load(rows []int32) (nulls []bool)
}

func newOperand[T scalarValue](s evalFunc[T]) *typedOperand[T] { return &typedOperand[T]{evalFunc: s} }

func (g *typedOperand[T]) load(rows []int32) []bool {
	g.Vector = g.evalFunc(rows)
	return g.Nulls
}

// A nullableOperand is an operand whose nulls do not propagate to the result.
type nullableOperand struct{ operand }

func (l nullableOperand) load(rows []int32) []bool {
	l.operand.load(rows)
	return nil
}

// applyMany is like apply for any number of operands. fn reads its arguments at index i of their vectors.
//
//go:noinline
func applyMany[R scalarValue](f *frame, fn func(i int) (R, bool), operands ...operand) evalFunc[R] {
	buffer := newBuffer[R](f)
	return func(rows []int32) Vector[R] {
		out := buffer.resize(len(rows))
		clear(out.Nulls)
		for _, o := range operands {
			for i, null := range o.load(rows) {
				out.Nulls[i] = out.Nulls[i] || null
			}
		}
		for i := range out.Values {
			if !out.Nulls[i] {
				if value, ok := fn(i); ok {
					out.Values[i] = value
					continue
				}
			}
			if out.setNull(f, i) {
				break
			}
		}
		return out
	}
}

// A rowSubset is a subset of the rows that were passed to an evalFunc.
type rowSubset struct {
	rows    []int32
	indexes []int32 // the index of each row in the full set
}

func (s *rowSubset) reset() { s.rows, s.indexes = s.rows[:0], s.indexes[:0] }

func (s *rowSubset) add(row int32, index int) {
	s.rows, s.indexes = append(s.rows, row), append(s.indexes, int32(index))
}

func selectIf[T scalarValue](condition bool, a, b T) T {
	if condition {
		return a
	}
	return b
}

func boolToInt(value bool) int {
	if value {
		return 1
	}
	return 0
}
