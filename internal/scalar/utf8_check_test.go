package scalar

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/record"
)

func TestUTF8CheckerAgreesWithTheStandardLibrary(t *testing.T) {
	fragment := rapid.SampledFrom([]string{"a", "12345678", strings.Repeat("x", 61), strings.Repeat("y", 700), "é", "€", "😀", "\xa3", "\xe2\x82"})
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.SliceOfN(fragment, 0, 8), 1, 6).Draw(t, "values")
		var block record.Block
		for _, fragments := range values {
			block.Append([]byte(strings.Join(fragments, "") + "\n"))
		}
		var checker UTF8Checker
		checker.Reset(&block)
		for i := range block.Len() {
			if actual, expected := checker.IsValid(block.Record(i)), utf8.Valid(block.Record(i)); actual != expected {
				t.Fatalf("IsValid(%q) = %t, expected %t", block.Record(i), actual, expected)
			}
		}
	})
}
