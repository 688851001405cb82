package expr_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/record"
)

func TestFunctionExamples(t *testing.T) {
	for _, family := range expr.Families() {
		for _, f := range family.Functions {
			actual, err := evaluate(openSource("x,y\n1,1\n"), f.Example)
			if family.Title == "Aggregates" {
				actual, err = runAggregate(openSource("x,y\n1,1\n2,1\n2,1\n,1\n5,1\n"), f.Example)
			}
			if err != nil || !slices.Equal(actual, []string{f.ExampleResult}) {
				t.Errorf("%s: %s gives %q (%v), expected %q", f.Name, f.Example, actual, err, f.ExampleResult)
			}
		}
	}
}

func runAggregate(src *blockSource, expression string) ([]string, error) {
	a, err := expr.ParseAssignment("result = " + expression)
	if err != nil {
		return nil, err
	}
	var out lastColumnSink
	_, err = ops.Aggregate{CacheSize: 4 << 20, Outputs: []expr.Assignment{a}}.Run(context.Background(), src, &out)
	return out.values, err
}

func TestOperators(t *testing.T) {
	assertValues(t, peopleCSV, [][2]string{
		{"1 + 2 * 3 - -N % 2", "5.50|8"},
		{"2 + 3 || 4 * 2", "58|58"},
		{"z < 1 = TRUE", "1|0"},
		{"z or z and not z -- a comment\n // another", "0|1"},
		{"z <> 1 AND z != 1 AND z ^= 1", "1|0"},
		{`'it''s' = $$word AND "ID" = 8`, "0|1"},
		{"n / 4", "-1.875|0.75"},
		{"1 / n", "-0.133333333333|0.333333333333"},
		{"big + 0.01", "99999999999999999999999999999999999999.01|1.01"},
		{"big * big - (big + 1) * (big - 1)", "1|1"},
		{"none + 1", "|"},
		{"none = none", "|"},
		{"none || id || NULL", "007|8"},
		{"ISNULL(none || NULL)", "1|1"},
		{"none AND z", "0|"},
		{"none OR z", "|1"},
		{"NOT none", "|"},
		{"z != 0 AND n / z > 1", "0|1"},
		{"none IS NULL AND id IS NOT NULL", "1|1"},
		{"n NOT BETWEEN -8 AND 0", "0|1"},
		{"id NOT IN (7, 9)", "0|1"},
		{"id = 7", "1|0"},
		{"id = '7'", "0|0"},
		{"id < big", "1|0"},
		{"id < $$ten", "1|1"},
		{"name > TO_CHAR(id)", "1|1"},
		{"$$none = ''", "1|1"},
		{"us > '02/01/2024'", "0|1"},
		{"us >= $$since", "0|1"},
		{"us = iso", "1|0"},
		{"us = '2024-01-31'", "1|0"},
		{"iso = '2024-02-29T13:05'", "0|1"},
		{"'2024-01-31 00:00:00' != iso", "0|1"},
		{"IN(iso, 'open', '2024-01-31 00:00')", "1|0"},
		{"quarter(n) || :udf.AWAY(n)", "-1.8757.50|0.753"},
		{"second(1 / 0, id)", "007|8"},
	})
}

func TestConditionalFunctions(t *testing.T) {
	assertValues(t, peopleCSV, [][2]string{
		{"IIF(none = 1, 'a', 'b')", "b|b"},
		{"IIF(z, n + 0)", "0|3"},
		{"ISNULL(IIF(z, 'a'))", "0|0"},
		{"ISNULL(IIF(z, TO_DATE(iso)))", "1|0"},
		{"IIF(z = 0, id, n / z)", "007|3"},
		{"IIF(z < 2, id, ABORT('never'))", "007|8"},
		{"DECODE(TRUE, z = 1, 'a', none, 'b', 'c')", "c|a"},
		{"DECODE(none, 1, 'a', NULL, 'null', 'c')", "null|null"},
		{"DECODE(id, 7.0, 'a', 7, 'b')", "a|"},
		{"DECODE(z, 0, 'a', '1', 'b')", "a|b"},
		{"CHOOSE(z, 'a')", "|a"},
		{"COALESCE(none, NULL, id, 1 / 0)", "007|8"},
		{"IN(n, -7.5, 4)", "1|0"},
		{"IN(name, 'ANN, B', 0)", "1|0"},
		{"IN(name, 'ANN, B', 1)", "0|0"},
		{"IN(name, $$word, 'ANN, B', 0)", "1|0"},
		{"IN(z, id, n, 0)", "1|0"},
		{"IN(none, 1)", "|"},
		{"INDEXOF(z, 5, 1)", "0|2"},
		{"GREATEST(id, n)", "007|8"},
		{"GREATEST(name, 'B', 0)", "B|café"},
		{"LEAST(n, NULL)", "|"},
		{"IS_NUMBER(id) || IS_NUMBER(name) || IS_NUMBER(none)", "10|10"},
		{"IS_NUMBER('10K') || IS_NUMBER('12 kg') || IS_NUMBER('5%') || IS_NUMBER('') || IS_NUMBER(' -1e5 ')", "00001|00001"},
		{"IS_DATE(TO_DATE(us), 'MM/DD/YYYY') || IS_DATE(us) || IS_DATE(us, 'DD/MM/YYYY')", "110|111"},
		{"IS_SPACES(none) || IS_SPACES('') || IS_SPACES(name)", "100|100"},
	})
}

