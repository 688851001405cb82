package reader

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/ffkit/ffkit/record"
)

// Parts are the inputs of a Reader, or ranges of its only file, as sources that can be read
// concurrently. All have the Reader's table.
type Parts struct {
	parent     *Reader
	openIndex  int              // index of the input that parent has open
	boundaries []recordPosition // for ranges of one file, the start of each and the end of the last
}

// A recordPosition is the start of a record in an uncompressed file.
type recordPosition struct{ offset, line int64 }

// partBlockSize is small, because many parts are open at once.
const partBlockSize = 64 << 10

// SplitByFile returns one part per input. The Reader must not be read before or after the call.
func (r *Reader) SplitByFile() *Parts { return &Parts{parent: r, openIndex: r.openedCount - 1} }

// SplitBySize returns n parts of about equal size, split at record boundaries. It returns nil unless the
// input is one uncompressed regular file.
func (r *Reader) SplitBySize(n int) (*Parts, error) {
	f := r.current
	if f == nil || f.plainFile == nil || len(r.inputs) > 1 || f.footer != nil {
		return nil, nil
	}
	start := f.offset
	size := max(f.size, f.offset+int64(len(f.pending))) - f.offset
	probe := f.openSection(recordPosition{start, f.line}, start+size)
	p := &Parts{parent: r}
	var b record.Block
	for len(p.boundaries) < n {
		offset := probe.offset
		if err := cmp.Or(r.ctx.Err(), probe.readBlock(&b, 0)); err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		for len(p.boundaries) < n {
			// Find the first record that starts at or after k/n of the range.
			k := int64(len(p.boundaries))
			targetOffset := start + size/int64(n)*k + size%int64(n)*k/int64(n) - offset
			row := 0
			if targetOffset > 0 {
				row, _ = slices.BinarySearch(b.Ends, uint32(min(targetOffset, int64(len(b.Data))+1)))
				row++
			}
			if row >= b.Len() {
				break
			}
			rowOffset := offset + int64(b.Start(row))
			if f.options.isFixedLength() {
				rowOffset -= int64(row) // the line ends are not in the file
			}
			p.boundaries = append(p.boundaries, recordPosition{rowOffset, b.Line(row)})
		}
	}
	for len(p.boundaries) <= n {
		p.boundaries = append(p.boundaries, recordPosition{offset: start + size})
	}
	r.bytesRead.Store(start)
	return p, nil
}

// openSection returns a reader of a range of f.plainFile, which shares its descriptor.
func (f *file) openSection(from recordPosition, end int64) *file {
	s := *f
	s.stream, s.closers = snapshotSection{io.NewSectionReader(f.snapshot, from.offset, end-from.offset), f.snapshot}, nil
	s.pending, s.atEOF, s.offset, s.line, s.size = nil, false, from.offset, from.line, end
	return &s
}

// Table returns the table that all parts share.
func (p *Parts) Table() *record.Table { return p.parent.Table() }

// Len returns the number of parts.
func (p *Parts) Len() int {
	if p.boundaries != nil {
		return len(p.boundaries) - 1
	}
	return len(p.parent.inputs)
}

// HasRemote reports whether any part is a remote file.
func (p *Parts) HasRemote() bool {
	return slices.ContainsFunc(p.parent.inputs, func(in input) bool { return in.isRemote })
}

// Open opens part i, and returns a function that closes it. Each part may be opened once, by any goroutine.
func (p *Parts) Open(i int) (record.Source, func(), error) {
	parent := p.parent
	r := &Reader{ctx: parent.ctx, options: parent.options, tableDefinition: parent.tableDefinition, parent: parent}
	r.options.blockSize = min(r.options.blockSize, partBlockSize)
	switch {
	case p.boundaries != nil:
		r.current = parent.current.openSection(p.boundaries[i], p.boundaries[i+1].offset)
		r.current.stream = countingReader{r.current.stream, &parent.bytesRead}
	case i == p.openIndex:
		r.current, r.archive, r.fileCount = parent.current, parent.archive, 1
		parent.current, parent.archive = nil, nil
		if r.current != nil {
			r.current.options = &r.options
		}
	case i > p.openIndex:
		r.inputs, r.fileCount = parent.inputs[i:i+1], i
		if err := r.openFirst(); err != nil {
			r.Close()
			return nil, nil, err
		}
	}
	return r, r.Close, nil
}

// OpenParts is Open for a caller that then calls SplitByFile or SplitBySize. It prefetches no input,
// because some servers allow only one download of a file.
func OpenParts(ctx context.Context, operands []string, options Options) (*Reader, error) {
	options.isPartitioned = true
	return Open(ctx, operands, options)
}
