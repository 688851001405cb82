package record

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestBuildBitmapMatchesSetMembership(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members := rapid.SliceOfN(rapid.Byte(), 0, 6).Draw(t, "members")
		isMember := func(c byte) bool {
			return slices.ContainsFunc(members, func(member byte) bool { return member == c || min(member, c) >= 0x80 })
		}
		set := NewByteSet(string(members))
		for c := range 256 {
			if set.Has(byte(c)) != isMember(byte(c)) {
				t.Fatalf("Has(%#x) is wrong", c)
			}
		}
		data := bytes.Repeat([]byte{rapid.Byte().Draw(t, "filler")}, rapid.IntRange(1, 400).Draw(t, "length"))
		for _, c := range rapid.SliceOf(rapid.OneOf(rapid.Byte(), rapid.SampledFrom(append(members, 0)))).Draw(t, "others") {
			data[rapid.IntRange(0, len(data)-1).Draw(t, "index")] = c
		}
		m, found := set.BuildBitmap(bytes.Repeat([]byte{0xff}, 100), data)
		if found != slices.ContainsFunc(data, isMember) {
			t.Fatalf("found is %t", found)
		}
		to := rapid.IntRange(0, len(data)).Draw(t, "to")
		for from := range to + 1 {
			expected := to
			if i := slices.IndexFunc(data[from:to], isMember); i >= 0 {
				expected = from + i
			}
			if actual := m.NextSetBit(from, to); actual != expected {
				t.Fatalf("Next(%d, %d) = %d, expected %d", from, to, actual, expected)
			}
		}
		if m.LoadBits(len(data)) != 0 {
			t.Fatal("bits are set past the end")
		}
	})
}
