package sortkey

import (
	"bytes"
	"cmp"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/recordtest"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/internal/testutil"
	"github.com/ffkit/ffkit/record"
)

var (
	shortNumberGenerator = rapid.StringMatching(`-?0{0,2}[0159]{0,7}[0-9](\.[0159]{0,6}0{0,2})?|-?\.[01]{1,8}`)
	numberGenerator      = rapid.OneOf(
		shortNumberGenerator,
		rapid.StringMatching(`[-+]?0{0,2}[015]0{0,2}(\.0{0,2}[01]?)?([eE][-+]?[012])?`),
		rapid.StringMatching(`-?[19](\.[0-9]{20,25})?e-?(19|2[0-3]|3[7-9]|4[01]|300)`),
		rapid.StringMatching(`-?1\.0{250,256}|-?1[0-9]{14,44}`),
	)
	textGenerator       = testutil.GenerateConcatenation(6, "a", "A", "Z", "@", "[", "é", "É", "0", "1", "9", "10", "x", "-", "\x00", "\x01", "\x02", "\U0010ffff", `"`, "abcdefgh", strings.Repeat("1", 254))
	numberPattern       = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	naturalTokenPattern = regexp.MustCompile(`\d+|\D`)
)

func parseRat(text string) *big.Rat {
	if !numberPattern.MatchString(text) {
		return nil
	}
	r, _ := new(big.Rat).SetString(text)
	return r
}

const referenceDateLayout = "02/01/2006 15:04:05.999999999 -07:00"

// compareReference implements the documented order of one key part.
func compareReference(k record.Key, a, b string) int {
	if k.Order == record.Descending {
		a, b = b, a
	}
	if k.NoCase {
		a, b = strings.ToLower(a), strings.ToLower(b)
	}
	x, y := parseRat(a), parseRat(b)
	switch {
	case (a == "" || b == "") && k.NullsLow:
		return cmp.Compare(len(a), len(b))
	case a == "" || b == "":
		return cmp.Compare(len(b), len(a))
	case k.Type == record.Date:
		s, _ := time.Parse(referenceDateLayout, a)
		t, _ := time.Parse(referenceDateLayout, b)
		return s.Compare(t)
	case k.Type == record.Natural:
		return cmp.Or(slices.CompareFunc(naturalTokenPattern.FindAllString(a, -1), naturalTokenPattern.FindAllString(b, -1), func(a, b string) int {
			if x, y := parseRat(a), parseRat(b); x != nil && y != nil {
				return x.Cmp(y)
			}
			return strings.Compare(a, b)
		}), strings.Compare(a, b))
	case k.Type == record.Numeric:
		return x.Cmp(y)
	case k.Type == record.Text, x == nil && y == nil:
		return strings.Compare(a, b)
	case x == nil:
		return 1
	case y == nil:
		return -1
	}
	return cmp.Or(x.Cmp(y), strings.Compare(a, b))
}

func drawKey(t *rapid.T, column int) (record.Key, *rapid.Generator[string]) {
	k := record.Key{
		Column: strconv.Itoa(column), Type: testutil.DrawChoice(t, "type", record.Untyped, record.Numeric, record.Text, record.Natural, record.Date),
		Order: testutil.DrawChoice(t, "order", 0, record.Ascending, record.Descending), NoCase: rapid.Bool().Draw(t, "nocase"), NullsLow: rapid.Bool().Draw(t, "nulls low"),
	}
	switch k.Type {
	case record.Numeric:
		return k, numberGenerator
	case record.Date:
		k.Format, _ = record.ParseDateFormat("DD/MM/YYYY")
		return k, rapid.Custom(func(t *rapid.T) string {
			date := time.Unix(rapid.Int64Range(-62e9, 253e9).Draw(t, "seconds"), testutil.DrawChoice[int64](t, "nanoseconds", 0, 1, 5e8))
			return date.In(time.FixedZone("", testutil.DrawChoice(t, "zone", 0, 3600, -19800))).Format(referenceDateLayout)
		})
	case record.Untyped:
		k.Lenient = rapid.Bool().Draw(t, "lenient")
	}
	return k, rapid.OneOf(numberGenerator, textGenerator.Filter(func(s string) bool { return !isLocalized([]byte(s)) }))
}

