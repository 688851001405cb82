package profile

import (
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/ffkit/ffkit/record"
)

// getCandidateFormats returns the date formats to try for a column without a declared type.
var getCandidateFormats = sync.OnceValue(func() []*record.DateFormat { return slices.Insert(record.CommonDateFormats(), 0, nil) })

// A dateProfile accumulates the statistics of a column as dates, for each candidate format.
type dateProfile struct {
	formats       []*record.DateFormat // a nil element means ISO 8601
	isDeclared    bool                 // the schema declares the format
	candidates    uint                 // bit mask of the formats that have parsed every value so far
	ranges        []dateRange          // by format; nil until a value is a date, so most columns allocate nothing
	firstMismatch Occurrence           // the value that eliminated all formats while ranges was nil
}

type dateRange struct {
	hasValue  bool
	low, high time.Time
	mismatch  Occurrence
}

func (s *dateRange) addDate(t time.Time) {
	if !s.hasValue || t.Before(s.low) {
		s.low = t
	}
	if !s.hasValue || t.After(s.high) {
		s.high = t
	}
	s.hasValue = true
}

func newDateProfile(declared record.Column) dateProfile {
	switch declared.Type {
	case record.DateColumn:
		return dateProfile{formats: []*record.DateFormat{declared.Format}, isDeclared: true, candidates: 1}
	case "":
		formats := getCandidateFormats()
		return dateProfile{formats: formats, candidates: 1<<len(formats) - 1}
	}
	return dateProfile{}
}

func (p *dateProfile) getRange(format int) *dateRange {
	if p.ranges == nil {
		p.ranges = make([]dateRange, len(p.formats))
	}
	return &p.ranges[format]
}

func (p *dateProfile) parseDate(format *record.DateFormat, value []byte) (time.Time, bool) {
	switch {
	case format == nil:
		return record.ParseISODate(value)
	case p.isDeclared:
		return format.Parse(value)
	}
	return format.ParsePlausible(value)
}

// canParse reports whether any of the formats parses value.
func (p *dateProfile) canParse(value []byte) bool {
	return slices.ContainsFunc(p.formats, func(format *record.DateFormat) bool {
		_, ok := p.parseDate(format, value)
		return ok
	})
}

// addValue eliminates the candidate formats that do not parse value.
func (p *dateProfile) addValue(value []byte) {
	const iso, yearFirst = 1 << 0, 1 << 1
	// YYYY-MM-DD parses an ISO date identically, up to nine decimals, so the common case needs only the fast parser.
	if p.candidates == iso|yearFirst && len(value) <= len(time.DateTime+".123456789") {
		if t, ok := record.ParseISODate(value); ok {
			p.getRange(0).addDate(t)
			p.getRange(1).addDate(t)
			return
		}
	}
	for rest := p.candidates; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros(rest)
		if t, ok := p.parseDate(p.formats[i], value); ok {
			p.getRange(i).addDate(t)
		} else {
			p.candidates &^= 1 << i
		}
	}
}

// recordMismatches records value as the mismatch of each format that was in previousCandidates and is now eliminated.
func (p *dateProfile) recordMismatches(previousCandidates uint, b *record.Block, row int, value []byte) {
	var mismatch Occurrence
	mismatch.set(b, row, value)
	if p.ranges == nil {
		p.firstMismatch = mismatch
		return
	}
	for rest := previousCandidates &^ p.candidates; rest != 0; rest &= rest - 1 {
		p.ranges[bits.TrailingZeros(rest)].mismatch = mismatch
	}
}

// getLastMismatch returns the value that eliminated the last candidate format.
func (p *dateProfile) getLastMismatch() Occurrence {
	last := p.firstMismatch
	for i, s := range p.ranges {
		s.mismatch.merge(p.firstMismatch)
		if i == 0 || s.mismatch.Line > last.Line {
			last = s.mismatch
		}
	}
	return last
}

func (p *dateProfile) merge(other *dateProfile) {
	p.candidates &= other.candidates
	p.firstMismatch.merge(other.firstMismatch)
	for i, o := range other.ranges {
		s := p.getRange(i)
		s.mismatch.merge(o.mismatch)
		if o.hasValue {
			s.addDate(o.low)
			s.addDate(o.high)
		}
	}
}

func (p *dateProfile) fillSummary(s *ColumnSummary) {
	s.Type = record.DateColumn
	first := bits.TrailingZeros(p.candidates)
	for i, format := range p.formats {
		if p.candidates&(1<<i) != 0 && p.formats[first] != nil {
			s.Formats = append(s.Formats, format)
		}
	}
	if span := p.ranges[first]; len(s.Formats) < 2 {
		s.Min, s.Max = string(record.AppendISODate(nil, span.low)), string(record.AppendISODate(nil, span.high))
	}
}
