package worker

import (
	"slices"

	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/record"
)

// A ValueWriter formats computed values as fields of a layout.
type ValueWriter struct {
	layout      record.Layout
	needsQuotes [256]bool
}

// NewValueWriter returns a writer for l.
func NewValueWriter(l record.Layout) *ValueWriter {
	w := &ValueWriter{layout: l}
	for _, c := range []byte{l.Delimiter, '"', '\r', '\n'} {
		w.needsQuotes[c] = true
	}
	return w
}

// Append is [record.Layout.AppendValue] with a fast path for short values. Plain lines are never quoted.
func (w *ValueWriter) Append(dst, value []byte) []byte {
	if w.layout.IsPlainLines() {
		return append(dst, value...)
	}
	if len(value) == 0 || len(value) > 32 || value[0] == ' ' || value[len(value)-1] == ' ' ||
		slices.ContainsFunc(value, func(c byte) bool { return w.needsQuotes[c] }) {
		return w.layout.AppendValue(dst, value)
	}
	return sortkey.AppendShort(dst, value)
}

// AppendResult calls Append for value i of result.
func (w *ValueWriter) AppendResult(dst []byte, result *expr.Result, i int) []byte {
	if result.NeedsNoQuotes {
		return sortkey.AppendShort(dst, result.Texts.Values[i])
	}
	return w.Append(dst, result.Texts.Values[i])
}

// AppendRecordText appends the text of a record of t, so that more fields can follow. A plain line becomes one field.
func AppendRecordText(dst []byte, t *record.Table, text []byte) []byte {
	if t.IsPlainLines() {
		return t.CSV().AppendValue(dst, text)
	}
	return append(dst, text...)
}
