package reader

import (
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// detectAndAlign detects the layout of the newly opened file f. For any file but the first, it also
// sets r.recoder if the records must be converted to the first file's layout.
func (r *Reader) detectAndAlign(f *file) (detect.Result, error) {
	head, err := f.readHead()
	if err != nil {
		return detect.Result{}, err
	}
	if r.table == nil || len(head) == 0 {
		return detectFirst(f, head)
	}
	first := r.table
	if startsWithHeader(head, first) {
		return detect.Result{Table: first, Start: len(first.Header)}, r.checkHeaderGuess(f, head)
	}
	if r.rowSignature == nil {
		r.rowSignature = detect.NewRowSignature(first)
	}
	if r.rowSignature.MatchesHead(head) {
		return detect.Result{Table: first}, nil
	}
	if cached := r.headerCache.findHeader(head); cached != nil {
		r.setRecoder(cached.table, cached.order)
		return detect.Result{Table: cached.table, Start: len(cached.table.Header)}, nil
	}
	var detection detect.Result
	for _, hints := range r.listCandidateHints() {
		candidate, err := detectLater(f.name, head, hints, first)
		if err != nil {
			continue // other hints may succeed; if none do, the mismatch is reported below
		}
		if candidate.Table.IsEmpty() {
			return candidate, nil
		}
		if order, ok := computeAlignment(first, candidate.Table, r.options.Union); ok {
			if err := r.checkHeaderGuess(f, head); err != nil {
				return detect.Result{}, err
			}
			r.setRecoder(candidate.Table, order)
			r.headerCache.addHeader(head, cachedHeader{candidate.Table, order})
			return candidate, nil
		}
		if detection.Table == nil || detection.Ambiguity != nil || len(candidate.Table.Columns) > len(detection.Table.Columns) {
			detection = candidate
		}
	}
	return detection, newMismatchError(first, detection.Table)
}

// listCandidateHints returns the hints to try on a later file: the first file's delimiter, then any delimiter.
func (r *Reader) listCandidateHints() []record.Hints {
	first, anyDelimiter := r.table, r.options.Hints
	if first.Header != nil && !first.HasGeneratedNames() {
		anyDelimiter.Header = record.HasHeader
	}
	sameDelimiter := anyDelimiter
	sameDelimiter.Delimiter = first.Delimiter
	sameDelimiter.Lines = first.IsPlainLines() || first.IsWrappedLines()
	if anyDelimiter.Delimiter != 0 || anyDelimiter.Lines {
		return []record.Hints{sameDelimiter}
	}
	if sameDelimiter.Lines {
		return []record.Hints{anyDelimiter}
	}
	return []record.Hints{sameDelimiter, anyDelimiter}
}

// detectLater detects the layout of a later file, and uses the table first to resolve ambiguity.
func detectLater(name string, head []byte, hints record.Hints, first *record.Table) (detect.Result, error) {
	detection, err := detect.InferTable(name, head, hints)
	switch {
	case err == nil && (detection.IsHeaderCertain || detection.Table.IsEmpty()):
		return detection, nil
	case first.IsPlainLines() || first.IsWrappedLines():
		hints.Lines = true
	case err != nil || detection.Table.Header == nil:
		return detection, err
	}
	if hints.Header == record.DetectHeader {
		hints.Header = record.NoHeader
	}
	return detect.InferTable(name, head, hints)
}

// computeAlignment returns the index in other of each column of first, or -1. ok is false if other has
// an extra column, or if it lacks one and allowMissing is false.
func computeAlignment(first, other *record.Table, allowMissing bool) (order []int, ok bool) {
	order = record.AlignColumns(first.Columns, other.Columns)
	missingCount := 0
	for _, column := range order {
		if column < 0 {
			missingCount++
		}
	}
	return order, len(order)-missingCount == len(other.Columns) && (missingCount == 0 || allowMissing)
}

// setRecoder sets r.recoder, unless other already has the layout and column order of r.table.
func (r *Reader) setRecoder(other *record.Table, order []int) {
	if slices.IsSorted(order) && order[0] == 0 {
		order = nil
	}
	if order != nil || other.Delimiter != r.table.Delimiter || other.EOL.Byte() != r.table.EOL.Byte() {
		r.recoder = &record.Recoder{From: other, To: r.table.Layout, Order: order}
	}
}

func newMismatchError(first, other *record.Table) error {
	describe := func(t *record.Table) string {
		switch {
		case t.IsPlainLines() && t.Header == nil:
			return "plain lines"
		case t.Header == nil:
			return fmt.Sprintf("%d columns and no header", len(t.Columns))
		}
		return "the columns " + t.FormatColumnList()
	}
	return &record.Error{
		File:  other.Name,
		Cause: fmt.Sprintf("has %s, but %s has %s", describe(other), first.Name, describe(first)),
		Hint: fmt.Sprintf("files that are read together need the same columns, or %s; if the files were misread, give %s, %s, %s or %s",
			option.Union, option.HasHeader, option.NoHeader, option.Delimiter, option.Lines),
	}
}

// checkHeaderGuess returns an error if the first file's header is only a guess, because the first row of
// the later file f would then be dropped. Conclusive evidence in f confirms the guess instead.
func (r *Reader) checkHeaderGuess(f *file, head []byte) error {
	guess := r.table.HeaderGuess
	if !guess.MayHideRecord() || r.options.Verbatim {
		return nil
	}
	if detection, err := detect.InferTable(f.name, head, r.options.Hints); err == nil && detection.IsHeaderCertain {
		guess.Confirm()
	}
	return guess.RequireConfirmed()
}
