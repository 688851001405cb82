//go:build !purego

package record

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/internal/testutil"
)

func init() {
	if hasAVX2 {
		classifiers, flatteners = append(classifiers, classifyAVX2), append(flatteners, flattenBMI)
	}
}

func TestScanUnquotedStaysWithinPadding(t *testing.T) {
	if !hasAVX2 {
		if _, done := scanUnquoted(make([]byte, unquotedStride), '\n', ',', 0, nil); done {
			t.Fatal("scanUnquoted reported success without AVX2")
		}
		return
	}
	rapid.Check(t, func(t *rapid.T) {
		a, b, base := testutil.DrawChoice[byte](t, "a", '\n', '\r'), testutil.DrawChoice[byte](t, "b", '\n', ',', 0xfe), rapid.Uint32Max(1<<31).Draw(t, "base")
		data := bytes.Repeat([]byte{'x'}, unquotedStride*rapid.IntRange(1, 8).Draw(t, "steps"))
		random, gap := seeded.NewRand(t), testutil.DrawChoice(t, "gap", 1, 3, 20, 300, 3000)
		var expected []uint32
		for i := range data {
			if random.IntN(gap) == 0 {
				data[i] = []byte{a, b}[random.IntN(2)]
			}
		}
		if rapid.Bool().Draw(t, "quote") {
			data[random.IntN(len(data))] = '"'
		}
		for i, c := range data {
			if c == a || c == b {
				expected = append(expected, base+uint32(i))
			}
		}
		capacity := len(expected) + flattenPadding
		out := make([]uint32, capacity+16)
		n, quotes := scanUnquotedAVX2(data, a, b, base, out[:capacity])
		if !slices.Equal(out[:n], expected) || slices.Max(out[capacity:]) != 0 || quotes != bytes.Contains(data, []byte{'"'}) {
			t.Fatalf("wrote %v and returned %d and %v, expected %v", out, n, quotes, expected)
		}
	})
}
