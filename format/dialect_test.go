package format_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

var specialValues = rapid.StringOfN(rapid.SampledFrom([]rune("an1 ,~||\t\"'\\^\n¦£")), 0, 5, -1)

func drawDialect(t *rapid.T) *record.Schema {
	return &record.Schema{
		Delimiter: rapid.SampledFrom([]string{"~|~", "||", "¦", " | ", ",", "\t", "\x00"}).Draw(t, "delimiter"),
		Quote:     rapid.SampledFrom([]byte{'"', '\''}).Draw(t, "quote"),
		Escape:    rapid.SampledFrom([]byte{0, '\\', '^'}).Draw(t, "escape"),
		EOL:       rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "eol"),
		Header:    record.HasHeader,
	}
}

// encodeField quotes or escapes value, choosing randomly where dialect s allows both.
func encodeField(t *rapid.T, s *record.Schema, value string) string {
	quote, escape := string(s.Quote), string(s.Escape)
	switch {
	case s.Escape == 0:
		value = strings.ReplaceAll(value, quote, quote+quote)
	case value != "" && strings.Trim(value, " ") == value && rapid.Bool().Draw(t, "bare"):
		var escaped strings.Builder
		for _, r := range value {
			if !strings.ContainsRune("an1", r) {
				escaped.WriteString(escape)
			}
			escaped.WriteRune(r)
		}
		return escaped.String()
	default:
		value = strings.NewReplacer(escape, escape+escape, quote, escape+quote, "\n", escape+"n").Replace(value)
	}
	return quote + value + quote
}

func TestDialectDecoderPreservesValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, rows := drawDialect(t), drawTable(t, specialValues)
		header, body := strings.Join(rows[0], s.Delimiter)+s.EOL, ""
		for _, row := range rows[1:] {
			var fields []string
			for _, value := range row {
				fields = append(fields, encodeField(t, s, value))
			}
			body += strings.Join(fields, s.Delimiter) + s.EOL
		}
		repeatCount := drawRepeatCount(t, len(body))
		actual := mustConvert(t, header+strings.Repeat(body, repeatCount), reader.Options{Schema: s, Hints: record.Hints{NoTitle: true}}, plainCSV)
		assertEqualText(t, "read", actual, formatCSV(rows[:1])+strings.Repeat(formatCSV(rows[1:]), repeatCount))
	})
}

func TestDialectRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, table := drawDialect(t), formatCSV(drawTable(t, specialValues))
		quoting := rapid.SampledFrom([]format.Quoting{"", format.QuoteAll, format.QuoteNeeded}).Draw(t, "quoting")
		file := mustConvert(t, table, csvSource, format.Shape{Schema: s, Quoting: quoting})
		t.Logf("written as %q", file)
		assertEqualText(t, "read back", mustConvert(t, file, reader.Options{Schema: s, Hints: record.Hints{NoTitle: true}}, plainCSV), table)
	})
}

func TestUnquotedTargetRoundTripsOrRejectsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, value := drawDialect(t), strings.Trim(specialValues.Draw(t, "value"), " ")
		s.NoQuote = true
		table := formatCSV([][]string{{"a", "b"}, {value, "x"}})
		file, err := convertText(table, csvSource, format.Shape{Schema: s})
		if first, _, _ := strings.Cut(value+s.Delimiter, s.Delimiter); s.Escape == 0 && (first != value || strings.Contains(value, "\n")) {
			assertErrorContains(t, err, `in column "a" contains the delimiter or a line end`)
			return
		}
		assertEqualText(t, "read back", mustConvert(t, file, reader.Options{Schema: s}, plainCSV), table)
	})
}

func TestExcelEscapesFormulas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := drawTable(t, rapid.SampledFrom([]string{"=1+1", "+a", "-1+2", "@x", "\t=a", " =a", `=a,"b"`, "-5", "+1.5", "a=b", "x"}))
		actual := parseCSV(t, mustConvert(t, formatCSV(rows), csvSource, format.Shape{Kind: format.Excel}))
		for _, row := range rows[1:] {
			for i, value := range row {
				if !strings.Contains("-5 +1.5 a=b x", value) {
					row[i] = "'" + value
				}
			}
		}
		assertEqualText(t, "values", formatCSV(actual), formatCSV(rows))
	})
}
