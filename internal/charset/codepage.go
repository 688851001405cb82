package charset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// The transformers of package charmap are several times slower than iconv, so these use flat lookup tables.

// NextLine is NEL, the line ending of EBCDIC text.
const NextLine = '\u0085'

type pageDecoder struct {
	transform.NopResetter
	// Each entry has up to three bytes of UTF-8. Its high byte is their count minus one.
	characters [256]uint32
	ascii      [256]byte // the first UTF-8 byte of each character
	nelByte    byte
	sawNEL     *atomic.Bool // nil unless nelByte is converted to LF
}

func newPageDecoder(page codePage, sawNEL *atomic.Bool) *pageDecoder {
	d := new(pageDecoder)
	isEBCDIC := page.DecodeByte(0x40) == ' '
	for c := range d.characters {
		r := page.DecodeByte(byte(c))
		if r == NextLine && isEBCDIC && sawNEL != nil {
			r, d.nelByte, d.sawNEL = '\n', byte(c), sawNEL
		}
		var encoded [4]byte
		encoded[3] = byte(utf8.EncodeRune(encoded[:], r) - 1)
		d.characters[c], d.ascii[c] = binary.LittleEndian.Uint32(encoded[:]), encoded[0]
	}
	return d
}

func (d *pageDecoder) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	read = min(len(src), max(len(dst)-1, 0)/3)
	if read < len(src) {
		err = transform.ErrShortDst
	}
	for remaining := src[:read]; len(remaining) > 0; {
		n := translateWords(dst[written:], remaining, &d.ascii, 0, highBits)
		written, remaining = written+n, remaining[n:]
		chunk := remaining[:min(len(remaining), 32)]
		written, remaining = written+d.decodeBytes(dst[written:], chunk), remaining[len(chunk):]
	}
	if d.sawNEL != nil && bytes.IndexByte(src[:read], d.nelByte) >= 0 {
		d.sawNEL.Store(true)
	}
	return written, read, err
}

// decodeBytes decodes src one byte at a time, and returns the decoded length. dst needs capacity for one extra character.
func (d *pageDecoder) decodeBytes(dst, src []byte) (written int) {
	for _, c := range src {
		character := d.characters[c]
		binary.LittleEndian.PutUint32(dst[written:written+4], character)
		written += 1 + int(character>>24)
	}
	return written
}

const highBits = 0x8080808080808080

// translateWords maps src through table, eight bytes at a time, and returns the number of bytes mapped. It stops
// at a word that has a bit of srcMask, or whose result has a bit of dstMask. dst must be as long as src.
func translateWords(dst, src []byte, table *[256]byte, srcMask, dstMask uint64) (n int) {
	for ; n+8 <= len(src); n += 8 {
		s := (*[8]byte)(src[n : n+8])
		x := uint64(table[s[0]]) | uint64(table[s[1]])<<8 | uint64(table[s[2]])<<16 | uint64(table[s[3]])<<24 |
			uint64(table[s[4]])<<32 | uint64(table[s[5]])<<40 | uint64(table[s[6]])<<48 | uint64(table[s[7]])<<56
		if binary.LittleEndian.Uint64(s[:])&srcMask|x&dstMask != 0 {
			break
		}
		binary.LittleEndian.PutUint64(dst[n:n+8], x)
	}
	return n
}

// A pageEncoder encodes to a code page. Its input must not end inside a character.
type pageEncoder struct {
	transform.NopResetter
	page  codePage
	bytes [0x800]int16 // indexed by a rune of one or two UTF-8 bytes; negative if the page lacks it
	ascii *[256]byte   // the same mapping for ASCII; nil if the page lacks an ASCII character
}

func newPageEncoder(page codePage) *pageEncoder {
	e := &pageEncoder{page: page}
	for r := range e.bytes {
		e.bytes[r] = -1
	}
	for c := range 256 {
		if r := page.DecodeByte(byte(c)); int(r) < len(e.bytes) {
			canonical, _ := page.EncodeRune(r) // the canonical byte, if two bytes decode to r
			e.bytes[r] = int16(canonical)
		}
	}
	if ascii := e.bytes[:utf8.RuneSelf]; !slices.Contains(ascii, -1) {
		e.ascii = new([256]byte)
		for r, c := range ascii {
			e.ascii[r] = byte(c)
		}
	}
	return e
}

// decodeShortRune decodes the first rune of text if it has one or two bytes. Otherwise size is zero.
func decodeShortRune(text []byte) (r rune, size int) {
	if text[0] < utf8.RuneSelf {
		return rune(text[0]), 1
	}
	if text[0]-0xc2 < 0xe0-0xc2 && len(text) > 1 && text[1]&0xc0 == 0x80 {
		return rune(text[0]&0x1f)<<6 | rune(text[1]&0x3f), 2
	}
	return 0, 0
}

var errUnsupportedRune = errors.New("the code page lacks a character")

func (e *pageEncoder) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	if len(dst) < len(src) {
		return 0, 0, transform.ErrShortDst
	}
	for nextFastPath := 0; read < len(src); written++ {
		if read >= nextFastPath && e.ascii != nil {
			n := translateWords(dst[written:], src[read:], e.ascii, highBits, 0)
			written, read, nextFastPath = written+n, read+n, read+n+8
			if read == len(src) {
				break
			} else if n == 0 {
				nextFastPath += 24 // back off: on mostly non-ASCII text the fast path is a net loss
			}
		}
		if r, size := decodeShortRune(src[read:]); size > 0 && e.bytes[r] >= 0 {
			dst[written], read = byte(e.bytes[r]), read+size
			continue
		}
		r, size := utf8.DecodeRune(src[read:])
		c, ok := e.page.EncodeRune(r)
		if !ok {
			return written, read, errUnsupportedRune
		}
		dst[written], read = c, read+size
	}
	return written, read, nil
}
