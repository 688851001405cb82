package exact

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

// checkProperty runs property 100 times for each seed that rapid draws.
func checkProperty(t *testing.T, property func(*rapid.T, *rand.Rand)) {
	rapid.Check(t, func(t *rapid.T) {
		random := seeded.NewRand(t)
		for range 100 {
			property(t, random)
		}
	})
}

func powInt(base int64, n int) *big.Int {
	return new(big.Int).Exp(big.NewInt(base), big.NewInt(int64(n)), nil)
}

func pow10Rat(n int) *big.Rat {
	return new(big.Rat).SetFrac(powInt(10, max(n, 0)), powInt(10, max(-n, 0)))
}

// generateNumber returns a random number, biased toward int64 limits, powers of ten, ties and trailing zeros.
func generateNumber(r *rand.Rand) Number {
	coef := big.NewInt(r.Int64() >> r.IntN(64))
	delta := big.NewInt(r.Int64N(5) - 2)
	switch r.IntN(8) {
	case 0:
		coef.Add(powInt(2, []int{31, 32, 53, 62, 63, 63, 63, 64}[r.IntN(8)]), delta)
	case 1:
		coef.Add(powInt(10, r.IntN(24)), delta)
	case 2:
		coef.Add(coef.Quo(powInt(2, 63), powInt(10, r.IntN(19))), delta)
	case 3:
		coef.Mul(coef, powInt(10, r.IntN(30)))
	case 4:
		coef.Mul(big.NewInt(r.Int64N(26)), powInt(10, r.IntN(19)))
	case 5:
		coef.SetInt64(r.Int64N(13))
	}
	if r.IntN(2) == 0 {
		coef.Neg(coef)
	}
	return fromBig(coef, r.IntN([]int{1, 3, 10, 45}[r.IntN(4)]))
}

func toRat(n Number) *big.Rat {
	return new(big.Rat).SetFrac(n.getBigCoefficient(n.scale), powInt(10, n.scale))
}

func mulRat(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }

func roundRat(v *big.Rat, places int) *big.Rat {
	integer, _ := new(big.Rat).SetString(mulRat(v, pow10Rat(places)).FloatString(0))
	return mulRat(integer, pow10Rat(-places))
}

func truncateRat(v *big.Rat, places int) *big.Rat {
	v = mulRat(v, pow10Rat(places))
	return mulRat(new(big.Rat).SetInt(new(big.Int).Quo(v.Num(), v.Denom())), pow10Rat(-places))
}

func floorRat(v *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(v.Num(), v.Denom())) }

func countDecimalPlaces(v *big.Rat) int {
	places, _ := v.FloatPrec()
	return places
}

func assertNumber(t *rapid.T, actual Number, expected *big.Rat, scale int, description ...any) {
	t.Helper()
	if toRat(actual).Cmp(expected) != 0 || actual.scale != scale || actual.big != nil && actual.big.IsInt64() {
		t.Fatalf("%v: got %v, expected %s", description, actual, expected.FloatString(scale))
	}
}

func TestArithmeticEqualsRat(t *testing.T) {
	checkProperty(t, func(t *rapid.T, r *rand.Rand) {
		n, m := generateNumber(r), generateNumber(r)
		a, b, scale := toRat(n), toRat(m), max(n.scale, m.scale)
		assertNumber(t, n.Add(m), new(big.Rat).Add(a, b), scale, n, "+", m)
		assertNumber(t, n.Sub(m), new(big.Rat).Sub(a, b), scale, n, "-", m)
		assertNumber(t, n.Mul(m), mulRat(a, b), n.scale+m.scale, n, "*", m)
		assertNumber(t, n.Neg(), new(big.Rat).Neg(a), n.scale, "Neg", n)
		assertNumber(t, n.Abs(), new(big.Rat).Abs(a), n.scale, "Abs", n)
		if n.Cmp(m) != a.Cmp(b) || n.Sign() != a.Sign() || n.Cmp(n.Add(New(0, m.scale))) != 0 {
			t.Fatalf("%v and %v compare wrongly", n, m)
		}
		if b.Sign() != 0 {
			q := new(big.Rat).Quo(a, b)
			assertNumber(t, n.Mod(m), new(big.Rat).Sub(a, mulRat(b, truncateRat(q, 0))), scale, n, "%", m)
			places := max(12, n.scale)
			for q.Sign() != 0 && new(big.Rat).Abs(q).Cmp(pow10Rat(11-places)) < 0 {
				places++
			}
			q = roundRat(q, places)
			assertNumber(t, n.Quo(m), q, max(n.scale, countDecimalPlaces(q)), n, "/", m)
		}
		assertNumber(t, n, a, n.scale, "left operand")
		assertNumber(t, m, b, m.scale, "right operand")
	})
}

