package exact

import (
	"encoding/hex"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTextAndEncodingRoundTrip(t *testing.T) {
	checkProperty(t, func(t *rapid.T, r *rand.Rand) {
		n := generateNumber(r)
		text := n.Append([]byte("x"))
		if expected := "x" + toRat(n).FloatString(n.scale); string(text) != expected {
			t.Fatalf("got %s, expected %s", text, expected)
		}
		if n.big == nil && string(AppendInt(nil, n.coef)) != strconv.FormatInt(n.coef, 10) {
			t.Fatalf("AppendInt of %d", n.coef)
		}
		parsed, _ := Parse(text[1:])
		assertNumber(t, parsed, toRat(n), n.scale, "Parse", n)
		data := n.Encode(nil)
		decoded, rest, ok := Decode(append(data, 7))
		assertNumber(t, decoded, toRat(n), n.scale, "Decode", n)
		if _, _, acceptsTruncated := Decode(data[:r.IntN(len(data))]); !ok || acceptsTruncated || string(rest) != "\x07" {
			t.Fatalf("Decode of %v: ok %v, rest %q; accepts truncated data: %v", n, ok, rest, acceptsTruncated)
		}
	})
}

func TestParsersFollowTheirGrammars(t *testing.T) {
	shortPattern := regexp.MustCompile(`^-?(\d+)(?:\.(\d+))?$`)
	fullPattern := regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	checkProperty(t, func(t *rapid.T, r *rand.Rand) {
		buffer := make([]byte, 32)
		for i := range buffer {
			buffer[i] = '0' + byte(r.IntN(10))
		}
		length := r.IntN(23)
		for range r.IntN(4) {
			buffer[r.IntN(length+1)] = []byte{'.', '.', '.', '.', '-', '+', 'e', '/', ':', byte(r.Uint32())}[r.IntN(10)]
		}
		if r.IntN(3) == 0 {
			buffer[0] = '-'
		}
		for _, text := range [][]byte{buffer[:length], buffer[:length:length]} {
			coef, scale, ok := ParseShort(text)
			parts := shortPattern.FindSubmatch(text)
			if ok != (parts != nil && len(parts[1])+len(parts[2]) <= 18) {
				t.Fatalf("ParseShort of %q: %v", text, ok)
			} else if ok {
				expected, _ := new(big.Rat).SetString(string(text))
				assertNumber(t, New(coef, scale), expected, len(parts[2]), "ParseShort", string(text))
			}
			n, ok := Parse(text)
			parts = fullPattern.FindSubmatch(text)
			if parts != nil && len(parts[2]) > 3 {
				continue // the exponent may exceed the limit
			}
			if ok != (parts != nil) {
				t.Fatalf("Parse of %q: %v", text, ok)
			} else if ok {
				expected, _ := new(big.Rat).SetString(string(text))
				assertNumber(t, n, expected, n.scale, "Parse", string(text))
			}
		}
	})
}

func TestParseEdgeCases(t *testing.T) {
	nines := strings.Repeat("9", MaxDigits)
	for text, expected := range map[string]string{
		"-0.00": "0.00", ".5": "0.5", "+5.": "5", "1e3": "1000", "1.5E-2": "0.015", "1.50e1": "15.0",
		"0e99999999999999999999": "0", "1e99999999999999999999": "", "0e-99999999999999999999": "",
		"00" + nines: nines, "." + nines: "0." + nines, nines + "9": "", nines + ".0": "", ".0" + nines: "",
		"1e999": "1" + strings.Repeat("0", 999), "1e1000": "", "1e-1001": "", " 1": "", "1,000": "", "1_0": "",
	} {
		if n, ok := Parse([]byte(text)); ok != (expected != "") || ok && (n.String() != expected || n.IsTooLong()) {
			t.Errorf("%q: got %v, %v; expected %q", text, n, ok, expected)
		}
	}
}

func TestAppendIntEqualsStrconv(t *testing.T) {
	check := func(v int64) {
		if actual, expected := string(AppendInt([]byte("x"), v)), "x"+strconv.FormatInt(v, 10); actual != expected {
			t.Fatalf("got %s, expected %s", actual, expected)
		}
	}
	// The two halves of eight digits are converted independently, so this tests every value of each.
	for v := range int64(10002) {
		check(v - 1)
		check(v * 1e4)
		check(v*1e4 + 9999 - v)
		check(v*1e4 - 1)
	}
	check(1<<63 - 1)
	check(-1 << 63)
}

func TestFromFloat(t *testing.T) {
	for f, expected := range map[float64]string{
		0: "0", 0.30000000000000004: "0.3", -2.0 / 3: "-0.666666666666667", 1e20: "100000000000000000000",
		1.5e-7: "0.00000015", math.NaN(): "", math.Inf(-1): "",
	} {
		if n, ok := FromFloat(f); ok != (expected != "") || ok && n.String() != expected {
			t.Errorf("%g: got %v, %v; expected %q", f, n, ok, expected)
		}
	}
}

func TestBinaryEncodingIsStable(t *testing.T) {
	for text, expected := range map[string]string{
		"0": "0000", "-0.05": "0409", "12.30": "049c13", "-9223372036854775808": "00ffffffffffffffffff01",
		"9223372036854775808": "01108000000000000000", "-1844674407370955161.7": "0311010000000000000001",
	} {
		if n, _ := Parse([]byte(text)); hex.EncodeToString(n.Encode(nil)) != expected {
			t.Errorf("%s: got %x, expected %s", text, n.Encode(nil), expected)
		}
	}
	for _, corrupt := range []string{"feffffff0f00", "01ffffffffffffffffff01", "00ffffffffffffffffffff01", "010401"} {
		data, _ := hex.DecodeString(corrupt)
		if n, _, ok := Decode(data); ok {
			t.Errorf("%s was read, with scale %d", corrupt, n.Scale())
		}
	}
}

func BenchmarkShort(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	var numbers [1 << 14]Number
	var texts [len(numbers)][]byte
	for i := range numbers {
		numbers[i] = New(r.Int64N(Pow10[1+r.IntN(7)])*(1-2*r.Int64N(2)), 2*r.IntN(2))
		texts[i] = numbers[i].Append(nil)
	}
	b.Run("Parse", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			ParseShort(texts[i%len(texts)])
		}
	})
	b.Run("Append", func(b *testing.B) {
		out := make([]byte, 0, 64)
		for i := 0; b.Loop(); i++ {
			numbers[i%len(numbers)].Append(out)
		}
	})
	b.Run("Quo", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			numbers[i%len(numbers)].Quo(New(7, 0))
		}
	})
}
