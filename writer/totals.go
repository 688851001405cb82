package writer

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A Text is the template of a line before or after a target's records, with placeholders for control totals.
type Text struct {
	segments []textSegment
}

// A textSegment is literal text, optionally followed by a placeholder.
type textSegment struct {
	text           string
	hasPlaceholder bool
	column         string // the column to sum; empty for the record count
	width          int
	padsWithZeros  bool
}

// ParseText parses a template with the placeholders {count} and {sum:COLUMN}. A placeholder may have a width,
// as in {count:6}, or {count:06} to pad with zeros. {{ and }} are literal braces.
func ParseText(text string) (*Text, error) {
	const maxWidth = 999
	placeholderPattern := regexp.MustCompile(`\{\{|\}\}|\{(?:count|sum:([^{}]+?))(?::(\d+))?\}|\{[^{}]*\}?`)
	t := new(Text)
	offset := 0
	for _, match := range placeholderPattern.FindAllStringSubmatchIndex(text, -1) {
		p, placeholder := textSegment{text: text[offset:match[0]], hasPlaceholder: true}, text[match[0]:match[1]]
		if match[2] >= 0 {
			p.column = text[match[2]:match[3]]
		}
		if match[4] >= 0 {
			p.width, _ = strconv.Atoi(text[match[4]:match[5]])
			p.padsWithZeros = text[match[4]] == '0'
		}
		if placeholder == "{{" || placeholder == "}}" {
			p.text, p.hasPlaceholder = p.text+placeholder[:1], false
		} else if p.width > maxWidth || p.column == "" && match[4] < 0 && placeholder != "{count}" {
			return nil, fmt.Errorf("%s is not {count} or {sum:COLUMN}, with a width as in {count:06}; write {{ for a brace", placeholder)
		}
		t.segments, offset = append(t.segments, p), match[1]
	}
	t.segments = append(t.segments, textSegment{text: text[offset:]})
	return t, nil
}

// hasTotals reports whether t has a placeholder. t may be nil.
func (t *Text) hasTotals() bool {
	return t != nil && slices.ContainsFunc(t.segments, func(p textSegment) bool { return p.hasPlaceholder })
}

// getSummedColumns returns the distinct columns of the sum placeholders in texts, which may be nil.
func getSummedColumns(texts ...*Text) (columns []string) {
	for _, t := range texts {
		for i := 0; t != nil && i < len(t.segments); i++ {
			if column := t.segments[i].column; column != "" && !slices.Contains(columns, column) {
				columns = append(columns, column)
			}
		}
	}
	return columns
}

// renderText returns the encoded line of t with its totals substituted, or nil if t is nil.
func (w *Writer) renderText(t *Text) ([]byte, error) {
	if t == nil {
		return nil, nil
	}
	var line []byte
	for i, p := range t.segments {
		line = append(line, p.text...)
		if !p.hasPlaceholder {
			continue
		}
		digits := w.formatTotal(p.column)
		if p.width > 0 && len(digits) > p.width {
			return nil, &record.Error{File: w.name, Cause: fmt.Sprintf("the total %s is wider than its %d places", digits, p.width), Hint: "widen it in " + formatTextOptions()}
		}
		pad := strings.Repeat(" ", max(p.width-len(digits), 0))
		if p.padsWithZeros {
			unsigned := bytes.TrimPrefix(digits, []byte{'-'})
			pad, digits = string(digits[:len(digits)-len(unsigned)])+strings.Repeat("0", len(pad)), unsigned
		}
		quote, err := w.selectQuote(digits, line, t.segments[i+1])
		if err != nil {
			return nil, err
		}
		line = slices.Concat(line, quote, []byte(pad), digits, quote)
	}
	encoded, err := w.encoder.Charset.Encode(append(line, w.encoder.EOL...))
	if err != nil {
		return nil, &record.Error{File: w.name, Cause: "the text " + err.Error(), Hint: "fix " + formatTextOptions()}
	}
	return w.padToRecordLength(encoded, line)
}

// formatTextOptions names the two options that take a Text, for a hint.
func formatTextOptions() string { return fmt.Sprintf("%s or %s", option.HeaderText, option.FooterText) }

// selectQuote returns the quote that must enclose total, so that its decimal comma does not split a field.
// line is the text before total, and next is the segment after it.
func (w *Writer) selectQuote(total, line []byte, next textSegment) ([]byte, error) {
	e := w.encoder
	quote := []byte{e.Quote}
	if e.Delimiter != "," || !bytes.Contains(total, []byte{','}) || bytes.Count(line, quote)%2 == 1 {
		return nil, nil
	}
	startsField := len(bytes.TrimRight(line, " ")) == 0 || bytes.HasSuffix(bytes.TrimRight(line, " "), []byte{','})
	after := strings.TrimLeft(next.text, " ")
	endsField := strings.HasPrefix(after, ",") || after == "" && !next.hasPlaceholder
	switch {
	case startsField && endsField && e.Quote != 0:
		return quote, nil
	case !bytes.Contains(line, []byte{','}) && !strings.Contains(next.text, ","):
		return nil, nil // the text has no fields
	}
	return nil, &record.Error{
		File: w.name, Cause: fmt.Sprintf("the total %s contains the delimiter", total),
		Hint: fmt.Sprintf("put quotes around its field in %s, or choose another %s", formatTextOptions(), option.OutDelimiter),
	}
}

// padToRecordLength pads encoded with spaces to w.fixedRecordLength, if records have no line ending. text is for errors.
func (w *Writer) padToRecordLength(encoded, text []byte) ([]byte, error) {
	if w.fixedRecordLength == 0 {
		return encoded, nil
	}
	if len(encoded)%w.fixedRecordLength != 0 && len(encoded) > w.fixedRecordLength {
		return nil, &record.Error{
			File: w.name, Cause: fmt.Sprintf("%s takes %d bytes, and a record has %d", record.QuoteExcerpt(text), len(encoded), w.fixedRecordLength),
			Hint: "shorten " + formatTextOptions(),
		}
	}
	space, err := w.encoder.Charset.Encode([]byte{' '})
	return append(encoded, bytes.Repeat(space, max(w.fixedRecordLength-len(encoded), 0)/len(space))...), err
}

// formatTotal formats the record count if name is empty. Otherwise it formats the sum of the column name, with
// that column's decimal separator or implied decimals.
func (w *Writer) formatTotal(name string) []byte {
	if name == "" {
		return exact.AppendInt(nil, w.totals.Count)
	}
	i := slices.Index(getSummedColumns(w.options.HeaderText, w.options.FooterText), name)
	if w.accumulator == nil {
		return []byte{'0'}
	}
	column, parser := w.accumulator.Column(i)
	sum, separator := w.totals.Sums[i], parser.DecimalSeparator()
	if columns := w.encoder.Columns; columns != nil && columns[column].Type.IsNumeric() {
		separator = cmp.Or(w.encoder.Decimal, separator)
		if columns[column].Implied > 0 {
			sum = sum.Shift(columns[column].Implied).Trim()
		}
	}
	return scalar.AppendLocalizedNumber(separator, nil, sum)
}

// bindTotals creates the accumulator for the placeholders of HeaderText and FooterText.
func (w *Writer) bindTotals(t *record.Table) (err error) {
	if o := &w.options; !t.IsEmpty() && (o.HeaderText.hasTotals() || o.FooterText.hasTotals()) {
		w.accumulator, err = format.NewTotalsAccumulator(t, getSummedColumns(o.HeaderText, o.FooterText))
		if err == nil {
			w.totals = w.accumulator.Clone().Totals
		}
	}
	return err
}
