package format_test

import (
	"testing"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/reader"
)

// A conversionCase has the YAML schemas of a source and a target, either of which may be empty.
type conversionCase struct {
	name, from, to  string
	kind            format.Kind
	input, expected string
}

func (c conversionCase) run(t *testing.T) (string, error) {
	from, to := reader.Options{}, format.Shape{Kind: c.kind}
	if c.from != "" {
		from.Schema = mustParseSchema(t, c.from)
	}
	if c.to != "" {
		to.Schema = mustParseSchema(t, c.to)
	}
	return convertText(c.input, from, to)
}

const (
	nullTokenSchema    = "{null: [NA, '-'], columns: [{name: k, width: 1}, {name: n, width: 3, pad: zero}]}"
	decimalCommaSchema = "{decimal-mark: comma, columns: [{name: k, width: 1}, {name: n, width: 8, type: decimal}]}"
	asteriskPadSchema  = "columns: [{name: k, width: 1}, {name: v, width: 4, pad: '*'}]"
	zeroPadSchema      = "columns: [{name: k, width: 1}, {name: v, width: 3, type: text, pad: zero, align: right}]"
)

func TestConversions(t *testing.T) {
	for _, c := range []conversionCase{
		{name: "null tokens round-trip", from: nullTokenSchema, input: "a NA\nb  -\nc   \nd007\n", expected: "a NA\nb  -\nc   \nd007\n"},
		{name: "a target accepts its null tokens", to: nullTokenSchema, input: "k,n\na,NA\nb,7\nc,\n", expected: "a NA\nb007\nc   \n"},
		{name: "a fixed header is written back", from: "{header: true, columns: [{name: number, width: 2}]}", input: "NO\n01\n", expected: "NO\n01\n"},
		{name: "zeros are a text", from: zeroPadSchema, kind: format.CSV, input: "a000\nb   \nc0x0\n", expected: "k,v\na,0\nb,\nc,x0\n"},
		{name: "a null text gets no zeros", from: zeroPadSchema, input: "a000\nb   \n", expected: "a000\nb   \n"},
		{name: "the schema's names are a header", from: "columns: [k, v]", kind: format.JSONL, input: "k,v\nk,x\n", expected: `{"k":"k","v":"x"}` + "\n"},
		{name: "a delimited width counts the source's bytes", from: "{encoding: latin1, delimiter: ',', columns: [k, {name: v, width: 1}]}", input: "k,v\n1,\xe9\n", expected: "k,v\n1,é\n"},
		{name: "a trailing sign leaves no space between delimiters", to: "{delimiter: ',', columns: [k, {name: n, width: 4, sign: trailing}]}", input: "k,n\na,1\nb,-2\n", expected: "k,n\na,1\nb,2-\n"},
		{name: "a proven point becomes a comma", to: decimalCommaSchema, input: "k,n\na,\"1,250\"\nb,0.5\n", expected: "a    1250\nb     0,5\n"},
		{name: "a proven comma stays", to: decimalCommaSchema, input: "k,n\na,\"1,250\"\nb,\"0,5\"\n", expected: "a   1,250\nb     0,5\n"},
		{name: "JSON has no decimal comma", from: decimalCommaSchema, kind: format.JSONL, input: "a    12,5\nb   1.234\n", expected: `{"k":"a","n":12.5}` + "\n" + `{"k":"b","n":"1.234"}` + "\n"},
		{name: "JSON has numbers only where there is no text", kind: format.JSONL, input: "k,n,zip\n1,-2.50,10001\nx,,00501\n", expected: `{"k":"1","n":-2.50,"zip":"10001"}` + "\n" + `{"k":"x","n":null,"zip":"00501"}` + "\n"},
		{name: "a format overrides a missing line ending", to: "{record-length: 2, columns: [{name: k, width: 1}, {name: n, width: 1}]}", kind: format.CSV, input: "k,n\na,1\n", expected: "k,n\na,1\n"},
		{name: "spaces do not become delimiters", to: `{delimiter: ' ', escape: \}`, input: "k, n\na, 1\n", expected: "k n\na 1\n"},
		{name: "other quotes keep a long delimiter", from: "delimiter: ~|~", to: "quote: none", input: "k~|~n\na~b~|~1\n", expected: "k~|~n\na~b~|~1\n"},
		{name: "only what splits is escaped", from: `{delimiter: ~|~, escape: \}`, input: "k~|~n\na~b~|~\\N\n", expected: "k~|~n\na~b~|~\\N\n"},
		{name: "the last line ending is removed, LF or CRLF", to: "last-eol: false", input: "k,n\r\na,1\r\nb,22\n", expected: "k,n\r\na,1\r\nb,22"},
		{name: "a line is one value of CSV", kind: format.CSV, input: "so, then\nwe left\nit was late\n", expected: "\"so, then\"\nwe left\nit was late\n"},
		{name: "dates are reformatted", to: "columns: [k, {name: d, format: DD.MM.YYYY}]", input: "k,d\na,2024-01-31\n", expected: "k,d\na,31.01.2024\n"},
		{name: "EBCDIC keeps its line ends", from: "{encoding: IBM037, columns: [{name: k, width: 1}]}", input: "\x81\x15\x82\x15", expected: "\x81\x15\x82\x15"},
	} {
		t.Run(c.name, func(t *testing.T) {
			actual, err := c.run(t)
			if err != nil {
				t.Fatal(err)
			}
			assertEqualText(t, "output", actual, c.expected)
		})
	}
}

