package inforeport

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ffkit/ffkit/internal/display"
)

// A textReport builds the human-readable report.
type textReport struct {
	strings.Builder
	width int
}

// labelWidth fits the longest label.
const labelWidth = len("decimal mark  ")

// writeProperty writes f after label, unless its value is empty.
func (p *textReport) writeProperty(label string, f property[string]) {
	if f.Reason != "" {
		f.Reason = " (" + f.Reason + ")"
	}
	if f.Value != "" {
		p.WriteString(display.FormatHangingIndent(label, labelWidth, f.Value+f.Reason, p.width))
	}
}

func (p *textReport) writeNote(text string) {
	p.WriteString(display.FormatHangingIndent("* ", 2, text, p.width))
}

func (p *textReport) writeTable(columns []display.Column, rows [][]string) {
	text, omitted := display.FormatTable(columns, rows, p.width)
	p.WriteString("\n" + text)
	if omitted > 0 {
		p.writeNote("no space for " + formatCount(omitted, "more column") + "; --width 0 shows all")
	}
}

// FormatText returns the human-readable report, with lines of at most width cells. Zero means no limit.
func (f *File) FormatText(width int) string {
	p := &textReport{width: width}
	p.writeProperty("file", property[string]{Value: f.Name})
	p.writeProperty("compression", property[string]{Value: f.Compression})
	p.writeProperty("layout", f.describeLayout())
	if f.Table.IsEmpty() {
		return p.String()
	}
	f.writeLayout(p)
	f.writeCounts(p)
	f.writeColumns(p)
	if len(f.FirstRows) > 0 {
		var columns []display.Column
		for _, c := range f.Columns {
			columns = append(columns, display.Column{Title: c.Name, AlignRight: c.Type.IsNumeric()})
		}
		p.writeTable(columns, f.FirstRows)
	}
	return p.String()
}

func (f *File) writeLayout(p *textReport) {
	delimiter := f.describeDelimiter()
	if delimiter.Value == "\t" {
		delimiter.Value = "tab"
	} else if delimiter.Value != "" {
		delimiter.Value = strconv.Quote(delimiter.Value)
	}
	p.writeProperty("delimiter", delimiter)
	if title := f.describeTitle(); title.Value > 0 {
		p.writeProperty("title", property[string]{formatCount(title.Value, "line"), title.Reason})
	}
	header := f.describeHeader()
	p.writeProperty("header", property[string]{map[bool]string{true: "yes", false: "no"}[header.Value], header.Reason})
	p.writeProperty("encoding", f.describeEncoding())
	p.writeProperty("line ends", f.describeLineEnd())
	p.writeProperty("decimal mark", f.describeDecimalSeparator())
}

func (f *File) writeCounts(p *textReport) {
	records := property[string]{Value: fmt.Sprint(f.RecordCount)}
	if f.ReadErr != nil {
		records.Reason = "reading stopped: " + f.ReadErr.Cause
		if f.ReadErr.Line > 0 {
			records.Reason = fmt.Sprintf("reading stopped at line %d: %s", f.ReadErr.Line, f.ReadErr.Cause)
		}
	}
	p.writeProperty("records", records)
	if f.BlankRows > 0 {
		p.writeProperty("blank rows", property[string]{fmt.Sprint(f.BlankRows), "they are no records without --keep-empty"})
	}
	badRows := property[string]{Value: fmt.Sprint(f.BadRows.Count)}
	if f.BadRows.Count > int64(len(f.BadRows.FirstErrors)) {
		badRows.Reason = "--rejects FILE lists all"
	}
	p.writeProperty("bad rows", badRows)
	for _, dataErr := range f.BadRows.FirstErrors {
		p.writeProperty("", property[string]{Value: fmt.Sprintf("line %d: %s", dataErr.Line, dataErr.Cause)})
	}
}

// maxRangeWidth limits the min and max columns; a longer prefix adds little information.
const maxRangeWidth = 30

func (f *File) writeColumns(p *textReport) {
	var rows [][]string
	for i, c := range f.Columns {
		typeName := cmp.Or(string(c.Type), "empty")
		if len(c.Formats) == 1 {
			typeName += " " + c.Formats[0].String()
		}
		rows = append(rows, []string{strconv.Itoa(i + 1), c.Name, typeName, fmt.Sprint(c.NullCount), c.Min, c.Max})
	}
	p.writeTable([]display.Column{
		{Title: "#", AlignRight: true}, {Title: "column"}, {Title: "type"}, {Title: "nulls", AlignRight: true},
		{Title: "min", MaxWidth: maxRangeWidth}, {Title: "max", MaxWidth: maxRangeWidth},
	}, rows)
	for _, c := range f.Columns {
		if text := formatTypeNote(c); text != "" {
			p.writeNote(c.Name + ": " + text)
		}
	}
}
