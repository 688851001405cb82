package ops

import (
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"slices"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// Merge writes the rows of existing, an earlier rejects file, and then the rejected rows that it does not contain.
// If existing has plain lines, each is a JSON object.
func (r *Rejects) Merge(existing record.Source, dst record.Sink) error {
	table := newRejectsTable()
	existingTable := existing.Table()
	if !existingTable.IsEmpty() && !existingTable.IsPlainLines() && !slices.Equal(existingTable.Columns, table.Columns) {
		return &record.Error{
			File: existingTable.Name, Cause: "is not a rejects file: its columns are " + existingTable.FormatColumnList(),
			Hint: fmt.Sprintf("give %s a file of its own", option.Rejects),
		}
	}
	if err := dst.Begin(table); err != nil {
		return err
	}
	filter := &newRowFilter{dst: dst, existingRows: map[[sha256.Size]byte]bool{}}
	var input, block record.Block
	for {
		err := existing.Next(&input)
		if err == io.EOF {
			return r.Drain(filter)
		}
		if err == nil {
			err = convertRejects(&block, table, &input, existingTable)
		}
		if err == nil {
			err = dst.Write(&block)
		}
		if err != nil {
			return err
		}
		for i := range block.Len() {
			filter.existingRows[sha256.Sum256(block.Record(i))] = true
		}
	}
}

// convertRejects replaces the records of dst with those of src, in the layout of dstTable.
func convertRejects(dst *record.Block, dstTable *record.Table, src *record.Block, srcTable *record.Table) error {
	var fields record.Fields
	if err := fields.Split(srcTable, src); err != nil {
		return err
	}
	*dst = record.Block{}
	var row, scratch []byte
	for i := range src.Len() {
		var object map[string]jsontext.Value
		if srcTable.IsPlainLines() && (json.Unmarshal(src.Record(i), &object) != nil || len(object) != len(dstTable.Columns)) {
			return newInvalidRejectError(src, i)
		}
		row = row[:0]
		for column, name := range dstTable.Columns {
			var value []byte
			switch member := object[name]; {
			case !srcTable.IsPlainLines():
				value = srcTable.Unquote(fields.Raw(i, column), &scratch)
			case member == nil:
				return newInvalidRejectError(src, i)
			case member.Kind() == '"':
				value, _ = jsontext.AppendUnquote(nil, member) // Unmarshal has validated it
			case member.Kind() != 'n':
				value = member
			}
			row = append(dstTable.AppendValue(row, value), dstTable.Delimiter)
		}
		row[len(row)-1] = '\n'
		dst.Append(row)
	}
	return nil
}

func newInvalidRejectError(b *record.Block, row int) error {
	return b.ErrorAt(row, "is not a record of a rejects file", fmt.Sprintf("give %s a file of its own", option.Rejects))
}

// newRowFilter forwards the rows whose digest is not in existingRows to dst, which has already begun.
type newRowFilter struct {
	dst          record.Sink
	existingRows map[[sha256.Size]byte]bool
}

func (f *newRowFilter) Begin(*record.Table) error { return nil }

func (f *newRowFilter) Write(block *record.Block) error {
	var newRows record.Block
	for i := range block.Len() {
		if !f.existingRows[sha256.Sum256(block.Record(i))] {
			newRows.Append(block.Record(i))
		}
	}
	return f.dst.Write(&newRows)
}
