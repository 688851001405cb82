package reader

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/pipemeta"
	"github.com/ffkit/ffkit/record"
)

// sniffLength is the number of leading bytes by which content is classified.
const sniffLength = 8 << 10

// A foreignFormat is content that is not a flat file.
type foreignFormat struct{ name, hint string }

// The formats that are detected by content. describe supplies the text that refers to options.
var (
	binaryFormat = &foreignFormat{name: "binary data"}
	ebcdicFormat = &foreignFormat{name: "EBCDIC text or binary data"}
	utf16LE      = &foreignFormat{name: "UTF-16 with no byte order mark"}
	utf16BE      = &foreignFormat{name: "UTF-16 with no byte order mark"}
	utf32LE      = &foreignFormat{"UTF-32", "convert it first with iconv -f utf-32le -t utf-8"}
	utf32BE      = &foreignFormat{"UTF-32", "convert it first with iconv -f utf-32be -t utf-8"}
	jsonFormat   = &foreignFormat{name: "JSON"}
	jsonLines    = &foreignFormat{name: "JSON Lines"}
	xmlFormat    = &foreignFormat{name: "XML"}
	pgpFormat    = &foreignFormat{"an OpenPGP message", "decrypt it first with gpg --decrypt"}
)

// describe returns the format's name and the hint for an error message.
func (f *foreignFormat) describe() (name, hint string) {
	name, hint = f.name, f.hint
	switch f {
	case binaryFormat:
		hint = fmt.Sprintf("if it contains records, describe them with %s, %s, %s, %s or %s",
			option.Schema, option.Widths, option.Encoding, option.Delimiter, option.Lines)
	case ebcdicFormat:
		hint = "name its encoding, as in " + option.Encoding.WithValue("IBM037")
	case utf16LE:
		hint = "add " + option.Encoding.WithValue("utf-16le")
	case utf16BE:
		hint = "add " + option.Encoding.WithValue("utf-16be")
	case utf32LE, utf32BE:
		name = fmt.Sprintf("%s, which %s does not support", name, option.Encoding)
	case jsonFormat, jsonLines, xmlFormat:
		hint = fmt.Sprintf("convert it to CSV, or add %s to read it as plain lines", option.Lines)
	}
	return name, fmt.Sprintf("%s; %s copies any file unchanged", hint, option.RawCopy)
}

const exportAsCSV = "export its records as CSV"

