package expr_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/record"
)

// assertCaretError asserts that err is a usage error that shows the line of marked, with a caret at its §.
func assertCaretError(t *testing.T, err error, marked, message string) {
	t.Helper()
	before, after, _ := strings.Cut(marked, "§")
	before = before[strings.LastIndex(before, "\n")+1:]
	after, _, _ = strings.Cut(after, "\n")
	expectedSuffix := "\n  " + before + after + "\n  " + strings.Repeat(" ", len([]rune(before))) + "^"
	recordErr, ok := errors.AsType[*record.Error](err)
	if !ok || !recordErr.Usage || !strings.HasSuffix(recordErr.Cause, expectedSuffix) || !strings.Contains(recordErr.Cause+recordErr.Hint, message) {
		t.Errorf("got %v\nexpected %s%s", err, message, expectedSuffix)
	}
}

func removeMarker(text string) string { return strings.Replace(text, "§", "", 1) }

func TestCompileErrorsShowPosition(t *testing.T) {
	for _, c := range [][2]string{
		{"§", "expected a value, found the end"},
		{"'é' || §* 2", `expected a value, found "*"`},
		{"n +\n  1 §2\n + 3", `expected an operator, found "2"`},
		{"(n§", "expected ), found the end"},
		{"IIF(z, 1§", "expected , or ), found the end"},
		{"name = §'Ann", "this quote is never closed"},
		{"§2nd", "a name cannot start with a digit"},
		{"n §== 1", "write ="},
		{"z §&& z", "write AND"},
		{"name = §‘a’", "use straight quotes"},
		{"§$n", "a parameter is $$NAME"},
		{"§:LKP.rates(id)", "fflookup"},
		{"n §? 1", "unexpected '?'"},
		{"name §LIKE 'a%'", "use REG_MATCH"},
		{"CASE §WHEN z THEN 1 END", "DECODE(TRUE"},
		{"n IS §1", "expected NULL"},
		{"1 < n §< 3", "comparisons do not chain"},
		{"§NOT z = 1", "write NOT (a = b), or (NOT a) = b"},
		{"§1e999999999", "a number has more than 1000 digits"},
		{"1 + §nam", `no column "nam"; did you mean "name"?`},
		{`name = §"Walter"`, "a string literal needs single quotes"},
		{"§UPER(name)", `no function "UPER"; did you mean "UPPER"?`},
		{"§$$tenn", `no parameter "tenn"; did you mean "TEN"?`},
		{"§:UDF.quater(n)", `no user-defined function "QUATER"; did you mean "QUARTER"?`},
		{"§half(n)", "HALF is private"},
		{"§quarter(n, 1)", "wrong number of arguments: 2, for QUARTER(x)"},
		{"§SUBSTR(name)", "wrong number of arguments: 1, for SUBSTR(text, start[, length])"},
		{"§SUM(n)", "SUM is an aggregate"},
		{"§TO_DATE(iso) + 1", "expected a number here, and this is a date"},
		{"LAST_DAY(§1)", "expected a date here, and this is a number"},
		{"IIF(§'a', 1)", "expected a condition here, and this is a text"},
		{"IIF(z, §SYSDATE, 1)", "this is a date, and another result is a number"},
		{"n + §'711A1'", `"711A1" is not a number`},
		{"n + §'10K'", `"10K" is not a number`},
		{"n + §'5%'", `"5%" is not a number`},
		{"TO_DATE(§'2023-02-29')", "is not a date"},
		{"TO_INTEGER(n, §z)", "this flag must be a constant"},
		{"TO_DATE(us, §'XX')", "bad date format"},
		{"TO_CHAR(n, §'999.99')", "TO_CHAR takes a format only for a date"},
		{"GET_DATE_PART(iso, §'WW')", `"WW" is not a date part`},
		{"REG_MATCH(name, §'(?=a)')", "no lookaround"},
	} {
		_, err := evaluate(openSource(peopleCSV), removeMarker(c[0]))
		assertCaretError(t, err, c[0], c[1])
	}
	_, err := evaluate(openSource("d,e\n01/02/2024,1\n"), "IS_DATE(d)")
	assertCaretError(t, err, "§IS_DATE(d)", "cannot tell the day from the month")
	_, err = evaluate(openSource(peopleCSV), "totl", "total = 1")
	assertCaretError(t, err, "§totl", `did you mean "total"?`)
	_, err = expr.ParseAssignment("a + b")
	assertCaretError(t, err, "§a + b", "expected a name and = first")

	total, _ := expr.Parse("CUME(n)")
	_, err = expr.Compile(openSource(peopleCSV).table, expr.Spec{Outputs: []expr.Output{{Value: total}}})
	assertCaretError(t, err, "§CUME(n)", "CUME works only in")
	if _, err = evaluate(openSource(peopleCSV), "1", "NAME = 1"); !strings.Contains(fmt.Sprint(err), "has the name of a column") {
		t.Errorf("a variable that is named as a column: %v", err)
	}
}