func TestTextFunctions(t *testing.T) {
	assertValues(t, peopleCSV, [][2]string{
		{"UPPER(name) || LENGTH(name) || REVERSE(name)", "ANN, B6B ,nnA|CAFÉ4éfac"},
		{"INITCAP('o''neil éA 3RD')", "O'Neil Éa 3rd|O'Neil Éa 3rd"},
		{"SUBSTR(name, 0, 2) || SUBSTR(name, -1) || SUBSTR(name, 99) || SUBSTR(name, 2, -1)", "AnB|caé"},
		{"SUBSTR('añejo', 2 + z, 2)", "ñe|ej"},
		{"INSTR(name, 'n', -1, 2) || INSTR(name, 'n', 0, 2) || INSTR(name, '')", "230|000"},
		{"INSTR('ñañaña', 'ña', 2 + z * -5)", "3|3"},
		{"RTRIM(name, DEC_BASE64('6A=='))", "Ann, B|café"},
		{"RTRIM(name, 'é')", "Ann, B|caf"},
		{"TRIM('éèaé' || id, 'é07')", "èa|èaé8"},
		{"LTRIM(id, NULL)", "|"},
		{"LPAD(name, 3) || RPAD(id, 6, 'xé')", "Ann007xéx|caf8xéxéx"},
		{"LPAD(id, 4, '') || LPAD(none, 3) || LPAD(id, -1)", "007|8"},
		{"REPLACECHR(0, name, 'AN', '_x')", "___, B|c_fé"},
		{"REPLACECHR(1, name, 'AN', NULL)", "nn, B|café"},
		{"REPLACESTR(0, name, 'n', 'b', 'ab')", "Aabab, ab|café"},
		{"REG_MATCH(name, 'caf.|Ann')", "0|1"},
		{`REG_MATCH(name, '\QAnn, B')`, "1|0"},
		{"REG_EXTRACT(name, 'n+') || REG_EXTRACT(name, '(a)', 1, TRUE)", "nn|"},
		{"REG_REPLACE(name, '[an]', '-')", "A--, B|c-fé"},
		{`REG_REPLACE(name, '([an])', '\$$1', 1)`, "A$nn, B|c$afé"},
		{"REG_REPLACE(id, '(0)', '$1' || z)", "$10$107|8"},
		{"ASCII(SUBSTR(name, -1)) || CHR(8364)", "66€|233€"},
		{"id || CHR(10) || '\" '", "007\n\" |8\n\" "},
	})
}

func TestNumberFunctions(t *testing.T) {
	assertValues(t, peopleCSV, [][2]string{
		{"ROUND(n) || TRUNC(n) || TO_INTEGER(n) || TO_INTEGER(n, TRUE)", "-8-7-8-7|3333"},
		{"ROUND(big, -1e30) || ROUND(n, 1e30)", "0-7.50|03"},
		{"TO_DECIMAL(n, 3)", "-7.500|3.000"},
		{"TO_DECIMAL('1,5') + TO_DECIMAL('12-') + TO_DECIMAL('1,000')", "989.5|989.5"},
		{"TO_DECIMAL(SUBSTR(id, 9))", "|"},
		{"MOD(n, -2)", "-1.50|1"},
		{"POWER(2, n * z) + POWER(2, -1)", "1.5|8.5"},
		{"POWER(-1, 1e30 + z)", "1|-1"},
		{"POWER(1, 1e18)", "1|1"},
		{"-0.0 * n", "0.000|0.0"},
	})
}

