package spill

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/ffkit/ffkit/record"
)

// A BlockStack is a source that returns the blocks pushed on it in reverse order. The first blocks stay in
// memory. The rest go to a work file, each followed by its length.
type BlockStack struct {
	table        *record.Table
	freeBytes    int64 // negative once a block has not fitted in memory
	memoryBlocks [][]byte
	file         Buffer
	fileEnd      int64 // end offset of the last unread block in file

	compress   bool
	compressed []byte
}

const lengthSize = 4

// NewBlockStack returns an empty stack for blocks of t. The caller must call Close.
func NewBlockStack(t *record.Table, r Resources) *BlockStack {
	return &BlockStack{table: t, freeBytes: r.CacheSize, file: Buffer{Dir: r.WorkDir}, compress: r.CompressWork}
}

// Push adds a copy of b's records. It may overwrite b.Data's spare capacity, and must not be called after Next.
func (s *BlockStack) Push(b *record.Block) error {
	// The allocator rounds a size up by at most an eighth, and the list of blocks takes memory too.
	s.freeBytes -= int64(len(b.Data) + len(b.Data)/8 + 64)
	if s.freeBytes >= 0 {
		s.memoryBlocks = append(s.memoryBlocks, slices.Clone(b.Data))
		return nil
	}
	data := b.Data
	if s.compress {
		s.compressed = s2.Encode(s.compressed[:cap(s.compressed)], data) //nolint:staticcheck // its successor would be one more module
		data = s.compressed
	}
	s.file.Append(binary.LittleEndian.AppendUint32(data, uint32(len(data))))
	s.fileEnd = s.file.Size()
	return s.file.Err
}

// SpilledBytes returns the size of the work file.
func (s *BlockStack) SpilledBytes() int64 { return s.file.Size() }

// Table implements [record.Source].
func (s *BlockStack) Table() *record.Table { return s.table }

// Next pops the most recent block into b. It returns io.EOF if the stack is empty.
func (s *BlockStack) Next(b *record.Block) error {
	b.Reset()
	switch last := len(s.memoryBlocks) - 1; {
	case s.fileEnd > 0:
		if err := s.popFromFile(b); err != nil {
			return err
		}
	case last >= 0:
		b.Data, s.memoryBlocks = s.memoryBlocks[last], s.memoryBlocks[:last]
	default:
		return io.EOF
	}
	b.Ends, _ = s.table.ScanRecords(b.Ends, b.Data)
	return nil
}

// popFromFile reads the last unread block of the work file.
func (s *BlockStack) popFromFile(b *record.Block) (err error) {
	var length [lengthSize]byte
	if _, err := s.file.ReadAt(length[:], s.fileEnd-lengthSize); err != nil {
		return err
	}
	size := int(binary.LittleEndian.Uint32(length[:]))
	s.fileEnd -= int64(size + lengthSize)
	stored := &b.Data
	if s.compress {
		stored = &s.compressed
	}
	*stored = slices.Grow((*stored)[:0], size)[:size]
	_, err = s.file.ReadAt(*stored, s.fileEnd)
	if err == nil && s.compress {
		b.Data, err = s2.Decode(b.Data[:cap(b.Data)], s.compressed)
	}
	return err
}

// Close frees the work file.
func (s *BlockStack) Close() { s.file.Release(nil) }
