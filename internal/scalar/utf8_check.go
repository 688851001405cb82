package scalar

import (
	"fmt"
	"unicode/utf8"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// A UTF8Checker validates the values of one block. It validates the whole block at most once, on first use,
// and validates single values only if that fails. The zero value has no block and validates each value.
type UTF8Checker struct {
	unchecked    *record.Block
	blockIsValid bool
}

// Reset makes b the block whose values are checked.
func (c *UTF8Checker) Reset(b *record.Block) { *c = UTF8Checker{unchecked: b} }

// IsBlockValid reports whether the whole block is known to be valid UTF-8. If not, values must be checked singly.
func (c *UTF8Checker) IsBlockValid() bool {
	if c.unchecked != nil {
		c.blockIsValid, c.unchecked = isSparseValidUTF8(c.unchecked.Data), nil
	}
	return c.blockIsValid
}

// isSparseValidUTF8 reports whether text is valid UTF-8 and mostly ASCII. For denser text, validating only
// the columns in use is cheaper.
func isSparseValidUTF8(text []byte) bool {
	const minBytesPerRun = 64
	for runBudget := len(text)/minBytesPerRun + 1; runBudget >= 0; runBudget-- {
		text = text[ascii.CountLeading(text):]
		if len(text) == 0 {
			return true
		}
		end := 1
		for end < len(text) && text[end] >= utf8.RuneSelf {
			end++
		}
		if !utf8.Valid(text[:end]) {
			return false
		}
		text, runBudget = text[end:], runBudget-end/4
	}
	return false
}

// IsValid reports whether value, which is part of the block, is valid UTF-8.
func (c *UTF8Checker) IsValid(value []byte) bool { return c.blockIsValid || c.validateValue(value) }

func (c *UTF8Checker) validateValue(value []byte) bool { return c.IsBlockValid() || utf8.Valid(value) }

// ExplainInvalidUTF8 returns the cause and hint for a value that is not valid UTF-8.
func ExplainInvalidUTF8(value []byte, column string) (cause, hint string) {
	return fmt.Sprintf("%s in column %q is not valid UTF-8", record.QuoteExcerpt(value), column),
		"name the file's encoding, as in " + option.Encoding.WithValue("windows-1252")
}
