package spill

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/ffkit/ffkit/internal/arena"
	"github.com/ffkit/ffkit/internal/tempfile"
)

// A Buffer is an append-only byte sequence with random-access reads. The most recent bytes are in memory, and
// earlier ones are in a work file. [BlockQueue], [BlockStack] and [Spool] all store their data in a Buffer.
type Buffer struct {
	Dir         string // directory of the work file
	MemoryLimit int    // maximum bytes in memory; 0 writes straight to the file
	file        *tempfile.File
	fileSize    int64
	tail        []byte // the bytes after those in the file
	mapping     []byte // backs a tail longer than maxHeapTailSize
	Err         error  // the first write error, which ReadAt also returns
}

// A Span is a byte range of a [Buffer].
type Span struct{ Offset, Size int64 }

// AppendTo appends s to dst as two uvarints.
func (s Span) AppendTo(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(s.Offset)), uint64(s.Size))
}

// ReadSpan decodes a span written by [Span.AppendTo].
func ReadSpan(data []byte) Span {
	offset, data := CutUvarint(data)
	size, _ := CutUvarint(data)
	return Span{int64(offset), int64(size)}
}

// Size returns the number of bytes appended.
func (b *Buffer) Size() int64 { return b.fileSize + int64(len(b.tail)) }

// MemorySize returns the number of bytes held in memory.
func (b *Buffer) MemorySize() int64 { return int64(len(b.tail)) }

// GetBytes returns the whole content, or false if part of it is in the work file. It is valid until the next Append.
func (b *Buffer) GetBytes() ([]byte, bool) {
	if b.fileSize > 0 {
		return nil, false
	}
	return b.tail, true
}

// Append copies data to the end of the buffer. A failure is stored in Err.
func (b *Buffer) Append(data []byte) {
	if len(b.tail)+len(data) > b.MemoryLimit {
		b.writeToFile(b.tail)
		b.tail = b.tail[:0]
		if len(data) > b.MemoryLimit {
			b.writeToFile(data)
			return
		}
	}
	if requiredSize := len(b.tail) + len(data); requiredSize > cap(b.tail) {
		b.growTail(requiredSize)
	}
	b.tail = append(b.tail, data...)
}

// maxHeapTailSize is the longest tail kept on the Go heap. Growing beyond it there would leave as much garbage again.
const maxHeapTailSize = 256 << 10

func (b *Buffer) growTail(requiredSize int) {
	if requiredSize > maxHeapTailSize && b.mapping == nil {
		b.mapping, _ = arena.Map(b.MemoryLimit)
		if len(b.mapping) >= requiredSize {
			b.tail = append(b.mapping[:0], b.tail...)
			b.MemoryLimit = len(b.mapping)
			return
		}
	}
	b.tail = slices.Grow(b.tail, min(2*requiredSize, b.MemoryLimit)-len(b.tail))
}

func (b *Buffer) writeToFile(data []byte) {
	if b.file == nil && b.Err == nil {
		b.file, b.Err = tempfile.New(b.Dir)
	}
	b.fileSize += int64(len(data))
	if b.Err == nil && len(data) > 0 {
		_, b.Err = b.file.Write(data)
	}
}

// ReadAt implements [io.ReaderAt]. Concurrent reads are safe.
func (b *Buffer) ReadAt(data []byte, offset int64) (int, error) {
	if b.Err != nil {
		return 0, b.Err
	}
	fromFile := data[:min(max(b.fileSize-offset, 0), int64(len(data)))]
	if len(fromFile) > 0 {
		if _, err := b.file.ReadAt(fromFile, offset); err != nil {
			return 0, err
		}
	}
	if n := len(fromFile) + copy(data[len(fromFile):], b.tail[max(offset-b.fileSize, 0):]); n < len(data) {
		return n, io.EOF
	}
	return len(data), nil
}

// ForEachFrame calls visit for each frame in s, and stops at the first error. *buffer is reusable scratch memory.
func (b *Buffer) ForEachFrame(s Span, buffer *[]byte, visit func([]byte) error) (err error) {
	for readSize := int64(64 << 10); s.Size > 0 && err == nil; {
		var data []byte
		if s.Offset >= b.fileSize {
			data = b.tail[s.Offset-b.fileSize:][:s.Size]
		} else {
			*buffer = slices.Grow((*buffer)[:0], int(min(readSize, s.Size)))
			data = (*buffer)[:min(readSize, s.Size)]
			_, err = b.ReadAt(data, s.Offset)
		}
		for len(data) > 0 && err == nil {
			n, prefixSize := binary.Uvarint(data)
			size := int64(n) + int64(prefixSize)
			if prefixSize <= 0 || size > int64(len(data)) {
				readSize = max(readSize, size)
				break
			}
			err = visit(data[prefixSize:size])
			data = data[size:]
			s = Span{s.Offset + size, s.Size - size}
		}
	}
	return err
}

// DiscardTail drops the bytes that are in memory, so that Append reuses it. They must not be read afterwards.
func (b *Buffer) DiscardTail() { b.tail = b.tail[:0] }

// Release frees the memory and the work file, and adds the file's size to *spilledBytes unless that is nil.
func (b *Buffer) Release(spilledBytes *int64) {
	if spilledBytes != nil {
		*spilledBytes += b.fileSize
	}
	b.file.Close()
	arena.Unmap(b.mapping)
}
