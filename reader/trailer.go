package reader

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A Trailer specifies how each file is validated against its last record, which is then dropped. A field
// of that record is given as a 1-based position, or as a byte range such as @2-7.
type Trailer struct {
	Count string // the field that has the number of records
	Sums  []TrailerSum
	// Match, if not nil, identifies trailers at any position. Every record that matches is dropped. A
	// single match covers the whole file; of several, each covers the records since the previous one.
	Match *regexp.Regexp
	// Where, if not nil, is called with the table to build the selector of the records that are totaled.
	Where func(*record.Table) (newSelector func() record.Selector, err error)
}

// A TrailerSum is the field of a trailer that has the sum of a column.
type TrailerSum struct{ Column, Field string }

func (t *Trailer) hasChecks() bool { return t.Count != "" || len(t.Sums) > 0 }

func (t *Trailer) validate() error {
	fields := []string{cmp.Or(t.Count, "1")}
	for _, sum := range t.Sums {
		fields = append(fields, sum.Field)
	}
	for _, field := range fields {
		if _, _, ok := record.ParseByteRange(field); !ok {
			if n, err := strconv.Atoi(field); err != nil || n < 1 {
				return &record.Error{Cause: fmt.Sprintf("%q is not a field of a trailer", field), Hint: "give a position such as 3, or bytes such as @2-7", Usage: true}
			}
		}
	}
	return nil
}

// A totalsCounter computes the control totals of the selected records of a block.
type totalsCounter struct {
	*format.TotalsAccumulator
	newSelector func() record.Selector
	selector    record.Selector
}

// bindCounter returns the prototype that each worker's counter is cloned from, or nil if t has no checks.
func (t *Trailer) bindCounter(table *record.Table) (c *totalsCounter, err error) {
	if !t.hasChecks() {
		return nil, nil
	}
	var names []string
	for _, sum := range t.Sums {
		names = append(names, sum.Column)
	}
	c = new(totalsCounter)
	if c.TotalsAccumulator, err = format.NewTotalsAccumulator(table, names); err == nil && t.Where != nil {
		c.newSelector, err = t.Where(table)
	}
	return c, err
}

func (c *totalsCounter) countBlock(b *record.Block) (_ *record.Block, err error) {
	var rows []int32
	if c.selector != nil {
		if rows, err = c.selector(b); err != nil {
			return nil, err
		} else if rows == nil {
			rows = []int32{}
		}
	}
	return b, c.Compute(b, rows)
}

// A trailerValidator compares the totals of one file or batch with its trailer. The comparison runs on
// the goroutine that supplies the trailer or decodes the last block, whichever happens last.
type trailerValidator struct {
	spec      *Trailer
	prototype *totalsCounter // nil if no file has had a table yet
	table     *record.Table  // nil if prototype is
	file      *file

	mu            sync.Mutex
	totals        format.Totals
	unsummedRows  int // rejected rows whose values could not be summed
	pendingBlocks int // blocks that have been read but not decoded
	trailer       []byte
	line          int64
	// successor, if not nil, has taken over the totals, and receives those of the pending blocks.
	successor *trailerValidator
}

func newTrailerValidator(r *Reader, f *file) *trailerValidator {
	spec := &r.options.Trailer
	return &trailerValidator{spec: spec, prototype: r.counterPrototype, table: r.outputTable, file: f, totals: format.Totals{Sums: make([]exact.Number, len(spec.Sums))}}
}

// newBatch returns an empty validator for the records that follow a trailer.
func (v *trailerValidator) newBatch() *trailerValidator {
	return &trailerValidator{spec: v.spec, prototype: v.prototype, table: v.table, file: v.file, totals: format.Totals{Sums: make([]exact.Number, len(v.spec.Sums))}}
}

// mergeInto adds the receiver's totals and pending blocks to successor. Neither may have a trailer yet.
func (v *trailerValidator) mergeInto(successor *trailerValidator) {
	v.mu.Lock()
	defer v.mu.Unlock()
	successor.mu.Lock()
	defer successor.mu.Unlock()
	successor.totals.Add(v.totals)
	successor.unsummedRows += v.unsummedRows
	successor.pendingBlocks += v.pendingBlocks
	v.successor = successor
}

