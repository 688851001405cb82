package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ffkit/ffkit/record"
)

// Comments are the YAML comments that [MarshalSchema] writes. Each must be one line of printable text.
type Comments struct {
	Top     []string
	Keys    map[string]string // trailing comments, by top-level key
	Columns []string          // trailing comments, by column index; may be empty
	Bottom  []string
}

// IsValidColumnName reports whether a schema file can contain a column with this name.
func IsValidColumnName(name string) bool { return name != "" && utf8.ValidString(name) }

// MarshalSchema returns YAML that [ParseSchema] parses back to s.
func MarshalSchema(s *record.Schema, comments Comments) []byte {
	var text []byte
	line := func(content, comment string) {
		if comment != "" && content != "" {
			content += "  "
		}
		if comment != "" {
			content += "# " + comment
		}
		text = append(append(text, content...), '\n')
	}
	for _, comment := range comments.Top {
		line("", comment)
	}
	for _, e := range getLayoutEntries(s) {
		line(e.String(), comments.Keys[e.key])
	}
	if len(s.Columns) > 0 {
		line("columns:", "")
	}
	for i, c := range s.Columns {
		var parts []string
		for _, e := range getColumnEntries(c, s.IsFixedWidth()) {
			parts = append(parts, e.String())
		}
		comment := ""
		if i < len(comments.Columns) {
			comment = comments.Columns[i]
		}
		line("  - {"+strings.Join(parts, ", ")+"}", comment)
	}
	for _, comment := range comments.Bottom {
		line("", comment)
	}
	return text
}

// A yamlEntry is a key and its formatted YAML value.
type yamlEntry struct{ key, value string }

func (e yamlEntry) String() string { return e.key + ": " + e.value }

// omitEmpty returns the entries whose value is not empty.
func omitEmpty(entries ...yamlEntry) []yamlEntry {
	return slices.DeleteFunc(entries, func(e yamlEntry) bool { return e.value == "" })
}

func includeIf(condition bool, value string) string {
	if condition {
		return value
	}
	return ""
}

func getLayoutEntries(s *record.Schema) []yamlEntry {
	length := "line-length"
	if s.NoEOL {
		length = "record-length"
	}
	var nulls []string
	for _, null := range s.Nulls {
		nulls = append(nulls, strconv.Quote(null))
	}
	eol := includeIf(s.NoEOL && s.Length == 0, "none")
	for name, bytes := range LineEndings {
		if bytes == s.EOL && bytes != "" {
			eol = name
		}
	}
	return omitEmpty(
		yamlEntry{"delimiter", formatDelimiter(s.Delimiter)},
		yamlEntry{"quote", cmp.Or(includeIf(s.NoQuote, "none"), formatCharacter(s.Quote))},
		yamlEntry{"escape", formatCharacter(s.Escape)},
		yamlEntry{length, formatCount(s.Length)},
		yamlEntry{"allow-short", includeIf(s.Ragged, "true")},
		yamlEntry{"header", includeIf(s.Header != record.DetectHeader, strconv.FormatBool(s.Header == record.HasHeader))},
		yamlEntry{"encoding", formatString(s.Encoding)},
		yamlEntry{"eol", eol},
		yamlEntry{"last-eol", includeIf(s.LastEOL != 0, strconv.FormatBool(s.LastEOL == record.Yes))},
		yamlEntry{"null", includeIf(len(nulls) > 0, "["+strings.Join(nulls, ", ")+"]")},
		yamlEntry{"decimal-mark", includeIf(s.Decimal == record.DecimalPoint, "point") + includeIf(s.Decimal == record.DecimalComma, "comma")},
	)
}

func getColumnEntries(c record.Column, fixed bool) []yamlEntry {
	defaultAlignment, dateFormat := record.AlignLeft, ""
	if c.Type.IsNumeric() {
		defaultAlignment = record.AlignRight
	}
	if c.Format != nil {
		dateFormat = c.Format.String()
	}
	return omitEmpty(
		yamlEntry{"name", formatString(c.Name)},
		yamlEntry{"type", string(c.Type)},
		yamlEntry{"format", formatString(dateFormat)},
		yamlEntry{"start", includeIf(fixed, strconv.Itoa(c.Start+1))},
		yamlEntry{"width", formatCount(c.Width)},
		yamlEntry{"align", includeIf(c.Width > 0 && c.Align != defaultAlignment, string(c.Align))},
		yamlEntry{"pad", cmp.Or(includeIf(c.Pad == '0', "zero"), formatCharacter(c.Pad))},
		yamlEntry{"implied-decimals", formatCount(c.Implied)},
		yamlEntry{"sign", string(c.Sign)},
		yamlEntry{"plus", includeIf(c.Plus != (c.Sign == record.SignOverpunch), strconv.FormatBool(c.Plus))},
		yamlEntry{"nullable", includeIf(c.Required, "false")},
	)
}

func formatCount(n int) string { return includeIf(n > 0, strconv.Itoa(n)) }

func formatCharacter(c byte) string { return includeIf(c != 0, strconv.Quote(string(rune(c)))) }

// formatString quotes text unless YAML parses it as a plain string. Go's escapes are valid in YAML.
func formatString(text string) string {
	for i, r := range text {
		if !unicode.IsLetter(r) && r != '_' && (i == 0 || !unicode.IsDigit(r) && r != '-' && r != '/') {
			return strconv.Quote(text)
		}
	}
	if slices.Contains([]string{"null", "true", "false"}, strings.ToLower(text)) {
		return strconv.Quote(text)
	}
	return text
}

// formatDelimiter uses single quotes, so that [ParseDelimiter] decodes the escapes: YAML has none for a raw byte.
func formatDelimiter(delimiter string) string {
	if delimiter == "\t" {
		return "tab"
	}
	quoted := strconv.Quote(delimiter)
	return includeIf(delimiter != "", "'"+strings.ReplaceAll(quoted[1:len(quoted)-1], "'", "''")+"'")
}
