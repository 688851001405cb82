package format_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// A testCharset is an encoding and one non-ASCII letter that it supports.
type testCharset struct {
	name     string
	encoding encoding.Encoding
	letter   string
}

var testCharsets = []testCharset{
	{"utf-8", encoding.Nop, "é"},
	{"windows-1252", charmap.Windows1252, "€"},
	{"IBM037", charmap.CodePage037, "é"},
	{"shift_jis", japanese.ShiftJIS, "表"},
	{"utf-16be", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "😀"},
}

func (c testCharset) encode(text string) string {
	encoded, err := c.encoding.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return encoded
}

// measureInSpaces returns the encoded length of text in units of one space.
func (c testCharset) measureInSpaces(text string) int {
	return len(c.encode(text)) / len(c.encode(" "))
}

// A testColumn is a fixed-width column: its schema keys, and a generator of values with their formatted text.
type testColumn struct {
	keys string
	draw func(t *rapid.T) (value, formatted string)
}

func drawTextColumn(t *rapid.T, c testCharset, width int, allowsLineEndings bool) testColumn {
	align := rapid.SampledFrom([]string{"left", "right"}).Draw(t, "align")
	pad := rapid.SampledFrom([]string{" ", " ", "*"}).Draw(t, "pad")
	letters := []string{"a", "1", " ", ",", `"`, "\t", c.letter}
	if allowsLineEndings {
		letters = append(letters, "\r", "\n")
	}
	return testColumn{fmt.Sprintf("align: %s, pad: %q", align, pad), func(t *rapid.T) (value, formatted string) {
		for _, letter := range rapid.SliceOfN(rapid.SampledFrom(letters), 0, width).Draw(t, "text") {
			if c.measureInSpaces(value+letter) <= width {
				value += letter
			}
		}
		value = strings.Trim(value, " ")
		if padding := strings.Repeat(pad, width-c.measureInSpaces(value)); align == "right" {
			return value, padding + value
		} else {
			return value, value + padding
		}
	}}
}

func drawNumberColumn(t *rapid.T, width int) testColumn {
	sign := rapid.SampledFrom([]string{"leading", "trailing", "overpunch"}).Draw(t, "sign")
	pad := rapid.SampledFrom([]string{"0", " ", "*"}).Draw(t, "pad")
	plus, implied := rapid.Bool().Draw(t, "plus"), rapid.IntRange(0, 3).Draw(t, "implied")
	keys := fmt.Sprintf("type: decimal, sign: %s, pad: %q, plus: %t, implied-decimals: %d", sign, pad, plus, implied)
	return testColumn{keys, func(t *rapid.T) (value, formatted string) {
		digits := rapid.StringMatching(fmt.Sprintf(`(0|[1-9][0-9]{0,%d})?`, width-2)).Draw(t, "digits")
		if digits == "" {
			return "", strings.Repeat(" ", width)
		}
		value = digits
		if implied > 0 {
			value = strings.Repeat("0", max(implied+1-len(digits), 0)) + digits
			value = value[:len(value)-implied] + "." + value[len(value)-implied:]
		}
		signText, last := "", len(digits)-1
		if rapid.Bool().Draw(t, "minus") {
			value, signText = "-"+value, "-"
		} else if plus {
			signText = "+"
		}
		switch sign {
		case "trailing":
			digits, signText = digits+(signText + " ")[:1], ""
		case "overpunch":
			overpunchDigits := map[string]string{"": "0123456789", "+": "{ABCDEFGHI", "-": "}JKLMNOPQR"}[signText]
			digits, signText = digits[:last]+string(overpunchDigits[digits[last]-'0']), ""
		}
		padding := strings.Repeat(pad, width-len(signText)-len(digits))
		if pad == "0" {
			return value, signText + padding + digits
		}
		return value, padding + signText + digits
	}}
}

