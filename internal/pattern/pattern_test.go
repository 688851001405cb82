package pattern

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func drawExpression(t *rapid.T, depth int) string {
	atoms := []string{"a", "b", "k", "é", ".", "(?s:.)", "[^a]", "[a-k]", `\pL`, `\d`, "", "^", "$", `\A`, `\z`, "(?i:k)", "(?i:É)", `\n`, `\x{fffd}`, `[^\x00-\x{10ffff}]`}
	if depth == 0 {
		return rapid.SampledFrom(atoms).Draw(t, "atom")
	}
	templates := []string{"12", "12", "121", "(?:1|2)", "(1|2)", "(?:1)*2", "(?:1)*?2", "(?:1)+", "(1)?2", "(?:1)??2", "(?:1){2,3}", "1", `1\b`}
	return strings.NewReplacer("1", drawExpression(t, depth-1), "2,3", "2,3", "2", drawExpression(t, depth-1)).Replace(rapid.SampledFrom(templates).Draw(t, "form"))
}

func TestPatternMatchesRegexp(t *testing.T) {
	fragments := rapid.SampledFrom([]string{"a", "a", "b", "k", "K", "\u212a", "é", "É", "1", "\n", " ", "\xff", "\xc3"})
	rapid.Check(t, func(t *rapid.T) {
		re := regexp.MustCompile(drawExpression(t, rapid.IntRange(0, 3).Draw(t, "depth")))
		p := New(re)
		p.callCount = warmUpCalls - 1
		for range 30 {
			text := []byte(strings.Join(rapid.SliceOfN(fragments, 0, 8).Draw(t, "text"), ""))
			if actual, expected := p.Match(text), re.Match(text); actual != expected {
				t.Fatalf("%v matches %q: got %v", re, text, actual)
			}
			if actual, expected := p.FindSubmatchIndex(text), re.FindSubmatchIndex(text); !slices.Equal(actual, expected) {
				t.Fatalf("%v in %q: got %v, expected %v", re, text, actual, expected)
			}
			expected := slices.Concat(re.FindAllIndex(text, -1)...)
			if actual, ok := p.FindSpans(text); ok && !slices.Equal(actual, expected) {
				t.Fatalf("all matches of %v in %q: got %v, expected %v", re, text, actual, expected)
			}
		}
	})
}

func TestUnsuitablePatternsFallBackToRegexp(t *testing.T) {
	var randomText []byte
	for r := rand.New(rand.NewPCG(1, 1)); len(randomText) < 4000; {
		randomText = append(randomText, "ab"[r.IntN(2)])
	}
	for _, c := range []struct {
		expression string
		text       []byte
		usesDFA    bool
	}{
		{`[ab]+`, randomText, true},
		{`[ab]*c`, randomText, false},          // every start offset scans to the end
		{`[ab]*a[ab]{40}$`, randomText, false}, // too many states
		{`\ba`, randomText, false},
	} {
		p := New(regexp.MustCompile(c.expression))
		p.callCount = warmUpCalls - 1
		if _, usesDFA := p.FindSpans(c.text); usesDFA != c.usesDFA {
			t.Errorf("%s: used the DFA: %v, expected %v", c.expression, usesDFA, c.usesDFA)
		}
		if actual, expected := p.Match(c.text), p.Regexp.Match(c.text); actual != expected {
			t.Errorf("%s: got %v", c.expression, actual)
		}
	}
}
