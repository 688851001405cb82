package scalar

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// A NumberConverter preserves the values of a table's numbers when its records move to a context that infers
// decimal separators differently: 1,250 is 1250 in a comma-delimited file and may be 1.25 in another. For each
// column it either rewrites the numbers with the destination's separator, or only checks that none would be misread.
// It never changes a value that is not a number. Each goroutine uses its own [NumberConverter.Clone].
type NumberConverter struct {
	table   *record.Table
	columns []*columnConversion // nil for a column that needs no conversion or check
	hint    string              // for a number that would be misread

	offsets             []uint32
	unquoted, rewritten []byte
}

type columnConversion struct {
	from, to     assumedSeparators
	newSeparator record.DecimalSeparator // zero if the column is only checked
	// toIsAmbiguous is set if the destination has numbers whose separator is unknown. Adding a number with a
	// separator would change how those are parsed.
	toIsAmbiguous bool
	// observedSeparator is the first unambiguous separator in a checked column. Given it, a reader of the output reads
	// the ambiguous numbers correctly or fails.
	observedSeparator atomic.Uint32
}

// newNumberConverter calls configure for each column that may contain numbers. It returns nil if configure returns false for all.
func newNumberConverter(t *record.Table, hint string, configure func(column int, c *columnConversion, sample SamplesByType) bool) *NumberConverter {
	if t.IsPlainLines() || t.IsWrappedLines() {
		return nil
	}
	converter := &NumberConverter{table: t, hint: hint, columns: make([]*columnConversion, len(t.Columns))}
	for column, name := range t.Columns {
		sample, declared := classifyColumnSample(t, column), t.DeclaredColumns[name].Type
		isText := CountDistinct(sample.texts)+len(sample.dates) > max(len(sample.numbers), 1)
		if declared != "" && !declared.IsNumeric() || declared == "" && isText {
			continue
		}
		c := &columnConversion{from: inferAssumedSeparators(t, sample.numbers)}
		if configure(column, c, sample) {
			converter.columns[column] = c
		}
	}
	if !slices.ContainsFunc(converter.columns, func(c *columnConversion) bool { return c != nil }) {
		return nil
	}
	return converter
}

// NewMergeConverter returns the converter for records of from that become part of table to, or nil if they need
// none. For each column of from, findColumn returns its index in to, or -1 for a new column, and false if it is dropped.
func NewMergeConverter(from, to *record.Table, findColumn func(column int) (index int, isKept bool)) *NumberConverter {
	hasSameRules := haveSameSeparatorRules(from.SourceDelimiter(), to.SourceDelimiter())
	if hasSameRules && inferAssumedSeparators(from, nil) == inferAssumedSeparators(to, nil) {
		return nil
	}
	hint := "convert the file first, with ffsrc " + option.OutDecimalMark.WithValue("point") + " or comma"
	return newNumberConverter(from, hint, func(column int, c *columnConversion, sample SamplesByType) bool {
		index, isKept := findColumn(column)
		var existing SamplesByType
		if index >= 0 && isKept {
			existing = classifyColumnSample(to, index)
		}
		c.to = inferAssumedSeparators(to, existing.numbers)
		// A new column needs no rewriting if its numbers determine their separator. A column that is merged with text
		// may contain codes or lists.
		determinesSeparator := index < 0 && !slices.ContainsFunc(sample.numbers, IsAmbiguousNumber) &&
			slices.ContainsFunc(sample.numbers, func(number []byte) bool { return bytes.ContainsAny(number, ".,") })
		isMergedWithText := len(existing.numbers) == 0 && len(existing.texts) > 0
		if !determinesSeparator && !isMergedWithText && len(sample.numbers) > 0 && len(sample.dates) == 0 && !slices.ContainsFunc(sample.texts, ascii.HasDigit) {
			c.newSeparator = cmp.Or(c.to.withPoint, record.DecimalPoint) // a column with codes such as 1.2.3 is only checked
		}
		if hasSameRules {
			// Only different evidence in the two samples can change a value.
			return isKept && c.from != c.to && c.from.withComma != 0 && c.to.withComma != 0
		}
		c.toIsAmbiguous = slices.ContainsFunc(existing.numbers, func(number []byte) bool {
			return IsAmbiguousNumber(number) && c.to.getFor(number) == 0
		})
		return isKept && (from.Decimal == 0 || from.Decimal != to.Decimal)
	})
}

