package ops

import (
	"bytes"
	"fmt"
	"io"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
)

// A sectionSplitter is a source of the bodies of its inputs. It writes their headers and footers as it reads them.
type sectionSplitter struct {
	Route
	src      record.Source
	input    *record.Table
	rawTable *record.Table // layout of the rows before decoding
	body     *record.Table

	origin                   record.Origin // of the current input
	hasStarted, hasEnded     bool
	hasPeeked                bool // the first block has been read
	peekErr                  error
	inputCount               int // inputs read to the end
	headerCount, footerCount int // records of the current input in each section

	checksFieldCount bool
	fieldCountTable  *record.Table // has the expected number of fields; nil until the first body record sets it
	bodyRecordCount  int64

	in, window, spare  record.Block
	pendingFooter      record.Block // the rows that are the footer if the input ends here
	pendingRecordCount int
	scratch            []byte
}

func (r Route) newSectionSplitter(src record.Source) (*sectionSplitter, error) {
	t := src.Table()
	s := &sectionSplitter{Route: r, src: src, input: t, rawTable: t, body: t}
	// A sink that receives unmodified rows must not get a header from the table.
	headerless := t
	if !t.IsEmpty() && !t.HasGeneratedNames() {
		headerless = record.NewHeaderless(t.Layout, len(t.Columns))
	}
	switch schema := t.Schema; {
	case schema.IsFixedWidth() || schema.HasCustomDialect() || schema != nil && schema.NoEOL:
		// The rows are not yet CSV. A target still restores their encoding and line endings.
		headerless = record.NewHeaderless(record.Layout{EOL: t.EOL}, 1)
		s.rawTable = headerless
		if !schema.HasCustomDialect() && schema.NoEOL {
			headerless.Schema = &record.Schema{Encoding: schema.Encoding, NoEOL: true, Length: schema.Length}
		}
	case schema != nil && len(schema.Columns) > 0:
	case r.Verbatim || r.Header.To != nil && !detect.HasColumnNames(t) && !r.TrustNames && !r.OmitNames:
		body := *headerless
		body.ValueOptions, s.body = t.ValueOptions, &body
	}
	s.hasPeeked, s.peekErr = true, src.Next(&s.in)
	if r.OmitNames && r.Header.To != nil && !t.Schema.IsFixedWidth() && s.headerIncludesNames() {
		body := *s.body
		body.OmitHeader, s.body = true, &body
	}
	if t.PlainLinesReason != "" {
		// Without the header and footer records, the body may be detected as a table.
		body := *s.body
		body.LayoutUnknown, s.body = true, &body
	}
	s.enableFieldCountCheck()
	for i, section := range []Section{r.Header, r.Footer} {
		if section.To != nil && (i == 0 || section.To != r.Header.To) {
			if err := section.To.Begin(headerless); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// headerIncludesNames reports whether the column names, which end the first block, belong to the header section.
func (s *sectionSplitter) headerIncludesNames() bool {
	in := &s.in
	if s.peekErr != nil || !in.Origin.IsPreamble || s.input.Header == nil {
		return true
	}
	if s.Header.Match != nil {
		return s.Header.Match.Match(s.getText(in.Record(in.Len() - 1)))
	}
	recordCount := 0
	for row := range in.Len() {
		recordCount += spill.BoolToInt(s.isRecord(in.Record(row)))
	}
	return recordCount <= s.Header.Rows
}

func (s *sectionSplitter) Table() *record.Table { return s.body }

func (s *sectionSplitter) Next(out *record.Block) error {
	for out.Reset(); out.Len() == 0; {
		if s.hasEnded {
			return io.EOF
		}
		err := s.peekErr
		if !s.hasPeeked {
			err = s.src.Next(&s.in)
		}
		s.hasPeeked = false
		s.hasEnded = err == io.EOF
		if err != nil && !s.hasEnded {
			return err
		}
		if s.hasStarted && (s.hasEnded || s.in.Origin.Index != s.origin.Index) {
			if err := s.endInput(); err != nil {
				return err
			}
		}
		if !s.hasEnded {
			s.origin, s.hasStarted = s.in.Origin, true
			if err := s.routeBlock(out); err != nil {
				return err
			}
		}
	}
	return nil
}

// isRecord reports whether row is not blank. Blank rows belong to the adjacent section, so an empty
// last line is not mistaken for the footer.
func (s *sectionSplitter) isRecord(row []byte) bool {
	text := s.getText(row)
	return len(bytes.Trim(text, " \x1a")) > 0 && (s.rawTable.IsPlainLines() || !s.rawTable.IsBlank(row))
}

func (s *sectionSplitter) getText(row []byte) []byte {
	text, _ := s.rawTable.SplitEOL(row)
	if s.rawTable.IsWrappedLines() {
		return s.rawTable.Unquote(text, &s.scratch)
	}
	return text
}

// routeBlock writes the header and footer rows of s.in, and appends to out the rows now known to be body.
func (s *sectionSplitter) routeBlock(out *record.Block) error {
	in, from := &s.in, 0
	in.StoreLineNumbers()
	for s.Header.To != nil && s.Header.Match == nil && s.headerCount < s.Header.Rows && from < in.Len() {
		if s.isRecord(in.Record(from)) {
			s.headerCount++
		}
		from++
	}
	if from > 0 {
		if err := s.Header.To.Write(in.Slice(&s.window, 0, from)); err != nil {
			return err
		}
	}
	for row := from; row < in.Len() && (s.Header.Match != nil || s.Footer.Match != nil); row++ {
		to := s.findMatchingSink(in.Record(row))
		if to == nil {
			continue
		}
		s.appendBody(out, from, row)
		if err := to.Write(in.Slice(&s.window, row, row+1)); err != nil {
			return err
		}
		from = row + 1
	}
	s.appendBody(out, from, in.Len())
	return s.decodeBody(out)
}

func (s *sectionSplitter) findMatchingSink(row []byte) record.Sink {
	switch text := s.getText(row); {
	case s.Header.Match != nil && s.Header.Match.Match(text):
		s.headerCount++
		return s.Header.To
	case s.Footer.Match != nil && s.Footer.Match.Match(text):
		s.footerCount++
		return s.Footer.To
	}
	return nil
}

// appendBody appends the rows of s.in in [from, to) to out, except those that may still be the footer.
func (s *sectionSplitter) appendBody(out *record.Block, from, to int) {
	in := &s.in
	if in.Origin.IsPreamble {
		// A table already has its column names, and a verbatim body needs them only once.
		if s.Verbatim && s.inputCount == 0 || s.input.Header != nil && !detect.HasColumnNames(s.input) && !s.TrustNames && s.body.Header == nil {
			out.AppendRange(in, from, to)
		}
		return
	}
	bodyEnd, recordCount := to, 0
	for s.Footer.To != nil && s.Footer.Match == nil && bodyEnd > from && recordCount < s.Footer.Rows {
		bodyEnd--
		if s.isRecord(in.Record(bodyEnd)) {
			recordCount++
		}
	}
	// The oldest pending rows are body if enough records follow them.
	releaseCount := 0
	for s.pendingRecordCount += recordCount; releaseCount < s.pendingFooter.Len(); releaseCount++ {
		if s.isRecord(s.pendingFooter.Record(releaseCount)) {
			if s.pendingRecordCount <= s.Footer.Rows {
				break
			}
			s.pendingRecordCount--
		}
	}
	if releaseCount > 0 {
		out.AppendRows(&s.pendingFooter, 0, releaseCount)
		s.spare.Reset()
		s.spare.AppendRows(&s.pendingFooter, releaseCount, s.pendingFooter.Len())
		s.pendingFooter, s.spare = s.spare, s.pendingFooter
	}
	out.AppendRows(in, from, bodyEnd)
	s.pendingFooter.AppendRows(in, bodyEnd, to)
}

// decodeBody converts the body rows in out to the layout of the first input.
func (s *sectionSplitter) decodeBody(out *record.Block) error {
	out.Origin.Name = s.origin.Name
	out.Origin.Index = s.origin.Index
	out.Origin.Decode = s.origin.Decode
	if s.origin.Decode == nil && !s.Verbatim {
		out.DropBlankRows(s.input.Layout)
	}
	s.countBodyRecords(out)
	if err := out.Decode(); err != nil {
		return err
	}
	return s.checkBody(out)
}

// endInput writes the pending footer, and checks that the input had both sections.
func (s *sectionSplitter) endInput() error {
	s.footerCount += s.pendingRecordCount
	for _, section := range []struct {
		Section
		name        string
		recordCount int
	}{{s.Header, "header", s.headerCount}, {s.Footer, "footer", s.footerCount}} {
		recordErr := &record.Error{File: s.origin.Name, Hint: "check that the file is complete"}
		switch {
		case section.Match != nil && section.recordCount == 0:
			recordErr.Cause = fmt.Sprintf("no record matches the %s pattern %s", section.name, section.Match)
			return recordErr
		case section.To != nil && section.Match == nil && section.recordCount < section.Rows:
			recordErr.Cause = fmt.Sprintf("too few records: the %s needs %d, and %d are left", section.name, section.Rows, section.recordCount)
			return recordErr
		}
	}
	var err error
	if s.pendingFooter.Len() > 0 {
		err = s.Footer.To.Write(&s.pendingFooter)
	}
	s.pendingFooter.Reset()
	s.inputCount++
	s.headerCount = 0
	s.footerCount = 0
	s.pendingRecordCount = 0
	return err
}
