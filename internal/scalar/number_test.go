package scalar

import (
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/recordtest"
	"github.com/ffkit/ffkit/internal/testutil"
	"github.com/ffkit/ffkit/record"
)

func TestSeparatorIsInferredFromOtherColumns(t *testing.T) {
	for text, expected := range map[string]string{
		"v;w\n1.200;9,5\n":           "1200",
		"v;w\n1,200;9,5\n":           "1.200",
		"v;w\n1.200;9.5\n":           "1.200",
		"v;w\n1,200;9.5\n":           "1200",
		"v;w\n1.200 kg;9,5\n":        "1200",
		"v;w\n1.200;a\n0.075;b\n":    "1.200",
		"v,w\n1.200,a\n":             "1.200",
		"v\tw\n1.200\ta\n":           "1.200",
		"v\tw\n1,200\t9.5\n":         "1200",
		"v\tw\n1.200\t9,5\n":         "cannot tell what the point means",
		"v;w\n1.200;a\n":             "cannot tell what the point means",
		"v;w;x\n1.200;9,5;9.5\n":     "cannot tell what the point means",
		"v;w\n1,200;1.5\n2;a\n3;b\n": "cannot tell what the comma means",
	} {
		header, rows, _ := strings.Cut(text, "\n")
		layout := record.Layout{Delimiter: header[len("v")]}
		table := record.NewTable(layout, []byte(header+"\n"))
		table.Sample = *recordtest.NewBlock(layout, rows)
		r, value := NewColumnParser(table, 0), table.SampleValues(0)[0]
		n, ok := r.ParseNumber(value)
		actual := string(n.Append(nil))
		if !ok {
			actual, _ = r.ExplainInvalidNumber(value)
		}
		actual, _, _ = strings.Cut(actual, " in ")
		if actual != expected {
			t.Errorf("%q: got %s, expected %s", text, actual, expected)
		}
	}
}

func TestParseMagnitudeAcceptsLocalizedNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expected := strconv.Itoa(rapid.IntRange(1, 1e9).Draw(t, "number"))
		text, separator := expected, testutil.DrawChoice(t, "mark", "", ",", " ", "'", "\u2019")
		for i := len(text) - 3; i > 0; i -= 3 {
			text = text[:i] + separator + text[i:]
		}
		zero := testutil.DrawChoice(t, "zero", '0', '０', '٠', '०')
		text = strings.Map(func(r rune) rune {
			if '0' <= r && r <= '9' {
				return r - '0' + zero
			}
			return r
		}, text)
		text = strings.Replace(testutil.DrawChoice(t, "unit", "#", "# kg", "#km", "CHF #", "US$#", "€#", "# %", "#円"), "#", text, 1)
		if sign := testutil.DrawChoice(t, "sign", "#", "-#", "#-", "(#)", "\u2212#"); sign != "#" {
			text, expected = strings.Replace(sign, "#", text, 1), "-"+expected
		}
		r := ColumnParser{Unit: ParseUnit([]byte(text))}
		if n, ok := r.ParseMagnitude([]byte(text)); !ok || string(n.Append(nil)) != expected {
			t.Fatalf("%q is %s, %v; expected %s", text, n.Append(nil), ok, expected)
		}
	})
}
