package expr

import (
	"fmt"
	"time"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/record"
)

// selectBranch returns a term whose value in each row is that of branches[selector]. An index that is null or
// out of range gives null. Each branch is evaluated only for the rows that select it.
func (b *binder) selectBranch(selector evalFunc[int], branches []term) term {
	common := b.unifyTypes(branches)
	return term{typeInfo: common, materialize: func(k kind) term {
		switch k {
		case numberKind:
			return newNumberTerm(newBranchSelector(b, selector, branches, b.asNumber))
		case dateKind:
			return newDateTerm(newBranchSelector(b, selector, branches, b.asDate))
		case boolKind:
			return newBoolTerm(newBranchSelector(b, selector, branches, b.asBool))
		}
		return newTextTerm(newBranchSelector(b, selector, branches, b.asText))
	}}
}

// unifyTypes returns the type of a value that may come from any of terms.
func (b *binder) unifyTypes(terms []term) typeInfo {
	var common typeInfo
	var seen [boolKind + 1]*Node
	sameFormat := true
	for _, t := range terms {
		seen[t.kind] = t.node
		if t.isRaw {
			common.isRaw = true
			if common.column == nil {
				common.column = t.column
			}
			sameFormat = sameFormat && (t.column == nil || t.column.parser.HasSameFormat(&common.column.parser))
		}
	}
	for _, k := range []kind{untypedKind, boolKind, numberKind, dateKind, textKind} {
		if seen[k] != nil {
			common.kind = k
		}
	}
	if common.kind == dateKind && (seen[numberKind] != nil || seen[boolKind] != nil) {
		b.fail(seen[dateKind].newError(fmt.Sprintf("this is %v, and another result is %v", dateKind, numberKind), "convert them to one type with TO_CHAR"))
	}
	// The result stays raw only if computed values would have the same format as the raw ones.
	plain := sameFormat && (common.column == nil || common.column.parser.HasPlainNumbers() && b.decimalSeparator == record.DecimalPoint)
	if common.kind != untypedKind && (common.kind != numberKind || !plain) {
		return typeInfo{kind: common.kind}
	}
	if !sameFormat {
		common.column = nil
	}
	return common
}

func newBranchSelector[T scalarValue](b *binder, selector evalFunc[int], branches []term, convert func(term) evalFunc[T]) evalFunc[T] {
	sources := make([]evalFunc[T], len(branches))
	for i, t := range branches {
		sources[i] = convert(t)
	}
	subsets, buffer := make([]rowSubset, len(branches)), newBuffer[T](b.frame)
	var usedBranches []int
	return func(rows []int32) Vector[T] {
		indexes, out := selector(rows), buffer.resize(len(rows))
		var zero T
		for i, index := range indexes.Values {
			if indexes.Nulls[i] || uint(index) >= uint(len(subsets)) {
				out.Values[i], out.Nulls[i] = zero, true
				continue
			}
			subsets[index].add(rows[i], i)
			if len(subsets[index].rows) == 1 {
				usedBranches = append(usedBranches, index)
			}
		}
		for _, index := range usedBranches {
			s := &subsets[index]
			x := sources[index](s.rows)
			for j, i := range s.indexes {
				out.Values[i], out.Nulls[i] = x.Values[j], x.Nulls[j]
			}
			s.reset()
		}
		usedBranches = usedBranches[:0]
		return out
	}
}

// findFirstTrue returns for each row the index of the first true condition, or len(conditions) if none is
// true. Each condition is evaluated only for the rows in which no earlier one is true.
//
//go:noinline
func findFirstTrue(f *frame, conditions ...evalFunc[bool]) evalFunc[int] {
	buffer := newBuffer[int](f)
	var pending rowSubset
	return func(rows []int32) Vector[int] {
		out := buffer.resize(len(rows))
		pending.reset()
		for i, row := range rows {
			pending.add(row, i)
		}
		for index := 0; index < len(conditions) && len(pending.rows) > 0; index++ {
			n := 0
			for j, isTrue := range conditions[index](pending.rows).Values {
				out.Values[pending.indexes[j]] = index + boolToInt(!isTrue)
				pending.rows[n], pending.indexes[n] = pending.rows[j], pending.indexes[j]
				n += boolToInt(!isTrue)
			}
			pending.rows, pending.indexes = pending.rows[:n], pending.indexes[:n]
		}
		return out
	}
}

