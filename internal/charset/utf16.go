package charset

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ffkit/ffkit/record"
)

// A utf16Decoder returns an error for an unpaired surrogate or an odd byte, which x/text would replace. If
// neither the byte order mark nor the charset is UTF-16, it only removes a UTF-8 byte order mark.
type utf16Decoder struct {
	transform.NopResetter
	fallback   transform.Transformer // nil if the text is UTF-16
	bigEndian  bool
	hasStarted bool
	line       int64
}

func newUTF16Decoder(c Charset) *utf16Decoder {
	d := &utf16Decoder{line: 1, fallback: unicode.BOMOverride(transform.Nop)}
	if c.isUTF16 {
		bom, _ := c.Encode([]byte("\ufeff"))
		d.applyBOM(bom)
	}
	return d
}

// applyBOM sets the byte order from a UTF-16 byte order mark at the start of head, and returns the mark's length or zero.
func (d *utf16Decoder) applyBOM(head []byte) int {
	isBigEndian := bytes.HasPrefix(head, []byte("\xfe\xff"))
	if !isBigEndian && !bytes.HasPrefix(head, []byte("\xff\xfe")) {
		return 0
	}
	d.fallback, d.bigEndian = nil, isBigEndian
	return 2
}

func (d *utf16Decoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if !d.hasStarted && len(src) < 2 && !atEOF {
		return 0, 0, transform.ErrShortSrc
	} else if !d.hasStarted {
		d.hasStarted, read = true, d.applyBOM(src)
	}
	if d.fallback != nil {
		return d.fallback.Transform(dst, src, atEOF)
	}
	for read < len(src) {
		n := d.decodeASCII(dst[written:], src[read:])
		written, read = written+n, read+2*n
		if read == len(src) {
			break
		}
		r, size := d.decodeRune(src[read:])
		if size == 0 && !atEOF {
			err = transform.ErrShortSrc
		} else if r < 0 {
			err = &record.Error{
				Line:  d.line + int64(bytes.Count(dst[:written], []byte{'\n'})),
				Cause: "has an incomplete UTF-16 character", Hint: "check that the file is complete, and that it is UTF-16 throughout",
			}
		} else if written+utf8.UTFMax > len(dst) {
			err = transform.ErrShortDst
		}
		if err != nil {
			break
		}
		written, read = written+utf8.EncodeRune(dst[written:], r), read+size
	}
	d.line += int64(bytes.Count(dst[:written], []byte{'\n'}))
	return written, read, err
}

// decodeASCII decodes eight characters at a time while they are ASCII, and returns their count.
func (d *utf16Decoder) decodeASCII(dst, src []byte) (n int) {
	rotation := getRotation(d.bigEndian)
	for end := min(len(dst), len(src)/2) - 8; n <= end; n += 8 {
		s := (*[16]byte)(src[2*n : 2*n+16])
		x, y := bits.RotateLeft64(binary.LittleEndian.Uint64(s[:]), -rotation), bits.RotateLeft64(binary.LittleEndian.Uint64(s[8:]), -rotation)
		if (x|y)&0xff80ff80ff80ff80 != 0 {
			break
		}
		x, y = (x|x>>8)&0x0000ffff0000ffff, (y|y>>8)&0x0000ffff0000ffff
		binary.LittleEndian.PutUint64(dst[n:n+8], uint64(uint32(x|x>>16))|(y|y>>16)<<32)
	}
	return n
}

// getRotation returns the bit rotation between four ASCII characters of UTF-16 and their little-endian form.
func getRotation(bigEndian bool) int {
	if bigEndian {
		return 8
	}
	return 0
}

// decodeRune decodes the first character of src. r is negative if it is invalid or incomplete, and size is zero if it is incomplete.
func (d *utf16Decoder) decodeRune(src []byte) (r rune, size int) {
	getCodeUnit := func(offset int) rune {
		if d.bigEndian {
			return rune(binary.BigEndian.Uint16(src[offset:]))
		}
		return rune(binary.LittleEndian.Uint16(src[offset:]))
	}
	switch {
	case len(src) >= 2 && !utf16.IsSurrogate(getCodeUnit(0)):
		return getCodeUnit(0), 2
	case len(src) < 4:
		return -1, 0
	}
	r = utf16.DecodeRune(getCodeUnit(0), getCodeUnit(2))
	if r == utf8.RuneError {
		r = -1
	}
	return r, 4
}

// A utf16Encoder encodes complete characters of valid UTF-8. The encoder of x/text is slower than iconv.
type utf16Encoder struct {
	transform.NopResetter
	bigEndian bool
}

func (e utf16Encoder) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	if len(dst) < 2*len(src) {
		return 0, 0, transform.ErrShortDst
	}
	rotation := getRotation(e.bigEndian)
	for read < len(src) {
		for ; read+4 <= len(src); written, read = written+8, read+4 {
			x := uint64(binary.LittleEndian.Uint32(src[read : read+4]))
			if x&0x80808080 != 0 {
				break
			}
			x = (x | x<<16) & 0x0000ffff0000ffff
			binary.LittleEndian.PutUint64(dst[written:written+8], (x|x<<8)&0x00ff00ff00ff00ff<<(rotation&63))
		}
		// Encode one character at a time, through the next ASCII character.
		for ; read < len(src); written += 2 {
			r, size := decodeShortRune(src[read:])
			if size == 0 {
				r, size = utf8.DecodeRune(src[read:])
				if size == utf8.UTFMax {
					var high rune
					high, r = utf16.EncodeRune(r)
					binary.LittleEndian.PutUint16(dst[written:], bits.RotateLeft16(uint16(high), rotation))
					written += 2
				}
			}
			binary.LittleEndian.PutUint16(dst[written:written+2], bits.RotateLeft16(uint16(r), rotation))
			read += size
			if size == 1 {
				written += 2
				break
			}
		}
	}
	return written, read, nil
}
