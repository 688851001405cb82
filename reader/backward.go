package reader

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/ffkit/ffkit/record"
)

// Backward returns a source of the blocks from last to first. Records keep their order within a block.
// It returns nil unless the input is one uncompressed regular file, and no block has been read.
func (r *Reader) Backward() record.Source {
	f := r.current
	if f == nil || f.plainFile == nil || f.atEOF || f.pipeline != nil && !f.pipeline.onlyCountsFields || f.footer != nil || len(r.inputs) > 1 || r.RecordCount() > 0 || f.size < f.offset+int64(len(f.pending)) {
		return nil
	}
	var last [1]byte
	if _, err := f.snapshot.ReadAt(last[:], f.size-1); err == nil && last[0] == dosEOF {
		return nil // reading forward drops that byte
	}
	r.bytesRead.Store(f.offset)
	return &backwardSource{reader: r, file: f, endOffset: f.size}
}

// A backwardSource reads from the end of the file until it finds a quote, because without quotes every
// line end terminates a record. Quotes can only be parsed forward, so it then scans the remaining range
// once to index the block offsets, and reads those blocks in reverse.
type backwardSource struct {
	reader       *Reader
	file         *file
	endOffset    int64 // end offset of the unread range
	isIndexed    bool
	blockOffsets []int64
	// isUnterminated is set if the last record was returned although it has no line end.
	isUnterminated bool
}

func (s *backwardSource) Table() *record.Table { return s.reader.Table() }

func (s *backwardSource) Next(b *record.Block) error {
	for s.endOffset > s.file.offset {
		start := max(s.endOffset-int64(s.file.readSize), s.file.offset)
		if s.isIndexed {
			start, s.blockOffsets = s.blockOffsets[len(s.blockOffsets)-1], s.blockOffsets[:len(s.blockOffsets)-1]
		}
		ok, err := s.loadBlock(b, start)
		if err == nil && !ok {
			err = s.buildIndex()
		}
		if err != nil {
			return err
		}
		if err := s.file.dropNonRecords(b); err != nil {
			return cmp.Or(s.findForwardError(), err)
		}
		if ok && b.Len() > 0 {
			s.reader.recordCount.Add(int64(b.Len()))
			return s.checkFieldCount(b)
		}
	}
	return s.verifyFile()
}

// verifyFile returns io.EOF unless the file has changed in a way that affects the records already returned.
func (s *backwardSource) verifyFile() error {
	err := s.file.snapshot.verify()
	if err == nil && s.isUnterminated && s.file.snapshot.hasPartialTail() {
		err = errAppended
	}
	if err != nil {
		return s.file.wrapError(err)
	}
	return io.EOF
}

// loadBlock fills b with the complete records between the offsets start and s.endOffset. It returns
// false if the record boundaries cannot be determined without an index.
func (s *backwardSource) loadBlock(b *record.Block, start int64) (bool, error) {
	f := s.file
	b.Reset()
	data := slices.Grow(b.Data, int(s.endOffset-start)+2)[:s.endOffset-start]
	if _, err := f.snapshot.ReadAt(data, start); err == io.EOF {
		return false, s.newChangedError()
	} else if err != nil {
		return false, f.wrapError(err)
	}
	if data[len(data)-1] != f.layout.EOL.Byte() {
		if f.snapshot.hasPartialTail() && !s.isIndexed {
			return false, nil // only a forward scan finds where the incomplete record starts
		}
		s.isUnterminated = true
		data = append(data, f.getMissingEOL(data)...)
	}
	skip := 0
	if !s.isIndexed {
		if start > f.offset {
			skip = bytes.IndexByte(data, f.layout.EOL.Byte()) + 1
		}
		if skip == len(data) || !f.layout.IsPlainLines() && bytes.IndexByte(data, '"') >= 0 {
			return false, nil
		}
	}
	b.Data = data[:copy(data, data[skip:])]
	b.Ends, _ = f.layout.ScanRecords(b.Ends, b.Data)
	if b.Start(b.Len()) != len(b.Data) || f.validateBlock(b) != nil {
		// The forward scan of buildIndex reports the error with its line number.
		b.Reset()
		if s.isIndexed {
			return false, s.newChangedError()
		}
		return false, nil
	}
	b.Origin.Name = f.name
	s.reader.bytesRead.Add(s.endOffset - start - int64(skip))
	s.endOffset = start + int64(skip)
	return true, nil
}

func (s *backwardSource) newChangedError() error {
	return &record.Error{File: s.file.name, Cause: "the file changed while it was being read", Hint: "run again once it is complete"}
}

// findForwardError returns the first error of a forward read, which has a line number.
func (s *backwardSource) findForwardError() error {
	f := s.file.openSection(recordPosition{s.file.offset, s.file.line}, s.file.size)
	for b := new(record.Block); ; {
		if err := cmp.Or(s.reader.ctx.Err(), f.readNext(b)); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// buildIndex scans the unread range forward, and stores the offset of each block in s.blockOffsets.
func (s *backwardSource) buildIndex() error {
	f := s.file.openSection(recordPosition{s.file.offset, s.file.line}, s.endOffset)
	s.isIndexed = true
	var b record.Block
	for {
		start := f.offset
		if err := cmp.Or(s.reader.ctx.Err(), f.readBlock(&b, 0)); err == io.EOF && len(s.blockOffsets) > 0 {
			s.endOffset = min(s.endOffset, f.offset) // without an incomplete last record
			return nil
		} else if err == io.EOF {
			return s.newChangedError()
		} else if err != nil {
			return err
		}
		s.blockOffsets = append(s.blockOffsets, start)
	}
}
