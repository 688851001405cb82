package expr

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ffkit/ffkit/record"
)

// Lengths and positions count characters. An invalid UTF-8 byte counts as one character and is never modified.

// newTextBuilder returns the builder of a string function. fn appends the result for text to dst.
//
//go:noinline
func newTextBuilder(fn func(dst, text []byte) []byte) builder {
	return func(c *call) term {
		f := c.frame
		return newTextTerm(apply(f, c.bindTextArg(0), func(text []byte) ([]byte, bool) { return f.commitText(fn(f.arena, text)) }))
	}
}

// A caseConverter flips the case of the 26 ASCII letters that start at firstLetter, and maps other letters with letterMap.
type caseConverter struct {
	firstLetter byte
	letterMap   *record.RuneMap
}

var (
	upperCaser = caseConverter{'a', record.NewRuneMap(unicode.ToUpper)}
	lowerCaser = caseConverter{'A', record.NewRuneMap(unicode.ToLower)}
)

func (l caseConverter) appendTo(dst, text []byte) []byte {
	const lowBits, highBits = 0x0101010101010101, 0x8080808080808080
	for dst = slices.Grow(dst, len(text)); len(text) >= 8; text = text[8:] {
		x := binary.LittleEndian.Uint64(text)
		if x&highBits != 0 {
			break
		}
		letters := (x + lowBits*uint64(0x80-l.firstLetter)) &^ (x + lowBits*uint64(0x80-26-l.firstLetter)) & highBits
		dst = binary.LittleEndian.AppendUint64(dst, x^letters>>2)
	}
	for i := 0; i < len(text); i++ {
		if c := text[i]; c < utf8.RuneSelf {
			dst = append(dst, c^byte(boolToInt(c-l.firstLetter < 26))<<5)
		} else if r, size := utf8.DecodeRune(text[i:]); size == 1 {
			dst = append(dst, c)
		} else {
			dst, i = utf8.AppendRune(dst, l.letterMap.MapRune(r)), i+size-1
		}
	}
	return dst
}

func (l caseConverter) convertValues(f *frame, s evalFunc[[]byte]) evalFunc[[]byte] {
	return apply(f, s, func(text []byte) ([]byte, bool) { return f.commitText(l.appendTo(f.arena, text)) })
}

func appendInitCap(dst, text []byte) []byte {
	for next := upperCaser; len(text) > 0; {
		r, size := utf8.DecodeRune(text)
		dst, text, next = next.appendTo(dst, text[:size]), text[size:], upperCaser
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == utf8.RuneError {
			next = lowerCaser
		}
	}
	return dst
}

func appendReversed(dst, text []byte) []byte {
	for len(text) > 0 {
		_, size := utf8.DecodeLastRune(text)
		dst, text = append(dst, text[len(text)-size:]...), text[:len(text)-size]
	}
	return dst
}

// findCharOffset returns the byte offset of the zero-based character n, or len(text) if text is shorter.
func findCharOffset(text []byte, n int) int {
	offset := 0
	for ; n > 0 && offset < len(text); n-- {
		if text[offset] < utf8.RuneSelf {
			offset++
		} else {
			_, size := utf8.DecodeRune(text[offset:])
			offset += size
		}
	}
	return offset
}

func buildLength(c *call) term {
	return c.newIntegerTerm(apply(c.frame, c.bindTextArg(0), func(text []byte) (int, bool) { return utf8.RuneCount(text), true }))
}

func buildSubstr(c *call) term {
	text, start, count := newOperand(c.bindTextArg(0)), newOperand(c.bindIntArg(1, 0)), newOperand(c.bindIntArg(2, maxIntegerArg))
	return newTextTerm(applyMany(c.frame, func(i int) ([]byte, bool) {
		s, skip := text.Values[i], start.Values[i]-1
		if skip < -1 {
			skip += utf8.RuneCount(s) + 1
		}
		s = s[findCharOffset(s, skip):]
		if n := count.Values[i]; n < len(s) {
			s = s[:findCharOffset(s, n)]
		}
		return s, true
	}, text, start, count))
}

func buildInstr(c *call) term {
	text, substring, start, occurrence := newOperand(c.bindTextArg(0)), newOperand(c.bindTextArg(1)), newOperand(c.bindIntArg(2, 1)), newOperand(c.bindIntArg(3, 1))
	c.evalFlagArg(4) // PowerCenter's choice of linguistic or binary comparison, which are identical here
	return c.newIntegerTerm(applyMany(c.frame, func(i int) (int, bool) {
		if occurrence.Values[i] < 1 {
			return 0, c.failRowWith("the occurrence in INSTR must be 1 or more", "")
		}
		offset := findOccurrence(text.Values[i], substring.Values[i], start.Values[i], occurrence.Values[i])
		return utf8.RuneCount(text.Values[i][:max(offset, 0)]) + boolToInt(offset >= 0), true
	}, text, substring, start, occurrence))
}

