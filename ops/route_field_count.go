package ops

import (
	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
)

// checkBody returns an error for a record of the decoded block b that has the wrong number of fields.
func (s *sectionSplitter) checkBody(b *record.Block) error {
	if !s.checksFieldCount || b.Len() == 0 || s.origin.IsPreamble {
		return nil
	}
	if s.fieldCountTable != nil && s.fieldCountTable.CheckFieldCount(b) == nil {
		return nil
	}
	// A verbatim body keeps its blank rows, which are not records.
	for row := range b.Len() {
		if !s.isRecord(b.Record(row)) {
			continue
		}
		if s.fieldCountTable == nil {
			s.fieldCountTable = record.NewHeaderless(s.body.Layout, len(s.body.SplitRecord(b.Record(row))))
		}
		if err := s.fieldCountTable.CheckFieldCount(b.Slice(&s.window, row, row+1)); err != nil {
			return err
		}
	}
	return nil
}

// enableFieldCountCheck makes the body validate its own records. Unless the body has column names, its
// first record sets the expected count, because a header record may have any number of fields.
func (s *sectionSplitter) enableFieldCountCheck() {
	if s.AllowRagged || s.body.IsPlainLines() || s.body.IsEmpty() || s.input.FieldCountChecked {
		return
	}
	if s.body.Header != nil && !s.body.HasGeneratedNames() || s.Header.To == nil && detect.HasColumnNames(s.input) {
		s.fieldCountTable = s.input
	}
	body := *s.body
	body.FieldCountChecked = true
	s.body, s.checksFieldCount = &body, true
}

// countBodyRecords adds the records of b, before any is rejected, to s.bodyRecordCount.
func (s *sectionSplitter) countBodyRecords(b *record.Block) {
	if s.input.Rejects == nil || s.origin.IsPreamble {
		return
	}
	for row := range b.Len() {
		s.bodyRecordCount += int64(spill.BoolToInt(s.isRecord(b.Record(row))))
	}
}
