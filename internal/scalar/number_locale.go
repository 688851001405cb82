package scalar

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/record"
)

// parseWithSeparator parses a number with the given decimal separator, and its unit. The result may alias *scratch.
func parseWithSeparator(decimal record.DecimalSeparator, text []byte, scratch *[]byte) (Number, Unit, bool) {
	if decimal == record.DecimalPoint {
		if n, ok := ParseNumber(text); ok {
			return n, Unit{}, true
		}
	}
	rest, negative, u := trimAffixes(ascii.NormalizeDigits(text))
	if len(rest) == 0 || !ascii.IsDigit(rest[0]) && rest[0] != byte(decimal) {
		return Number{}, u, false
	}
	plain := (*scratch)[:0]
	if negative {
		plain = append(plain, '-')
	}
	plain, rest = appendIntegerPart(decimal, plain, rest)
	if len(rest) > 0 && rest[0] == byte(decimal) {
		plain, rest = append(plain, '.'), rest[1:]
	} else if len(rest) > 0 && rest[0]|0x20 != 'e' {
		return Number{}, u, false
	}
	*scratch = append(plain, rest...)
	n, ok := ParseNumber(*scratch)
	return n, u, ok
}

// appendIntegerPart appends the leading digits of text to dst, without group separators.
func appendIntegerPart(decimal record.DecimalSeparator, dst, text []byte) (_, rest []byte) {
	digitCount := ascii.CountLeadingDigits(text)
	dst, rest = append(dst, text[:digitCount]...), text[digitCount:]
	if digitCount > 3 || text[0] == '0' {
		return dst, rest
	}
	// Indian grouping has two-digit groups before the last three digits: 12,34,567.
	pairsLength := 0
	for decimal == record.DecimalPoint && digitCount < 3 && pairsLength < len(rest) && rest[pairsLength] == ',' && ascii.CountLeadingDigits(rest[pairsLength+1:]) == 2 {
		pairsLength += len(",00")
	}
	if pairsLength > 0 && getGroupSeparator(decimal, rest[pairsLength:]) == "," {
		for ; pairsLength > 0; pairsLength -= len(",00") {
			dst, rest = append(dst, rest[1:3]...), rest[3:]
		}
		return append(dst, rest[1:4]...), rest[4:]
	}
	for separator := getGroupSeparator(decimal, rest); separator != "" && getGroupSeparator(decimal, rest) == separator; rest = rest[len(separator)+3:] {
		dst = append(dst, rest[len(separator):len(separator)+3]...)
	}
	return dst, rest
}

// getGroupSeparator returns the separator that starts text, if exactly three digits follow it.
func getGroupSeparator(decimal record.DecimalSeparator, text []byte) string {
	for _, separator := range [...]string{",", ".", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"} {
		if len(text) > len(separator) && string(text[:len(separator)]) == separator && separator[0] != byte(decimal) && ascii.CountLeadingDigits(text[len(separator):]) == 3 {
			return separator
		}
	}
	return ""
}

// trimAffixes removes a number's leading or trailing sign, the parentheses that mean negative in accounting,
// its unit, and any Unicode white space.
func trimAffixes(text []byte) (digits []byte, negative bool, u Unit) {
	signed := false
	setSign := func(rest []byte, minus bool) { text, signed, negative = rest, true, minus }
	for len(text) > 1 && (!ascii.IsDigit(text[0]) || !ascii.IsDigit(text[len(text)-1])) {
		first, firstSize := utf8.DecodeRune(text)
		last, lastSize := utf8.DecodeLastRune(text)
		before := text[:len(text)-lastSize]
		switch {
		case unicode.IsSpace(first) || unicode.IsSpace(last):
			text = bytes.TrimSpace(text)
		case isMinus(last) && (bytes.HasSuffix(before, []byte(",")) || bytes.HasSuffix(before, []byte("."))):
			text = before // in 12,- the dash means zero cents
		case !signed && (isMinus(first) || first == '+'):
			setSign(text[firstSize:], first != '+')
		case !signed && (isMinus(last) || last == '+'):
			setSign(before, last != '+')
		case !signed && first == '(' && last == ')':
			setSign(text[1:len(text)-1], true)
		default:
			rest, next := cutUnit(text)
			combined, ok := combineUnits(u, next)
			if !ok || next == (Unit{}) {
				return text, negative, u
			}
			text, u = rest, combined
		}
	}
	return text, negative, u
}

// isMinus reports whether r is a hyphen, a minus sign, or the en dash that word processors substitute for a hyphen.
func isMinus(r rune) bool { return r == '-' || r == '\u2212' || r == '\u2013' }

func canParseWithSeparator(decimal record.DecimalSeparator, text []byte) bool {
	if decimal == record.DecimalPoint {
		if _, plain := ParseNumber(text); plain {
			return true // avoids allocating buffer
		}
	}
	var buffer [40]byte
	scratch := buffer[:0]
	_, _, ok := parseWithSeparator(decimal, text, &scratch)
	return ok
}

// IsQuantity reports whether text is a number in any format, with any unit or none.
func IsQuantity(text []byte) bool {
	return canParseWithSeparator(record.DecimalPoint, text) || canParseWithSeparator(record.DecimalComma, text)
}

// IsNumber reports whether text is a number in any format. It returns false for a unit word, as in
// 12 kg, because such a value is a number only in a column of such values.
func IsNumber(text []byte) bool { return IsQuantity(text) && ParseUnit(text).word == "" }

// hasAmbiguousSeparator reports whether text contains separator and parses with both a decimal point and a
// decimal comma, as 1.200 and 1,200 do.
func hasAmbiguousSeparator(text []byte, separator record.DecimalSeparator) bool {
	return slices.Contains(ascii.NormalizeDigits(text), byte(separator)) && canParseWithSeparator(record.DecimalPoint, text) && canParseWithSeparator(record.DecimalComma, text)
}

// HasThreeDecimals is a fast test that is true for every plain number with an ambiguous point, such as 1.200.
func HasThreeDecimals(text []byte) bool { return len(text) > 4 && text[len(text)-4] == '.' }
