package expr

import (
	"slices"

	"github.com/ffkit/ffkit/exact"
)

// bindSearch searches for argument 0 among the other arguments. It returns the index of the match and the
// number of candidates.
func (c *call) bindSearch() (index evalFunc[int], count int) {
	end, ignoreCase := c.parseCaseFlag(1)
	var candidates []int
	for i := 1; i < end; i++ {
		candidates = append(candidates, i)
	}
	return c.findCandidate(candidates, ignoreCase, false), end - 1
}

func buildIn(c *call) term {
	index, count := c.bindSearch()
	return newBoolTerm(apply(c.frame, index, func(i int) (bool, bool) { return i < count, true }))
}

func buildIndexOf(c *call) term {
	index, count := c.bindSearch()
	return c.newIntegerTerm(apply(c.frame, index, func(i int) (int, bool) { return (i + 1) % (count + 1), true }))
}

// findCandidate returns the index in candidates of the first argument that equals argument 0, or
// len(candidates) if none does. A null argument 0 gives null, unless nullMatches is true.
func (c *call) findCandidate(candidates []int, ignoreCase, nullMatches bool) evalFunc[int] {
	if index := c.findCandidateByMap(candidates, ignoreCase); index != nil {
		if !nullMatches {
			return index
		}
		g := newOperand(index)
		return applyMany(c.frame, func(i int) (int, bool) { return selectIf(g.Nulls[i], len(candidates), g.Values[i]), true }, nullableOperand{g})
	}
	value := c.Args[0]
	var conditions []evalFunc[bool]
	for _, i := range candidates {
		x, y := value, c.Args[i]
		if ignoreCase {
			x, y = x.derive(Call, "LOWER", x), y.derive(Call, "LOWER", y)
		}
		switch {
		case value.matches(Call, "TRUE") && c.bindArg(i).kind == boolKind:
			conditions = append(conditions, c.asBool(c.bindArg(i)))
		case nullMatches && (y.Op != Number && y.Op != String):
			bothNull := y.derive(Operator, "AND", x.derive(Call, "ISNULL", x), y.derive(Call, "ISNULL", y))
			conditions = append(conditions, c.asBool(c.bind(y.derive(Operator, "OR", y.derive(Operator, "=", x, y), bothNull))))
		default:
			conditions = append(conditions, c.asBool(c.bind(y.derive(Operator, "=", x, y))))
		}
	}
	index := findFirstTrue(c.frame, conditions...)
	if nullMatches {
		return index
	}
	return apply2(c.frame, index, c.bindNullTest(c.bindArg(0)), func(i int, null bool) (int, bool) { return i, !null })
}

// findCandidateByMap is the fast path of findCandidate, with one map lookup per row. It returns nil unless
// all candidates are literals of one kind.
func (c *call) findCandidateByMap(candidates []int, ignoreCase bool) evalFunc[int] {
	value, common := c.bindArg(0), nullKind
	for _, i := range candidates {
		if op := c.Args[i].Op; op != Number && op != String {
			return nil
		}
		x, y := value, c.bindArg(i)
		k := c.resolveComparisonKind(&x, &y, false)
		if k == dateKind || c.newISODateMatcher(x, y) != nil || common != nullKind && k != common {
			return nil
		}
		common = k
	}
	f := c.frame
	encodeKey := func(t term) evalFunc[[]byte] {
		switch {
		case common == numberKind:
			return apply(f, c.asNumber(t), func(n exact.Number) ([]byte, bool) { return f.commitText(n.Trim().Encode(f.arena)) })
		case ignoreCase:
			return lowerCaser.convertValues(f, c.asText(t))
		}
		return c.asText(t)
	}
	indexes := map[string]int{}
	for index, i := range slices.Backward(candidates) {
		key, _ := evalConstant(c.binder, c.bindArg(i), encodeKey)
		indexes[string(key)] = index + 1
	}
	return apply(f, encodeKey(value), func(key []byte) (int, bool) {
		found := indexes[string(key)]
		return selectIf(found > 0, found-1, len(candidates)), true
	})
}

// parseCaseFlag returns the number of arguments without the case flag, and whether to ignore case.
// In PowerCenter, a list of strings may end with that flag: 0 to ignore case, or 1.
func (c *call) parseCaseFlag(first int) (count int, ignoreCase bool) {
	last := len(c.Args) - 1
	if last <= max(first, 1) || c.Args[last].Op != Number || c.Args[last].Text != "0" && c.Args[last].Text != "1" {
		return last + 1, false
	}
	hasText := false
	for _, t := range c.bindArgs(first, last) {
		hasText = hasText || t.kind == textKind
		if t.kind != textKind && t.kind != untypedKind {
			return last + 1, false
		}
	}
	if !hasText {
		return last + 1, false
	}
	return last, !c.evalFlagArg(last)
}
