package sortkey

import (
	"strconv"
	"time"

	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// AppendLabel appends a human-readable form of a record's key: its values, joined by a zero byte. Records
// with equal keys have the same label, so :nocase gives lower case, :num the shortest form, and :date ISO 8601.
func (e *Encoder) AppendLabel(dst []byte, row int) ([]byte, error) {
	for i := range e.parts {
		if i > 0 {
			dst = append(dst, 0)
		}
		p := &e.parts[i]
		value, ok := e.getValue(p, row), true
		switch {
		case len(value) == 0:
		case p.requiresUTF8 && !e.utf8.IsValid(value):
			return nil, e.newEncodingError(p, row, value)
		case p.Type == record.Numeric:
			var n scalar.Number
			n, ok = p.ParseQuantity(value, &e.digits)
			if ok {
				dst = appendNumberLabel(n, dst)
			}
		case p.Type == record.Date:
			var t time.Time
			t, ok = p.Format.Parse(value)
			if t.Equal(t.Truncate(24 * time.Hour)) {
				dst = t.AppendFormat(dst, time.DateOnly)
			} else {
				dst = t.AppendFormat(dst, "2006-01-02T15:04:05.999999999")
			}
		case p.NoCase:
			dst = record.AppendFolded(dst, value)
		default:
			dst = append(dst, value...)
		}
		if !ok {
			cause, hint := p.explainInvalidValue(value)
			return nil, e.block.RowErrorAt(row, cause, hint)
		}
	}
	return dst, nil
}

// appendNumberLabel appends n, and uses an exponent only if its magnitude exceeds maxMagnitude.
func appendNumberLabel(n scalar.Number, dst []byte) []byte {
	const maxMagnitude = 80
	if magnitude := n.Magnitude; magnitude < -maxMagnitude || magnitude > maxMagnitude {
		n.Magnitude = 1
		return strconv.AppendInt(append(appendNumberLabel(n, dst), 'e'), magnitude-1, 10)
	}
	return n.AppendShortest(dst, n.DigitCount()+2*maxMagnitude)
}