// signatures identify formats by magic bytes at an offset. Those that text could also contain match
// only if control bytes are present too.
var signatures = []struct {
	offset       int
	magic        string
	needsControl bool
	format       *foreignFormat
}{
	{257, "ustar\x00", false, &foreignFormat{"a tar archive", "extract it first with tar -xf"}},
	{257, "ustar  \x00", false, &foreignFormat{"a tar archive", "extract it first with tar -xf"}},
	{0, "\x04\x22\x4d\x18", false, &foreignFormat{"compressed with lz4", "decompress it first with lz4 -d"}},
	{0, "\x02\x21\x4c\x18", false, &foreignFormat{"compressed with lz4", "decompress it first with lz4 -d"}},
	{0, "\x1f\x9d", false, &foreignFormat{"compressed with compress (.Z)", "decompress it first with gzip -d"}},
	{0, "LZIP\x01", false, &foreignFormat{"compressed with lzip", "decompress it first with lzip -d"}},
	{0, "7z\xbc\xaf\x27\x1c", false, &foreignFormat{"a 7z archive", "extract it first with 7z x"}},
	{0, "Rar!\x1a\x07", false, &foreignFormat{"a rar archive", "extract it first with unrar x"}},
	{0, "PAR1\x15", false, &foreignFormat{"a Parquet file", exportAsCSV}},
	{0, "PAR1", true, &foreignFormat{"a Parquet file", exportAsCSV}},
	{0, "Obj\x01", true, &foreignFormat{"an Avro file", exportAsCSV}},
	{0, "ORC", true, &foreignFormat{"an ORC file", exportAsCSV}},
	{0, "ARROW1\x00\x00", false, &foreignFormat{"an Arrow file", exportAsCSV}},
	{0, "SQLite format 3\x00", false, &foreignFormat{"a SQLite database", "export a table with sqlite3 -csv -header"}},
	{0, "%PDF-", false, &foreignFormat{"a PDF document", "ask for its data as CSV"}},
	{0, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", false, &foreignFormat{"an OLE document, such as an xls workbook", "save it as CSV"}},
	{0, "age-encryption.org/v1\n", false, &foreignFormat{"encrypted with age", "decrypt it first with age --decrypt"}},
	{0, "\xff\xfe\x00\x00", false, utf32LE},
	{0, "\x00\x00\xfe\xff", false, utf32BE},
}

// checkBytes returns an error if f's decompressed, undecoded content is not text and no option describes it.
func (f *file) checkBytes() error {
	err := f.peek(sniffLength)
	if err != nil {
		return err
	}
	head, o := f.pending[:min(len(f.pending), sniffLength)], f.options
	inner := detectCompression(head)
	if inner != "" && f.compression != "" {
		return f.newFormatError(&foreignFormat{inner + " data inside " + f.compression + " data", "decompress the outer layer first"})
	}
	// Packed fields may hold any bytes, so a fixed layout overrides the signatures that are not unique.
	if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) || o.isFixedWidth() || f.charset.NeedsTranscoding() {
		return f.newFormatError(matchSignature(head, false))
	}
	var delimiter string
	if o.Schema != nil {
		delimiter = o.Schema.Delimiter
	}
	isDescribed := o.Hints.Lines || o.Hints.Delimiter != 0 || o.hasDeclaredColumns() || f.hasUpstreamLayout()
	foreign := matchSignature(head, !isDescribed)
	if foreign == nil && !strings.Contains(delimiter, "\x00") && !f.hasUpstreamLayout() {
		foreign = detectWideText(head)
	}
	if foreign == nil && !isDescribed && delimiter == "" {
		foreign = detectBinary(head)
	}
	return f.newFormatError(foreign)
}

// checkText returns an error if f's decoded text is a structured document and no option describes it.
// If allowJSONLines is set, JSON Lines select plain lines instead.
func (f *file) checkText(allowJSONLines bool) error {
	o := f.options
	if o.Hints.Lines || o.Hints.Delimiter != 0 || o.isFixedWidth() || o.hasDeclaredColumns() {
		return nil
	}
	err := f.peek(sniffLength)
	if err != nil || f.hasUpstreamLayout() {
		return err
	}
	foreign := detectDocument(f.pending[:min(len(f.pending), sniffLength)], f.atEOF && len(f.pending) <= sniffLength)
	if foreign == jsonLines && allowJSONLines {
		o.Hints.Lines = true
		return nil
	}
	return f.newFormatError(foreign)
}

// hasUpstreamLayout reports whether an earlier stage has declared the layout of the pipe that f reads.
func (f *file) hasUpstreamLayout() bool {
	return f.pipe != nil && pipemeta.GetMetadata(f.pipe).Layout != 0 && !pipemeta.IsMetadataRequested(f.pipe)
}

// newFormatError returns the error for content of the format foreign, or nil if foreign is nil.
func (f *file) newFormatError(foreign *foreignFormat) error {
	if foreign == nil {
		return nil
	}
	if f.atEOF && endsWithMarker(f.pending) {
		return f.wrapError(ErrTruncated)
	}
	name, hint := foreign.describe()
	return &record.Error{File: f.name, Cause: "is " + name, Hint: hint}
}

// LooksForeign reports whether a stream that starts with head could be refused as something other
// than a flat file, unless its layout is declared.
func LooksForeign(head []byte) bool {
	isComplete := len(head) <= sniffLength
	head = head[:min(len(head), sniffLength)]
	return detectWideText(head) != nil || detectBinary(head) != nil || detectDocument(head, isComplete) != nil
}

