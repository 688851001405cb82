package record

import (
	"bytes"
	"encoding/csv"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/internal/testutil"
)

func TestClassifyBytesBuildsMasks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		newline, delimiter := testutil.DrawChoice[byte](t, "newline", '\n', '\r'), rapid.Byte().Draw(t, "delimiter")
		first := rapid.IntRange(0, chunkWords-1).Draw(t, "first")
		data := make([]byte, 64*rapid.IntRange(1, chunkWords-first).Draw(t, "words"))
		// Bytes that differ by one bit detect false matches caused by a carry between the bytes of a word.
		alphabet := []byte{newline, delimiter, newline ^ 1, delimiter ^ 1, delimiter ^ 0x80, '#', 0xa2, 0, 0xff, testutil.DrawChoice[byte](t, "quote", '"', 'x')}
		random := seeded.NewRand(t)
		var expected chunkMasks
		for i := range data {
			c := alphabet[random.IntN(len(alphabet))]
			w, bit := first+i/64, uint64(1)<<(i%64)
			data[i] = c
			if c == newline {
				expected.newline[w] |= bit
			}
			if c == newline || c == delimiter {
				expected.separator[w] |= bit
			}
			if c == '"' {
				expected.quote[w] |= bit
			}
		}
		for i, kernel := range classifiers {
			var actual chunkMasks
			if quotes := kernel(data, &actual, first, newline, delimiter); actual != expected || quotes != bytes.Contains(data, []byte{'"'}) {
				t.Fatalf("kernel %d has other masks, or is wrong that quotes is %v", i, quotes)
			}
		}
	})
}

// The kernels to test. Each architecture adds those that its dispatch would skip.
var (
	classifiers = []func([]byte, *chunkMasks, int, byte, byte) bool{classifyBytes, classifyPortable}
	flatteners  = []func([]uint64, uint32, []uint32) int{flattenBits, flattenPortable}
)

func TestFlattenBitsStaysWithinPadding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.OneOf(rapid.Uint64(), rapid.Just(^uint64(0))), 1, chunkWords).Draw(t, "words")
		base := rapid.Uint32Max(1<<31).Draw(t, "base")
		var expected []uint32
		for i := range 64 * len(words) {
			if words[i/64]>>(i%64)&1 != 0 {
				expected = append(expected, base+uint32(i))
			}
		}
		for i, kernel := range flatteners {
			capacity := len(expected) + flattenPadding
			out := make([]uint32, capacity+16)
			if n := kernel(words, base, out[:capacity]); !slices.Equal(out[:n], expected) || slices.Max(out[capacity:]) != 0 {
				t.Fatalf("kernel %d wrote %v and returned %d, expected %v", i, out, n, expected)
			}
		}
	})
}

// referenceScan implements the format in the package comment one byte at a time.
func referenceScan(l Layout, data []byte) (ends, offsets []uint32, s ScanResult) {
	eol := l.EOL.Byte()
	atStart, isMultiline := true, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case s.Unterminated && c == '"' && i+1 < len(data) && data[i+1] == '"':
			i++
		case s.Unterminated && c == '"':
			s.Unterminated = false
			padding := strings.NewReplacer(string(eol), "", string(l.Delimiter), "").Replace(" \r")
			if rest := bytes.TrimLeft(data[i+1:], padding); isMultiline && len(rest) > 0 && rest[0] != eol && rest[0] != l.Delimiter {
				s.StrayQuoteOffset = i
				return ends, offsets, s
			}
		case s.Unterminated:
			isMultiline = isMultiline || c == eol
			s.Multiline = s.Multiline || isMultiline
		case c == eol:
			ends, offsets, atStart = append(ends, uint32(i+1)), append(offsets, uint32(i+1)), true
		case l.IsPlainLines():
		case c == l.Delimiter:
			offsets, atStart = append(offsets, uint32(i+1)), true
		case c == '"' && atStart:
			s.Unterminated, isMultiline, atStart = true, false, false
		case c != ' ':
			atStart = false
		}
	}
	return ends, offsets, s
}

func checkScan(t *rapid.T, l Layout, data []byte) {
	expectedEnds, expectedOffsets, expected := referenceScan(l, data)
	ends, byRecord := l.ScanRecords(nil, data)
	offsets, byField := l.ScanFields([]uint32{0}, data)
	if !slices.Equal(ends, expectedEnds) || !slices.Equal(offsets[1:], expectedOffsets) || byRecord != expected || byField != expected {
		t.Fatalf("%d bytes that end %q:\ngot  %v %v %+v %+v\nexpected %v %v %+v",
			len(data), data[max(len(data)-200, 0):], ends, offsets[1:], byRecord, byField, expectedEnds, expectedOffsets, expected)
	}
}

// checkScanAtEveryOffset truncates text at each byte, and shifts it across a word boundary and a chunk boundary.
func checkScanAtEveryOffset(t *rapid.T, l Layout, text string) {
	for n := range len(text) + 1 {
		checkScan(t, l, []byte(text[:n]))
		for _, boundary := range []int{256, 64 * chunkWords} {
			if n < boundary {
				checkScan(t, l, []byte(strings.Repeat("x", boundary-n-1)+string(l.EOL.Byte())+text))
			}
		}
	}
}

func newMalformedTextGenerator(l Layout) *rapid.Generator[string] {
	return testutil.GenerateConcatenation(40, `"`, `"`, string(l.Delimiter), l.EOL.String(), "a", " ", `""`, "\r", "\n", ",", "\x00", "\xa2", "longer text")
}

func TestScanMatchesReferenceOnMalformedText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLayout(t)
		text := newMalformedTextGenerator(l).Draw(t, "text")
		checkScanAtEveryOffset(t, l, text)
		checkScan(t, Layout{EOL: l.EOL}, []byte(text))
	})
}

func TestScanTracksQuotesAcrossChunks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLayout(t)
		var text string
		for range 4 {
			filler := testutil.DrawChoice(t, "filler", "x", " ", `"`, string(l.Delimiter), l.EOL.String())
			text += newMalformedTextGenerator(l).Draw(t, "text") + strings.Repeat(filler, testutil.DrawChoice(t, "length", 0, 63, 64, 8191, 8192, 17000))
		}
		checkScan(t, l, []byte(text))
	})
}

func TestScanEqualsEncodingCSVOnValidText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLayout(t)
		// encoding/csv does not support CR line ends and rewrites a quoted CRLF, so its input is converted to LF.
		rows, text := drawTable(t, l, testutil.GenerateConcatenation(4, "a", "é", `"`, " ", ",", ";", "\t", l.EOL.String()))
		lf := strings.NewReplacer(l.EOL.String(), "\n")
		oracle := csv.NewReader(strings.NewReader(lf.Replace(text)))
		oracle.Comma = rune(l.Delimiter)
		expected, err := oracle.ReadAll()
		actual := parseRows(l, text)
		if err != nil || !reflect.DeepEqual(actual, rows) {
			t.Fatalf("read %q as %q, expected %q (%v)", text, actual, rows, err)
		}
		for i, row := range actual {
			if !slices.EqualFunc(row, expected[i], func(a, b string) bool { return lf.Replace(a) == b }) {
				t.Fatalf("row %d is %q, and %q to encoding/csv", i, row, expected[i])
			}
		}
		checkScanAtEveryOffset(t, l, text[:min(len(text), 80)])
	})
}
