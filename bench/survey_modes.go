package main

import (
	"slices"
	"strings"
)

// modes maps a shape name to the additional jobs for that shape. They cover the commands' other options.
var modes = map[string][]job{
	plainShape.name: slices.Concat(readModes, writeModes, orderModes, splitModes, rowModes, groupModes, joinModes),
	"all-quoted":    {{name: "write-jsonl", ffkitScript: `ffdst --out-format jsonl - $IN`, isPlainLines: true, normalizeScript: `tr -d '"'`, peers: jsonlPeers}, {name: "unquote", ffkitScript: `ffdst --out-quote needed - $IN`, peers: []peer{newHeaderPeer("qsv", "fmt"), newQueryPeer("from t")}}},
	"greek":         {{name: "write-1253", ffkitScript: `ffsrc --out-encoding windows-1253 $IN`, peers: []peer{newHeaderPeer("iconv", "-f utf-8 -t cp1253")}}},
	"10000-files":   manyFileModes,
}

var jsonlPeers = []peer{{name: "DuckDB", script: strings.Replace(newQueryPeer("from t").script, "'/dev/stdout'", "'/dev/stdout' (format json)", 1)}}

var manyFileModes = []job{
	{name: "file-column", ffkitScript: `ffsrc --file-column file $IN`, peers: []peer{newHeaderPeer("mawk", `'FNR > 1 || NR == 1 { print $0 "," FILENAME }'`)}},
	{name: "union", ffkitScript: `ffsrc --union $IN`, peers: []peer{newHeaderPeer("mawk", `'FNR > 1 || NR == 1'`)}},
	{name: "read-latin1", ffkitScript: `ffsrc --encoding latin1 $IN`, peers: []peer{newBodyPeer("iconv", "-f latin1 -t utf-8")}},
	{name: "skip-footer", ffkitScript: `ffsrc --skip-footer 1 $IN`, peers: []peer{newHeaderPeer("mawk", `'NR == 1; FNR > 2 { print last } { last = $0 }'`)}},
	{name: "no-header", ffkitScript: `ffsrc "$SHAPE.body.d"/*`, peers: []peer{newBodyPeer("cat", "")}},
	{name: "read-gzip", ffkitScript: `ffsrc "$SHAPE.gz.d"/*`, peers: []peer{{name: "gzip", script: `gzip -dc "$SHAPE.gz.d"/*`}}},
}

// withInput returns j with its input replaced by the output of script, which reads $PLAIN.
func withInput(script string, j job) job {
	j.setupScript = script
	return j
}

const fixedWidths = "day:10,name:36,region:12,units:3:right,amount:10:right,remark:60"

// fixedFileScript converts the plain records to fixed width. The amount is in bytes 62 to 71.
const fixedFileScript = `ffsrc "$PLAIN" --out-widths ` + fixedWidths