// matchSignature returns the format whose magic bytes head has, or nil. Signatures that need control
// bytes count only if includeWeak is set.
func matchSignature(head []byte, includeWeak bool) *foreignFormat {
	for _, s := range signatures {
		if !bytes.HasPrefix(head[min(s.offset, len(head)):], []byte(s.magic)) {
			continue
		}
		if !s.needsControl || includeWeak && (bytes.IndexByte(head, 0) >= 0 || detectBinary(head) != nil) {
			return s.format
		}
	}
	if isOpenPGP(head) {
		return pgpFormat
	}
	return nil
}

// isOpenPGP reports whether head starts with the session key packet of an encrypted message (RFC 9580).
func isOpenPGP(head []byte) bool {
	if len(head) < 16 {
		return false
	}
	switch head[0] {
	case 0x8c, 0xc3: // symmetric key: length, version, cipher
		return head[1] < 0x80 && 4 <= head[2] && head[2] <= 6 && head[3] < 0x40
	case 0x84: // public key: length, version
		return head[2] == 3
	case 0x85:
		return head[1] <= 4 && head[3] == 3
	case 0xc1:
		version := head[2]
		if head[1] >= 0xc0 {
			version = head[3]
		}
		return (version == 3 || version == 6) && detectBinary(head) == binaryFormat
	}
	return false
}

// detectWideText recognizes UTF-16 and UTF-32 by the positions of their zero bytes.
func detectWideText(head []byte) *foreignFormat {
	if bytes.IndexByte(head, 0) < 0 {
		return nil
	}
	var zeros [4]int // by offset modulo 4
	for i, c := range head {
		if c == 0 {
			zeros[i%4]++
		}
	}
	wordCount, even, odd := len(head)/4, zeros[0]+zeros[2], zeros[1]+zeros[3]
	// In scripts other than Latin, only digits, delimiters and line ends have a zero byte.
	isWide := func(high, low int, newline string) bool {
		return high >= 2 && high > 4*low && (2*high >= 3*wordCount || 10*high >= wordCount && high >= 4 && endsLinesWith(head, newline))
	}
	switch {
	case wordCount > 0 && zeros[3] == wordCount && 2*zeros[2] > wordCount && 4*zeros[0] < wordCount:
		return utf32LE
	case wordCount > 0 && zeros[0] == wordCount && 2*zeros[1] > wordCount && 4*zeros[3] < wordCount:
		return utf32BE
	case isWide(odd, even, "\n\x00"):
		return utf16LE
	case isWide(even, odd, "\x00\n"):
		return utf16BE
	}
	return nil
}

// endsLinesWith reports whether most LF bytes of head are part of newline.
func endsLinesWith(head []byte, newline string) bool {
	return 2*bytes.Count(head, []byte(newline)) > bytes.Count(head, []byte{'\n'})
}

// textControls is the set of control bytes that text uses: whitespace, SOH and the four ASCII
// separators as delimiters, the end-of-file byte of DOS, and ESC.
const textControls = 1<<'\t' | 1<<'\n' | 1<<'\v' | 1<<'\f' | 1<<'\r' | 1<<0x01 | 1<<0x1a | 1<<0x1b | 0xf<<0x1c

// binaryControls returns the control bytes that text does not contain.
var binaryControls = sync.OnceValue(func() *record.ByteSet {
	var members []byte
	for c := range byte(' ') {
		if uint32(textControls)>>c&1 == 0 {
			members = append(members, c)
		}
	}
	return record.NewByteSet(string(members))
})

