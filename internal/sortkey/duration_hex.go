package sortkey

import (
	"bytes"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// appendDurationKey appends a key that orders by duration and then by text. For hours of two digits
// it equals the text key, so it is comparable with the keys in stored totals.
func appendDurationKey(dst []byte, d scalar.Duration, text []byte) []byte {
	clock := text
	if d.Normalized != nil {
		clock = d.Normalized
	} else if len(d.Hours) == 2 && ascii.IsDigit(text[0]) {
		return appendTextKey(dst, tagText, text)
	}
	var buffer [64]byte
	if d.Negative {
		dst, _ = AppendNumberKey(dst, d.ToSeconds().Append(buffer[:0]))
		return appendTextKey(dst, tieAbove, text)
	}
	sortable, hours := buffer[:0], bytes.TrimLeft(d.Hours, "0")
	if len(hours) > 2 {
		sortable = append(sortable, '9'+1, 'a'+byte(len(hours)))
	} else {
		sortable = append(sortable, "00"[len(hours):]...)
	}
	sortable = append(append(sortable, hours...), clock[bytes.IndexByte(clock, ':'):]...)
	return appendTextKey(dst, tagText, append(append(sortable, ' '), text...))
}

// AppendDurationKey appends the sort key of a duration. It returns false if ParseDuration does.
func AppendDurationKey(r *scalar.ColumnParser, dst, value []byte) ([]byte, bool) {
	d, ok := r.ParseColumnDuration(value)
	if !ok || r.HasOtherPartCount(d) {
		return dst, false
	}
	return appendDurationKey(dst, d, value), true
}

// appendHexadecimalKey appends the key of a value in a column of hexadecimal identifiers. A literal such as 0x1F
// orders by value and then by text; any other value orders by its bytes.
func appendHexadecimalKey(s *scalar.ValueFormat, dst, value []byte) []byte {
	if !s.HexLiterals || !scalar.IsHexLiteral(value) {
		return appendTextKey(dst, tagText, value)
	}
	var buffer [96]byte
	digits := bytes.TrimLeft(value[2:], "0")
	sortable := append(buffer[:0], '0', 'x', byte(len(digits)>>8), byte(len(digits)))
	return appendTextKey(dst, tagText, append(record.AppendFolded(sortable, digits), value...))
}

// AppendHexKey appends the sort key of a value in a column for which IsHexadecimal is true.
func AppendHexKey(r *scalar.ColumnParser, dst, value []byte) []byte {
	return appendHexadecimalKey(&r.ValueFormat, dst, value)
}