var readModes = []job{
	withInput(`zstd -q <"$PLAIN"`, job{name: "read-zstd", ffkitScript: `ffsrc $IN`, peers: []peer{newHeaderPeer("zstd", "-qdc")}, baselineScript: `zstd -qdc $IN`}),
	withInput(`head -n 300000 "$PLAIN" | bzip2`, job{name: "read-bzip2", ffkitScript: `ffsrc $IN`, peers: []peer{newHeaderPeer("bzip2", "-dc")}, baselineScript: `bzip2 -dc $IN`}),
	withInput(`zip -qj - "$PLAIN"`, job{name: "read-zip", ffkitScript: `ffsrc $IN`, peers: []peer{newHeaderPeer("unzip", "-p")}, fileOnly: true}),
	withInput(`sed 's/o/\xf6/g' "$PLAIN"`, job{name: "read-1252", ffkitScript: `ffsrc --encoding windows-1252 $IN`, peers: []peer{newHeaderPeer("iconv", "-f cp1252 -t utf-8")}}),
	withInput(`iconv -f utf-8 -t utf-16 "$PLAIN"`, job{name: "read-utf-16", ffkitScript: `ffsrc $IN`, peers: []peer{newHeaderPeer("iconv", "-f utf-16 -t utf-8")}}),
	withInput(`iconv -f utf-8 -t ibm037 "$PLAIN"`, job{name: "read-ebcdic", ffkitScript: `ffsrc --encoding ibm037 $IN`, peers: []peer{newHeaderPeer("iconv", "-f ibm037 -t utf-8")}}),
	withInput(`sed 's/,/~|~/g' "$PLAIN"`, job{
		name: "long-delimiter", ffkitScript: `ffsrc -d '~|~' $IN`,
		peers: []peer{newHeaderPeer("mawk", `-F '~[|]~' -v OFS=, '{ $1 = $1; print }'`), {
			name: "DuckDB", hasHeader: true, script: `duckdb -c "copy (from read_csv('$IN', delim = '~|~', header = true, auto_detect = false, columns = {` + textColumnsPlaceholder + `})) to '/dev/stdout'"`,
		}},
	}),
	withInput(`cat "$PLAIN"; mawk -F, 'NR > 1 { s += $5 * 100 } END { printf "T,%d,%.2f\n", NR - 1, s / 100 }' "$PLAIN"`, job{
		name: "check-trailer", ffkitScript: `ffsrc --expect-count 2 --expect-sum amount=3 $IN`,
		peers: []peer{newHeaderPeer("mawk", `-F, '$1 == "T" { exit $2 != NR - 2 || $3 - s > 0.1 || s - $3 > 0.1 } { s += $5; print }'`)},
	}),
	{
		name: "file-column", ffkitScript: `ffsrc --file-column file $IN`, fileOnly: true,
		peers: []peer{newHeaderPeer("mawk", `'{ print $0 "," FILENAME }'`)},
	},
	{
		name: "check-schema", ffkitScript: `ffsrc --schema "$PLAIN.schema" $IN`,
		peers: []peer{newTypedQueryPeer("select * replace (day::date as day, units::integer as units) from t")},
	},
	{name: "read-nulls", ffkitScript: `ffsrc --null 0 $IN`, peers: []peer{newQueryPeer("select * replace (nullif(units, '0') as units) from t"), newHeaderPeer("mawk", `'{ sub(/,0,/, ",,"); print }'`)}},
	{name: "check-widths", ffkitScript: `ffsrc --rejects /dev/null $IN`, peers: []peer{newBodyPeer("mawk", `-F, 'NF == 6'`), newQueryPeer("from t")}},
	{
		name: "describe", ffkitScript: `ffinfo $IN`, skipVerification: true,
		peers: []peer{
			newTypedQueryPeer("select min(columns(*)), max(columns(*)), count(columns(*)) from (select * replace (day::date as day, units::integer as units) from t)"),
			{name: "qsv", script: "qsv stats --cache-threshold 0 <$IN"},
		},
	},
	withInput(fixedFileScript, job{
		name: "fixed-sort", ffkitScript: `ffsort --widths ` + fixedWidths + ` -k name -o out.dat $IN`, isPlainLines: true,
		peers: []peer{newHeaderPeer("sort", `-s -S 4G -t '|' -k1.11,1.46`)},
	}),
	withInput(fixedFileScript, job{
		name: "fixed-filter", ffkitScript: `ffwhere --widths ` + fixedWidths + ` 'amount > 7' -o out.dat $IN`, isPlainLines: true,
		peers: []peer{newHeaderPeer("mawk", `'substr($0, 62, 10) + 0 > 7'`)},
	}),
	withInput(fixedFileScript, job{
		name: "fixed-sum", ffkitScript: `ffagg --widths ` + fixedWidths + ` -g region -e 'total = SUM(amount)' $IN`, normalizeScript: normalizeSums,
		peers: []peer{newHeaderPeer("mawk", `'{ s[substr($0, 47, 12)] += substr($0, 62, 10) } END { print ""; for (k in s) { n = s[k]; sub(/ +$/, "", k); printf "%s,%.2f\n", k, n } }'`)},
	}),
}

