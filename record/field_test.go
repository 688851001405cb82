package record

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/testutil"
)

var valueGenerator = testutil.GenerateConcatenation(5, "a", "12345678", `"`, " ", ",", ";", "|", "\t", "\n", "\r", "\xff", "\x00")

func TestUnquote(t *testing.T) {
	for raw, expected := range map[string]string{
		``: ``, `a`: `a`, `  a b `: `a b`, `""`: ``, `" a "`: ` a `, ` "a" `: `a`, `"a""b"`: `a"b`, `""""`: `"`,
		`5" nail`: `5" nail`, `"a"b`: `"a"b`, `"a" "b"`: `"a" "b"`, `"`: `"`, "\ta\t": "\ta\t",
	} {
		if actual := unquoteString(Layout{Delimiter: ','}, []byte(raw)); actual != expected {
			t.Errorf("the value of %q is %q, expected %q", raw, actual, expected)
		}
		if actual := unquoteString(Layout{}, []byte(raw)); actual != raw {
			t.Errorf("the value of the plain line %q is %q", raw, actual)
		}
	}
}

func TestFieldAccessorsMatchReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLayout(t)
		_, valid := drawTable(t, l, valueGenerator)
		all := newBlock(l, valid+newMalformedTextGenerator(l).Draw(t, "text")+l.EOL.String())
		for i := range all.Len() {
			record := all.Record(i)
			_, offsets, _ := referenceScan(l, record)
			text, _ := l.SplitEOL(record)
			var f Fields
			if err := f.Split(NewHeaderless(l, len(offsets)), newBlock(l, string(record)+string(record))); err != nil {
				t.Fatal(err)
			}
			start := 0
			for column, fieldEnd := range offsets {
				expected := text[start:min(int(fieldEnd)-1, len(text))]
				if !bytes.Equal(f.Raw(1, column), expected) || !bytes.Equal(l.SplitRecord(record)[column], expected) ||
					column == 0 && !bytes.Equal(l.FirstField(record), expected) {
					t.Fatalf("field %d of %q is not always %q", column, record, expected)
				}
				start = int(fieldEnd)
			}
		}
	})
}

func TestSplitReportsWrongFieldCount(t *testing.T) {
	l := Layout{Delimiter: ','}
	for text, expected := range map[string]string{
		"1,2\n3\n":           "in:2: record has 1 field, the header has 2",
		"\"1\n\",2\n3,4,5\n": "in:3: record has 3 fields, the header has 2",
		"1\n2,3,4\n":         "in:1: record has 1 field,",
	} {
		testutil.AssertErrorContains(t, new(Fields).Split(NewTable(l, []byte("a,b\n")), newBlock(l, text)), expected)
	}
	testutil.AssertErrorContains(t, new(Fields).Split(NewHeaderless(l, 2), newBlock(l, "1\n")), "the first record has 2")
}

func recodeText(t *rapid.T, r *Recoder, text string) string {
	var out Block
	if err := r.Recode(&out, newBlock(r.From.Layout, text)); err != nil {
		t.Fatal(err)
	}
	if expected := newBlock(r.To, string(out.Data)).Ends; !slices.Equal(out.Ends, expected) {
		t.Fatalf("the records of %q end at %v, expected %v", out.Data, out.Ends, expected)
	}
	return string(out.Data)
}

func TestRecodePreservesValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := drawLayout(t), drawLayout(t)
		expected, text := drawTable(t, from, valueGenerator)
		r := &Recoder{From: NewHeaderless(from, len(expected[0])), To: to}
		if rapid.Bool().Draw(t, "reorder") {
			r.Order = rapid.SliceOfN(rapid.IntRange(0, len(expected[0])-1), 1, 5).Draw(t, "order")
			for i, row := range expected {
				expected[i] = nil
				for _, column := range r.Order {
					expected[i] = append(expected[i], row[column])
				}
			}
		}
		if out := recodeText(t, r, text); !reflect.DeepEqual(parseRows(to, out), expected) {
			t.Fatalf("%q became %q, expected the values %q", text, out, expected)
		}
	})
}

func TestRecodePreservesMalformedValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := drawLayout(t), drawLayout(t)
		in := newBlock(from, newMalformedTextGenerator(from).Draw(t, "text")+from.EOL.String())
		in.DropBlankRows(from)
		text := string(in.Data)
		if out := recodeText(t, &Recoder{From: NewHeaderless(from, 1), To: to}, text); !reflect.DeepEqual(parseRows(to, out), parseRows(from, text)) {
			t.Fatalf("%q became %q", text, out)
		}
	})
}

func TestPlainLinesRoundTripThroughCSV(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := Layout{EOL: testutil.DrawChoice(t, "eol", LF, CRLF, CR)}
		text := newMalformedTextGenerator(l.CSV()).Draw(t, "text") + l.EOL.String()
		lines := NewHeaderless(l, 1)
		encoded := recodeText(t, &Recoder{From: lines, To: l.CSV()}, text)
		var reference Block
		(&Recoder{From: lines, To: l.CSV()}).recodeLines(&reference, newBlock(l, text))
		if encoded != string(reference.Data) {
			t.Fatalf("%q was encoded as %q, but line by line as %q", text, encoded, reference.Data)
		}
		decoded := recodeText(t, &Recoder{From: lines.WithHeader(), To: l}, encoded)
		if decoded != text || len(parseRows(l.CSV(), encoded)) != newBlock(l, text).Len() {
			t.Fatalf("%q was encoded as %q and decoded as %q", text, encoded, decoded)
		}
	})
}

func TestDropBlankRowsPreservesLineNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLayout(t)
		d, eol := string(l.Delimiter), l.EOL.String()
		rows := []string{"a", `""`, d + "a", `"a` + eol + eol + `"`, "", d + d, " " + d}
		const nonBlankCount = 4
		var text string
		var expected []string
		for _, i := range rapid.SliceOf(rapid.IntRange(0, len(rows)-1)).Draw(t, "rows") {
			if i < nonBlankCount {
				expected = append(expected, strconv.Itoa(1+strings.Count(text, eol))+":"+rows[i]+eol)
			}
			text += rows[i] + eol
		}
		b := newBlock(l, text)
		b.DropBlankRows(l)
		var actual []string
		for i := range b.Len() {
			actual = append(actual, strconv.FormatInt(b.Line(i), 10)+":"+string(b.Record(i)))
		}
		if !slices.Equal(actual, expected) || len(b.Data) != b.Start(b.Len()) {
			t.Fatalf("got %q in %q, expected %q", actual, b.Data, expected)
		}
	})
}
