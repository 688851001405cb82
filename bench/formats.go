package main

import (
	"cmp"
	"fmt"
)

var formatJobs = []job{
	{
		name: "fixed-to-csv", input: fixedOrders, targetRatio: 5, targetMemory: maxMemoryOverhead,
		ffkitScript: `ffsrc --widths ` + formatWidthsFlag("") + ` "$IN"`,
		peers:       []peer{newGawkFixedPeer(), newMillerFixedPeer(), newDuckDBFixedPeer()},
	},
	{
		name: "csv-to-fixed", input: orders, targetRatio: 4, targetMemory: maxMemoryOverhead, isPlainLines: true,
		ffkitScript: `ffsrc "$IN" --out-widths ` + formatWidthsFlag(":right") + ` -o out.dat`,
		peers: []peer{{name: "mawk", script: fmt.Sprintf(`mawk -F, '{ printf "%s\n", %s }' "$BODY"`,
			joinColumns("", func(_ int, c column) string { return c.getFormatVerb() }),
			joinColumns(", ", func(i int, _ column) string { return fmt.Sprint("$", i) }))}},
	},
	{
		name: "csv-to-jsonl", input: orders, targetRatio: 3, targetMemory: maxMemoryOverhead, isPlainLines: true,
		ffkitScript: `ffsrc "$IN" --out-format jsonl -o out.jsonl`,
		peers: []peer{{
			name:   "DuckDB",
			script: `duckdb -c "copy (from ` + formatReadOrders("bigint", "integer", decimalType) + `) to '/dev/stdout' (format json)"`,
			// DuckDB writes 12.50 as 12.5 and 12.00 as 12.0. Restoring the zero makes equal values byte-identical.
			normalizeScript: `sed -E 's/("amount":[0-9]+\.[0-9]),/\10,/'`,
		}},
	},
}

// decimalType is DuckDB's exact type for an amount.
const decimalType = "decimal(9,2)"

// formatReadOrders returns the DuckDB expression that reads $IN, with the given types for the numeric
// columns and varchar for the rest. Declaring the columns saves 0.1 s of detection.
func formatReadOrders(idType, quantityType, amountType string) string {
	types := map[string]string{"id": idType, "quantity": quantityType, "amount": amountType}
	columns := joinColumns(", ", func(_ int, c column) string {
		return fmt.Sprintf("%s: '%s'", c.name, cmp.Or(types[c.name], "varchar"))
	})
	return `read_csv('$IN', header = true, auto_detect = false, columns = {` + columns + `})`
}

// formatWidthsFlag returns the value of --widths for the orders, with suffix after each numeric column.
func formatWidthsFlag(suffix string) string {
	return joinColumns(",", func(_ int, c column) string { return fmt.Sprint(c.name, ":", c.width, c.selectByAlignment("", suffix)) })
}

func joinWidths(separator string) string {
	return joinColumns(separator, func(_ int, c column) string { return fmt.Sprint(c.width) })
}

// newGawkFixedPeer trims only the padded side of each field, which is faster than one gsub for both.
func newGawkFixedPeer() peer {
	trim := joinColumns("; ", func(i int, c column) string {
		return fmt.Sprintf(`sub(/%s/, "", $%d)`, c.selectByAlignment(" +$", "^ +"), i)
	})
	return peer{name: "gawk", script: `gawk -b -v OFS=, -v FIELDWIDTHS='` + joinWidths(" ") + `' '{ ` + trim + `; print }' "$IN"`}
}

// newMillerFixedPeer uses Miller's fixed-width reader, which trims fields, with type inference disabled.
func newMillerFixedPeer() peer {
	return peer{
		name: "Miller", hasHeader: true,
		script: `mlr -S --ipprint --implicit-csv-header --fixed widths:` + joinWidths(",") + ` --ocsv cat "$IN"`,
	}
}

func newDuckDBFixedPeer() peer {
	start := 1
	fields := joinColumns(", ", func(_ int, c column) string {
		field := fmt.Sprintf("%s(substr(line, %d, %d)) as %s", c.selectByAlignment("rtrim", "ltrim"), start, c.width, c.name)
		start += c.width
		return field
	})
	const lines = `read_csv('$IN', columns = {line: varchar}, header = false, auto_detect = false, quote = '', escape = '')`
	return peer{name: "DuckDB", hasHeader: true, script: `duckdb -c "copy (select ` + fields + ` from ` + lines + `) to '/dev/stdout'"`}
}
