package expr

import (
	"errors"
	"fmt"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A frame is the evaluation state of one goroutine: the current rows, and the arena for computed strings.
type frame struct {
	table    *record.Table
	block    *record.Block
	fields   *record.Fields // nil if only the first field is read
	utf8     scalar.UTF8Checker
	firstRow int // the index of the first row of the batch
	rowCount int // the number of rows in the batch

	arena         []byte
	scratch       []byte
	maxTextLength int
	bufferCount   int // the number of vectors that the evalFuncs hold
	err           error
}

// maxBatchArenaSize limits the total bytes of computed strings in a batch of more than one row.
const maxBatchArenaSize = 128 << 10

// errBatchFailed represents any failure in a batch of more than one row, which is then retried in smaller batches.
var errBatchFailed = errors.New("a row in the batch failed")

// failRow records a row failure unless one is already recorded, and returns false. It calls explain only
// if the batch has a single row.
func (f *frame) failRow(explain func() (cause, hint string)) bool {
	switch {
	case f.err != nil:
	case f.rowCount > 1:
		f.err = errBatchFailed
	case f.block == nil:
		cause, hint := explain()
		f.err = &record.Error{Cause: cause, Hint: hint}
	default:
		cause, hint := explain()
		f.err = f.block.RowErrorAt(f.firstRow, cause, hint)
	}
	return false
}

// getRowError returns the error of a single-row batch, or nil.
func (f *frame) getRowError() *record.Error {
	recordErr, _ := errors.AsType[*record.Error](f.err)
	return recordErr
}

// failRowWith is failRow with a fixed cause and hint.
func (f *frame) failRowWith(cause, hint string) bool {
	return f.failRow(func() (string, string) { return cause, hint })
}

// checkCapacity reports whether a computed string of n bytes is within the limits. If not, it fails the row.
func (f *frame) checkCapacity(n int) bool {
	used := len(f.arena) + n
	return n <= f.maxTextLength && used <= maxBatchArenaSize || f.rowCount == 1 && n <= f.maxTextLength && used <= maxBatchArenaSize+4*f.maxTextLength || f.failTooLong()
}

func (f *frame) failTooLong() bool {
	return f.failRow(func() (string, string) {
		return fmt.Sprintf("a computed text would be longer than %d bytes", f.maxTextLength), fmt.Sprintf("raise %s if that is intended", option.MaxRecord)
	})
}

// commitText takes extended, which is f.arena with a string appended, stores it as the arena and returns the string.
func (f *frame) commitText(extended []byte) ([]byte, bool) {
	text := extended[len(f.arena):]
	if !f.checkCapacity(len(text)) {
		return nil, false
	}
	f.arena = extended
	return text, true
}

// newColumnReader returns an evalFunc for the values of column.
//
//go:noinline
func (f *frame) newColumnReader(column int) evalFunc[[]byte] {
	buffer, width, literal := newBuffer[[]byte](f), len(f.table.Columns), f.table.HasDefaultValueRules()
	return func(rows []int32) Vector[[]byte] {
		out := buffer.resize(len(rows))
		values, nulls := out.Values[:len(rows)], out.Nulls[:len(rows)]
		if f.fields == nil {
			for i, row := range rows {
				values[i], nulls[i] = f.decodeField(f.table.FirstField(f.block.Record(int(row))))
			}
			return out
		}
		data, offsets := f.block.Data, f.fields.FieldOffsets()[column:]
		for i, row := range rows {
			bounds := offsets[int(row)*width:][:2]
			if raw := data[bounds[0] : bounds[1]-1]; len(raw) > 0 && raw[0] > '"' && raw[len(raw)-1] > ' ' && literal {
				values[i], nulls[i] = raw, false
			} else {
				values[i], nulls[i] = f.decodeField(f.fields.Raw(int(row), column))
			}
		}
		return out
	}
}

func (f *frame) decodeField(raw []byte) (value []byte, null bool) {
	f.scratch = f.scratch[:0]
	value = f.table.DecodeField(raw, &f.scratch)
	if len(f.scratch) > 0 {
		f.arena = append(f.arena, value...)
		value = f.arena[len(f.arena)-len(value):]
	}
	return value, len(value) == 0
}