func TestLossyConversionIsError(t *testing.T) {
	const pair = "columns: [{name: k, width: 1}, {name: v, width: 3}]"
	for _, c := range []conversionCase{
		{from: pair, input: "abcd\nabc\n", expected: `in:2: record has 3 bytes, the layout has 4: column "v" is truncated`},
		{from: pair, input: "abcde\n", expected: `in:1: record has 5 bytes, the layout has 4: "e" follows column "v"`},
		{from: pair, input: "ébc\n", expected: `in:1: the edge of column "k" falls inside a character`},
		{from: asteriskPadSchema, input: "aab**\nb ab*\n", expected: `in:2: "ab*" in column "v" is not padded with '*'`},
		{from: nullTokenSchema, input: "a  7\n", expected: `in:1: "7" in column "n" has another padding or sign than the schema, which would write "007"`},
		{from: "columns: [k, v]", input: "k,v\na,1\nb,2\nc,3,x\n", expected: "in:4: record has 3 fields"},
		{from: "columns: [k, v]", input: "x,y\na,b\n", expected: "if that is its first record, give record.NoHeader"},
		{from: "columns: [k, {name: v, nullable: false}]", input: "k,v\na,1\nb,\n", expected: `in:3: column "v" has no value`},
		{from: "columns: [k, {name: v, type: integer}]", input: "k,v\na,1.5\n", expected: `in:2: "1.5" in column "v" is not a whole number`},
		{from: "columns: [k, {name: v, type: date}]", input: "k,v\na,2023-02-29\n", expected: `in:2: "2023-02-29" in column "v" is not a date`},
		{from: "encoding: windows-1252", input: "k,v\n1,a\x81\n", expected: `in:2: the bytes after "1,a" are no character`},
		{from: "encoding: windows-1252", input: "k,\x81\n1,2\n", expected: `in: in the header, the bytes after "k,"`},
		{input: "\xff\xfek\x00\n\x001", expected: "in:2: has an incomplete UTF-16 character"},
		{from: `escape: \`, input: "k,v\n1,a\\", expected: "in:2: the last record ends in an escape"},
		{from: `{escape: \, delimiter: ','}`, input: "k,v\r1,a\\\r", expected: "in:2: the last record ends in an escape"},
		{from: "{escape: ';', delimiter: ';'}", input: "k;v\n1;2\n", expected: "is in the delimiter"},
		{to: pair, input: "k,v\n1,abcd\n", expected: `in:2: "abcd" in column "v" takes 4 bytes, and its field has 3`},
		{to: pair, input: "k,v\n1,a\rb\n", expected: `in:2: "a\rb" in column "v" contains a line end`},
		{to: pair, input: "k,w\n1,a\n", expected: `has no column "v"`},
		{to: "{encoding: utf-16, " + pair + "}", input: "k,v\n1,a\n", expected: "odd number of bytes"},
		{to: "columns: [k, {name: v, implied-decimals: 2}]", input: "k,v\na,1.005\n", expected: `in:2: "1.005" in column "v" has more than the 2 decimals`},
		{to: "columns: [k, {name: v, format: YYYYMMDD}]", input: "k,v\na,2024-01-31 10:30:00\n", expected: "would lose a part"},
		{to: decimalCommaSchema, input: "k,n\na,\"1,250\"\n", expected: `cannot tell what the comma means in "1,250" in column "n"`},
		{to: "encoding: latin1", input: "k,v\n1,€\n", expected: `in:2: in column "v", "€" has the character '€', which latin1 lacks`},
		{to: "eol: none", input: "k,v\n1,2\n", expected: "could not be separated"},
		{to: "record-length: 3", input: "a b\nb c d\n", expected: "in:2: record has 5 bytes, the target's have 3"},
		{to: "null: a,b", input: "k,v\n1,\n", expected: "contains the delimiter"},
		{kind: format.JSONL, input: "k,v\n1,\xe9\n", expected: `in:2: "\xe9" in column "v" is not UTF-8`},
	} {
		t.Run(c.expected, func(t *testing.T) {
			_, err := c.run(t)
			assertErrorContains(t, err, c.expected)
		})
	}
}
