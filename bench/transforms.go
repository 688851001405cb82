package main

import "fmt"

var (
	sumByCustomerJob = newSumByJob("customer", 2)

	joinJob = job{
		name: "join", input: orders, secondInput: &customers, targetRatio: 2.5,
		ffkitScript: `ffjoin --with "$WITH" -k customer "$IN"`,
		peers: []peer{
			allowAnyOrder(newOrdersQueryPeer("varchar", `from t join read_csv('$WITH', header = true, auto_detect = false,
				columns = {customer: varchar, city: varchar, credit: varchar}) using (customer)`)),
			{name: "tsv-join", hasHeader: true, script: `tsv-join -H --delimiter , -f "$WITH" -k customer -a city,credit "$IN"`},
			// joinp is faster than join, and writes the key once. The schema -1 makes every column text.
			{name: "qsv", hasHeader: true, isUnordered: true, script: `qsv joinp -q --cache-schema -1 customer "$IN" customer "$WITH"`},
		},
	}
)

var transformJobs = []job{
	{
		name: "filter", input: orders, targetRatio: 3,
		ffkitScript: `ffwhere "region = 'north' and amount > 5000" "$IN"`,
		peers: []peer{
			newOrdersQueryPeer(decimalType, "from t where region = 'north' and amount > 5000"),
			{name: "tsv-filter", script: `tsv-filter -d , --str-eq 4:north --gt 8:5000 "$BODY"`},
			{name: "Miller", hasHeader: true, script: `mlr --csvlite filter '$region == "north" && $amount > 5000' "$IN"`},
		},
	},
	newSumByJob("region", 3),
	sumByCustomerJob,
	joinJob,
	{
		name: "top-5", input: orders, targetRatio: 8,
		ffkitScript: `ffrank -k amount --top 5 -g region "$IN"`,
		// max_by keeps five records per group, and is faster than a window over all records. Its key is the
		// amount in cents and then the row number, so that the earlier record wins a tie.
		peers: []peer{newOrdersQueryPeer(decimalType, `with numbered as (select *, row_number() over () as n from t),
			best as (select unnest(max_by(numbered, (amount * 100)::bigint * 4294967296 - n, 5), recursive := true)
				from numbered group by region)
			select * exclude (n), rank() over (partition by region order by amount desc) as rank
			from best order by region, rank, n`)},
	},
	{
		name: "compute", input: orders, targetRatio: 3,
		ffkitScript: `ffmap -e 'total = quantity * amount' -e "code = UPPER(SUBSTR(region, 1, 3)) || '-' || customer" "$IN"`,
		peers: []peer{newOrdersQueryPeer(decimalType,
			"select *, quantity::integer * amount as total, upper(substr(region, 1, 3)) || '-' || customer as code from t")},
	},
	newSpillJob("agg-tenth", sumByCustomerJob),
	newSpillJob("join-tenth", joinJob),
}

// newOrdersQueryPeer returns a DuckDB peer that runs query on the view t, in which amount has amountType and the rest is text.
func newOrdersQueryPeer(amountType, query string) peer {
	return peer{
		name: "DuckDB", hasHeader: true,
		script: `duckdb -c "create view t as from ` + formatReadOrders("varchar", "varchar", amountType) + `; copy (` + query + `) to '/dev/stdout'"`,
	}
}

// allowAnyOrder returns p with the order of its output unspecified.
func allowAnyOrder(p peer) peer {
	p.isUnordered = true
	return p
}

// newSumByJob returns a job that sums the amounts by a text column. The peers need not order their groups,
// and two of them sum in floating point, so their output is rounded to two decimals and sorted.
func newSumByJob(group string, goal float64) job {
	peers := []peer{
		newOrdersQueryPeer(decimalType, fmt.Sprintf("select %s, sum(amount) from t group by %[1]s", group)),
		{name: "tsv-summarize", script: `tsv-summarize -H -d , -g ` + group + ` --sum amount "$IN"`},
		{name: "Miller", script: `mlr --csvlite stats1 -a sum -f amount -g ` + group + ` "$IN"`},
	}
	for i, p := range peers {
		peers[i] = peer{name: p.name, script: p.script, normalizeScript: `mawk -F, 'NR > 1 { printf "%s,%.2f\n", $1, $2 }' | sort -t, -k1,1`}
	}
	return job{
		name: "sum-by-" + group, input: orders, targetRatio: goal, peers: peers,
		ffkitScript: `ffagg -g ` + group + ` -e 'total = SUM(amount)' "$IN"`,
	}
}

// newSpillJob compares baseJob with 10% of the cache that it needs against baseJob with the default cache.
// The target is at most three times the elapsed time. baseJob's first peer verifies the output.
func newSpillJob(name string, baseJob job) job {
	verifier := baseJob.peers[0]
	verifier.verifyOnly = true
	return job{
		name: name, input: baseJob.input, secondInput: baseJob.secondInput, targetRatio: 1.0 / 3, targetMemory: maxMemoryOverhead,
		estimateScript: baseJob.ffkitScript + " --estimate",
		ffkitScript:    baseJob.ffkitScript + ` -S "$CACHE" -T "$WORK"`,
		peers:          []peer{{name: "default cache", hasHeader: true, script: baseJob.ffkitScript}, verifier},
	}
}
