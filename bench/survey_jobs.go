package main

// Survey scripts do not quote $IN and $BODY, because they may be globs.

// newQueryPeer returns a DuckDB peer that runs sql. The input is the view t, in which every column is text.
func newQueryPeer(sql string) peer { return newShapeQueryPeer(textColumnsPlaceholder, sql) }

// newTypedQueryPeer is like newQueryPeer, but the amount column is a decimal.
func newTypedQueryPeer(sql string) peer { return newShapeQueryPeer(typedColumnsPlaceholder, sql) }

func newShapeQueryPeer(columns, sql string) peer {
	return peer{
		name: "DuckDB", hasHeader: true,
		script: `duckdb -c "set asof_loop_join_threshold = 0; create view t as from read_csv('$IN', header = true, auto_detect = false, columns = {` + columns + `}); copy (` + sql + `) to '/dev/stdout'"`,
	}
}

// newBodyPeer returns a peer that runs the program name on $BODY.
func newBodyPeer(name, arguments string) peer {
	return peer{name: name, script: name + " " + arguments + " $BODY"}
}

// newHeaderPeer returns a peer that runs the program name on $IN, and whose output has a header.
func newHeaderPeer(name, arguments string) peer {
	return peer{name: name, script: name + " " + arguments + " $IN", hasHeader: true}
}

func newSortPeer(flags string) peer { return newBodyPeer("sort", `-s -t, -S 4G -T "$WORK" `+flags) }

const (
	secondInputSQL = `read_csv('$WITH', header = true, auto_detect = false, columns = {name: varchar, home: varchar})`
	// normalizeSums rounds column 2 to two decimals, because some peers sum in floating point, and sorts the groups.
	normalizeSums = `tr -d '"\r' | mawk -F, 'NR == 1 { print; next } { printf "%s,%.2f\n", $1, $2 + 0.001 | "sort" }'`
)

// surveyJobs run on every shape.
var surveyJobs = []job{
	{name: "copy", ffkitScript: `ffsrc $IN`, peers: []peer{newBodyPeer("cat", "")}},
	{name: "number", ffkitScript: `ffseq $IN`, peers: []peer{newBodyPeer("mawk", `'{ print NR "," $0 }'`), newBodyPeer("nl", "-ba -w1 -s,")}},
	{name: "reverse", ffkitScript: `ffrev $IN`, peers: []peer{newBodyPeer("tac", "")}},
	{
		name: "sort-text", ffkitScript: `ffsort -k name $IN`, tieColumnName: "name",
		peers: []peer{allowAnyOrder(newQueryPeer("from t order by name")), newSortPeer("-k{name},{name}")},
	},
	{
		name: "sort-number", ffkitScript: `ffsort -k amount $IN`, tieColumnName: "amount",
		peers: []peer{allowAnyOrder(newTypedQueryPeer("from t order by amount")), newSortPeer("-k{amount},{amount}n")},
	},
	{
		name: "partition", ffkitScript: `ffpart --by value -k region --to '{}.csv' $IN`,
		peers: []peer{allowAnyOrder(newBodyPeer("mawk", `-F, '{ print >(${region} ".csv") }'`)), {
			name: "DuckDB", hasHeader: true, isUnordered: true,
			script: `duckdb -c "copy (from read_csv('$IN', header = true, auto_detect = false, columns = {` + textColumnsPlaceholder + `})) to 'parts' (format csv, partition_by region, write_partition_columns)"`,
		}},
	},
	{
		name: "filter", ffkitScript: `ffwhere "amount > 7 and region <> 'north-al'" $IN`,
		peers: []peer{newBodyPeer("tsv-filter", "-d , --gt {amount}:7 --str-ne {region}:north-al"), newTypedQueryPeer("from t where amount > 7 and region <> 'north-al'")},
	},
	{
		name: "columns", ffkitScript: `ffmap --keep amount,name $IN`,
		peers: []peer{newBodyPeer("tsv-select", "-d , -f {amount},{name}"), newQueryPeer("select amount, name from t"), newHeaderPeer("qsv", "select amount,name")},
	},
	{
		name: "compute", ffkitScript: `ffmap -e 'net = amount * 3 - 1' -e 'head = UPPER(SUBSTR(name, 1, 2))' $IN`,
		peers: []peer{newTypedQueryPeer("select *, amount * 3 - 1, upper(substr(name, 1, 2)) from t")},
	},
	{
		name: "top-3", ffkitScript: `ffrank -k amount --top 3 -g region $IN`,
		peers: []peer{newTypedQueryPeer(`with numbered as (select *, row_number() over () as n from t),
			best as (select unnest(max_by(numbered, (amount * 100)::bigint * 4294967296 - n, 3), recursive := true) from numbered group by region)
			select * exclude (n), rank() over (partition by region order by amount desc) as rank from best order by region, rank, n`)},
	},
	newSurveySumJob("sum-few", "region"),
	newSurveySumJob("sum-many", "name"),
	{
		name: "join", ffkitScript: `ffjoin --with "$WITH" -k name $IN`,
		peers: []peer{
			newBodyPeer("tsv-join", `--delimiter , -f "$WITH" -k 1 -d {name} -a 2`),
			allowAnyOrder(newQueryPeer("from t join " + secondInputSQL + " using (name)")),
		},
	},
}

func newSurveySumJob(name, group string) job {
	summarize := newBodyPeer("tsv-summarize", "-d , -g {"+group+"} --sum {amount}")
	summarize.hasHeader = true
	summarize.normalizeScript = "{ echo; cat; } | " + normalizeSums
	return job{
		name: name, ffkitScript: "ffagg -g " + group + " -e 'total = SUM(amount)' $IN", normalizeScript: normalizeSums,
		peers: []peer{newTypedQueryPeer("select " + group + ", sum(amount) from t group by all"), summarize},
	}
}
