// Package lazyregexp compiles regular expressions on first use. Every command is one binary, so an
// expression that is compiled during initialization would slow the start of them all.
package lazyregexp

import (
	"regexp"
	"sync"
)

// New returns a function that compiles pattern once. It panics if pattern is invalid.
func New(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
