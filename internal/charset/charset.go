// Package charset converts text between UTF-8 and other character encodings, and measures encoded lengths.
package charset

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ffkit/ffkit/record"
)

// A Charset is a character encoding. The zero value passes bytes through without validation.
type Charset struct {
	Name          string
	Encoding      encoding.Encoding // nil for UTF-8
	isUTF16       bool              // in either byte order
	byteOrderMark string            // written at the start of a target
}

// Lookup returns the charset with an IANA or WHATWG name. An empty name returns the zero Charset.
func Lookup(name string) (Charset, error) {
	c := Charset{Name: name}
	switch strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(name), "-", ""), "_", "") {
	case "", "utf8":
	case "utf8bom", "utf8sig":
		c.byteOrderMark = "\xef\xbb\xbf"
	case "utf16":
		c.byteOrderMark = "\xff\xfe"
		fallthrough
	case "utf16le":
		c.Encoding, c.isUTF16 = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), true
	case "utf16be":
		c.Encoding, c.isUTF16 = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), true
	case "latin1", "iso88591":
		c.Encoding = charmap.ISO8859_1
	case "ascii":
		c.Encoding, _ = ianaindex.IANA.Encoding("us-ascii")
	case "ibm37", "cp37":
		c.Encoding = charmap.CodePage037
	case "ibm1047", "cp1047":
		c.Encoding = charmap.CodePage1047
	case "ibm1140", "cp1140", "ibm01140":
		c.Encoding = charmap.CodePage1140
	default:
		page := lookupEBCDIC(name)
		if page != nil {
			c.Encoding = page
			break
		}
		c.Encoding, _ = ianaindex.IANA.Encoding(name)
		if c.Encoding == nil {
			c.Encoding, _ = htmlindex.Get(name)
		}
		// Reject other Unicode aliases, which would bypass the cases above, and stateful encodings, whose characters have no fixed width.
		description := fmt.Sprint(c.Encoding)
		if c.Encoding == nil || c.Encoding == encoding.Replacement || strings.HasPrefix(description, "UTF") || description == "ISO-2022-JP" || description == "HZ-GB2312" {
			return c, &record.Error{
				Cause: fmt.Sprintf("no encoding %q", name),
				Hint:  "use a name such as utf-16, windows-1252, iso-8859-1, shift_jis, or for EBCDIC IBM037, IBM1047 or IBM1140", Usage: true,
			}
		}
	}
	return c, nil
}

// NeedsTranscoding reports whether the encoding differs from UTF-8.
func (c Charset) NeedsTranscoding() bool { return c.Encoding != nil }

// NeedsValidation reports whether Encode can fail.
func (c Charset) NeedsValidation() bool { return c.Name != "" }

// IsUTF16 reports whether the encoding is UTF-16.
func (c Charset) IsUTF16() bool { return c.isUTF16 }

// BOM returns the byte order mark that starts a target, which may be empty.
func (c Charset) BOM() string { return c.byteOrderMark }

// NewDecodingReader returns the content of r as UTF-8. A byte order mark overrides the encoding. If sawNEL
// is not nil, each EBCDIC NEL is converted to LF and sets *sawNEL.
func (c Charset) NewDecodingReader(r io.Reader, sawNEL *atomic.Bool) io.Reader {
	var decoder transform.Transformer
	if c.isUTF16 || c.Encoding == nil {
		decoder = newUTF16Decoder(c)
	} else if page, ok := c.Encoding.(codePage); ok {
		decoder = unicode.BOMOverride(newPageDecoder(page, sawNEL))
	} else {
		decoder = unicode.BOMOverride(c.Encoding.NewDecoder())
	}
	in := bufio.NewReaderSize(r, record.BlockSize/2)
	return eagerReader{transform.NewReader(in, decoder), in}
}

// An eagerReader fills the caller's buffer as far as it can without blocking. A transform.Reader returns at most 4 KiB per call.
type eagerReader struct {
	decoded io.Reader
	src     *bufio.Reader
}

func (e eagerReader) Read(p []byte) (n int, err error) {
	for count := 0; err == nil && n < len(p) && (n == 0 || e.src.Buffered() > 0); n += count {
		count, err = e.decoded.Read(p[n:])
	}
	return n, err
}

// Encode converts UTF-8 text to the encoding. It returns an error if text is invalid or has an unsupported character.
func (c Charset) Encode(text []byte) ([]byte, error) {
	if c.NeedsValidation() && !utf8.Valid(text) {
		return nil, fmt.Errorf("%s is not UTF-8, so it cannot be written in %s", record.QuoteExcerpt(text), c.Name)
	}
	if c.Encoding == nil {
		return text, nil
	}
	encoded, n, err := transform.Bytes(c.Encoding.NewEncoder(), text)
	if err != nil {
		r, _ := utf8.DecodeRune(text[n:])
		return nil, fmt.Errorf("%s has the character %q, which %s lacks", record.QuoteExcerpt(text), r, c.Name)
	}
	return encoded, nil
}

// NewEncoder returns the fastest encoder for c. Its input must not end inside a character.
func (c Charset) NewEncoder() transform.Transformer {
	if page, ok := c.Encoding.(codePage); ok {
		return newPageEncoder(page)
	} else if c.isUTF16 {
		return utf16Encoder{bigEndian: newUTF16Decoder(c).bigEndian}
	}
	return c.Encoding.NewEncoder()
}

// Slice returns the part of decoded text that corresponds to the range [from, to) of the encoded bytes.
func (c Charset) Slice(text []byte, from, to int) []byte {
	r := LengthCounter{Charset: c}
	start, _ := r.MeasurePrefix(text, from)
	end, _ := r.MeasurePrefix(text, to)
	return text[start:end]
}

// A LengthCounter measures the encoded length of UTF-8 text. It is not safe for concurrent use.
type LengthCounter struct {
	Charset
	widthCache map[rune]int
}

func (r *LengthCounter) measureRune(c rune) int {
	_, isSingleByte := r.Encoding.(codePage)
	switch {
	case r.isUTF16:
		return 2 * utf16.RuneLen(c)
	case isSingleByte || c < utf8.RuneSelf:
		return 1
	case r.widthCache == nil:
		r.widthCache = map[rune]int{}
	}
	if r.widthCache[c] == 0 {
		encoded, _ := r.Encode([]byte(string(c)))
		r.widthCache[c] = max(len(encoded), 1)
	}
	return r.widthCache[c]
}

// MeasurePrefix finds the longest prefix of text that encodes to at most limit bytes. It returns the prefix's
// length n in text, and its encoded length.
func (r *LengthCounter) MeasurePrefix(text []byte, limit int) (n, encodedLength int) {
	if r.Encoding == nil {
		return min(len(text), limit), min(len(text), limit)
	}
	for n < len(text) {
		c, size := utf8.DecodeRune(text[n:])
		if size == 1 && !utf8.FullRune(text[n:]) {
			return len(text), encodedLength // text ends inside a character
		}
		width := r.measureRune(c)
		if encodedLength+width > limit {
			break
		}
		n, encodedLength = n+size, encodedLength+width
	}
	return n, encodedLength
}

// Measure returns the encoded length of text, in bytes.
func (r *LengthCounter) Measure(text []byte) int {
	_, encodedLength := r.MeasurePrefix(text, 4*len(text))
	return encodedLength
}
