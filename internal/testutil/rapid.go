package testutil

import (
	"strings"

	"pgregory.net/rapid"
)

// DrawChoice draws one of choices.
func DrawChoice[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

// GenerateConcatenation returns a generator of strings that concatenate up to maxCount of fragments.
func GenerateConcatenation(maxCount int, fragments ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(fragments), 0, maxCount), func(s []string) string { return strings.Join(s, "") })
}
