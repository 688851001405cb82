package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/record"
)

// detectCSVKitSchema detects the table in text, and returns the indexes of its columns column, start and
// length. They are nil if text is not a csvkit schema.
func detectCSVKitSchema(name string, text []byte) (detect.Result, []int) {
	first, _, _ := bytes.Cut(text, []byte{'\n'})
	detection, err := detect.InferTable(name, first, record.Hints{Header: record.HasHeader, NoTitle: true})
	if err != nil {
		return detection, nil
	}
	order := record.AlignColumns([]string{"column", "start", "length"}, detection.Table.Columns)
	if slices.Contains(order, -1) {
		return detection, nil
	}
	detection.Table.EOL = detect.InferEOL(text)
	return detection, order
}

// parseCSVKitSchema parses a csvkit schema. Offsets are 1-based if the first is 1, and otherwise 0-based.
func (p *schemaParser) parseCSVKitSchema(detection detect.Result, text []byte, order []int) error {
	t := detection.Table
	b := &record.Block{Data: append(slices.Clip(text), t.EOL.String()...), Origin: record.Origin{Name: p.Name, Line: 1}}
	b.Ends, _ = t.ScanRecords(nil, b.Data)
	if completeLength := b.Start(b.Len()); completeLength < len(b.Data) {
		return p.newError(1+bytes.Count(b.Data[:completeLength], []byte{t.EOL.Byte()}), "a quote is never closed", "")
	}
	b.DropBlankRows(t.Layout)
	b.StoreLineNumbers()
	var fields record.Fields
	if err := fields.Split(t, b); err != nil {
		recordErr, _ := errors.AsType[*record.Error](err)
		return p.newError(int(recordErr.Line), recordErr.Cause, "")
	}
	shift := 1
	for row := 1; row < b.Len(); row++ {
		value := func(i int) string { return string(t.Unquote(fields.Raw(row, order[i]), new([]byte))) }
		start, startErr := newRangeParser(0, MaxRecordLength)(value(1))
		width, widthErr := newRangeParser(1, MaxRecordLength)(value(2))
		if row == 1 && start == 1 {
			shift = 0
		}
		if err := cmp.Or(startErr, widthErr); err != nil || start+shift == 0 {
			return p.newError(int(b.Line(row)), fmt.Sprintf("column %q: %v", value(0), cmp.Or(err, errors.New("starts at 0, and the first at 1"))), "")
		}
		p.addColumn(record.Column{Name: value(0), Start: start + shift, Width: width, Align: record.AlignAuto}, int(b.Line(row)))
	}
	if len(p.Columns) == 0 {
		return p.newError(1, "has no columns", "")
	}
	return p.validateColumns()
}
