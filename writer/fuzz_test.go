package writer

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

// formatTemplate returns the template that ParseText parses to t.
func (t *Text) formatTemplate() (text string) {
	for _, p := range t.segments {
		text += braceEscaper.Replace(p.text)
		if !p.hasPlaceholder {
			continue
		}
		placeholder := "count"
		if p.column != "" {
			placeholder = "sum:" + p.column
		}
		if p.padsWithZeros {
			placeholder += ":0" + strconv.Itoa(p.width)
		} else if p.width > 0 {
			placeholder += ":" + strconv.Itoa(p.width)
		}
		text += "{" + placeholder + "}"
	}
	return text
}

var braceEscaper = strings.NewReplacer("{", "{{", "}", "}}")

func FuzzText(f *testing.F) {
	f.Add("TRL{count:06}{{{sum:net: amount:12}}} {sum:a}")
	f.Fuzz(func(t *testing.T, text string) {
		plain, err := ParseText(braceEscaper.Replace(text))
		if err != nil || plain.hasTotals() || plain.formatTemplate() != braceEscaper.Replace(text) {
			t.Fatalf("with its braces doubled it is %+v (%v)", plain, err)
		}
		parsed, err := ParseText(text)
		if err != nil {
			return
		}
		if reparsed, err := ParseText(parsed.formatTemplate()); err != nil || reparsed.formatTemplate() != parsed.formatTemplate() || !slices.Equal(getSummedColumns(reparsed), getSummedColumns(parsed)) {
			t.Fatalf("%+v is read back as %+v (%v)", parsed, reparsed, err)
		}
	})
}
