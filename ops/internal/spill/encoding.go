package spill

import (
	"encoding/binary"

	"github.com/ffkit/ffkit/internal/sortkey"
)

// AppendFrame appends data to dst, prefixed with its length as a uvarint.
func AppendFrame(dst, data []byte) []byte {
	return sortkey.AppendShort(binary.AppendUvarint(dst, uint64(len(data))), data)
}

// CutUvarint decodes a uvarint from the start of data. It returns 0 if data is empty.
func CutUvarint(data []byte) (n int, rest []byte) {
	if len(data) > 0 && data[0] < 0x80 {
		return int(data[0]), data[1:]
	}
	u, size := binary.Uvarint(data)
	return int(u), data[max(size, 0):]
}

// CutFrame decodes a frame written by [AppendFrame]. A length past the end of data is truncated.
func CutFrame(data []byte) (frame, rest []byte) {
	n, data := CutUvarint(data)
	n = min(max(n, 0), len(data))
	return data[:n], data[n:]
}

// RowNumberSize is the size of an encoded row number.
const RowNumberSize = 8

// AppendRowNumber appends rowNumber in big-endian order. As a key suffix, it keeps equal keys in input order.
func AppendRowNumber(dst []byte, rowNumber int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(rowNumber))
}

// BoolToInt returns 1 for true and 0 for false. It compiles without a branch.
func BoolToInt(value bool) int {
	if value {
		return 1
	}
	return 0
}
