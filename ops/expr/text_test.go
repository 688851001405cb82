package expr_test

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// assertMatchesReference compares expression, over a variable s of arbitrary bytes, with reference. It uses
// enough rows for a pattern to build its DFA.
func assertMatchesReference(t *rapid.T, fragments []string, expression string, reference func(string) string) {
	table, expected := "n,encoded\n", []string(nil)
	for _, row := range rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 8), 40, 40).Draw(t, "rows") {
		text := strings.Join(row, "")
		table, expected = table+"1,"+base64.StdEncoding.EncodeToString([]byte(text))+"\n", append(expected, reference(text))
	}
	if actual, err := evaluate(openSource(table), expression, "s = DEC_BASE64(encoded)"); err != nil || !slices.Equal(actual, expected) {
		t.Fatalf("%s of\n%s\ngives %q (%v), expected %q", expression, table, actual, err, expected)
	}
}

func TestCaseConversionChangesOnlyLetters(t *testing.T) {
	fragments := []string{"a", "Z", "é", "É", "@AZ[", "`az{", "!~\x7f0", "MixedCase"}
	rapid.Check(t, func(t *rapid.T) {
		assertMatchesReference(t, fragments, "UPPER(s)", strings.ToUpper)
		assertMatchesReference(t, fragments, "LOWER(s)", strings.ToLower)
	})
}

func TestReplaceStrFindsOnlyWholeCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old := rapid.SampledFrom([]string{"a", "ab", "aa", "é", "\xa9", "\xa9a"}).Draw(t, "old")
		reference := func(s string) (replaced string) {
			for rest := strings.Split(s, ""); len(rest) > 0; {
				if n := len(strings.Split(old, "")); strings.HasPrefix(strings.Join(rest, ""), old) {
					replaced, rest = replaced+"<a>", rest[n:]
				} else {
					replaced, rest = replaced+rest[0], rest[1:]
				}
			}
			return replaced
		}
		encoded := base64.StdEncoding.EncodeToString([]byte(old))
		assertMatchesReference(t, []string{"a", "A", "b", "é", "\xa9"}, fmt.Sprintf("REPLACESTR(1, s, DEC_BASE64('%s'), '<a>')", encoded), reference)
	})
}

func TestPatternFunctionsMatchRegexp(t *testing.T) {
	fragments := []string{"a", "b", "ab", "é", "1", "\xff"}
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.SampledFrom([]string{"a*", "[a-z]+", "a|ab", "^.", ".$", `\d*?`, "(?i)É+b?", `a\b`}).Draw(t, "pattern")
		re, whole := regexp.MustCompile(pattern), regexp.MustCompile("^(?:"+pattern+")$")
		assertMatchesReference(t, fragments, "REG_REPLACE(s, '"+pattern+"', '<>')", func(s string) string { return re.ReplaceAllLiteralString(s, "<>") })
		assertMatchesReference(t, fragments, "REG_EXTRACT(s, '"+pattern+"')", re.FindString)
		assertMatchesReference(t, fragments, "IIF(REG_MATCH(s, '"+pattern+"'), 'true', 'false')", func(s string) string { return fmt.Sprint(whole.MatchString(s)) })
	})
}
