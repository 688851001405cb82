package scalar

import (
	"slices"

	"github.com/ffkit/ffkit/internal/ascii"
)

// hasLeadingZero reports whether value is a zero-padded integer such as 007.
func hasLeadingZero(value []byte) bool {
	return len(value) > 1 && value[0] == '0' && ascii.CountLeadingDigits(value) == len(value)
}

// hasBareExponent reports whether value is like 10e3, which is both a number and a hexadecimal identifier.
func hasBareExponent(value []byte) bool {
	n := ascii.CountLeadingDigits(value)
	return n > 0 && n < len(value)-1 && value[n]|0x20 == 'e' && ascii.CountLeadingDigits(value[n+1:]) == len(value)-n-1
}

// MayBeIdentifier reports whether a value that parses as a number may be an identifier, as 007 and 10e3 may.
// Two such values can be distinct although their numeric values are equal.
func MayBeIdentifier(value []byte) bool { return hasLeadingZero(value) || hasBareExponent(value) }

func isHexDigits(text []byte) bool {
	return len(text) > 0 && !slices.ContainsFunc(text, func(c byte) bool { return !ascii.IsDigit(c) && (c|0x20)-'a' >= 6 })
}

// IsHexLiteral reports whether value is like 0x1F.
func IsHexLiteral(value []byte) bool {
	return len(value) > 2 && value[0] == '0' && value[1]|0x20 == 'x' && isHexDigits(value[2:])
}

// inferHexadecimal detects a column of hexadecimal identifiers. Without the 0x prefix it needs a value that is
// not a number, and either one length for all or a value like 10e3; 2, 10 and 12a are more likely house numbers.
func (s *ValueFormat) inferHexadecimal(values [][]byte) {
	var literalCount, bareCount, length int
	var hasNonNumber, hasExponent, lengthsDiffer bool
	for _, value := range values {
		switch {
		case len(value) == 0 || IsMissingMarker(value):
		case IsHexLiteral(value):
			literalCount++
		case isHexDigits(value):
			exponent := hasBareExponent(value)
			hasExponent = hasExponent || exponent
			hasNonNumber = hasNonNumber || !exponent && ascii.CountLeadingDigits(value) < len(value)
			lengthsDiffer = lengthsDiffer || bareCount > 0 && len(value) != length
			length = len(value)
			bareCount++
		default:
			return
		}
	}
	s.HexLiterals = literalCount > 0 && bareCount == 0
	s.Hexadecimal = s.HexLiterals || literalCount == 0 && hasNonNumber && bareCount > 1 && (hasExponent || !lengthsDiffer && length > 1)
}

// IsHexadecimal reports whether the column's sample contains hexadecimal identifiers.
func (r *ColumnParser) IsHexadecimal() bool { return r.Hexadecimal }

// HasLeadingZeros reports whether the column's sample has a zero-padded integer such as 007.
func (r *ColumnParser) HasLeadingZeros() bool { return r.hasLeadingZeros }