var writeModes = []job{
	{name: "publish", ffkitScript: `ffdst all.csv $IN`, peers: []peer{newBodyPeer("cat", "")}},
	{name: "append", ffkitScript: `ffdst --append all.csv $IN`, peers: []peer{newBodyPeer("cat", "")}},
	{name: "write-gzip", ffkitScript: `ffdst out.gz $IN; mv out.gz out.csv`, normalizeScript: "gzip -dc", peers: []peer{newHeaderPeer("gzip", "-c"), newHeaderPeer("pigz", "-c")}},
	{name: "write-zstd", ffkitScript: `ffdst out.zst $IN; mv out.zst out.csv`, normalizeScript: "zstd -dc", peers: []peer{newHeaderPeer("zstd", "-qc -T0")}, baselineScript: "zstd -qc -T0 $IN"},
	{name: "write-tsv", ffkitScript: `ffsrc --out-format tsv $IN`, isPlainLines: true, peers: []peer{newHeaderPeer("csv2tsv", ""), {name: "tr", script: `tr , '\t' <$IN`}}},
	{name: "write-crlf", ffkitScript: `ffsrc --out-eol crlf $IN`, isPlainLines: true, peers: []peer{newHeaderPeer("mawk", `-v ORS='\r\n' 1`)}},
	{name: "write-quoted", ffkitScript: `ffsrc --out-quote all $IN`, peers: []peer{newHeaderPeer("qsv", "fmt --quote-always"), newHeaderPeer("mawk", `-F, -v OFS='","' '{ $1 = $1; print "\"" $0 "\"" }'`)}},
	{name: "write-ebcdic", ffkitScript: `ffsrc --out-encoding ibm037 $IN`, normalizeScript: "iconv -f ibm037 -t utf-8", peers: []peer{newHeaderPeer("iconv", "-f utf-8 -t ibm037")}},
	{name: "write-utf-16", ffkitScript: `ffsrc --out-encoding utf-16 $IN`, normalizeScript: "iconv -f utf-16 -t utf-8", peers: []peer{newHeaderPeer("iconv", "-f utf-8 -t utf-16")}},
	{
		name: "write-trailer", ffkitScript: `ffdst --footer-text 'T,{count},{sum:amount}' - $IN`, isPlainLines: true,
		peers: []peer{newHeaderPeer("mawk", `-F, '{ s += $5 * 100; print } END { printf "T,%d,%.2f\n", NR - 1, s / 100 }'`)},
	},
}

