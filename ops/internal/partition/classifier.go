package partition

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"slices"
	"sort"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// A classifier assigns each record of a block to a partition. Each worker has its own.
type classifier struct {
	Config
	keys   *sortkey.Encoder
	bounds [][]byte

	firstPartition int // round-robin partition of the block's first record
	scratch        []byte

	// The result: one group per partition in the block, in order of first appearance.
	rowGroups []int32 // by row
	groups    []rowGroup
	byIndex   []int32 // 1 + the group of each numbered partition, or 0
	byLabel   map[string]int32
}

type rowGroup struct {
	index          int    // zero-based, for a numbered partition
	label          string // for the Value scheme
	rowCount, size int
	row, offset    int // write position in the regrouped block
}

func (p Config) newClassifier(t *record.Table) (_ classifier, err error) {
	k := classifier{Config: p}
	switch {
	case p.By == RoundRobin || t.IsEmpty():
	case len(p.Keys) == 0 || p.By == Range && len(p.Keys) > 1:
		err = &record.Error{
			Cause: fmt.Sprintf("%s needs a key, and a range takes only one", option.By.WithValue(string(p.By))),
			Hint:  fmt.Sprintf("name it with %s", option.Key.WithValue("COLUMN")), Usage: true,
		}
	case p.By == Range:
		err = k.bindBounds(t)
	default:
		k.keys, err = worker.NewEqualityEncoder(t, p.Keys)
	}
	return k, err
}

func (k *classifier) bindBounds(t *record.Table) error {
	key := k.Keys[0]
	key.NullsLow = key.Order != record.Descending
	var err error
	k.keys, err = sortkey.NewEncoder(t, []record.Key{key})
	if err != nil {
		return err
	}
	// A numeric key is a prefix of the untyped keys of the same value, so as a bound it sorts before
	// all of 100, 0100 and 100.0.
	byValue := k.keys
	if key.Type == record.Untyped {
		key.Type = record.Numeric
		byValue, err = sortkey.NewEncoder(t, []record.Key{key})
		if err != nil {
			return err
		}
	}
	for i, text := range k.Bounds {
		bound, err := byValue.AppendValue(nil, []byte(text))
		if err != nil {
			bound, err = k.keys.AppendValue(nil, []byte(text))
		}
		if err != nil {
			return err
		}
		if text == "" || i > 0 && bytes.Compare(k.bounds[i-1], bound) >= 0 {
			return &record.Error{
				Cause: fmt.Sprintf("bound %d, %q, is empty or out of order", i+1, text),
				Hint:  fmt.Sprintf("list %s in the key's order, each once", option.Bounds), Usage: true,
			}
		}
		k.bounds = append(k.bounds, bound)
	}
	return nil
}

func (k classifier) clone() *classifier {
	if k.keys != nil {
		k.keys = k.keys.Clone()
	}
	k.byLabel = map[string]int32{}
	if k.By != Value {
		k.byIndex = make([]int32, k.N)
	}
	return &k
}

// classifyRows assigns the rows of b to k.groups.
func (k *classifier) classifyRows(b *record.Block) (err error) {
	for _, g := range k.groups {
		if k.By != Value {
			k.byIndex[g.index] = 0
		}
	}
	clear(k.byLabel)
	k.groups, k.rowGroups = k.groups[:0], slices.Grow(k.rowGroups[:0], b.Len())[:b.Len()]
	if k.keys != nil {
		if err := k.keys.Load(b); err != nil {
			return err
		}
	}
	index, start := k.firstPartition-1, uint32(0)
	for row, end := range b.Ends {
		var group int32
		switch {
		case k.keys == nil:
			index++
			if index == k.N {
				index = 0
			}
			group = k.getGroupByIndex(index)
		case k.bounds != nil:
			k.scratch, err = k.keys.Append(k.scratch[:0], row)
			group = k.getGroupByIndex(sort.Search(len(k.bounds), func(i int) bool { return bytes.Compare(k.bounds[i], k.scratch) > 0 }))
		case k.byIndex != nil:
			k.scratch, err = k.keys.AppendLabel(k.scratch[:0], row)
			group = k.getGroupByIndex(int(crc32.ChecksumIEEE(k.scratch) % uint32(k.N)))
		default:
			k.scratch, err = k.keys.AppendLabel(k.scratch[:0], row)
			group = k.getGroupByLabel(k.scratch)
		}
		if err != nil {
			return err
		}
		g := &k.groups[group]
		k.rowGroups[row] = group
		g.rowCount++
		g.size += int(end - start)
		start = end
	}
	return nil
}

func (k *classifier) getGroupByIndex(index int) int32 {
	if k.byIndex[index] == 0 {
		k.groups = append(k.groups, rowGroup{index: index})
		k.byIndex[index] = int32(len(k.groups))
	}
	return k.byIndex[index] - 1
}

func (k *classifier) getGroupByLabel(label []byte) int32 {
	group, ok := k.byLabel[string(label)]
	if !ok {
		group = int32(len(k.groups))
		k.groups = append(k.groups, rowGroup{label: string(label)})
		k.byLabel[k.groups[group].label] = group
	}
	return group
}

// regroup copies the records of in to out, ordered by group.
func (k *classifier) regroup(out, in *record.Block) {
	row, offset := 0, 0
	for i := range k.groups {
		g := &k.groups[i]
		g.row = row
		g.offset = offset
		row += g.rowCount
		offset += g.size
	}
	data, ends := slices.Grow(out.Data[:0], offset)[:offset], slices.Grow(out.Ends[:0], row)[:row]
	start := uint32(0)
	for i, end := range in.Ends {
		g := &k.groups[k.rowGroups[i]]
		g.offset += copy(data[g.offset:], in.Data[start:end])
		ends[g.row] = uint32(g.offset)
		g.row++
		start = end
	}
	out.Data, out.Ends = data, ends
}

// getRecords sets window to g's records in regrouped, and returns it.
func (g rowGroup) getRecords(window, regrouped *record.Block) *record.Block {
	return regrouped.Slice(window, g.row-g.rowCount, g.row)
}
