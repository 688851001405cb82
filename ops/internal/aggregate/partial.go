package aggregate

import (
	"bytes"
	"encoding/binary"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
)

// needsMultiset reports whether fold needs its individual values in sorted order. One group's values may exceed
// memory, so each distinct value is counted in its own table entry.
func needsMultiset(fold expr.Fold) bool { return fold == expr.Distinct || fold == expr.Percentile }

// A partial is the state of one accumulator for a subset of a group's rows.
type partial struct {
	count int64 // for Count; for Sum, 1 if there is a sum
	sum   exact.Number
	text  []byte // empty for null
}

// appendTo appends the encoding of p that work files and stored totals use.
func (p *partial) appendTo(dst []byte, fold expr.Fold) []byte {
	switch {
	case needsMultiset(fold):
		return dst
	case fold == expr.Count || fold == expr.Sum && p.count == 0:
		return binary.AppendUvarint(dst, uint64(p.count))
	case fold == expr.Sum:
		return p.sum.Encode(append(dst, 1))
	}
	return spill.AppendFrame(dst, p.text)
}

// decode is the inverse of appendTo. p.text aliases data.
func (p *partial) decode(data []byte, fold expr.Fold) (rest []byte) {
	switch {
	case needsMultiset(fold):
	case fold == expr.Count || fold == expr.Sum:
		var n int
		n, data = spill.CutUvarint(data)
		p.count = int64(n)
		p.sum = (exact.Number{})
		if fold == expr.Sum && n > 0 {
			p.sum, data, _ = exact.Decode(data)
		}
	default:
		p.text, data = spill.CutFrame(data)
	}
	return data
}

// shouldReplace reports whether fold replaces the text value current with candidate, which is from a later row.
func shouldReplace(fold expr.Fold, current, candidate []byte) bool {
	switch {
	case fold == expr.LastRow || len(candidate) == 0 || len(current) == 0:
		return fold == expr.LastRow || len(candidate) > 0
	case fold != expr.Min && fold != expr.Max:
		return fold == expr.Last
	case min(len(candidate), len(current)) >= 8:
		// The first eight bytes usually decide, which avoids a call.
		if a, b := binary.BigEndian.Uint64(candidate), binary.BigEndian.Uint64(current); a != b {
			return a < b == (fold == expr.Min)
		}
	}
	order := bytes.Compare(candidate, current)
	return order != 0 && order < 0 == (fold == expr.Min)
}

// An inputBatch holds rows or partial groups for an accumulatorTable.
type inputBatch struct {
	keys    hashtab.Keys
	columns []inputColumn
	// appendLabel appends the original values of key i, one frame each.
	appendLabel func(dst []byte, i int) []byte
	sourceRows  []int32 // in a batch of multiset values, the row of each value, ascending
	size        int     // approximate memory of columns, in bytes
}

// An inputColumn holds the inputs of one accumulator. Its fold determines which slices are used.
type inputColumn struct {
	counts  []int64
	numbers []exact.Number
	nulls   []bool
	texts   record.Block
}

func (b *inputBatch) reset(columns int) {
	b.keys.Reset()
	if b.columns == nil {
		b.columns = make([]inputColumn, columns)
	}
	for i := range b.columns {
		c := &b.columns[i]
		c.counts = c.counts[:0]
		c.numbers = c.numbers[:0]
		c.nulls = c.nulls[:0]
		c.texts.Reset()
	}
	b.sourceRows, b.size = b.sourceRows[:0], 0
}

// appendResult appends the values of r, and returns their approximate size in bytes.
func (c *inputColumn) appendResult(fold expr.Fold, r *expr.Result) int {
	switch fold {
	case expr.Count:
		for _, isSet := range r.Bools.Values {
			var n int64
			if isSet {
				n = 1
			}
			c.counts = append(c.counts, n)
		}
		return 8 * len(r.Bools.Values)
	case expr.Sum, expr.Percentile:
		c.numbers = append(c.numbers, r.Numbers.Values...)
		c.nulls = append(c.nulls, r.Numbers.Nulls...)
		return 25 * len(r.Numbers.Values)
	}
	initialSize := len(c.texts.Data)
	for _, text := range r.Texts.Values {
		c.texts.Data = sortkey.AppendShort(c.texts.Data, text)
		c.texts.EndRecord()
	}
	return len(c.texts.Data) - initialSize + 4*len(r.Texts.Values)
}

func (c *inputColumn) appendPartial(fold expr.Fold, p *partial) {
	switch {
	case needsMultiset(fold):
	case fold == expr.Count:
		c.counts = append(c.counts, p.count)
	case fold == expr.Sum:
		c.numbers = append(c.numbers, p.sum)
		c.nulls = append(c.nulls, p.count == 0)
	default:
		c.texts.Append(p.text)
	}
}