var orderModes = []job{
	{
		name: "sort-3-keys", ffkitScript: `ffsort -k region,day:desc,amount $IN`, tieColumnName: "amount",
		peers: []peer{allowAnyOrder(newTypedQueryPeer("from t order by region, day desc, amount")), newSortPeer("-k3,3 -k1,1r -k5,5n")},
	},
	{name: "sort-nocase", ffkitScript: `ffsort -k name:nocase $IN`, peers: []peer{newQueryPeer("from t order by lower(name), row_number() over ()"), newSortPeer("-k2,2f")}},
	{name: "sort-natural", ffkitScript: `ffsort -k units:natural $IN`, peers: []peer{newSortPeer("-k4,4V")}},
	withInput(`sed -E 's|^(....)-(..)-(..)|\3/\2/\1|' "$PLAIN"`, job{
		name: "sort-dates", ffkitScript: `ffsort -k day $IN`, tieColumnName: "day",
		peers: []peer{allowAnyOrder(newQueryPeer("from t order by strptime(day, '%d/%m/%Y')")), newSortPeer("-k1.7,1.10 -k1.4,1.5 -k1.1,1.2")},
	}),
	{name: "sort-lines", ffkitScript: `ffsort --lines $BODY`, isPlainLines: true, peers: []peer{newSortPeer("")}},
	{name: "sort-unique", ffkitScript: `ffsort -u -k name $IN`, peers: []peer{newSortPeer("-u -k2,2")}},
	{name: "sort-distinct", ffkitScript: `ffsort --distinct $IN`, peers: []peer{newTypedQueryPeer("select distinct * from t order by day, name, region, units::integer, amount, remark"), newSortPeer("-u -k1,1 -k2,2 -k3,3 -k4,4n -k5,5n -k6,6")}},
	{name: "sort-16M", ffkitScript: `ffsort -k name -S 16M -T "$WORK" $IN`, peers: []peer{newBodyPeer("sort", `-s -t, -S 16M -T "$WORK" -k2,2`)}},
	{name: "sort-packed", ffkitScript: `ffsort -k name -S 16M --compress-work -T "$WORK" $IN`, peers: []peer{newBodyPeer("sort", `-s -t, -S 16M --compress-program zstd -T "$WORK" -k2,2`)}},
	withInput(sortedFileScript, job{name: "sort-check", ffkitScript: `ffsort --check -k name $IN`, skipVerification: true, peers: []peer{newSortPeer("-c -k2,2")}}),
	withInput(sortedFileScript, job{name: "merge-2", ffkitScript: `ffmerge -k name $IN $IN`, fileOnly: true, peers: []peer{newBodyPeer("sort", "-m -s -t, -k2,2 $BODY")}}),
	{name: "number-groups", ffkitScript: `ffseq -g name $IN`, peers: []peer{newBodyPeer("mawk", `-F, '{ print ++n[$2] "," $0 }'`)}},
}

const sortedFileScript = `ffsort -k name "$PLAIN"`

var splitModes = []job{
	{name: "round-robin", ffkitScript: `ffpart -n 8 --to '{}.csv' $IN`, peers: []peer{newBodyPeer("split", "-n r/8")}},
	{name: "by-rows", ffkitScript: `ffpart --by rows --size 200000 --to '{}.csv' $IN`, peers: []peer{newBodyPeer("split", "-l 200000")}},
	{name: "by-bytes", ffkitScript: `ffpart --by bytes --size 16M --to '{}.csv' $IN`, peers: []peer{allowAnyOrder(newBodyPeer("split", "-C 16M"))}},
	{name: "by-hash", ffkitScript: `ffpart --by hash -k name -n 8 --to '{}.csv' $IN`, peers: []peer{allowAnyOrder(newBodyPeer("tsv-split", "-d , -n 8 -k 2"))}},
	{
		name: "by-range", ffkitScript: `ffpart --by range -k amount --bounds 0,100,10000 --to '{}.csv' $IN`,
		peers: []peer{newBodyPeer("mawk", `-F, '{ print >($5 < 0 ? "1" : $5 < 100 ? "2" : $5 < 10000 ? "3" : "4") }'`)},
	},
	{
		name: "each-sorted", ffkitScript: `ffpart --by hash -k name -n 2 --each 'ffsort -k name' --merge sorted $IN`,
		peers: []peer{newSortPeer("-k2,2")},
	},
	{
		name: "route-when", ffkitScript: `ffroute --when 'amount < 0' --to a.csv --when 'amount > 1000' --to b.csv --default c.csv $IN`,
		peers: []peer{newBodyPeer("mawk", `-F, '{ print >($5 < 0 ? "a" : $5 > 1000 ? "b" : "c") }'`)},
	},
	{
		name: "route-sections", ffkitScript: `ffroute --header a --body b --footer c $IN`, isPlainLines: true,
		peers: []peer{newHeaderPeer("mawk", `'NR == 1 { print >"a"; next } NR > 2 { print last >"b" } { last = $0 } END { print last >"c" }'`)},
	},
}

