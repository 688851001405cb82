package join

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
)

// A treeBuilder bulk-loads a tree from sorted rows. It writes each node after its children.
type treeBuilder struct {
	buffer       *spill.Buffer
	boundCount   int
	pendingCells []*record.Block // cells of the incomplete node at each level
	node         []byte
}

func (p *treeBuilder) addEntry(level int, cells [][]byte) {
	if level == len(p.pendingCells) {
		p.pendingCells = append(p.pendingCells, new(record.Block))
	}
	pending := p.pendingCells[level]
	if pending.Len() == fanOut*len(cells) || len(pending.Data) > record.BlockSize && pending.Len() > len(cells) {
		p.addEntry(level+1, p.writeNode(level))
	}
	for _, cell := range cells {
		pending.Append(cell)
	}
}

// writeNode writes the incomplete node at level, and returns the cells of its entry in the parent.
func (p *treeBuilder) writeNode(level int) [][]byte {
	pending, width := p.pendingCells[level], countCellsPerEntry(p.boundCount, level == 0)
	node := append(p.node[:0], byte(pending.Len()/width), byte(level), 0, 0)
	headerSize := uint32(nodeHeaderSize + 4*(pending.Len()+1))
	for i := range pending.Len() + 1 {
		node = binary.LittleEndian.AppendUint32(node, headerSize+uint32(pending.Start(i)))
	}
	node = append(node, pending.Data...)
	p.node = binary.LittleEndian.AppendUint32(node, crc32.ChecksumIEEE(node))
	nodeSpan := spill.Span{Offset: p.buffer.Size(), Size: int64(len(p.node))}
	p.buffer.Append(p.node)
	pending.Reset()

	n := treeNode{p.node, p.boundCount}
	cells := make([][]byte, 2*p.boundCount+1)
	var merged subtreeSummary
	for e := range n.entryCount() {
		for i := range p.boundCount {
			low, high := n.getBound(e, i)
			if e == 0 || bytes.Compare(low, cells[2*i]) < 0 {
				cells[2*i] = low
			}
			if e == 0 || bytes.Compare(high, cells[2*i+1]) > 0 {
				cells[2*i+1] = high
			}
		}
		s, _ := n.getSummary(e)
		if e == 0 {
			merged = s
		}
		merged = subtreeSummary{min(merged.firstRow, s.firstRow), max(merged.lastRow, s.lastRow), merged.digest * uint64(spill.BoolToInt(merged.digest == s.digest))}
	}
	for i, cell := range cells {
		cells[i] = slices.Clone(cell) // writing the parent reuses p.node
	}
	for _, word := range []uint64{merged.firstRow, merged.lastRow, merged.digest} {
		cells[2*p.boundCount] = binary.BigEndian.AppendUint64(cells[2*p.boundCount], word)
	}
	cells[2*p.boundCount] = nodeSpan.AppendTo(cells[2*p.boundCount])
	return cells
}

// finish writes the incomplete nodes, and returns the root's span, which is zero for an empty tree.
func (p *treeBuilder) finish() (root spill.Span) {
	for level := 0; level < len(p.pendingCells); level++ {
		if cells := p.writeNode(level); level+1 < len(p.pendingCells) {
			p.addEntry(level+1, cells)
		} else {
			root = spill.ReadSpan(cells[2*p.boundCount][24:])
		}
	}
	return root
}