// NewOutputConverter returns the converter for writing t with a delimiter, which is zero for fixed width, or nil if
// none is needed. If separator is not zero, the numbers are rewritten with it. Columns for which skip returns true are unchanged.
func NewOutputConverter(t *record.Table, delimiter byte, separator record.DecimalSeparator, skip func(column int) bool) *NumberConverter {
	hasSameRules := haveSameSeparatorRules(t.SourceDelimiter(), delimiter)
	if separator != 0 && separator == t.Decimal || separator == 0 && hasSameRules && (t.Decimal == 0 || !t.MixedSources) {
		return nil
	}
	hint := "choose the output's decimal mark with " + option.OutDecimalMark.WithValue("point") + " or " + option.OutDecimalMark.WithValue("comma")
	return newNumberConverter(t, hint, func(column int, c *columnConversion, sample SamplesByType) bool {
		if skip(column) || separator == 0 && hasSameRules && len(sample.numbers) == 0 {
			return false
		}
		if separator != 0 {
			c.newSeparator = separator
			return true
		}
		switch delimiter {
		case ',':
			c.to = assumedSeparators{record.DecimalPoint, record.DecimalPoint}
		case ';':
			// Spreadsheets read 1,234 as a fraction here, unless other columns show a decimal point.
			shared := t.GetSampleTable().SplitSample().GetSharedSeparator(findSharedSeparator)
			c.to = assumedSeparators{cmp.Or(shared, record.DecimalComma), shared}
		default:
			c.to.withPoint = record.DecimalPoint
		}
		return c.to.withComma != 0 && c.to.withComma != c.from.withComma || c.to.withPoint != 0 && c.to.withPoint != c.from.withPoint
	})
}

// Clone returns a converter for another goroutine.
func (n *NumberConverter) Clone() *NumberConverter {
	return &NumberConverter{table: n.table, columns: n.columns, hint: n.hint}
}

// Describe returns a string that changes whenever the converter's output would. It returns "" if n is nil.
func (n *NumberConverter) Describe() (text string) {
	if n == nil {
		return ""
	}
	for column, c := range n.columns {
		if c != nil {
			text += fmt.Sprintln(column, c.from, c.to, c.newSeparator)
		}
	}
	return text
}

// Convert returns the records of in with their numbers converted, in the same layout. The result is in if
// nothing is rewritten, and otherwise out. After an error it is empty. Records may have any field count.
func (n *NumberConverter) Convert(out, in *record.Block) (*record.Block, error) {
	if !n.hasSeparator(in.Data) {
		return in, nil
	}
	n.offsets, _ = n.table.ScanFields(n.offsets[:0], in.Data)
	out.Reset()
	var suspects []suspectNumber
	start, copied, row, column := 0, 0, 0, 0
	for _, fieldEnd := range n.offsets {
		isLast := fieldEnd == in.Ends[row]
		if column < len(n.columns) && n.columns[column] != nil {
			raw := in.Data[start : fieldEnd-1]
			if isLast {
				raw, _ = n.table.SplitEOL(in.Data[start:fieldEnd])
			}
			rewritten, isSuspect, err := n.convertField(in, row, column, raw)
			if err != nil {
				return new(record.Block), err
			}
			if isSuspect && !slices.ContainsFunc(suspects, func(s suspectNumber) bool { return s.column == column }) {
				suspects = append(suspects, suspectNumber{row, column, raw})
			}
			if rewritten != nil {
				out.Data = n.table.AppendValue(append(out.Data, in.Data[copied:start]...), rewritten)
				copied = start + len(raw)
			}
		}
		start, column = int(fieldEnd), column+1
		if isLast {
			out.Ends = append(out.Ends, uint32(len(out.Data)+start-copied))
			row, column = row+1, 0
		}
	}
	err := n.checkSuspects(in, suspects)
	if err != nil {
		return new(record.Block), err
	}
	if copied == 0 {
		return in, nil
	}
	out.Data = append(out.Data, in.Data[copied:]...)
	out.CopyOriginFrom(in)
	return out, nil
}

