package expr

import (
	"bytes"
	"unicode/utf8"
)

// matchPrefix returns the length in bytes of the prefix of text that matches substring, or zero if none does.
func matchPrefix(text, substring []byte, caseSensitive bool) int {
	if bytes.HasPrefix(text, substring) {
		return len(substring)
	}
	if caseSensitive || len(text) == 0 || text[0]|substring[0] < utf8.RuneSelf && text[0]|0x20 != substring[0]|0x20 {
		return 0
	}
	if head := text[:findCharOffset(text, utf8.RuneCount(substring))]; bytes.EqualFold(head, substring) && utf8.Valid(head) && utf8.Valid(substring) {
		return len(head)
	}
	return 0
}

func buildReplaceChr(c *call) term {
	f, caseSensitive := c.frame, c.evalFlagArg(0)
	text, set, replacements := newOperand(c.bindTextArg(1)), newOperand(c.bindTextArg(2)), newOperand(c.bindTextArg(3))
	members := charSet{caseSensitive: caseSensitive}
	return newTextTerm(applyMany(f, func(i int) ([]byte, bool) {
		dst, replacement := f.arena, replacements.Values[i][:findCharOffset(replacements.Values[i], 1)]
		members.setChars(set.Values[i])
		for s := text.Values[i]; len(s) > 0; {
			if members.absent[s[0]] {
				dst, s = append(dst, s[0]), s[1:]
				continue
			}
			char := s[:findCharOffset(s, 1)]
			s = s[len(char):]
			if members.contains(char) {
				char = replacement
			}
			dst = append(dst, char...)
		}
		return f.commitText(dst)
	}, text, nullableOperand{set}, nullableOperand{replacements}))
}

// A charSet is the set of characters in a string. It caches lookups, because the string rarely changes between rows.
type charSet struct {
	caseSensitive   bool
	chars           []byte
	present, absent [256]bool // cached results for ASCII characters
}

func (s *charSet) setChars(chars []byte) {
	if !bytes.Equal(chars, s.chars) {
		*s = charSet{caseSensitive: s.caseSensitive, chars: append(s.chars[:0], chars...)}
	}
}

func (s *charSet) contains(char []byte) bool {
	found := s.present[char[0]]
	for rest := s.chars; len(rest) > 0 && !found; rest = rest[findCharOffset(rest, 1):] {
		found = matchPrefix(rest, char, s.caseSensitive) == findCharOffset(rest, 1)
	}
	if char[0] < utf8.RuneSelf {
		s.present[char[0]], s.absent[char[0]] = found, !found
	}
	return found
}

// buildReplaceStr replaces each search string in turn. Inserted replacements are not searched again.
func buildReplaceStr(c *call) term {
	f, caseSensitive := c.frame, c.evalFlagArg(0)
	text, replacements := newOperand(c.bindTextArg(1)), newOperand(c.bindTextArg(len(c.Args)-1))
	operands := []operand{text, nullableOperand{replacements}}
	var searches []*typedOperand[[]byte]
	for i := 2; i < len(c.Args)-1; i++ {
		searches = append(searches, newOperand(c.bindTextArg(i)))
		operands = append(operands, nullableOperand{searches[i-2]})
	}
	var replace func(dst, s []byte, searches []*typedOperand[[]byte], i int) []byte
	replace = func(dst, s []byte, searches []*typedOperand[[]byte], i int) []byte {
		if len(searches) == 0 {
			return append(dst, s...)
		}
		search := searches[0].Values[i]
		for offset := 0; offset < len(s) && len(search) > 0 && len(dst)-len(f.arena) <= f.maxTextLength; {
			if caseSensitive && utf8.RuneStart(search[0]) {
				skip := bytes.Index(s[offset:], search)
				offset += skip
				if skip < 0 {
					break
				}
			}
			if n := matchPrefix(s[offset:], search, caseSensitive); n > 0 {
				dst = append(replace(dst, s[:offset], searches[1:], i), replacements.Values[i]...)
				s, offset = s[offset+n:], 0
			} else {
				offset += findCharOffset(s[offset:], 1)
			}
		}
		return replace(dst, s, searches[1:], i)
	}
	return newTextTerm(applyMany(f, func(i int) ([]byte, bool) { return f.commitText(replace(f.arena, text.Values[i], searches, i)) }, operands...))
}