func (v *trailerValidator) newCounter() *totalsCounter {
	c := &totalsCounter{TotalsAccumulator: v.prototype.Clone()}
	if v.prototype.newSelector != nil {
		c.selector = v.prototype.newSelector()
	}
	return c
}

func (v *trailerValidator) addPendingBlock() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.pendingBlocks++
}

// addBlock adds the totals in c of a decoded block of rowCount rows, of which c counted countedRows.
func (v *trailerValidator) addBlock(c *totalsCounter, rowCount, countedRows int) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.successor != nil {
		return v.successor.addBlock(c, rowCount, countedRows)
	}
	if countedRows > 0 {
		v.totals.Add(c.Totals)
	}
	v.unsummedRows += rowCount - countedRows
	if c.selector == nil {
		v.totals.Count += int64(rowCount - countedRows)
	}
	v.pendingBlocks--
	return v.validateTotals()
}

// setTrailer supplies the trailer, and validates the totals unless blocks are pending.
func (v *trailerValidator) setTrailer(trailer []byte, line int64) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.trailer, v.line = trailer, line
	return v.validateTotals()
}

func (v *trailerValidator) validateTotals() error {
	if v.pendingBlocks > 0 || v.trailer == nil {
		return nil
	}
	if field := v.spec.Count; field != "" {
		if err := v.compareTotal(field, "the count of records", exact.New(v.totals.Count, 0), record.Column{}, scalar.ColumnParser{}); err != nil {
			return err
		}
	}
	for i, sum := range v.spec.Sums {
		var declared record.Column
		var parser scalar.ColumnParser
		if v.prototype != nil {
			var column int
			column, parser = v.prototype.Column(i)
			declared = v.table.DeclaredColumns[v.table.Columns[column]]
		}
		if err := v.compareTotal(sum.Field, fmt.Sprintf("the sum of column %q", sum.Column), v.totals.Sums[i], declared, parser); err != nil {
			return err
		}
	}
	return nil
}

func (v *trailerValidator) compareTotal(field, description string, actual exact.Number, column record.Column, parser scalar.ColumnParser) error {
	recordErr := &record.Error{File: v.file.name, Line: v.line, Hint: "check that the file is complete, and that this is the trailer's field"}
	text := v.getField(field)
	expected, ok := format.ParseTotal(column, text, parser.DecimalSeparator())
	if !ok {
		expected, ok = parser.ParseNumber(text)
	}
	if !ok {
		expected, ok = scalar.ParseLocalized(text)
	}
	switch {
	case !ok:
		recordErr.Cause = fmt.Sprintf("the trailer is missing: field %s of %s is not a number, and should be %s", field, record.QuoteExcerpt(v.trailer), description)
	case expected.Cmp(actual) == 0:
		return nil
	default:
		recordErr.Cause = fmt.Sprintf("%s is %v, but field %s of the trailer says %v", description, actual, field, expected)
		if v.unsummedRows > 0 {
			recordErr.Cause += fmt.Sprintf("; %d rejected rows could not be added", v.unsummedRows)
		}
	}
	return recordErr
}

// getField returns the trailer's value at a position or byte range, or nil if it has no such field.
func (v *trailerValidator) getField(name string) []byte {
	text, f := v.trailer, v.file
	if from, to, ok := record.ParseByteRange(name); ok {
		return bytes.Trim(f.charset.Slice(text, from, to), " ")
	}
	n, _ := strconv.Atoi(name)
	row, layout := &record.Block{}, f.layout
	row.Append(append(slices.Clip(text), layout.EOL.String()...))
	if f.decoder != nil {
		decoded, err := f.decoder.NewStep()(row)
		if err != nil {
			return nil
		}
		row, layout = decoded, layout.CSV()
	} else if i := bytes.IndexAny(text, record.Delimiters); i >= 0 && (layout.IsPlainLines() || bytes.IndexByte(text, layout.Delimiter) < 0) {
		layout.Delimiter = text[i]
	}
	if fields := layout.SplitRecord(row.Data); n <= len(fields) {
		return bytes.Trim(layout.Unquote(fields[n-1], new([]byte)), " ")
	}
	return nil
}