var rowModes = []job{
	{
		name: "filter-regexp", ffkitScript: `ffwhere "REG_MATCH(remark, '.*(gift|urgent) [a-z]*o.*')" $IN`,
		peers: []peer{newQueryPeer("from t where regexp_matches(remark, '(gift|urgent) [a-z]*o')"), newBodyPeer("tsv-filter", "-d , --regex '6:(gift|urgent) [a-z]*o'"), newBodyPeer("mawk", `-F, '$6 ~ /(gift|urgent) [a-z]*o/'`)},
	},
	{name: "filter-substring", ffkitScript: `ffwhere "INSTR(remark, 'fragile') > 0" $IN`, peers: []peer{newBodyPeer("tsv-filter", "-d , --str-in-fld 6:fragile"), newQueryPeer("from t where contains(remark, 'fragile')")}},
	{
		name: "filter-list", ffkitScript: `ffwhere "IN(region, 'north-al', 'south-an', 'east-ar', 'west-be', 'central-bo', 'overseas-ca')" $IN`,
		peers: []peer{allowAnyOrder(newQueryPeer("from t where region in ('north-al', 'south-an', 'east-ar', 'west-be', 'central-bo', 'overseas-ca')"))},
	},
	{
		name: "map-dates", ffkitScript: `ffmap -e "due = TO_CHAR(ADD_TO_DATE(TO_DATE(day, 'YYYY-MM-DD'), 'DD', 30), 'DD/MM/YYYY')" $IN`,
		peers: []peer{newQueryPeer("select *, strftime(day::date + 30, '%d/%m/%Y') from t")},
	},
	{
		name: "map-text", ffkitScript: `ffmap -e "remark = LPAD(REPLACESTR(1, remark, 'door', 'gate'), 60, '*')" -e 'name = LOWER(name)' $IN`,
		peers: []peer{newQueryPeer("select * replace (lpad(replace(remark, 'door', 'gate'), 60, '*') as remark, lower(name) as name) from t")},
	},
	{
		name: "map-choice", ffkitScript: `ffmap -e "band = IIF(amount < 0, 'debt', IIF(amount < 100, 'small', 'large'))" -e 'each = ROUND(amount / 8, 2)' $IN`,
		peers: []peer{newTypedQueryPeer("select *, case when amount < 0 then 'debt' when amount < 100 then 'small' else 'large' end, round(amount * 0.125, 2) from t")},
	},
	{
		name: "map-regexp", ffkitScript: `ffmap -e "name = REG_REPLACE(name, '@[a-z]+', '@x')" $IN`,
		peers: []peer{newQueryPeer("select * replace (regexp_replace(name, '@[a-z]+', '@x', 'g') as name) from t"), newBodyPeer("mawk", `-F, -v OFS=, '{ gsub(/@[a-z]+/, "@x", $2); print }'`)},
	},
	{name: "map-md5", ffkitScript: `ffmap -e 'hash = MD5(name || remark)' $IN`, peers: []peer{newQueryPeer("select *, md5(name || remark) from t")}},
	{name: "map-variable", ffkitScript: `ffmap --var 'n = n + units' -e 'so_far = n' $IN`, peers: []peer{newBodyPeer("mawk", `-F, '{ n += $4; print $0 "," n }'`)}},
	{
		name: "unpivot", ffkitScript: `ffmap --drop name,region,remark --unpivot units,amount $IN`,
		peers: []peer{newBodyPeer("mawk", `-F, '{ print $1 ",units," $4 "\n" $1 ",amount," $5 }'`)},
	},
}

