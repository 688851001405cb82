package expr_test

import (
	"testing"

	"github.com/ffkit/ffkit/ops/expr"
)

// Stored totals contain these strings. If one changes, the state files that users already have no longer match.
func TestNodeStringIsStable(t *testing.T) {
	for _, c := range []struct{ expression, expected string }{
		{"007.50", "007.50"},
		{".5E+3", ".5E+3"},
		{"'it''s'", "'it''s'"},
		{"''", "''"},
		{"Amount", `"Amount"`},
		{`"Net ""Pay"""`, `"Net ""Pay"""`},
		{`lookup."end date"`, `"lookup.end date"`},
		{"$$Rate", "$$Rate"},
		{"true", "TRUE"},
		{"False", "FALSE"},
		{"null", "NULL"},
		{"sysdate()", "SYSDATE"},
		{"f()", "F()"},
		{"substr(a,1 , 2)", `SUBSTR("a", 1, 2)`},
		{":udf.net(a, 2)", `:UDF.NET("a", 2)`},
		{"-a", `(- "a")`},
		{"+1", "(+ 1)"},
		{"not a", `(NOT "a")`},
		{"((a)) -- comment", `"a"`},
		{"a+b*c-d", `(("a" + ("b" * "c")) - "d")`},
		{"a/2%3||'x'", `((("a" / 2) % 3) || 'x')`},
		{"a<1 or a<=2 and a>3", `(("a" < 1) OR (("a" <= 2) AND ("a" > 3)))`},
		{"a>=1=b", `(("a" >= 1) = "b")`},
		{"a<>1", `("a" != 1)`},
		{"a^=1", `("a" != 1)`},
		{"a != 1", `("a" != 1)`},
		{"a is null", `ISNULL("a")`},
		{"a is not null", `(NOT ISNULL("a"))`},
		{"a between 1 and 2", `(("a" >= 1) AND ("a" <= 2))`},
		{"a not in (1, 'x')", `(NOT IN("a", 1, 'x'))`},
		{"count(*)", "COUNT(TRUE)"},
		{"count(*, a > 1)", `COUNT(TRUE, ("a" > 1))`},
		{"count(distinct a)", `COUNT_DISTINCT("a")`},
		{"sum(qty * price)", `SUM(("qty" * "price"))`},
	} {
		node, err := expr.Parse(c.expression)
		if err != nil {
			t.Errorf("Parse(%q): %v", c.expression, err)
		} else if actual := node.String(); actual != c.expected {
			t.Errorf("Parse(%q).String() = %s, expected %s", c.expression, actual, c.expected)
		}
	}
}
