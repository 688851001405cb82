package expr

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/ffkit/ffkit/internal/pattern"
	"github.com/ffkit/ffkit/record"
)

// newPatternCompiler returns a function that compiles a pattern between the anchors prefix and suffix.
func newPatternCompiler(prefix, suffix string) func(string) (*pattern.Pattern, error) {
	return func(text string) (*pattern.Pattern, error) {
		_, err := regexp.Compile(text)
		// An unterminated \Q would quote the closing parenthesis, so the second attempt adds \E.
		for _, end := range []string{")", `\E)`} {
			if err == nil {
				if p, err := regexp.Compile(prefix + "(?:" + text + end + suffix); err == nil {
					return pattern.New(p), nil
				}
			}
		}
		cause := "it is too deeply nested"
		if err != nil {
			cause = strings.TrimPrefix(err.Error(), "error parsing regexp: ")
		}
		return nil, &record.Error{Cause: "bad pattern: " + sanitizeMessage([]byte(cause)), Hint: "patterns are RE2's, which has no lookaround and no backreference"}
	}
}

func buildRegMatch(c *call) term {
	text := newOperand(c.bindTextArg(0))
	patterns, getPattern := bindCompiledArg(c, 1, newPatternCompiler(`\A`, `\z`))
	return newBoolTerm(applyMany(c.frame, func(i int) (bool, bool) {
		p, ok := getPattern(i)
		return ok && p.Match(text.Values[i]), ok
	}, text, patterns))
}

func buildRegExtract(c *call) term {
	text, group, start := newOperand(c.bindTextArg(0)), newOperand(c.bindIntArg(2, 1)), ""
	if c.evalFlagArg(3) {
		start = `\A`
	}
	patterns, getPattern := bindCompiledArg(c, 1, newPatternCompiler(start, ""))
	return newTextTerm(applyMany(c.frame, func(i int) ([]byte, bool) {
		p, ok := getPattern(i)
		if !ok {
			return nil, false
		}
		n := group.Values[i]
		if !c.hasArg(2) {
			n = min(n, p.NumSubexp())
		}
		if n < 0 || n > p.NumSubexp() {
			return nil, c.failRowWith("the pattern of REG_EXTRACT has no group "+strconv.Itoa(n), "")
		}
		if match := p.FindSubmatchIndex(text.Values[i]); match != nil && match[2*n] >= 0 {
			return text.Values[i][match[2*n]:match[2*n+1]], true
		}
		return nil, false
	}, text, patterns, group))
}

func buildRegReplace(c *call) term {
	f, text, replacements, maxCount := c.frame, newOperand(c.bindTextArg(0)), newOperand(c.bindTextArg(2)), newOperand(c.bindIntArg(3, 0))
	patterns, getPattern := bindCompiledArg(c, 1, newPatternCompiler("", ""))
	// Only a constant replacement may reference groups. One that comes from the data is literal.
	expandsGroups := c.bindArg(2).kind == textKind && c.bindArg(2).constant
	return newTextTerm(applyMany(f, func(i int) ([]byte, bool) {
		p, ok := getPattern(i)
		if !ok {
			return nil, false
		}
		s, dst, copied := text.Values[i], f.arena, 0
		if maxCount.Values[i] <= 0 && (!expandsGroups || !bytes.ContainsAny(replacements.Values[i], `$\`)) {
			if spans, ok := p.FindSpans(s); ok {
				for ; len(spans) > 0 && len(dst)-len(f.arena) <= f.maxTextLength; spans = spans[2:] {
					dst, copied = append(append(dst, s[copied:spans[0]]...), replacements.Values[i]...), spans[1]
				}
				return f.commitText(append(dst, s[copied:]...))
			}
			// Unlike FindAllSubmatchIndex, ReplaceAllFunc allocates no list of matches.
			added := 0
			s = p.ReplaceAllFunc(s, func([]byte) []byte {
				added += len(replacements.Values[i])
				return selectIf(added <= f.maxTextLength, replacements.Values[i], nil)
			})
			if !f.checkCapacity(max(added, len(s))) {
				return nil, false
			}
			return f.commitText(append(dst, s...))
		}
		for _, match := range p.FindAllSubmatchIndex(s, selectIf(maxCount.Values[i] > 0, maxCount.Values[i], -1)) {
			dst, copied = append(dst, s[copied:match[0]]...), match[1]
			for rest := replacements.Values[i]; len(rest) > 0 && len(dst)-len(f.arena) <= f.maxTextLength; rest = rest[1:] {
				if expandsGroups && len(rest) > 1 && (rest[0] == '$' || rest[0] == '\\') && int(rest[1]-'0') <= min(p.NumSubexp(), 9) {
					group := match[2*(rest[1]-'0'):]
					dst, rest = append(dst, s[max(group[0], 0):max(group[1], 0)]...), rest[1:]
				} else if expandsGroups && bytes.HasPrefix(rest, []byte(`\$`)) {
					dst, rest = append(dst, '$'), rest[1:]
				} else {
					dst = append(dst, rest[0])
				}
			}
		}
		return f.commitText(append(dst, s[copied:]...))
	}, text, patterns, nullableOperand{replacements}, maxCount))
}
