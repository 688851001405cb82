package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/ops"
)

// parseSortArgs parses line as the arguments of a sort command. It returns the result, or the first line of the error.
func parseSortArgs(line string) string {
	var order ops.Order
	s := newSession(Command{Name: "ffsort", DefaultCacheSize: "1M", DefineFlags: func(set *pflag.FlagSet) { DefineOrderFlags(set, &order) }})
	if err := s.parseArgs(strings.Fields(line)); err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return first
	}
	var keys []string
	for _, key := range order.Keys {
		keys = append(keys, key.Column)
	}
	return fmt.Sprintf("keys=%v desc=%v d=%q o=%s %v", keys, order.Descending, s.flags.sourceSchema.Clone().Delimiter, s.flags.output, s.Operands)
}

func assertParsedArgs(t *testing.T, cases map[string]string) {
	t.Helper()
	for line, expected := range cases {
		if actual := parseSortArgs(line); actual != expected {
			t.Errorf("%s\n  actual %s\nexpected %s", line, actual, expected)
		}
	}
}

func TestLongFlagsTakeOneDashOrTwo(t *testing.T) {
	assertParsedArgs(t, map[string]string{
		"-desc in":                  `keys=[] desc=true d="" o= [in]`,
		"in --desc - -key a -key=b": `keys=[a b] desc=true d="" o= [in -]`,
		"-desc=false -output x":     `keys=[] desc=false d="" o=x []`,
		"-delimiter ; -rkid":        `keys=[id] desc=true d=";" o= []`,
		"-r=false -k=a -d= -desc":   `keys=[a] desc=true d="=" o= []`,
		"-dtab -oout.csv":           `keys=[] desc=false d="\t" o=out.csv []`,

		// A value or an operand is never parsed as a flag.
		"-k -desc -output -desc": `keys=[-desc] desc=false d="" o=-desc []`,
		"-ro -desc":              `keys=[] desc=true d="" o=-desc []`,
		"-- -desc":               `keys=[] desc=false d="" o= [-desc]`,
	})
}

func TestMistypedLongFlagIsNotParsedAsShortFlags(t *testing.T) {
	assertParsedArgs(t, map[string]string{
		"-dsc":          "unknown flag -dsc; did you mean --desc?",
		"-out x":        "unknown flag -out; did you mean --output?",
		"--outpt=x":     "unknown flag --outpt; did you mean --output?",
		"-z":            "unknown flag -z",
		"-overwrite in": "unknown flag -overwrite",
		"-output_to x":  "unknown flag -output_to; did you mean --output?",
		"-keys id":      "unknown flag -keys; did you mean --key?",
		"-hasheader":    "unknown flag -hasheader; did you mean --has-header?",
		"-reverse":      "unknown flag -reverse",
	})
}
