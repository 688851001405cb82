package expr_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/record"
)

func isSameTree(a, b *expr.Node) bool {
	return a.Op == b.Op && a.Text == b.Text && slices.EqualFunc(a.Args, b.Args, isSameTree)
}

// assertEvaluatesSafely asserts that text produces values or a record.Error, and that its tree round-trips through String.
func assertEvaluatesSafely(t rapid.TB, text string) {
	tree, err := expr.Parse(text)
	if err != nil {
		return
	}
	// The canonical text has more parentheses, which count toward the limits.
	if reparsed, err := expr.Parse(tree.String()); len(text) < expr.MaxDepth/2 && (err != nil || !isSameTree(tree, reparsed)) {
		t.Fatalf("%q is written as %q, which gives %v (%v)", text, tree, reparsed, err)
	}
	for _, run := range [][]string{{text, "v = name"}, {"v", "v = " + text}} {
		src := openSource(peopleCSV)
		src.table.Rejects = record.Discard{}
		_, err := evaluate(src, run[0], run[1])
		if _, isRecordError := errors.AsType[*record.Error](err); err != nil && !isRecordError {
			t.Fatalf("%q: %v", text, err)
		}
	}
}

// FuzzExpression parses, compiles and runs: go test ./ops/expr -fuzz Expression
func FuzzExpression(f *testing.F) {
	for _, family := range expr.Families() {
		for _, function := range family.Functions {
			f.Add(function.Example)
		}
	}
	f.Add(`IIF(v IS NULL OR "n" NOT BETWEEN -1e3 AND $$ten, :UDF.away(big) % z, name || us) IN (iso, none)`)
	f.Fuzz(func(t *testing.T, text string) { assertEvaluatesSafely(t, text) })
}

// FuzzParams checks that the values of a parameter file round-trip through a file without sections.
func FuzzParams(f *testing.F) {
	f.Add("$$a=1\n[Global]\n; note\n$b = x=y\r\n[f.WF:w.WT:l.ST:t]\n$$A=2\n[other]\nc=3", "f.WF:w.ST:l.t")
	f.Fuzz(func(t *testing.T, text, section string) {
		run, params, reparsed := expr.ParseSection(section), expr.Params{}, expr.Params{}
		if err := params.Read("p", text, run); err != nil {
			if recordErr, ok := errors.AsType[*record.Error](err); !ok || recordErr.Line < 1 || recordErr.Line > int64(1+strings.Count(text, "\n")) {
				t.Fatalf("%v names no line of the file", err)
			}
			return
		}
		var written strings.Builder
		for name, value := range params {
			written.WriteString("$$" + name + "=" + value + "\n")
		}
		if err := reparsed.Read("p", written.String(), run); err != nil || !maps.Equal(reparsed, params) {
			t.Fatalf("%q is read back as %q (%v)", params, reparsed, err)
		}
	})
}

// FuzzFunctions checks that any function file and any call produce values or a record.Error.
func FuzzFunctions(f *testing.F) {
	f.Add("private half(x) = x / 2\nnet(a, b) =\n  half(a) + CUME(b) -- note\nloop() = 1", ":UDF.net(n, id) || loop()")
	f.Fuzz(func(t *testing.T, text, call string) {
		library := new(expr.Library)
		err := library.Read("f", text)
		if err == nil {
			err = library.CheckRecursion()
		}
		if tree, parseErr := expr.Parse(call); err == nil && parseErr == nil {
			m := ops.Map{Functions: library, MaxValue: 1 << 16, Assignments: []expr.Assignment{{Name: "result", Value: tree}}}
			_, err = m.Run(t.Context(), openSource(peopleCSV), new(lastColumnSink))
		}
		if _, isRecordError := errors.AsType[*record.Error](err); err != nil && !isRecordError {
			t.Fatalf("%v is a %T", err, err)
		}
	})
}

var leafGenerator = rapid.SampledFrom([]string{
	"id", "name", "n", "z", "iso", "us", "none", "big", "v", "NULL", "TRUE", "SYSDATE", "0", "1", "-2", "2.5", "1e30",
	"''", "'a'", "'MM'", "'1'", "'2024-01-31'", "$$ten", "$$none", "$$since", "ERROR('x')",
})

// drawUntypedExpression returns a call or an operation with arguments of arbitrary types.
func drawUntypedExpression(t *rapid.T, depth int) string {
	if depth == 0 {
		return leafGenerator.Draw(t, "leaf")
	}
	drawOperand := func() string { return drawUntypedExpression(t, rapid.IntRange(0, depth-1).Draw(t, "depth")) }
	family := rapid.IntRange(0, 4).Draw(t, "family")
	if family == 4 {
		return "(" + drawOperand() + rapid.SampledFrom([]string{"+", "/", "||", "=", "<", " AND ", " OR "}).Draw(t, "sign") + drawOperand() + ")"
	}
	f := rapid.SampledFrom(expr.Families()[family].Functions).Draw(t, "function")
	required, _, _ := strings.Cut(f.Params, "[")
	var args []string
	for range rapid.IntRange(len(strings.Fields(required)), len(strings.Fields(f.Params))).Draw(t, "arguments") {
		args = append(args, drawOperand())
	}
	return f.Name + "(" + strings.Join(args, ", ") + ")"
}

func TestUntypedExpressionsProduceValuesOrErrors(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			assertEvaluatesSafely(t, drawUntypedExpression(t, 3))
		}
	})
}
