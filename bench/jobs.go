package main

import (
	"slices"
	"time"
)

// A job is one benchmark. Its commands are shell scripts that write to standard output or to files in the
// working directory. $IN is the input, and $BODY is the input without its header, for peers that
// cannot skip one.
type job struct {
	name        string
	input       dataset
	secondInput *dataset // a second input, named by $WITH
	targetRatio float64  // the target for the fastest peer's time divided by ffkit's
	ffkitScript string
	peers       []peer
	// tieColumn is the 1-based sort key column, for peers whose sort is not stable.
	tieColumn    int
	isPlainLines bool  // the output is not CSV and has no header
	targetMemory int64 // the target for ffkit's peak memory, in bytes beyond any $CACHE; 0 if none
	// estimateScript prints the cache size at which ffkit would not spill. $CACHE is 10% of that.
	estimateScript  string
	normalizeScript string // the default for peer.normalizeScript, also applied to ffkit

	// These fields are for the survey, in which setupScript writes the job's input to standard output.
	tieColumnName    string // the name of tieColumn
	baselineScript   string // a script that only copies or decodes the input; the default is cat
	fileOnly         bool
	skipVerification bool // the output has no records to compare

	setupScript, collectScript string // not timed: run before the benchmark, and after each run to fetch its output
	isRemote                   bool
	roundTrip                  time.Duration
}

// maxMemoryOverhead is the target for a command's memory beyond its cache.
const maxMemoryOverhead = 32 << 20

// A peer is a tool, and its script for one job.
type peer struct {
	name, script string
	hasHeader    bool // the output starts with a header
	isUnordered  bool // the output order is unspecified
	isSlow       bool // it takes minutes, so it runs once
	verifyOnly   bool // it runs once to verify ffkit's output, and its time is not reported
	// normalizeScript is a filter that converts the peer's output to ffkit's format, so that the
	// comparison can be exact. It is not timed.
	normalizeScript string
}

func newGNUSortPeer(flags string) peer {
	return peer{name: "GNU sort", script: `sort -s -t, -T "$WORK" ` + flags + ` "$BODY"`}
}

func newDuckDBPeer(query string) peer {
	return peer{
		name: "DuckDB", hasHeader: true, isUnordered: true,
		script: `duckdb -c "create view t as from read_csv('$IN', all_varchar = true); copy (` + query + `) to '/dev/stdout'"`,
	}
}

var jobs = slices.Concat(localJobs, formatJobs, transformJobs, newTransferJobs(0), newTransferJobs(20*time.Millisecond))

var localJobs = []job{
	{
		name: "main", input: orders, targetRatio: 4, tieColumn: 1,
		ffkitScript: `ffsrc "$IN" | ffseq | ffsort -k seq -desc`,
		peers: []peer{
			{name: "nl | sort", script: `nl -ba -w1 -s, "$BODY" | sort -s -S 4G -t, -k1,1nr`},
			newDuckDBPeer("select row_number() over () as seq, * from t order by seq desc"),
		},
	},
	{
		name: "sort-text", input: orders, targetRatio: 4, tieColumn: 3,
		ffkitScript: `ffsort -k name "$IN"`,
		peers:       []peer{newGNUSortPeer("-S 4G -k3,3"), newDuckDBPeer("from t order by name")},
	},
	{
		name: "sort-number", input: orders, targetRatio: 5, tieColumn: 8,
		ffkitScript: `ffsort -k amount -desc "$IN"`,
		peers:       []peer{newGNUSortPeer("-S 4G -k8,8nr"), newDuckDBPeer("from t order by amount::decimal(9,2) desc")},
	},
	{
		name: "sort-urls", input: urls, targetRatio: 4, tieColumn: 1,
		ffkitScript: `ffsort -k url "$IN"`,
		peers:       []peer{newGNUSortPeer("-S 4G -k1,1"), newDuckDBPeer("from t order by url")},
	},
	{
		name: "sort-quoted", input: quotedOrders, targetRatio: 4, tieColumn: 3,
		ffkitScript: `ffsort -k name "$IN"`,
		peers:       []peer{newDuckDBPeer("from t order by name")},
	},
	{
		name: "sort-64M", input: orders, targetRatio: 3,
		ffkitScript: `ffsort -k name -S 64M -T "$WORK" "$IN"`,
		peers:       []peer{newGNUSortPeer("-S 64M -k3,3")},
	},
	{
		name: "reverse", input: orders, targetRatio: 1.5,
		ffkitScript: `ffrev "$IN"`,
		peers:       []peer{{name: "tac", script: `tac "$BODY"`}},
	},
	{
		name: "number", input: orders, targetRatio: 2.5,
		ffkitScript: `ffseq "$IN"`,
		peers: []peer{
			{name: "mawk", script: `mawk '{ print NR "," $0 }' "$BODY"`},
			{name: "nl", script: `nl -ba -w1 -s, "$BODY"`},
		},
	},
	{
		name: "even-odd", input: orders, targetRatio: 1.2,
		ffkitScript: `ffroute --odd a.csv --even b.csv "$IN"`,
		peers: []peer{
			{name: "split", script: `split -n r/2 "$BODY"`},
			{name: "mawk", script: `mawk '{ if (NR % 2) print >"a.csv"; else print >"b.csv" }' "$BODY"`},
		},
	},
	{
		name: "by-value", input: orders, targetRatio: 3,
		ffkitScript: `ffpart --by value -k region --to '{}.csv' "$IN"`,
		peers: []peer{
			{name: "mawk", script: `mawk -F, '{ print >($4 ".csv") }' "$BODY"`},
			{
				name: "DuckDB", hasHeader: true, isUnordered: true,
				script: `duckdb -c "copy (from read_csv('$IN', all_varchar = true)) to 'parts' (format csv, partition_by region, write_partition_columns)"`,
			},
		},
	},
	{
		name: "merge-8", input: orders, targetRatio: 1.5,
		setupScript: `[ -e "$IN.8" ] || { ffpart -n 8 --each 'ffsort -k name' --to "$IN.{}" "$IN"
			for i in 1 2 3 4 5 6 7 8; do tail -n +2 "$IN.$i" >"$BODY.$i"; done; }`,
		ffkitScript: `ffmerge -k name "$IN".[1-8]`,
		peers:       []peer{{name: "sort -m", script: `sort -m -s -t, -k3,3 "$BODY".[1-8]`}},
	},
	{
		name: "read-gzip", input: orders, targetRatio: 1.3,
		setupScript: `[ -e "$IN.gz" ] || { gzip <"$IN" >"$IN.part" && mv "$IN.part" "$IN.gz"; }`,
		ffkitScript: `ffsrc "$IN.gz"`,
		peers:       []peer{{name: "gzip -dc", hasHeader: true, script: `gzip -dc "$IN.gz"`}},
	},
}
