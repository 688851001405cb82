package exact

import (
	"encoding/binary"
	"math/big"
)

// maxStoredScale prevents corrupt data from decoding to a number that exhausts memory when it is used.
const maxStoredScale = 64 * MaxDigits

// Encode appends the binary encoding of n. It is stored in files, so it must not change. It starts with a
// uvarint of twice the scale, plus one if the coefficient overflows an int64. A coefficient that
// fits follows as a varint. Any other follows as a varint of its length in bytes, with its sign,
// and then those bytes in big-endian order.
func (n Number) Encode(dst []byte) []byte {
	if n.big == nil {
		return binary.AppendVarint(binary.AppendUvarint(dst, uint64(n.scale)<<1), n.coef)
	}
	coef := n.big.Bytes()
	dst = binary.AppendUvarint(dst, uint64(n.scale)<<1|1)
	return append(binary.AppendVarint(dst, int64(n.Sign()*len(coef))), coef...)
}

// Decode decodes the output of [Number.Encode] from the start of data. It returns false if data is
// truncated or malformed, or if the scale exceeds 64*[MaxDigits].
func Decode(data []byte) (n Number, rest []byte, ok bool) {
	header, size := binary.Uvarint(data)
	if size <= 0 || header>>1 > maxStoredScale {
		return Number{}, nil, false
	}
	data, scale := data[size:], int(header>>1)
	v, size := binary.Varint(data)
	if size <= 0 {
		return Number{}, nil, false
	}
	data = data[size:]
	if header&1 == 0 {
		return Number{coef: v, scale: scale}, data, true
	}
	length := absUint64(v)
	if length > uint64(len(data)) {
		return Number{}, nil, false
	}
	coef := new(big.Int).SetBytes(data[:length])
	if v < 0 {
		coef.Neg(coef)
	}
	return fromBig(coef, scale), data[length:], true
}
