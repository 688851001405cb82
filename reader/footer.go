package reader

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// A footer tracks the rows of a file that are not data: the last records, or those that match Trailer.Match.
type footer struct {
	expectedRows int // the number of records to withhold at the end
	validator    *trailerValidator

	actualRows  int
	trailer     []byte // the first footer record, without its line end
	trailerLine int64

	titleMatch []byte // a trailer above the header, which cannot be checked

	// With Trailer.Match, validator covers the records since the last match.
	firstBatch   *trailerValidator // the records above the first match; a second match confirms that they are a batch
	matchCount   int
	lastLine     int64        // of the last match
	hasOpenBatch bool         // records follow the last match
	skipped      record.Block // the rows that were withheld
}

// getFooterRowCount returns how many records at the end of each file are not data.
func (o *Options) getFooterRowCount() int {
	if o.Trailer.hasChecks() && o.Trailer.Match == nil {
		return max(o.SkipFooter, 1)
	}
	return o.SkipFooter
}

func (r *Reader) newFooter(f *file) *footer {
	o := &r.options
	if o.getFooterRowCount() == 0 && o.Trailer.Match == nil {
		return nil
	}
	state := &footer{expectedRows: o.getFooterRowCount()}
	if o.Trailer.hasChecks() {
		state.validator = newTrailerValidator(r, f)
		state.titleMatch = f.findMatchInTitle()
	}
	return state
}

// findMatchInTitle returns a row that matches the pattern and that detection skipped as a title, or nil.
func (f *file) findMatchInTitle() []byte {
	match := f.options.Trailer.Match
	for row := range bytes.Lines(f.head[:min(f.startOffset, len(f.head))]) {
		row = bytes.TrimRight(row, "\r\n")
		if match != nil && match.Match(row) && !bytes.Equal(row, f.headerText) {
			return slices.Clone(row)
		}
	}
	return nil
}

// isRecord reports whether row is not blank, and so can be part of the footer.
func (f *file) isRecord(row []byte) bool {
	return len(bytes.Trim(row, " \r\n\x1a")) > 0 && !f.isBlankRow(row)
}

// findFooterStart returns the index of the first of the last n records of b, and how many records it found.
func (f *file) findFooterStart(b *record.Block, n int) (row, foundRows int) {
	for row = b.Len(); row > 0 && foundRows < n; {
		row--
		if f.isRecord(b.Record(row)) {
			foundRows++
		}
	}
	return row, foundRows
}

// withholdFooter removes from b the records that would be the footer if the file ended after data. It
// reports whether the file does end there and only the footer remains.
func (f *file) withholdFooter(b *record.Block, data []byte) (isOnlyFooter bool) {
	rows := record.Block{Data: data, Ends: b.Ends}
	first, foundRows := f.findFooterStart(&rows, f.footer.expectedRows)
	b.Ends = b.Ends[:first]
	if first > 0 || !f.atEOF || !f.isExhausted(data[rows.Start(rows.Len()):]) {
		return false
	}
	f.footer.actualRows = foundRows
	if foundRows > 0 && f.options.Trailer.Match == nil {
		for !f.isRecord(rows.Record(first)) {
			first++
		}
		f.saveTrailer(rows.Record(first), f.line+int64(first))
	}
	f.footer.skipped = record.Block{Data: slices.Clone(data), Ends: slices.Clone(rows.Ends)}
	return true
}

func (f *file) saveTrailer(row []byte, line int64) {
	if f.footer.trailer == nil {
		f.footer.trailer, f.footer.trailerLine = slices.Clone(bytes.TrimRight(row, "\r\n")), line
	}
}

func (f *file) isTrailer(row []byte) bool {
	text, _ := f.layout.SplitEOL(row)
	return f.options.Trailer.Match.Match(text)
}

// dropMatches removes from b the records that match Trailer.Match, and a final DOS end-of-file byte.
// If totals are validated, limitToBatch guarantees that only the first row of b can match.
func (f *file) dropMatches(b *record.Block) error {
	if last := b.Record(b.Len() - 1); last[0] == '\x1a' && !f.isRecord(last) {
		b.Ends = b.Ends[:b.Len()-1]
		b.Data = b.Data[:b.Start(b.Len())]
	}
	for row := range b.Len() {
		if f.isTrailer(b.Record(row)) {
			err := f.endBatch(b.Record(row), b.Line(row))
			b.DropRows(f.isTrailer)
			return err
		}
		if f.footer.validator != nil && f.isRecord(b.Record(row)) {
			f.footer.hasOpenBatch = true
			break
		}
	}
	return nil
}

