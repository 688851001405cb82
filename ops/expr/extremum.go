package expr

import (
	"bytes"
	"time"

	"github.com/ffkit/ffkit/exact"
)

// newExtremumBuilder returns the builder of GREATEST if direction is 1, or of LEAST if it is -1.
func newExtremumBuilder(direction int) builder {
	return func(c *call) term {
		count, ignoreCase := c.parseCaseFlag(0)
		best := c.bindArg(0)
		for _, next := range c.bindArgs(1, count) {
			best = c.bindExtremum(best, next, direction, ignoreCase)
			best.node = c.Node
		}
		return best
	}
}

func (c *call) bindExtremum(x, y term, direction int, ignoreCase bool) term {
	f := c.frame
	compare := compareBytes
	result := newTextTerm(nil)
	switch k := c.resolveComparisonKind(&x, &y, true); {
	case k == numberKind:
		return newNumberTerm(apply2(f, c.asNumber(x), c.asNumber(y), func(x, y exact.Number) (exact.Number, bool) { return selectIf(y.Cmp(x) == direction, y, x), true }))
	case k == dateKind:
		return newDateTerm(apply2(f, c.asDate(x), c.asDate(y), func(x, y time.Time) (time.Time, bool) { return selectIf(y.Compare(x) == direction, y, x), true }))
	case k == untypedKind && !ignoreCase:
		compare = c.newComparator(x, y, true)
		result.typeInfo = c.unifyTypes([]term{x, y})
	case ignoreCase:
		compare = func(x, y []byte) (int, bool) {
			return bytes.Compare(lowerCaser.appendTo(nil, x), lowerCaser.appendTo(nil, y)), true
		}
	}
	result.text = apply2(f, c.asText(x), c.asText(y), func(x, y []byte) ([]byte, bool) {
		order, ok := compare(x, y)
		return selectIf(order == -direction, y, x), ok
	})
	return result
}
