package spill

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/ffkit/ffkit/record"
)

// A BlockQueue is a FIFO queue of blocks. It preserves the origin fields that errors and rejects need.
type BlockQueue struct {
	Buffer
	StoresRaw  bool // also store Origin.Raw, the records as they were read
	header     []byte
	readOffset int64
}

// IsEmpty reports whether every pushed block has been popped.
func (q *BlockQueue) IsEmpty() bool { return q.readOffset == q.Size() }

// Push appends a copy of b. A failure is stored in Err.
func (q *BlockQueue) Push(b *record.Block) {
	o := &b.Origin
	header := AppendFrame(append(q.header[:0], 0, 0, 0, 0), []byte(o.Name))
	hasRaw := q.StoresRaw && o.Raw != nil
	for _, n := range []int{o.Index, int(o.Line), BoolToInt(o.OneLinePerRecord), BoolToInt(hasRaw), len(o.Lines), b.Len()} {
		header = binary.AppendUvarint(header, uint64(n))
	}
	for _, line := range o.Lines {
		header = binary.AppendUvarint(header, uint64(line))
	}
	for _, end := range b.Ends {
		header = binary.LittleEndian.AppendUint32(header, end)
	}
	binary.LittleEndian.PutUint32(header, uint32(len(header)))
	q.header = header
	q.Append(header)
	q.Append(b.Data)
	if hasRaw {
		q.Push(o.Raw)
	}
}

// Pop reads the oldest block into b. It returns io.EOF if the queue is empty.
func (q *BlockQueue) Pop(b *record.Block) error {
	if q.IsEmpty() {
		return io.EOF
	}
	readInto := func(data []byte, n int) ([]byte, error) {
		data = slices.Grow(data[:0], n+record.PaddingBytes)[:n]
		_, err := q.ReadAt(data, q.readOffset)
		return data, err
	}
	header, err := readInto(q.header, 4)
	if err == nil {
		header, err = readInto(header, int(binary.LittleEndian.Uint32(header)))
	}
	if err != nil {
		return err
	}
	q.header = header
	q.readOffset += int64(len(header))
	name, header := CutFrame(header[4:])
	var n [6]int
	for i := range n {
		n[i], header = CutUvarint(header)
	}
	raw := b.Origin.Raw
	b.Reset()
	b.Origin = record.Origin{Name: string(name), Index: n[0], Line: int64(n[1]), OneLinePerRecord: n[2] != 0, Lines: b.Origin.Lines}
	for range n[4] {
		var line int
		line, header = CutUvarint(header)
		b.Origin.Lines = append(b.Origin.Lines, int64(line))
	}
	for i := range n[5] {
		b.Ends = append(b.Ends, binary.LittleEndian.Uint32(header[4*i:]))
	}
	b.Data, err = readInto(b.Data, b.Start(b.Len()))
	q.readOffset += int64(len(b.Data))
	if err != nil || n[3] == 0 {
		return err
	}
	b.Origin.Raw = raw
	if raw == nil {
		b.Origin.Raw = new(record.Block)
	}
	return q.Pop(b.Origin.Raw)
}