// newZeroValue returns the initial value of a variable of type s, which is also the result of IIF without
// an else branch: zero, false, an empty string or a null date.
func (b *binder) newZeroValue(s typeInfo) term {
	switch s.kind {
	case textKind, untypedKind:
		return b.newTextLiteral(nil, s.kind)
	case numberKind:
		return b.newNumberLiteral(exact.Number{})
	case boolKind:
		return newBoolTerm(repeatValue(b.frame, false, false))
	}
	return term{}
}

func buildIIF(c *call) term {
	selector := findFirstTrue(c.frame, c.asBool(c.bindArg(0)))
	if c.hasArg(2) {
		return c.selectBranch(selector, c.bindArgs(1, 3))
	}
	defaultValue := c.newZeroValue(c.bindArg(1).typeInfo)
	defaultValue.node = c.Node
	return c.selectBranch(selector, []term{c.bindArg(1), defaultValue})
}

func buildDecode(c *call) term {
	var candidates []int
	var results []term
	for i := 1; i < len(c.Args); i += 2 {
		if c.hasArg(i + 1) {
			candidates = append(candidates, i)
		}
		results = append(results, c.bindArg(min(i+1, len(c.Args)-1)))
	}
	return c.selectBranch(c.findCandidate(candidates, false, true), results)
}

func buildChoose(c *call) term {
	return c.selectBranch(apply(c.frame, c.bindIntArg(0, 0), func(n int) (int, bool) { return n - 1, true }), c.bindArgs(1, len(c.Args)))
}

func buildCoalesce(c *call) term {
	var notNullConditions []evalFunc[bool]
	for _, n := range c.Args[:len(c.Args)-1] {
		notNullConditions = append(notNullConditions, c.asBool(c.bind(n.derive(Operator, "NOT", n.derive(Call, "ISNULL", n)))))
	}
	return c.selectBranch(findFirstTrue(c.frame, notNullConditions...), c.bindArgs(0, len(c.Args)))
}

func buildIsNull(c *call) term { return newBoolTerm(c.bindNullTest(c.bindArg(0))) }

func (b *binder) bindNullTest(t term) evalFunc[bool] {
	var input operand
	switch {
	case t.kind == numberKind && !t.isRaw:
		input = newOperand(b.asNumber(t))
	case t.kind == dateKind && !t.isRaw:
		input = newOperand(b.asDate(t))
	case t.kind == boolKind:
		input = newOperand(b.asBool(t))
	default:
		input = newOperand(b.asText(t.withoutUTF8Check()))
	}
	allFalse := repeatValue(b.frame, false, false)
	return func(rows []int32) Vector[bool] { return Vector[bool]{input.load(rows), allFalse(rows).Nulls} }
}

// newErrorBuilder returns the builder of ERROR or, if abortsRun is true, of ABORT.
func newErrorBuilder(abortsRun bool) builder {
	return func(c *call) term {
		c.isVolatile = true
		f, message := c.frame, newOperand(c.bindTextArg(0))
		raise := applyMany(f, func(i int) (bool, bool) {
			isFirstError := f.err == nil
			f.failRowWith(sanitizeMessage(message.Values[i]), "")
			if recordErr := f.getRowError(); isFirstError && abortsRun && recordErr != nil {
				recordErr.Cause = "aborted: " + recordErr.Cause
				recordErr.BadRow = false
			}
			return false, false
		}, nullableOperand{message})
		return term{materialize: func(kind) term {
			return term{text: castNulls[[]byte](f, raise), number: castNulls[exact.Number](f, raise), date: castNulls[time.Time](f, raise), boolean: raise}
		}}
	}
}

// castNulls converts s, whose values are all null, to type T. It still evaluates s.
func castNulls[T scalarValue](f *frame, s evalFunc[bool]) evalFunc[T] {
	return apply(f, s, func(bool) (zero T, ok bool) { return zero, false })
}