func TestBadRowsNameTheirLine(t *testing.T) {
	for _, c := range [][2]string{
		{"name + 1", `in:2: "Ann, B" in column "name" is not a number`},
		{"1 / (z - 1)", `in:3: division by zero: the divisor ("z" - 1) is 0`},
		{"MOD(n, z)", "in:2: division by zero"},
		{"IIF(name, 1)", `in:2: "Ann, B" is not a condition`},
		{"POWER(big, 20) * POWER(big, 20)", "in:2: a number has more than 1000 digits"},
		{"POWER(2, 1e18 + z)", "in:2: POWER(2, 1000000000000000000) has no value, or one that is too large"},
		{"SQRT(n)", "in:2: SQRT(-7.50) has no value"},
		{"LOG(z + 1, 5)", "in:2: LOG(1, 5) has no value"},
		{"TO_DECIMAL(1, n)", "in:2: the scale of TO_DECIMAL must be from 0 to 1000"},
		{"TO_DATE(us, 'DD/MM/YYYY')", `in:2: "01/31/2024" in "us" is not a date of the form DD/MM/YYYY`},
		{"SET_DATE_PART(iso, 'MM', 2)", "in:2: there is no date 2024-02-31"},
		{"SET_DATE_PART(iso, 'Q', 2)", "in:2: a quarter cannot be set"},
		{"ADD_TO_DATE(iso, 'YYYY', 8000 * z)", "in:3: the date is outside the years 1 to 9999"},
		{"ADD_TO_DATE(iso, 'NS', big)", "in:2: the amount in ADD_TO_DATE is too large"},
		{"INSTR(name, 'a', 1, z)", "in:2: the occurrence in INSTR must be 1 or more"},
		{"CHR(n)", "in:2: no character has the code -8"},
		{"DEC_BASE64(name)", `in:2: "Ann, B" is not Base64`},
		{"REG_EXTRACT(name, '(a)', 2)", "in:2: the pattern of REG_EXTRACT has no group 2"},
		{"REG_MATCH(name, '(' || id)", "in:2: bad pattern: missing closing )"},
		{"IIF(z, ERROR('no' || CHR(27) || id), 1)", "in:3: no 8"},
		{"ERROR(NULL)", "in:2: no reason given"},
		{"LPAD(name, 1e30)", "in:2: a computed text would be longer than 65536 bytes"},
		{"LPAD('a', 40000) || LPAD('b', 40000)", "in:2: a computed text would be longer"},
		{"REPLACESTR(1, LPAD(id, 60000), ' ', LPAD(id, 60000))", "in:2: a computed text would be longer"},
		{"REG_REPLACE(LPAD(id, 60000), ' ', LPAD(id, 60000))", "in:2: a computed text would be longer"},
		{"REG_REPLACE(LPAD(id, 60000), '.+', '$0$0')", "in:2: a computed text would be longer"},
		{"LPAD(id, 65536, '0')", "in:2: the record would be longer than 65536 bytes"},
	} {
		if _, err := evaluate(openSource(peopleCSV), c[0]); !record.IsBadRow(err) || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%s: got %v, expected the bad row %s", c[0], err, c[1])
		}
	}
}

func TestAbortIsNotRejected(t *testing.T) {
	src := openSource(peopleCSV)
	src.table.Rejects = record.Discard{}
	if _, err := evaluate(src, "IIF(z, ABORT('stop at ' || id), 1)"); fmt.Sprint(err) != "in:3: aborted: stop at 8" {
		t.Errorf("got %v", err)
	}
}