// hasSeparator reports whether data may have a field with a point or a comma.
func (n *NumberConverter) hasSeparator(data []byte) bool {
	comma := byte(',')
	if n.table.Delimiter == ',' {
		comma = '"'
	}
	return bytes.IndexByte(data, comma) >= 0 || bytes.IndexByte(data, '.') >= 0
}

// A suspectNumber is the first number in a checked column of a block that the destination may misread.
type suspectNumber struct {
	row, column int
	raw         []byte
}

// convertField returns the new value of a field, or nil if it is unchanged. The value is valid until the next call.
func (n *NumberConverter) convertField(in *record.Block, row, column int, raw []byte) (rewritten []byte, isSuspect bool, err error) {
	c := n.columns[column]
	if !slices.ContainsFunc(raw, func(c byte) bool { return c == '.' || c == ',' }) || c.newSeparator == 0 && c.hasObservedSeparator() {
		return nil, false, nil
	}
	value := n.table.DecodeField(raw, &n.unquoted)
	separator, isAmbiguous := detectSeparator(value)
	if isAmbiguous {
		separator = c.from.getFor(value)
	}
	switch {
	case separator == 0 && !isAmbiguous:
	case c.toIsAmbiguous:
		return nil, false, in.ErrorAt(row, fmt.Sprintf("cannot combine %s with the numbers of the first input, whose decimal mark is ambiguous",
			n.describeValue(column, value)), getSeparatorHint()+"; if the inputs have different marks, "+n.hint)
	case c.newSeparator == 0 && isAmbiguous:
		return nil, c.to.getFor(value) != 0 && c.to.getFor(value) != separator, nil
	case c.newSeparator == 0:
		c.observedSeparator.CompareAndSwap(0, uint32(separator))
	case separator == 0:
		return nil, false, n.newAmbiguityError(in, row, column, value)
	case separator != c.newSeparator || isAmbiguous && c.to.getFor(value) != separator:
		n.rewritten = appendWithSeparator(n.rewritten[:0], value, separator, c.newSeparator)
		return n.rewritten, false, nil
	}
	return nil, false, nil
}

// hasObservedSeparator reports whether the output contains an unambiguous number with the source's separator.
func (c *columnConversion) hasObservedSeparator() bool {
	observed := record.DecimalSeparator(c.observedSeparator.Load())
	return observed != 0 && observed == cmp.Or(c.from.withComma, observed)
}

func (n *NumberConverter) checkSuspects(in *record.Block, suspects []suspectNumber) error {
	for _, s := range suspects {
		c, value := n.columns[s.column], n.table.DecodeField(s.raw, &n.unquoted)
		switch {
		case c.hasObservedSeparator():
		case c.from.getFor(value) == 0:
			return n.newAmbiguityError(in, s.row, s.column, value)
		default:
			return in.ErrorAt(s.row, n.describeValue(s.column, value)+" would be read as a different number from the output", n.hint)
		}
	}
	return nil
}

func getSeparatorHint() string {
	return "name the input's decimal mark with " + describeSeparatorOptions()
}

func (n *NumberConverter) newAmbiguityError(in *record.Block, row, column int, value []byte) error {
	return in.ErrorAt(row, "the decimal mark of "+n.describeValue(column, value)+" is ambiguous, and the output could change its value", getSeparatorHint())
}

func (n *NumberConverter) describeValue(column int, value []byte) string {
	return fmt.Sprintf("%s in column %q", record.QuoteExcerpt(value), n.table.Columns[column])
}