func TestRoundingEqualsRat(t *testing.T) {
	checkProperty(t, func(t *rapid.T, r *rand.Rand) {
		n := generateNumber(r)
		a, places := toRat(n), n.scale+3-r.IntN(28)
		scale := max(min(places, n.scale), 0)
		assertNumber(t, n.Round(places), roundRat(a, places), scale, n, "Round", places)
		assertNumber(t, n.Trunc(places), truncateRat(a, places), scale, n, "Trunc", places)
		assertNumber(t, n.Round(math.MinInt), new(big.Rat), 0, n, "Round to nothing")
		assertNumber(t, n.Floor(), floorRat(a), 0, "Floor", n)
		assertNumber(t, n.Ceil().Neg(), floorRat(new(big.Rat).Neg(a)), 0, "Ceil", n)
		assertNumber(t, n.Shift(places), mulRat(a, pow10Rat(places)), max(n.scale-places, 0), n, "Shift", places)
		assertNumber(t, n.Trim(), a, countDecimalPlaces(a), "Trim", n)
		if actual, ok := n.Rescale(places); ok != (places >= countDecimalPlaces(a)) {
			t.Fatalf("%v Rescale %d: %v", n, places, ok)
		} else if ok {
			assertNumber(t, actual, a, places, n, "Rescale", places)
		}
		if actual, ok := n.Int64(); ok != (a.IsInt() && a.Num().IsInt64()) || ok && actual != a.Num().Int64() {
			t.Fatalf("Int64 of %v: %d, %v", n, actual, ok)
		}
		if expected, _ := a.Float64(); n.Float64() != expected {
			t.Fatalf("Float64 of %v: %g", n, n.Float64())
		}
	})
}

func TestSqrtEqualsBigFloat(t *testing.T) {
	checkProperty(t, func(t *rapid.T, r *rand.Rand) {
		n := generateNumber(r).Abs()
		root := new(big.Float).SetPrec(1000).SetRat(toRat(n))
		expected, _ := root.Sqrt(root).Rat(nil)
		places := max(12, n.scale)
		for n.Sign() != 0 && toRat(n).Cmp(pow10Rat(2*(11-places))) < 0 {
			places++
		}
		expected = roundRat(expected, places)
		assertNumber(t, n.Sqrt(), expected, countDecimalPlaces(expected), "Sqrt", n)
	})
}

func TestPowEqualsRepeatedMul(t *testing.T) {
	checkProperty(t, func(t *rapid.T, r *rand.Rand) {
		n, exponent, expected := generateNumber(r), r.IntN(60)-20, New(1, 0)
		for range max(exponent, -exponent) {
			expected = expected.Mul(n)
		}
		defined := exponent >= 0 || n.Sign() != 0
		if defined && exponent < 0 {
			expected = New(1, 0).Quo(expected)
		}
		fits := expected.scale <= MaxDigits && expected.getBigCoefficient(expected.scale).CmpAbs(powInt(10, MaxDigits)) < 0
		if actual, ok := n.Pow(exponent); ok != (defined && fits) {
			t.Fatalf("%v Pow %d: %v", n, exponent, ok)
		} else if ok {
			assertNumber(t, actual, toRat(expected), expected.scale, n, "Pow", exponent)
		}
	})
}

func TestPowWithExtremeExponents(t *testing.T) {
	for _, c := range []struct {
		base     Number
		exponent int
		expected string
	}{
		{New(2, 0), math.MaxInt, ""},
		{New(2, 0), math.MinInt, ""},
		{New(1, 1), math.MaxInt, ""},
		{New(10, 0), MaxDigits, ""},
		{New(0, 0), math.MaxInt, "0"},
		{New(-1, 0), math.MaxInt, "-1"},
		{New(-100, 2), math.MinInt, "1"},
	} {
		if actual, ok := c.base.Pow(c.exponent); ok != (c.expected != "") || ok && actual.String() != c.expected {
			t.Errorf("%v Pow %d: %v, %v; expected %q", c.base, c.exponent, actual, ok, c.expected)
		}
	}
}

func TestSmallNumbersDoNotAllocate(t *testing.T) {
	text, out := []byte("+12345.67e1"), make([]byte, 0, 64)
	if allocations := testing.AllocsPerRun(10, func() {
		n, _ := Parse(text)
		n = n.Add(New(1, 3)).Mul(n).Sub(n).Round(0).Quo(New(4, 0)).Mod(n).Neg().Abs().Sqrt().Quo(New(7, 0))
		n, _ = n.Round(2).Shift(3).Pow(2)
		n, _, _ = Decode(n.Encode(out))
		n.Append(out)
	}); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
