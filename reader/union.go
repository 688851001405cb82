package reader

import (
	"io"
	"slices"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/tempfile"
	"github.com/ffkit/ffkit/record"
)

// buildUnionTable reads the start of every input, and sets r.table to the union of their columns, in
// order of first appearance.
func (r *Reader) buildUnionTable() error {
	if err := r.spoolInputs(); err != nil {
		return err
	}
	probe := &Reader{ctx: r.ctx, options: r.options, inputs: r.inputs}
	probe.options.Notice = nil
	defer probe.Close()
	var samples []*record.Table
	for size := 0; ; {
		fileTable, err := probe.detectNextTable(r.table)
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		r.table = addMissingColumns(r.table, fileTable)
		if size < record.SampleSize {
			samples = append(samples, fileTable)
			size += len(fileTable.Sample.Data)
		} else {
			probe.headerCache.addHeader(probe.current.head, cachedHeader{table: fileTable})
		}
	}
	if r.table != nil {
		r.table.Decimal = r.options.Schema.Clone().Decimal
	}
	var sample record.Block
	for _, fileTable := range samples {
		aligned := fileTable.Sample
		if !fileTable.IsPlainLines() {
			aligned = convertSample(format.NewAlignmentPlan(fileTable, r.table, record.AlignColumns(r.table.Columns, fileTable.Columns)), &fileTable.Sample)
		}
		sample.AppendRange(&aligned, 0, aligned.Len())
	}
	if r.table != nil {
		r.table.Sample = sample
	}
	return nil
}

// detectNextTable returns the table of the next input that is not empty. It must be compatible with first, if that is not nil.
func (r *Reader) detectNextTable(first *record.Table) (_ *record.Table, err error) {
	for {
		r.closeFile()
		if r.current, err = r.openNext(); err != nil {
			return nil, err
		}
		head, err := r.current.readHead()
		if err != nil {
			return nil, err
		}
		if r.headerCache.findHeader(head) != nil {
			continue // it has no new columns
		}
		detection, err := detectFirst(r.current, head)
		if first != nil && (err != nil || !detection.Table.IsEmpty() && (detection.Table.IsPlainLines() || detection.Table.HasGeneratedNames()) != first.HasGeneratedNames()) {
			// The first file resolves the ambiguity, if the two share a column name.
			r.table = first
			detection, err = detectLater(r.current.name, head, r.listCandidateHints()[0], first)
			if err == nil && !slices.ContainsFunc(record.AlignColumns(first.Columns, detection.Table.Columns), func(i int) bool { return i >= 0 }) {
				err = newMismatchError(first, detection.Table)
			}
		}
		if err == nil && first != nil && !detection.Table.IsEmpty() && detection.Table.IsPlainLines() != first.IsPlainLines() {
			err = newMismatchError(first, detection.Table)
		}
		if err == nil && first != nil && detection.Table.Header != nil {
			err = checkLaterGuess(first, detection.Table)
		}
		if err != nil || !detection.Table.IsEmpty() {
			return detection.Table, err
		}
	}
}

// checkLaterGuess returns an error if the header of a later file is a guess and shares no name with first,
// because that row would be dropped.
func checkLaterGuess(first, later *record.Table) error {
	if slices.Max(record.AlignColumns(first.Columns, later.Columns)) >= 0 {
		return nil
	}
	return later.HeaderGuess.RequireConfirmed()
}

// addMissingColumns returns t extended with the columns that only other has. t may be nil.
func addMissingColumns(t, other *record.Table) *record.Table {
	if t == nil {
		first := *other
		return &first
	}
	var names []string
	for i, column := range record.AlignColumns(other.Columns, t.Columns) {
		if column < 0 {
			names = append(names, other.Columns[i])
		}
	}
	if len(names) == 0 {
		return t
	}
	extended := t.ExtendColumns(names...)
	if t.Header == nil {
		extended.Header = nil
	}
	return extended
}

// spoolInputs copies the inputs that cannot be read twice to one temporary file.
func (r *Reader) spoolInputs() (err error) {
	for i, in := range r.inputs {
		if in.isRereadable() {
			continue
		}
		if r.spool == nil {
			if r.spool, err = tempfile.New(r.options.WorkDir); err != nil {
				return err
			}
		}
		start := r.spool.Size()
		if err := r.copyToSpool(in); err != nil {
			return err
		}
		size := r.spool.Size() - start
		r.inputs[i] = input{name: in.name, size: size, spooled: io.NewSectionReader(r.spool, start, size)}
	}
	return nil
}

func (r *Reader) copyToSpool(in input) error {
	fileReader := &Reader{ctx: r.ctx, options: r.options, inputs: []input{in}}
	defer fileReader.Close()
	f, err := fileReader.openRaw()
	fileReader.current = f
	for data := []byte(nil); err == nil && !f.atEOF; {
		if data, err = f.readAtLeast(data[:0], record.BlockSize, record.BlockSize); err == nil {
			_, err = r.spool.Write(data)
		}
	}
	return err
}
