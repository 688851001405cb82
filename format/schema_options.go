package format

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/record"
)

// ParseDelimiter parses a delimiter: the word tab, or text that may contain Go escapes such as \x1f.
func ParseDelimiter(text string) (string, error) {
	if strings.EqualFold(text, "tab") {
		return "\t", nil
	}
	if unescaped, err := strconv.Unquote(`"` + text + `"`); err == nil {
		text = unescaped
	}
	// An alphanumeric value, such as "comma", is more likely a mistake than a delimiter.
	isAlphanumeric := strings.TrimFunc(text, func(r rune) bool { return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) }) == ""
	if isAlphanumeric || strings.ContainsAny(text, "\"\r\n") {
		return "", errors.New(`expected a text that is not all letters and digits, and has no quote or line end, such as ';', '~|~', tab or '\x1f'`)
	}
	return text, nil
}

// ParseCharacter parses a quote, escape or pad character, which must be printable ASCII.
func ParseCharacter(text string) (byte, error) {
	if len(text) != 1 || text[0] <= ' ' || text[0] >= unicode.MaxASCII {
		return 0, fmt.Errorf("expected one ASCII character, not %q", text)
	}
	return text[0], nil
}

// SetQuote sets s.Quote to the character in text, or sets s.NoQuote if text is "none".
func SetQuote(s *record.Schema, text string) (err error) {
	s.NoQuote = strings.EqualFold(text, "none")
	if !s.NoQuote {
		s.Quote, err = ParseCharacter(text)
	}
	return err
}

// LineEndings maps the name of each line ending to its UTF-8 text.
var LineEndings = map[string]string{"lf": "\n", "crlf": "\r\n", "cr": "\r", "nel": string(charset.NextLine), "none": ""}

// SetEOL sets the line ending of s from name, a key of [LineEndings].
func SetEOL(s *record.Schema, name string) (err error) {
	s.EOL, err = newEnumParser(LineEndings)(name)
	s.NoEOL = s.NoEOL || err == nil && s.EOL == ""
	return err
}

// ParseWidths parses a column list such as id:4,name:10,amount:8:right. A column with no name gets a generated one.
func ParseWidths(text string) ([]record.Column, error) {
	p := schemaParser{Schema: new(record.Schema)}
	layout, line := record.Layout{Delimiter: ','}, []byte(text+"\n")
	if ends, _ := layout.ScanRecords(nil, line); len(ends) != 1 || int(ends[0]) != len(line) {
		return nil, errors.New("expected NAME:WIDTH for each column, on one line and with every quote closed")
	}
	for i, spec := range record.NewTable(layout, line).Columns {
		var c record.Column
		parts := strings.Split(spec, ":")
		if align, ok := alignments[parts[len(parts)-1]]; ok && len(parts) > 1 {
			c.Align, parts = align, parts[:len(parts)-1]
		}
		var err error
		if c.Width, err = newRangeParser(1, MaxRecordLength)(parts[len(parts)-1]); err != nil {
			return nil, fmt.Errorf("expected NAME:WIDTH for each column, as in id:4,name:10,amount:8:right, not %q", spec)
		}
		c.Name = strings.TrimSpace(strings.Join(parts[:len(parts)-1], ":"))
		if c.Name == "" {
			c.Name = "_" + strconv.Itoa(i+1)
		}
		p.addColumn(c, 0)
	}
	return p.Columns, p.validateColumns()
}
