package ascii

// maxExponent is the absolute value at which SplitDecimal saturates an exponent. Every exponent of up to 18
// digits is exact, and adding the length of a text cannot overflow an int64.
const maxExponent = 1e18

// CutSign removes a leading plus or minus from text.
func CutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// SplitDecimal splits text into an optional sign, digits with an optional point, and an optional exponent of at
// most maxExponentDigits digits. ok is false if text has any other syntax. integer has no leading zeros, and it and
// fraction alias text. The results are not a struct, so that they are all returned in registers.
func SplitDecimal(text []byte, maxExponentDigits int) (integer, fraction []byte, exponent int64, negative, ok bool) {
	text, negative = CutSign(text)
	n := CountLeadingDigits(text)
	integer, text = text[:n], text[n:]
	if len(text) > 0 && text[0] == '.' {
		n = 1 + CountLeadingDigits(text[1:])
		fraction, text = text[1:n], text[n:]
	}
	if len(integer)+len(fraction) == 0 {
		return nil, nil, 0, false, false
	}
	if len(text) > 0 {
		digits, isNegativeExponent := CutSign(text[1:])
		if text[0]|0x20 != 'e' || len(digits) == 0 || len(digits) > maxExponentDigits || CountLeadingDigits(digits) != len(digits) {
			return nil, nil, 0, false, false
		}
		for _, c := range digits {
			exponent = int64(min(10*uint64(exponent)+uint64(c-'0'), maxExponent))
		}
		if isNegativeExponent {
			exponent = -exponent
		}
	}
	for len(integer) > 0 && integer[0] == '0' {
		integer = integer[1:]
	}
	return integer, fraction, exponent, negative, true
}
