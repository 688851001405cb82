package scalar

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/record"
)

// haveSameSeparatorRules reports whether numbers such as 1,234 are parsed by the same rules with delimiters a and b.
func haveSameSeparatorRules(a, b byte) bool {
	return (a == ',') == (b == ',') && (a == ';') == (b == ';')
}

// assumedSeparators are the decimal separators with which 1,234 and 1.234 are parsed. Zero rejects the value as ambiguous.
type assumedSeparators struct{ withComma, withPoint record.DecimalSeparator }

func (m assumedSeparators) getFor(number []byte) record.DecimalSeparator {
	if bytes.IndexByte(ascii.NormalizeDigits(number), ',') >= 0 && hasAmbiguousSeparator(number, record.DecimalComma) && !bytes.Contains(number, []byte(",-")) {
		return m.withComma
	}
	return m.withPoint
}

// classifyColumnSample classifies the sample values of column. A computed column has none.
func classifyColumnSample(t *record.Table, column int) SamplesByType {
	sampled := t.GetSampleTable()
	if sampled != t {
		column = slices.Index(sampled.Columns, t.Columns[column])
	}
	if column < 0 {
		return SamplesByType{}
	}
	return ClassifySamples(sampled.SampleValues(column))
}

// inferAssumedSeparators returns the separators of a column of t whose sample has the given numbers.
func inferAssumedSeparators(t *record.Table, numbers [][]byte) assumedSeparators {
	if t.Decimal != 0 {
		return assumedSeparators{t.Decimal, t.Decimal}
	}
	infer := func(probe string) record.DecimalSeparator {
		s := ValueFormat{Separator: record.DecimalPoint}
		s.inferNumberFormat(t.GetSampleTable(), append(slices.Clip(numbers), []byte(probe)))
		if s.findAmbiguousSeparator([]byte(probe)) != "" {
			return 0
		}
		return s.Separator
	}
	return assumedSeparators{infer("1,234"), infer("1.234")}
}

// detectSeparator returns the only decimal separator with which value parses. It returns zero and true if value is a different
// number with each separator, and zero and false if it is the same number with both or is not a number.
func detectSeparator(value []byte) (separator record.DecimalSeparator, isAmbiguous bool) {
	var pointBuffer, commaBuffer [40]byte
	pointDigits, commaDigits := pointBuffer[:0], commaBuffer[:0]
	a, _, withPoint := parseWithSeparator(record.DecimalPoint, value, &pointDigits)
	b, _, withComma := parseWithSeparator(record.DecimalComma, value, &commaDigits)
	switch {
	case withPoint && withComma:
		return 0, a.Magnitude != b.Magnitude
	case withPoint:
		return record.DecimalPoint, false
	case withComma:
		return record.DecimalComma, false
	}
	return 0, false
}

// appendWithSeparator appends a number whose decimal separator is from, with the separator to and without any point or comma
// that separates thousands. Its sign and unit are unchanged.
func appendWithSeparator(dst, number []byte, from, to record.DecimalSeparator) []byte {
	for i, c := range number {
		if c == '.' || c == ',' {
			next, _ := utf8.DecodeRune(number[i+1:])
			followsDigit, followsLetter := i > 0 && ascii.IsDigit(number[i-1]), i > 0 && ascii.IsLetter(number[i-1])
			switch {
			case followsLetter || !unicode.IsDigit(next) && (!followsDigit || isMinus(next)): // as in Rs.5 and 12,-
			case c == byte(from):
				c = byte(to)
			default:
				continue
			}
		}
		dst = append(dst, c)
	}
	return dst
}

// IsAmbiguousNumber reports whether value is a different number with each decimal separator, as 1.250 is.
func IsAmbiguousNumber(value []byte) bool {
	_, isAmbiguous := detectSeparator(value)
	return isAmbiguous
}
