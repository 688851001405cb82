// Package seeded makes property tests deterministic by fixing their seed.
//
// To search for new failures, pass another seed (0 selects a random one) and more checks:
//
//	go test ./record -rapid.seed=0 -rapid.checks=20000
package seeded

import (
	"flag"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

// Main runs a package's tests from its TestMain. Command-line flags override the defaults that it sets.
func Main(m *testing.M) {
	// The seed reproduces a failure, so no fail file is written to the source tree.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				panic(err)
			}
		}
	}
	m.Run()
}

// NewRand returns a generator for data that is too large to draw value by value. Its seed is drawn from t.
func NewRand(t *rapid.T) *rand.Rand {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "bulk seed"), 0))
}