// detectBinary classifies head by its control bytes. Text in any single-byte encoding passes, and so
// does text with a few stray control bytes.
func detectBinary(head []byte) *foreignFormat {
	var controlSet uint32
	controlCount := 0
	var buffer [sniffLength/8 + 16]byte
	controls, hasControls := binaryControls().BuildBitmap(buffer[:0], head)
	if !hasControls && bytes.IndexByte(head, '\n') >= 0 {
		return nil
	}
	for i := controls.NextSetBit(0, len(head)); i < len(head); i = controls.NextSetBit(i+1, len(head)) {
		controlSet |= 1 << head[i]
		controlCount++
	}
	distinct, isFrequent := bits.OnesCount32(controlSet), 50*controlCount >= len(head)
	// The sample may end inside a character.
	validUTF8 := utf8.Valid(trimPartialRune(head))
	switch {
	case isFrequent && (distinct >= 4 || distinct >= 2 && !validUTF8),
		controlCount >= 4 && 3*controlCount >= len(head),
		controlSet&1 != 0 && !bytes.ContainsAny(head, "\r\n"):
		return binaryFormat
	case !validUTF8 && !bytes.ContainsAny(head, "\n ,0123456789") && bytes.ContainsAny(head, "\x15%@k"):
		// The second set is EBCDIC's two line ends, its space and its comma.
		return ebcdicFormat
	}
	return nil
}

func trimPartialRune(text []byte) []byte {
	for i := len(text) - 1; i >= max(len(text)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			return text[:i]
		}
	}
	return text
}

// detectDocument recognizes JSON, JSON Lines, XML and armored OpenPGP. isComplete means that head is the whole input.
func detectDocument(head []byte, isComplete bool) *foreignFormat {
	head = bytes.TrimLeft(head, " \t\r\n")
	switch {
	case len(head) == 0:
		return nil
	case head[0] == '{' || head[0] == '[':
		return detectJSON(head, isComplete)
	case head[0] == '<' && isXML(head, isComplete):
		return xmlFormat
	case bytes.HasPrefix(head, []byte("-----BEGIN PGP ")):
		return pgpFormat
	}
	return nil
}

// detectJSON parses the first value of head, which starts with a brace or a bracket.
func detectJSON(head []byte, isComplete bool) *foreignFormat {
	var value json.RawMessage
	err := json.NewDecoder(bytes.NewReader(head)).Decode(&value)
	if errors.Is(err, io.ErrUnexpectedEOF) && (!isComplete || bytes.Contains(head, []byte(`":`))) {
		if head[0] == '{' && !isComplete && bytes.IndexByte(head, '\n') < 0 {
			return jsonLines // its first record is longer than the sample
		}
		return jsonFormat
	} else if err != nil {
		return nil
	}
	rest := bytes.TrimLeft(head[len(value):], " \t\r")
	following := bytes.TrimLeft(rest, " \t\r\n")
	hasData := bytes.ContainsAny(value, `",`)
	switch {
	case len(following) > 0 && following[0] != head[0] && (head[0] == '[' || rest[0] != '\n' || !hasData):
		return nil // text follows, as in "[1] started"
	case head[0] == '[' && !hasData && len(value) > len("[]"):
		return nil
	case bytes.IndexByte(value, '\n') >= 0 || len(rest) > 0 && rest[0] != '\n' || head[0] == '[' && len(following) == 0:
		return jsonFormat
	}
	return jsonLines
}

// isXML reports whether head has an XML declaration, or consists of well-formed elements.
func isXML(head []byte, isComplete bool) bool {
	if bytes.HasPrefix(head, []byte("<?xml")) || bytes.EqualFold(head[:min(len(head), len("<!DOCTYPE "))], []byte("<!DOCTYPE ")) {
		return true
	}
	decoder := xml.NewDecoder(bytes.NewReader(bytes.ToValidUTF8(head, []byte("?"))))
	depth, closedCount := 0, 0
	for {
		token, err := decoder.Token()
		if err != nil {
			// An error at the end of head means that the sample or the document is truncated.
			atEnd := decoder.InputOffset() >= int64(len(bytes.ToValidUTF8(head, []byte("?"))))
			return closedCount > 0 && (err == io.EOF || atEnd && (!isComplete || closedCount > 1))
		}
		switch token := token.(type) {
		case xml.StartElement:
			depth++
		case xml.EndElement:
			depth--
			closedCount++
		case xml.CharData:
			if depth == 0 && len(bytes.TrimSpace(token)) > 0 {
				return false
			}
		}
	}
}