// isLocalized reports whether text may be a date or a number that compareReference does not support, such as 1-.
func isLocalized(text []byte) bool {
	return scalar.IsCommonDate(text) || scalar.MatchesDatePattern(text) || len(scalar.MatchRareDateFormats([][]byte{text})) > 0 || scalar.IsQuantity(text) && !numberPattern.Match(text)
}

// encodeKeys returns the key of each record of b.
func encodeKeys(table *record.Table, keys []record.Key, b *record.Block) (encodedKeys [][]byte, err error) {
	e, err := NewEncoder(table, keys)
	if err == nil {
		e = e.Clone()
		err = e.Load(b)
	}
	for row := 0; row < b.Len() && err == nil; row++ {
		var key []byte
		key, err = e.Append(nil, row)
		encodedKeys = append(encodedKeys, key)
	}
	return encodedKeys, err
}

func TestKeyOrderMatchesReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, width := record.Layout{Delimiter: ','}, rapid.IntRange(1, 3).Draw(t, "parts")
		keys, rows := make([]record.Key, width), make([][]string, 16)
		for column := range keys {
			var values *rapid.Generator[string]
			keys[column], values = drawKey(t, column+1)
			// Few values in the early parts leave ties for the later ones to break.
			pool := append(rapid.SliceOfN(values, 2+10*((column+1)/width), 12).Draw(t, "values"), "")
			for i := range rows {
				rows[i] = append(rows[i], pool[i*(column+1)%len(pool)])
			}
		}
		var text []byte
		for i, row := range rows {
			for _, value := range row {
				if i%3 == 0 {
					text = append(record.AppendQuoted(text, []byte(value)), ',')
				} else {
					text = append(l.AppendValue(text, []byte(value)), ',')
				}
			}
			text = append(text, "end\n"...)
		}
		table, b := record.NewHeaderless(l, width+1), recordtest.NewBlock(l, string(text))
		if rapid.Bool().Draw(t, "sampled") {
			table.Sample = *b
		}
		encoded, err := encodeKeys(table, keys, b)
		if err != nil {
			t.Fatal(err)
		}
		for i, a := range encoded {
			for j, b := range encoded[:i] {
				expected := 0
				for part := 0; part < width && expected == 0; part++ {
					expected = compareReference(keys[part], rows[i][part], rows[j][part])
				}
				n := min(len(a), len(b))
				// Comparing no more than the shorter key also proves that neither is a prefix.
				if actual := bytes.Compare(a[:n], b[:n]); actual != expected || expected == 0 && len(a) != len(b) {
					t.Fatalf("%q against %q is %d, expected %d; keys %x and %x", rows[i], rows[j], actual, expected, a, b)
				}
			}
		}
	})
}

func TestShortNumberKeyMatchesSlowPath(t *testing.T) {
	fastPathCount := 0
	check := func(text string) {
		n, isNumber := scalar.ParseNumber([]byte(text))
		if isNumber != numberPattern.MatchString(text) {
			t.Fatalf("ParseNumber(%q) reports %v", text, isNumber)
		}
		// The capacity selects packWord or packDigits. Bytes past the text must not be read as digits.
		for _, padded := range [][]byte{slices.Clip([]byte(text)), []byte(text + "12345.78")} {
			for mode := range 4 {
				needsTieBreak, reverseMask := mode&1 != 0, -uint64(mode>>1)
				actual, ok := appendShortNumberKey([]byte{7}, padded[:len(text)], needsTieBreak, reverseMask)
				expected := []byte{7}
				if ok {
					fastPathCount++
					expected = appendNumberKey(expected, n)
					if needsTieBreak {
						expected = appendNumberTieBreak(expected, n, []byte(text))
					}
					if reverseMask != 0 {
						expected = complementFrom(expected, 1)
					}
				}
				if ok && !isNumber || !bytes.Equal(actual, expected) {
					t.Fatalf("%q in mode %d has the key %x, expected %x", text, mode, actual, expected)
				}
			}
		}
	}
	var checkExtensions func(text string)
	checkExtensions = func(text string) {
		for _, c := range "019.-:" {
			check(text + string(c))
			if len(text) < 5 {
				checkExtensions(text + string(c))
			}
		}
	}
	checkExtensions("")
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(shortNumberGenerator, 20, 20).Draw(t, "numbers") {
			check(text)
		}
	})
	if fastPathCount == 0 {
		t.Error("the fast path accepted no number")
	}
}