// limitToBatch truncates ends so that a record that matches Trailer.Match is a block by itself, if totals are validated.
func (f *file) limitToBatch(data []byte, ends []uint32) []uint32 {
	if f.footer == nil || f.footer.validator == nil || f.options.Trailer.Match == nil {
		return ends
	}
	rows := record.Block{Data: data, Ends: ends}
	for row := range rows.Len() {
		if f.isTrailer(rows.Record(row)) {
			return ends[:max(row, 1)]
		}
	}
	return ends
}

// endBatch uses row, which matches Trailer.Match, as the trailer of the records since the previous match.
func (f *file) endBatch(row []byte, line int64) error {
	state, batch := f.footer, f.footer.validator
	f.saveTrailer(row, line)
	if batch == nil {
		return nil
	}
	state.validator = batch.newBatch()
	state.lastLine = line
	state.hasOpenBatch = false
	state.matchCount++
	switch state.matchCount {
	case 1:
		state.firstBatch = batch
		return nil
	case 2:
		err := state.firstBatch.setTrailer(state.trailer, state.trailerLine)
		if err != nil {
			return err
		}
	}
	return batch.setTrailer(slices.Clone(bytes.TrimRight(row, "\r\n")), line)
}

// endSkippedBatches validates the trailers among the rows that SkipFooter withheld.
func (f *file) endSkippedBatches() error {
	rows := &f.footer.skipped
	for row := range rows.Len() {
		if !f.isTrailer(rows.Record(row)) {
			continue
		}
		err := f.endBatch(rows.Record(row), f.line+int64(row))
		if err != nil {
			return err
		}
	}
	*rows = record.Block{}
	return nil
}

// trimFooter returns head without the footer, so that detection does not see it.
func (f *file) trimFooter(head []byte) []byte {
	o := f.options
	if !f.atEOF || len(head) == 0 || o.getFooterRowCount() == 0 && o.Trailer.Match == nil {
		return head
	}
	if f.decoder == nil {
		f.layout = f.guessLayout()
	}
	b := record.Block{Data: head}
	b.Ends, _ = f.scanRecords(nil, head)
	if b.Start(b.Len()) < len(head) {
		b.EndRecord()
	}
	end, _ := f.findFooterStart(&b, o.getFooterRowCount())
	for o.Trailer.Match != nil && end > 0 && (!f.isRecord(b.Record(end-1)) || o.Trailer.Match.Match(bytes.TrimRight(b.Record(end-1), "\r\n"))) {
		end--
	}
	return head[:b.Start(end)]
}

// validateFooter checks the footer after the whole file has been read.
func (f *file) validateFooter() error {
	state, match := f.footer, f.options.Trailer.Match
	if state != nil && match != nil {
		err := f.endSkippedBatches()
		if err != nil {
			return err
		}
	}
	recordErr := &record.Error{File: f.name, Hint: "check that the file is complete"}
	switch {
	case state == nil:
		return nil
	case state.titleMatch != nil:
		recordErr.Cause = fmt.Sprintf("the trailer %s is above the header, so it cannot be checked", record.QuoteExcerpt(state.titleMatch))
		recordErr.Hint = fmt.Sprintf("if that row is a title, give %s", option.Skip)
	case match != nil && state.trailer == nil:
		recordErr.Cause = fmt.Sprintf("has no trailer: no record matches %s", match)
	case state.validator != nil && state.trailer == nil:
		recordErr.Cause = "has no trailer"
	case state.actualRows < state.expectedRows && cmp.Or(f.offset, int64(state.actualRows)) > 0:
		recordErr.Cause = fmt.Sprintf("too few records: the footer needs %d, and %d are left", state.expectedRows, state.actualRows)
	case state.matchCount > 1 && state.hasOpenBatch:
		recordErr.Line = state.lastLine
		recordErr.Cause = "the records after this trailer have no trailer of their own"
	case state.matchCount > 1:
		return nil
	case state.validator != nil:
		if state.firstBatch != nil {
			state.firstBatch.mergeInto(state.validator)
		}
		return state.validator.setTrailer(state.trailer, state.trailerLine)
	default:
		return nil
	}
	return recordErr
}
