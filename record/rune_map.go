package record

import (
	"encoding/binary"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/ffkit/ffkit/internal/ascii"
)

// A RuneMap wraps a mapping function of package unicode with a lookup table for runes of up to two UTF-8 bytes.
// Those functions do a binary search for each rune, which is several times slower.
type RuneMap struct {
	mapping func(rune) rune
	once    sync.Once
	table   [0x800]rune
}

// NewRuneMap returns a RuneMap for mapping. The table is built on first use.
func NewRuneMap(mapping func(rune) rune) *RuneMap { return &RuneMap{mapping: mapping} }

// MapRune returns mapping(r).
func (m *RuneMap) MapRune(r rune) rune {
	if uint(r) >= uint(len(m.table)) {
		return m.mapping(r)
	}
	m.once.Do(m.buildTable)
	return m.table[r]
}

func (m *RuneMap) buildTable() {
	for r := range m.table {
		m.table[r] = m.mapping(rune(r))
	}
}

// AppendFolded appends text in lower case. Invalid UTF-8 is copied unchanged.
func AppendFolded(dst, text []byte) []byte {
	dst = slices.Grow(dst, len(text)+8)
	for len(text) > 0 {
		if cap(text) >= 8 {
			if x := binary.LittleEndian.Uint64(text[:8]); x&ascii.HighBits == 0 {
				upper := (x + ascii.LowBits*(0x80-'A')) &^ (x + ascii.LowBits*(0x7f-'Z')) & ascii.HighBits
				n := min(len(text), 8)
				dst, text = binary.LittleEndian.AppendUint64(dst, x|upper>>2)[:len(dst)+n], text[n:]
				continue
			}
		}
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError {
			dst = append(dst, text[:size]...)
		} else {
			dst = utf8.AppendRune(dst, caseFolder.MapRune(r))
		}
		text = text[size:]
	}
	return dst
}

var caseFolder = NewRuneMap(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) })
