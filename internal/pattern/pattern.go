// Package pattern matches regular expressions against many short texts. It returns the same results as
// package regexp from a lazily built DFA, which is about 10 times as fast.
package pattern

import (
	"regexp"
	"unicode/utf8"
)

// A Pattern is a compiled regular expression. It is not safe for concurrent use.
type Pattern struct {
	*regexp.Regexp
	dfa       *dfa // nil before warmUpCalls calls, and if the expression is unsuitable for a DFA
	callCount int
	spans     []int
}

const (
	// warmUpCalls is the number of calls before the DFA is built, since a pattern may be used only once.
	warmUpCalls = 16
	// maxSpansTextLength limits the text length for FindSpans, and so the size of its result.
	maxSpansTextLength = 64 << 10
)

// New wraps re, which must have been compiled by [regexp.Compile].
func New(re *regexp.Regexp) *Pattern { return &Pattern{Regexp: re} }

// prepareDFA resets the DFA's scan budget for text. It returns false if the DFA cannot be used.
func (p *Pattern) prepareDFA(text []byte) bool {
	p.callCount++
	if p.callCount == warmUpCalls {
		p.dfa = newDFA(p.String())
	}
	if p.dfa != nil && p.dfa.overflowed {
		p.dfa = nil
	}
	if p.dfa == nil || len(text) == 0 {
		return false
	}
	p.dfa.scanBudget = 8*len(text) + 256
	return true
}

// Match reports whether text contains a match.
func (p *Pattern) Match(text []byte) bool {
	if p.prepareDFA(text) {
		if start, _ := p.dfa.findMatch(text, 0); p.dfa.isResultValid() {
			return start >= 0
		}
	}
	return p.Regexp.Match(text)
}

// FindSubmatchIndex is like [regexp.Regexp.FindSubmatchIndex], but its result is valid only until the next call.
func (p *Pattern) FindSubmatchIndex(text []byte) []int {
	if p.prepareDFA(text) {
		switch start, end := p.dfa.findMatch(text, 0); {
		case !p.dfa.isResultValid():
		case start < 0:
			return nil
		case p.NumSubexp() == 0:
			p.spans = append(p.spans[:0], start, end)
			return p.spans
		}
	}
	return p.Regexp.FindSubmatchIndex(text)
}

// FindSpans returns the start and end offsets of every match, valid until the next call. If ok is false,
// the DFA does not apply and the caller must use package regexp.
func (p *Pattern) FindSpans(text []byte) (spans []int, ok bool) {
	if len(text) > maxSpansTextLength || !p.prepareDFA(text) {
		return nil, false
	}
	p.spans = p.spans[:0]
	for offset, previousEnd := 0, -1; offset <= len(text); {
		start, end := p.dfa.findMatch(text, offset)
		if start < 0 {
			break
		}
		if end > previousEnd { // skip an empty match that is adjacent to the previous match
			p.spans = append(p.spans, start, end)
		}
		offset, previousEnd = end, end
		if start == end {
			_, size := utf8.DecodeRune(text[end:])
			offset += max(size, 1)
		}
	}
	return p.spans, p.dfa.isResultValid()
}