// findOccurrence returns the byte offset of occurrence n of substring in text, or -1. The search begins at
// the one-based character position start, and runs backward if start is negative.
func findOccurrence(text, substring []byte, start, n int) int {
	if len(substring) == 0 {
		return -1
	}
	if start >= 0 {
		for offset := findCharOffset(text, start-1); ; offset++ {
			i := bytes.Index(text[offset:], substring)
			if i < 0 {
				return -1
			}
			offset += i
			n--
			if n == 0 {
				return offset
			}
		}
	}
	last := utf8.RuneCount(text) + start
	if last < 0 {
		return -1
	}
	offset := findCharOffset(text, last) + 1
	for ; n > 0 && offset >= 0; n-- {
		offset = bytes.LastIndex(text[:min(offset-1+len(substring), len(text))], substring)
	}
	return offset
}

func newTrimBuilder(left, right bool) builder {
	return func(c *call) term {
		t := newTextTerm(apply2(c.frame, c.bindTextArg(0), c.bindOptionalTextArg(1, " "), func(text, set []byte) ([]byte, bool) {
			for left && len(text) > 0 {
				size := findCharOffset(text, 1)
				if !hasChar(set, text[:size]) {
					break
				}
				text = text[size:]
			}
			for right && len(text) > 0 {
				_, size := utf8.DecodeLastRune(text)
				if !hasChar(set, text[len(text)-size:]) {
					break
				}
				text = text[:len(text)-size]
			}
			return text, true
		}))
		if !c.hasArg(1) {
			t.column = c.bindArg(0).column // trimming spaces preserves the column's number and date formats
		}
		return t
	}
}

// hasChar reports whether set contains the character char.
func hasChar(set, char []byte) bool {
	if char[0] < utf8.RuneSelf {
		return len(set) > 0 && set[0] == char[0] || bytes.IndexByte(set, char[0]) >= 0
	}
	for ; len(set) > 0; set = set[findCharOffset(set, 1):] {
		if bytes.Equal(set[:findCharOffset(set, 1)], char) {
			return true
		}
	}
	return false
}

// appendRepeated appends fill n times.
func appendRepeated(dst, fill []byte, n int) []byte {
	start, size := len(dst), n*len(fill)
	dst = slices.Grow(dst, size)[:start+size]
	for copied := copy(dst[start:], fill); copied < size; {
		copied += copy(dst[start+copied:], dst[start:start+copied])
	}
	return dst
}

func newPadBuilder(left bool) builder {
	return func(c *call) term {
		f, text, width, pad := c.frame, newOperand(c.bindTextArg(0)), newOperand(c.bindIntArg(1, 0)), newOperand(c.bindOptionalTextArg(2, " "))
		return newTextTerm(applyMany(f, func(i int) ([]byte, bool) {
			s, fill := text.Values[i], pad.Values[i]
			missing := width.Values[i] - utf8.RuneCount(s)
			if missing <= 0 || len(fill) == 0 {
				return s[:findCharOffset(s, width.Values[i])], width.Values[i] >= 0
			}
			chars := utf8.RuneCount(fill)
			tail := fill[:findCharOffset(fill, missing%chars)]
			size := len(s) + min(missing/chars, f.maxTextLength+1)*len(fill) + len(tail)
			if !f.checkCapacity(size) {
				return nil, false
			}
			dst := appendRepeated(append(slices.Grow(f.arena, size), selectIf(left, nil, s)...), fill, missing/chars)
			return f.commitText(append(append(dst, tail...), selectIf(left, s, nil)...))
		}, text, width, pad))
	}
}

func buildChr(c *call) term {
	f := c.frame
	return newTextTerm(apply(f, c.bindIntArg(0, 0), func(code int) ([]byte, bool) {
		if code < 0 || code > unicode.MaxRune || !utf8.ValidRune(rune(code)) {
			return nil, f.failRowWith("no character has the code "+strconv.Itoa(code), "")
		}
		return f.commitText(utf8.AppendRune(f.arena, rune(code)))
	}))
}

func buildASCII(c *call) term {
	return c.newIntegerTerm(apply(c.frame, c.bindTextArg(0), func(text []byte) (int, bool) {
		r, size := utf8.DecodeRune(text)
		if size == 1 {
			r = rune(text[0])
		}
		return int(r), size > 0
	}))
}

// buildIsSpaces is also true for null, because a field of spaces is read as null.
func buildIsSpaces(c *call) term {
	text := newOperand(c.bindTextArg(0))
	return newBoolTerm(applyMany(c.frame, func(i int) (bool, bool) {
		return text.Nulls[i] || len(text.Values[i]) > 0 && len(bytes.TrimSpace(text.Values[i])) == 0, true
	}, nullableOperand{text}))
}

// sanitizeMessage truncates a user's message and replaces its control characters, so that it is one line
// without terminal escape sequences.
func sanitizeMessage(message []byte) string {
	if len(message) == 0 {
		return "no reason given"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, string(message[:findCharOffset(message, 1000)]))
}