func TestFixedWidthConversionFollowsSchema(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := rapid.SampledFrom(testCharsets).Draw(t, "encoding")
		eolName := rapid.SampledFrom([]string{"lf", "crlf", "cr", "none"}).Draw(t, "eol")
		// The first column prevents blank records.
		unit, length := len(c.encode(" ")), 1
		yaml := fmt.Sprintf("encoding: %s\neol: %s\ncolumns:\n- {name: k, width: %d}\n", c.name, eolName, unit)
		names, fields := []string{"k"}, []testColumn(nil)
		for i := range rapid.IntRange(1, 4).Draw(t, "columns") {
			width := rapid.SampledFrom([]int{2, 3, 8, 25, 33, 56, 57, 120}).Draw(t, "width")
			if width < 30 && rapid.Bool().Draw(t, "number") {
				fields = append(fields, drawNumberColumn(t, width))
			} else {
				fields = append(fields, drawTextColumn(t, c, width, eolName == "none"))
			}
			names, length = append(names, "c"+strconv.Itoa(i)), length+width
			yaml += fmt.Sprintf("- {name: c%d, width: %d, %s}\n", i, width*unit, fields[i].keys)
		}
		if eolName == "none" {
			yaml += fmt.Sprintf("record-length: %d\n", length*unit)
		}
		var file string
		var rows [][]string
		for range rapid.IntRange(1, 6).Draw(t, "rows") {
			row, line := []string{"k"}, "k"
			for _, f := range fields {
				value, formatted := f.draw(t)
				row, line = append(row, value), line+formatted
			}
			rows, file = append(rows, row), file+c.encode(line+format.LineEndings[eolName])
		}
		repeatCount := drawRepeatCount(t, len(file))
		file = strings.Repeat(file, repeatCount)
		table := formatCSV([][]string{names}) + strings.Repeat(formatCSV(rows), repeatCount)
		schema := mustParseSchema(t, yaml)
		assertEqualText(t, "read", mustConvert(t, file, reader.Options{Schema: schema}, plainCSV), table)
		assertEqualText(t, "written", mustConvert(t, table, csvSource, format.Shape{Schema: schema}), file)
		assertEqualText(t, "written back", mustConvert(t, file, reader.Options{Schema: schema}, format.Shape{}), file)
	})
}

func TestFixedRecordsRoundTripThroughCSV(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		widths := rapid.SliceOfN(rapid.SampledFrom([]int{1, 3, 6, 60}), 1, 4).Draw(t, "widths")
		spec, length := "k:1", 0
		for i, width := range widths {
			align := rapid.SampledFrom([]string{"left", "right", "auto"}).Draw(t, "align")
			spec, length = spec+fmt.Sprintf(",c%d:%d:%s", i, width, align), length+width
		}
		columns, err := format.ParseWidths(spec)
		if err != nil {
			t.Fatal(err)
		}
		line := rapid.StringOfN(rapid.SampledFrom([]rune(`    11a,"-`)), length, length, -1)
		file := "k" + strings.Join(rapid.SliceOfN(line, 1, 8).Draw(t, "lines"), "\nk") + "\n"
		schema := &record.Schema{Columns: columns}
		table := mustConvert(t, file, reader.Options{Schema: schema}, format.Shape{Kind: format.CSV})
		assertEqualText(t, "through CSV", mustConvert(t, table, csvSource, format.Shape{Schema: schema}), file)
	})
}

func TestRejectedFixedRecordsHaveLineNumbers(t *testing.T) {
	schema := mustParseSchema(t, "columns: [{name: n, width: 3, type: integer, pad: zero}, {name: day, width: 8, format: YYYYMMDD}]")
	lines := map[string]string{"00720240229": "7,20240229\n", "   20240101": ",20240101\n", "0072024022": "", "00720230229": "", "0x720240229": "", "00720240229x": ""}
	rapid.Check(t, func(t *rapid.T) {
		inputLines := rapid.SliceOfN(rapid.SampledFrom([]string{"00720240229", "   20240101", "0072024022", "00720230229", "0x720240229", "00720240229x"}), 1, 200).Draw(t, "lines")
		expected, rejects := "n,day\n", new(rejectRecorder)
		var bad []int64
		for i, line := range inputLines {
			expected += lines[line]
			if lines[line] == "" {
				bad = append(bad, int64(i+1))
			}
		}
		assertEqualText(t, "kept", mustConvert(t, strings.Join(inputLines, "\n"), reader.Options{Schema: schema, Rejects: rejects}, plainCSV), expected)
		if slices.Sort(rejects.lines); !slices.Equal(rejects.lines, bad) {
			t.Fatalf("rejected the lines %v, expected %v", rejects.lines, bad)
		}
	})
}