func TestLimits(t *testing.T) {
	nest := func(opening, closing string, n int) string {
		return strings.Repeat(opening, n) + "z" + strings.Repeat(closing, n)
	}
	assertValues(t, peopleCSV, [][2]string{{nest("ABS(", ")", expr.MaxDepth-1), "0|1"}, {nest("", "+z", 2000), "0|2001"}})
	for _, c := range [][2]string{
		{nest("(", ")", 1e6), "nested more than 500 deep"},
		{nest("- ", "", 1e6), "nested more than 500 deep"},
		{nest("", "+z", 1e6), "more than 50000 parts"},
		{nest("(", " BETWEEN 1 AND 2)", 60), "more than 50000 parts"},
		{nest("COALESCE(", ", 1)", 60), "more than 50000 parts"},
		{nest("away(", ")", 60), "more than 50000 parts"},
	} {
		if _, err := evaluate(openSource(peopleCSV), c[0]); !strings.Contains(fmt.Sprint(err), c[1]) || len(err.Error()) > 300 {
			t.Errorf("%.40s: got %.400v, expected %s", c[0], err, c[1])
		}
	}
}

func TestNodeLimitCoversAllOutputs(t *testing.T) {
	text := "f0(x) = x + x\n"
	for i := range 13 {
		text += fmt.Sprintf("f%d(x) = f%d(x) + f%[2]d(x)\n", i+1, i)
	}
	spec := expr.Spec{Functions: new(expr.Library)}
	call, _ := expr.Parse("f13(n)")
	for range 10000 {
		spec.Outputs = append(spec.Outputs, expr.Output{Value: call})
	}
	if err := spec.Functions.Read("f", text); err != nil {
		t.Fatal(err)
	}
	if _, err := expr.Compile(openSource(peopleCSV).table, spec); !strings.Contains(fmt.Sprint(err), "more than 50000 parts") {
		t.Errorf("got %v", err)
	}
}

func TestFunctionFileErrors(t *testing.T) {
	for _, c := range [][2]string{
		{"f(x) = 1 + §f(x)", "lib.ff:1: recursion is not allowed: F calls F"},
		{"f(x) = g(x)\nprivate g(x) = §:UDF.f(x)", "lib.ff:2: recursion is not allowed: F calls G calls F"},
		{"f(x) = 1\n\n§F() = 2", "lib.ff:3: the function F is defined twice"},
		{"§upper(x) = x", "lib.ff:1: UPPER is a built-in function"},
		{"f(x, §X) = x", "lib.ff:1: each argument needs a unique name"},
		{"f(x) = x §g(y) = y", `lib.ff:1: expected an operator, found "g"`},
		{"§1(x) = x", "lib.ff:1: expected the name of a function"},
	} {
		var library expr.Library
		err := library.Read("lib.ff", removeMarker(c[0]))
		if err == nil {
			err = library.CheckRecursion()
		}
		assertCaretError(t, err, c[0], "")
		if !strings.HasPrefix(fmt.Sprint(err), c[1]) {
			t.Errorf("got %v, expected %s", err, c[1])
		}
	}
}

func TestMostSpecificSectionTakesPrecedence(t *testing.T) {
	text := strings.Join([]string{
		"[prod.WF:load.WT:daily.ST:s1]", "$$a=task", "[prod.WF:load.WT:daily]", "$$a=worklet", "[prod.WF:load.ST:s2]", "$$A = x=1 ",
		"[prod.WF:load]", "$$a=prod", "$a=session", "[dev.WF:load]", "$$a=dev", "; a comment", "", "[Global]", "$$a=global", "$b=",
	}, "\r\n")
	for section, expected := range map[string]string{
		"": "global", "other": "global", "PROD.wf:Load": "prod", "[dev.WF:load]": "dev", "prod.WF:load.ST:s22": "prod",
		"load.ST:s2": "x=1", "prod.WF:load.WT:daily.ST:s1": "task", "prod.WF:load.WT:daily.ST:s9": "worklet",
	} {
		actual, run := expr.Params{}, expr.ParseSection(section)
		if err := actual.Read("p", text, run); err != nil || !maps.Equal(actual, expr.Params{"A": expected, "B": ""}) {
			t.Errorf("%q reads %v (%v), expected %s", section, actual, err, expected)
		}
		if run.IsDefinedIn(text) != (expected != "global") {
			t.Errorf("%q: In is %v", section, run.IsDefinedIn(text))
		}
	}
	if err := (expr.Params{}).Read("p", "[Global]\n$$a\n", expr.Section{}); !strings.HasPrefix(fmt.Sprint(err), "p:2: expected $$NAME=VALUE") {
		t.Errorf("got %v", err)
	}
}
