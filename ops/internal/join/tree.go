package join

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync/atomic"

	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// A boundTree is a packed R-tree over the bounds of a lookup's condition. Each inner entry has the minimum and
// maximum of every bound in its subtree, to prune subtrees that cannot match, and the first and last row number,
// to prune those that cannot improve on the current match.
//
// Node layout: the entry count, the level and two zero bytes; the start offset of each cell and the end of the
// last, in four bytes each; the cells; and a CRC-32. A leaf entry has one cell per bound, and one with the row
// number, the digest and the tail. An inner entry has two cells per bound, and one with a subtreeSummary and
// the child's span. This layout is part of the lookup-cache format.
type boundTree struct {
	bounds   []expr.Bound
	rowCount int64
	root     spill.Span
	size     int64

	memory     []byte // all nodes, or nil if they are read on demand
	reader     io.ReaderAt
	nodeCache  []atomic.Pointer[cachedNode]
	damagedErr error
}

const (
	fanOut         = 8
	nodeHeaderSize = 4
)

type cachedNode struct {
	offset int64
	data   []byte
}

// initNodeCache allocates a cache for about size bytes of nodes.
func (t *boundTree) initNodeCache(size int64) {
	nodes := t.rowCount/(fanOut-1) + 1
	t.nodeCache = make([]atomic.Pointer[cachedNode], min(size/(t.size/nodes+64), 4*nodes, 1<<20)+1)
}

func (t *boundTree) clearNodeCache() { t.nodeCache = make([]atomic.Pointer[cachedNode], 1) }

func (t *boundTree) readNode(s spill.Span) (treeNode, error) {
	if t.memory != nil {
		return treeNode{t.memory[s.Offset:], len(t.bounds)}, nil
	}
	slot := &t.nodeCache[uint64(s.Offset)*0x9e3779b97f4a7c15>>32*uint64(len(t.nodeCache))>>32]
	if cached := slot.Load(); cached != nil && cached.offset == s.Offset {
		return treeNode{cached.data, len(t.bounds)}, nil
	}
	data := make([]byte, s.Size)
	if _, err := t.reader.ReadAt(data, s.Offset); err != nil {
		return treeNode{}, err
	}
	if end := len(data) - 4; crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return treeNode{}, cmp.Or(t.damagedErr, errors.New("a work file is damaged"))
	}
	n := treeNode{data, len(t.bounds)}
	if t.damagedErr != nil && !n.isValid(s.Offset) {
		return treeNode{}, t.damagedErr
	}
	slot.Store(&cachedNode{s.Offset, data})
	return n, nil
}

// isValidNodeSpan reports whether s is large enough for a node, and lies within [0, end).
func isValidNodeSpan(s spill.Span, end int64) bool {
	return s.Offset >= 0 && s.Size >= nodeHeaderSize+4 && s.Size <= end-s.Offset
}

// isValid reports whether n's cells lie within n, and its children end before nodeOffset.
func (n treeNode) isValid(nodeOffset int64) bool {
	width := countCellsPerEntry(n.boundCount, n.isLeaf())
	cells, last := n.entryCount()*width, uint32(0)
	if n.entryCount() > fanOut || nodeHeaderSize+4*(cells+1) > len(n.data) {
		return false
	}
	for i := range cells + 1 {
		offset := binary.LittleEndian.Uint32(n.data[nodeHeaderSize+4*i:])
		if offset < last || int(offset) > len(n.data) {
			return false
		}
		last = offset
	}
	for e := range n.entryCount() {
		if len(n.getCell((e+1)*width-1)) < 24-8*spill.BoolToInt(n.isLeaf()) {
			return false
		}
		if _, body := n.getSummary(e); !n.isLeaf() && !isValidNodeSpan(spill.ReadSpan(body), nodeOffset) {
			return false
		}
	}
	return true
}

type treeNode struct {
	data       []byte
	boundCount int
}

// A subtreeSummary has the first and last row number under an entry, and the digest that all its rows share, or 0.
type subtreeSummary struct{ firstRow, lastRow, digest uint64 }

func countCellsPerEntry(boundCount int, isLeaf bool) int {
	return (2-spill.BoolToInt(isLeaf))*boundCount + 1
}

func (n treeNode) entryCount() int { return int(n.data[0]) }
func (n treeNode) isLeaf() bool    { return n.data[1] == 0 }

func (n treeNode) getCell(i int) []byte {
	ends := binary.LittleEndian.Uint64(n.data[nodeHeaderSize+4*i:])
	return n.data[uint32(ends) : ends>>32]
}

func (n treeNode) getBound(entry, i int) (low, high []byte) {
	if n.isLeaf() {
		value := n.getCell(entry*(n.boundCount+1) + i)
		return value, value
	}
	cellIndex := entry*(2*n.boundCount+1) + 2*i
	return n.getCell(cellIndex), n.getCell(cellIndex + 1)
}

// getSummary returns the summary of entry, and its tail (in a leaf) or its child's span.
func (n treeNode) getSummary(entry int) (subtreeSummary, []byte) {
	cell := n.getCell((entry+1)*countCellsPerEntry(n.boundCount, n.isLeaf()) - 1)
	first, second := binary.BigEndian.Uint64(cell), binary.BigEndian.Uint64(cell[8:])
	if n.isLeaf() {
		return subtreeSummary{first, first, second}, cell[16:]
	}
	return subtreeSummary{first, second, binary.BigEndian.Uint64(cell[16:])}, cell[24:]
}

// iterateRows is the masterIterator of a tree whose only bound is the key.
func (t *boundTree) iterateRows(visit func(*hashtab.Keys, *record.Block) error) error {
	var keys hashtab.Keys
	var rows record.Block
	flush := func() error {
		defer keys.Reset()
		defer rows.Reset()
		return visit(&keys, &rows)
	}
	var visitNode func(spill.Span) error
	visitNode = func(nodeSpan spill.Span) error {
		n, err := t.readNode(nodeSpan)
		for e := 0; err == nil && e < n.entryCount(); e++ {
			if _, body := n.getSummary(e); n.isLeaf() {
				key, _ := n.getBound(e, 0)
				keys.Append(key)
				rows.Append(body)
			} else {
				child := spill.ReadSpan(body)
				err = visitNode(child)
			}
		}
		if err == nil && (rows.Len() >= hashtab.BatchSize || len(rows.Data) >= worker.FlushSize) {
			return flush()
		}
		return err
	}
	keys.Reset()
	if t.rowCount == 0 {
		return nil
	}
	if err := visitNode(t.root); err != nil {
		return err
	}
	return flush()
}