func TestDateFunctions(t *testing.T) {
	assertValues(t, peopleCSV, [][2]string{
		{"TO_CHAR(us, 'YYYY-MM-DD D DY DDD J Q')", "2024-01-31 4 WED 031 2460341 1|2024-02-03 7 SAT 034 2460344 1"},
		{"TO_CHAR(iso, 'HH:MI AM HH24')", "12:00 AM 00|01:05 PM 13"},
		{"TO_DATE((49 + z) || '0131', 'RRMMDD')", "2049-01-31|1950-01-31"},
		{"TO_DATE(us, 'MM-DD-YYYY')", "2024-01-31|2024-02-03"},
		{"TO_DATE(LTRIM(RTRIM(us)))", "2024-01-31|2024-02-03"},
		{"TRUNC(iso)", "2024-01-31|2024-02-29"},
		{"ROUND(iso, 'MM') || ' ' || ROUND(iso)", "2024-02-01 2024-01-31|2024-03-01 2024-03-01"},
		{"ADD_TO_DATE(iso, 'YYYY', 1)", "2025-01-31|2025-02-28 13:05:00"},
		{"ADD_TO_DATE(us, IIF(z, 'HH', 'MS'), -1)", "2024-01-30 23:59:59.999|2024-02-02 23:00:00"},
		{"DATE_DIFF('2023-12-31', us, 'MM')", "-1|-1.103448275862"},
		{"GET_DATE_PART(iso, 'Q') || GET_DATE_PART(iso, 'MI')", "10|15"},
		{"MAKE_DATE_TIME(2024, 2, none)", "|"},
		{"SYSDATE", "2024-05-06 07:08:09|2024-05-06 07:08:09"},
	})
}

func TestRunningTotalCountsEachRowOnce(t *testing.T) {
	assertValues(t, "x,y\n,0\n1,1\n2,0\n-9,1\n,1\n9,1\n", [][2]string{
		{"CUME(x)", "|1|3|-6|-6|3"},
		{"CUME(x, y = 1)", "|1|1|-8|-8|1"},
		{"IIF(y = 0, CUME(x), 0)", "|0|2|0|0|0"},
		{"CUME(x) BETWEEN 2 AND 3", "|0|1|0|0|1"},
		{"DECODE(CUME(x), 0 + 1, 'a', 1 + 2, 'b', 'c')", "c|a|b|c|c|b"},
		{"away(CUME(x))", "|1|3|6|6|3"},
		{"away(CUME(x)) - CUME(x)", "|0|0|12|12|0"},
	})
}

func TestVariables(t *testing.T) {
	const table = "k,x\na,1\na,\nb,0\nb,04\n"
	for _, c := range []struct{ variables, expected string }{
		{"v = v + 1", "1|2|3|4"},
		{"v = v || k", "a|aa|aab|aabb"},
		{"v = p; p = k", "|a|a|b"},
		{"p = k; v = p", "a|a|b|b"},
		{"v = IIF(k = p, v + 1, 1); p = k", "1|2|1|2"},
		{"v = IIF(ISNULL(x), v, x)", "1|1|0|04"},
		{"v = w; w = u; u = UPPER(k) || x", "||A1|A"},
		{"v = v + COALESCE(4 / x, 0)", "4|4|5"},
		{"v = v + 1; w = IIF(x = 0, ERROR('zero'), 1)", "1|2|3"},
		{"v = v || IIF(x = 0, LPAD(k, 65533), k)", "a|aa|aab"},
	} {
		src := openSource(table)
		src.table.Rejects = record.Discard{}
		values, err := evaluate(src, "v", strings.Split(c.variables, ";")...)
		if actual := strings.Join(values, "|"); err != nil || actual != c.expected {
			t.Errorf("%s gives %.80q (%v), expected %q", c.variables, actual, err, c.expected)
		}
	}
}

func TestDecimalCommas(t *testing.T) {
	assertValues(t, "qty;price\n1;0,75\n3;1.500\n", [][2]string{
		{"qty * 1.125", "1,125|3,375"},
		{"price * 1.5", "1,125|2250,0"},
		{"TO_DECIMAL(LTRIM(RTRIM(price)))", "0,75|1500"},
		{"TO_DECIMAL(TO_CHAR(qty * 1.125)) * 8", "9,000|27,000"},
		{"TO_DECIMAL(TO_CHAR(1.125)) + price", "1,875|1501,125"},
	})
	assertValues(t, "qty;price\n1;0.75\n", [][2]string{{"qty * 1.125", "1.125"}})
	assertValues(t, "qty,price\n1,\"0,75\"\n", [][2]string{{"price * 1.5", "1.125"}})
}
