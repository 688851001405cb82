package format

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// The overpunched forms of a last digit, indexed by the digit.
const overpunchPositive, overpunchNegative = "{ABCDEFGHI", "}JKLMNOPQR"

// A picture is the COBOL-style number format of a column: padding, implied decimals and sign position.
type picture record.Column

func (p *picture) hasPicture() bool {
	return p.Type.IsNumeric() && (p.Pad != 0 || p.Implied > 0 || p.Plus || p.Sign == record.SignTrailing || p.Sign == record.SignOverpunch)
}

// parseNumber parses field, which has no surrounding spaces. isNegative is also set for negative zero.
func (p *picture) parseNumber(field []byte, separator record.DecimalSeparator) (n exact.Number, isNegative, ok bool) {
	var buffer [40]byte
	if p.Pad != '0' && p.Pad != 0 {
		field = bytes.Trim(field, string([]byte{p.Pad, ' '}))
	}
	digits := append(buffer[:0], field...)
	if len(digits) == 0 {
		return n, false, false
	}
	last := len(digits) - 1
	switch {
	case p.Sign == record.SignOverpunch:
		if i := strings.IndexByte(overpunchPositive+overpunchNegative, digits[last]); i >= 0 {
			digits[last], isNegative = byte('0'+i%10), i >= 10
		}
	case p.Sign == record.SignTrailing && (digits[last] == '-' || digits[last] == '+'):
		digits, isNegative = digits[:last], digits[last] == '-'
	case digits[0] == '-' || digits[0] == '+':
		digits, isNegative = digits[1:], digits[0] == '-'
	}
	point := bytes.IndexByte(digits, byte(separator))
	if point >= 0 && p.Implied == 0 {
		digits[point] = '.'
	}
	for i, c := range digits {
		if c-'0' > 9 && (i != point || p.Implied > 0) {
			return n, false, false
		}
	}
	n, ok = exact.Parse(digits)
	if isNegative {
		n = n.Neg()
	}
	return exact.New(1, p.Implied).Mul(n), isNegative, ok
}

// appendNumber appends n in the column's format. problem is not empty if n does not fit.
func (p *picture) appendNumber(dst []byte, n exact.Number, isNegative bool, separator record.DecimalSeparator) (_ []byte, problem string) {
	start := len(dst)
	if p.Implied > 0 {
		var ok bool
		n, ok = n.Shift(p.Implied).Rescale(0)
		if !ok {
			return dst, fmt.Sprintf("has more than the %d decimals of its field", p.Implied)
		}
	}
	sign := "+"[:boolToInt(p.Plus)]
	if isNegative {
		sign = "-"
	}
	prefix := ""
	dst = scalar.AppendLocalizedNumber(separator, dst, n.Abs())
	switch {
	case p.Sign == record.SignTrailing && p.Width > 0:
		dst = append(dst, cmp.Or(sign, " ")...)
	case p.Sign == record.SignTrailing:
		dst = append(dst, sign...)
	case p.Sign != record.SignOverpunch:
		prefix = sign
	case sign != "":
		dst[len(dst)-1] = (overpunchPositive + overpunchNegative)[int(dst[len(dst)-1]-'0')+10*boolToInt(isNegative)]
	}
	padCount := p.Width - (len(dst) - start) - len(prefix)
	if p.Width > 0 && padCount < 0 {
		return dst, fmt.Sprintf("takes %d bytes, and its field has %d", p.Width-padCount, p.Width)
	}
	if p.Pad == '0' {
		dst = insertPadding(dst, start, '0', padCount)
	}
	dst = slices.Insert(dst, start, []byte(prefix)...)
	return p.padValue(dst, start, len(dst)-start), ""
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

func insertPadding(dst []byte, offset int, pad byte, n int) []byte {
	if n <= 0 {
		return dst
	}
	dst = slices.Grow(dst, n)[:len(dst)+n]
	copy(dst[offset+n:], dst[offset:])
	for i := range n {
		dst[offset+i] = pad
	}
	return dst
}

// padValue pads the value at dst[start:], whose length is size, to the column's width. Padding with spaces
// is left to the fixed-width encoder.
func (p *picture) padValue(dst []byte, start, size int) []byte {
	offset := len(dst)
	if p.Align == record.AlignRight {
		offset = start
	}
	return insertPadding(dst, offset, p.Pad, boolToInt(p.Pad != 0)*(p.Width-size))
}

// ParseTotal parses a trailer's total in the picture of column c. It returns false if c has no picture or field is invalid.
func ParseTotal(c record.Column, field []byte, separator record.DecimalSeparator) (exact.Number, bool) {
	if p := (*picture)(&c); p.hasPicture() {
		if p.Sign == record.SignOverpunch && bytes.ContainsAny(field, "+-") {
			p.Sign = record.SignLeading // a footer template writes a leading sign
		}
		n, _, ok := p.parseNumber(field, separator)
		return n, ok
	}
	return exact.Number{}, false
}
