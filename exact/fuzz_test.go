package exact

import (
	"math/big"
	"testing"
)

func FuzzArithmetic(f *testing.F) {
	f.Add("-9223372036854775808", "-1", int8(0))
	f.Add("+.5e-3", "12345678.123456789012", int8(-2))
	f.Fuzz(func(t *testing.T, left, right string, places int8) {
		assertEqual := func(description string, actual Number, expected *big.Rat) {
			if expected == nil || toRat(actual).Cmp(expected) != 0 {
				t.Fatalf("%s is %v, expected %v", description, actual, expected)
			}
		}
		n, ok := Parse([]byte(left))
		if coef, scale, isShort := ParseShort([]byte(left)); isShort && (!ok || New(coef, scale).String() != n.String()) {
			t.Fatalf("ParseShort gives %d at scale %d, and Parse %v", coef, scale, n)
		}
		m, rightOK := Parse([]byte(right))
		if !ok || !rightOK {
			return
		}
		a, b := toRat(n), toRat(m)
		if n.Sign() != 0 { // zero may have an exponent that big.Rat rejects
			parsed, _ := new(big.Rat).SetString(left)
			assertEqual("the value", n, parsed)
		}
		if roundTripped, ok := Parse(n.Append(nil)); !ok || roundTripped.String() != n.String() || n.Cmp(m) != a.Cmp(b) {
			t.Fatalf("%v is read back as %v, and compares to %v as %d", n, roundTripped, m, n.Cmp(m))
		}
		assertEqual("the sum", n.Add(m), new(big.Rat).Add(a, b))
		assertEqual("the difference", n.Sub(m), new(big.Rat).Sub(a, b))
		assertEqual("the product", n.Mul(m), mulRat(a, b))
		assertEqual("the rounded value", n.Round(int(places)), roundRat(a, int(places)))
		assertEqual("the truncated value", n.Trunc(int(places)), truncateRat(a, int(places)))
		if m.Sign() != 0 {
			quotient, ratio := n.Quo(m), new(big.Rat).Quo(a, b)
			assertEqual("the quotient", quotient, roundRat(ratio, max(quotient.Scale(), 12)))
			assertEqual("the remainder", n.Mod(m), new(big.Rat).Sub(a, mulRat(b, truncateRat(ratio, 0))))
		}
	})
}

func FuzzDecode(f *testing.F) {
	long, _ := Parse([]byte("-123456789012345678901234567890.5"))
	f.Add(long.Encode(nil))
	f.Add(New(150, 2).Encode(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		n, _, ok := Decode(data)
		if !ok {
			return
		}
		if roundTripped, rest, ok := Decode(n.Encode(nil)); !ok || len(rest) > 0 || roundTripped.Cmp(n) != 0 || roundTripped.Scale() != n.Scale() {
			t.Fatalf("%v is read back as %v", n, roundTripped)
		}
	})
}