var groupModes = []job{
	{
		name: "rank-many", ffkitScript: `ffrank -k amount --top 1 --ties -g name $IN`,
		peers: []peer{allowAnyOrder(newTypedQueryPeer("select *, rank() over (partition by name order by amount desc) as r from t qualify r = 1"))},
	},
	{name: "count", ffkitScript: `ffagg -e 'n = COUNT(*)' $IN`, peers: []peer{newQueryPeer("select count(*) from t"), {name: "qsv", script: "qsv count $IN"}}},
	{
		name: "agg-several", ffkitScript: `ffagg -g region,day -e 'n = COUNT(*)' -e 'low = MIN(amount)' -e 'high = MAX(name)' -e 's = SUM(amount * units)' $IN`,
		peers: []peer{allowAnyOrder(newTypedQueryPeer("select region, day, count(*), min(amount), max(name), sum(amount * units::integer) from t group by all"))},
	},
	{
		name: "agg-distinct", ffkitScript: `ffagg -g region -e 'n = COUNT_DISTINCT(name)' $IN`,
		peers: []peer{allowAnyOrder(newQueryPeer("select region, count(distinct name) from t group by all")), allowAnyOrder(newBodyPeer("tsv-summarize", "-d , -g 3 --unique-count 2"))},
	},
	{
		name: "agg-median", ffkitScript: `ffagg -g region -e 'm = MEDIAN(units)' $IN`, normalizeScript: normalizeSums,
		peers: []peer{newQueryPeer("select region, median(units::integer) from t group by all"), newHeaderPeer("tsv-summarize", "-H -d , -g 3 --median 4")},
	},
	{
		name: "agg-median-many", ffkitScript: `ffagg -g region -e 'm = MEDIAN(amount)' $IN`, normalizeScript: normalizeSums,
		peers: []peer{newTypedQueryPeer("select region, median(amount::double) from t group by all"), newHeaderPeer("tsv-summarize", "-H -d , -g 3 --median 5")},
	},
	withInput(`mawk -F, -v OFS=, 'NR > 1 { $5 = sprintf("%.15g", $5 / 7) } 1' "$PLAIN"`, job{
		name: "sum-floats", ffkitScript: `ffagg -g region -e 'total = SUM(amount)' $IN`, normalizeScript: normalizeSums,
		peers: []peer{newQueryPeer("select region, sum(amount::double) from t group by all"), newHeaderPeer("tsv-summarize", "-H -d , -g 3 --sum 5")},
	}),
	withInput(sortedFileScript, job{
		name: "agg-sorted", ffkitScript: `ffagg --sorted -g name -e 'total = SUM(amount)' $IN`, normalizeScript: normalizeSums,
		peers: []peer{newTypedQueryPeer("select name, sum(amount) from t group by all")},
	}),
	{
		name: "agg-state", ffkitScript: `ffagg --state "$WORK/totals" --reset -g name -e 'total = SUM(amount)' $IN`, normalizeScript: normalizeSums,
		peers: []peer{newTypedQueryPeer("select name, sum(amount) from t group by all")},
	},
}

var joinModes = []job{
	{name: "join-full", ffkitScript: `ffjoin --type full --with "$WITH" -k name $IN`, peers: []peer{allowAnyOrder(newQueryPeer("from t full join " + secondInputSQL + " using (name)"))}},
	withInput(sortedFileScript, job{
		name: "join-sorted", ffkitScript: `ffjoin --sorted --with "$WITH.sorted" -k name $IN`,
		peers: []peer{{name: "join", hasHeader: true, script: `join --header -t, -1 2 -2 1 -o 1.1,1.2,1.3,1.4,1.5,1.6,2.2 $IN "$WITH.sorted"`}, newBodyPeer("tsv-join", `--delimiter , -f "$WITH" -k 1 -d 2 -a 2`)},
	}),
	{name: "lookup", ffkitScript: `fflookup --with "$WITH" -k name $IN`, peers: lookupPeers},
	{name: "lookup-cached", ffkitScript: `fflookup --with "$WITH" --cache "$WITH.cache" -k name $IN`, peers: lookupPeers},
	{
		name: "lookup-range", ffkitScript: `fflookup --with "$PLAIN.bands" --on 'low <= amount AND amount < high' --return band $IN`,
		peers: []peer{allowAnyOrder(newTypedQueryPeer(`select t.*, band from t asof left join read_csv('$PLAIN.bands', types = {low: '` + decimalType + `'}) on amount >= low`))},
	},
}

var lookupPeers = []peer{allowAnyOrder(newQueryPeer("from t left join " + secondInputSQL + " using (name)")), newBodyPeer("tsv-join", `--delimiter , -f "$WITH" -k 1 -d 2 -a 2`)}
