package main

import (
	"os"
	"path/filepath"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

const totalAmount = "total = SUM(amount)"

// libraryJobs has each survey job by name, except each-sorted, because the library runs no scripts.
var libraryJobs = map[string]func(*libraryProgram){
	"copy":        newOperationJob(ops.Copy{}),
	"number":      newOperationJob(ops.Sequence{Start: 1}),
	"reverse":     newOperationJob(ops.Reverse{}),
	"sort-text":   newOperationJob(ops.Sort{Keys: mustParseKeys("name")}),
	"sort-number": newOperationJob(ops.Sort{Keys: mustParseKeys("amount")}),
	"partition":   newPartitionJob(ops.Partition{By: ops.Value, Keys: mustParseKeys("region")}),
	"filter":      newFilterJob("amount > 7 and region <> 'north-al'"),
	"columns":     newOperationJob(ops.Map{Keep: []string{"amount", "name"}}),
	"compute":     newMapJob("net = amount * 3 - 1", "head = UPPER(SUBSTR(name, 1, 2))"),
	"top-3":       newOperationJob(ops.Rank{Keys: mustParseKeys("amount"), Groups: mustParseKeys("region"), N: 3}),
	"sum-few":     newAggregateJob("region", totalAmount),
	"sum-many":    newAggregateJob("name", totalAmount),
	"join": func(p *libraryProgram) {
		p.runToStdout(ops.Join{Master: p.openSecondInput("$WITH"), Keys: mustParseKeys("name")})
	},

	"read-zstd":      newOperationJob(ops.Copy{}),
	"read-bzip2":     newOperationJob(ops.Copy{}),
	"read-zip":       newOperationJob(ops.Copy{}),
	"read-utf-16":    newOperationJob(ops.Copy{}),
	"read-1252":      newDecodeJob("windows-1252"),
	"read-ebcdic":    newDecodeJob("ibm037"),
	"read-latin1":    newDecodeJob("latin1"),
	"long-delimiter": newReadJob(reader.Options{Schema: &record.Schema{Delimiter: "~|~"}}),
	"check-trailer":  newReadJob(reader.Options{Trailer: reader.Trailer{Count: "2", Sums: []reader.TrailerSum{{Column: "amount", Field: "3"}}}}),
	"check-widths":   newReadJob(reader.Options{Rejects: record.Discard{}}),
	"file-column":    newReadJob(reader.Options{FileColumn: "file"}),
	"union":          newReadJob(reader.Options{Union: true}),
	"skip-footer":    newReadJob(reader.Options{SkipFooter: 1}),
	"no-header":      newDirectoryCopyJob("$SHAPE.body.d"),
	"read-gzip":      newDirectoryCopyJob("$SHAPE.gz.d"),
	"check-schema": func(p *libraryProgram) {
		newReadJob(reader.Options{Schema: must(format.LoadSchema(os.ExpandEnv("$PLAIN.schema")))})(p)
	},
	"read-nulls": func(p *libraryProgram) {
		p.writeOptions.Explicit = true
		newReadJob(reader.Options{Schema: &record.Schema{Nulls: []string{"0"}}})(p)
	},
	"describe": func(p *libraryProgram) { must(ops.Profile{}.Run(p.ctx, p.openInputs())) },
	"fixed-sort": func(p *libraryProgram) {
		p.useFixedWidth().runToTarget("out.dat", ops.Sort{Keys: mustParseKeys("name")})
	},
	"fixed-filter": func(p *libraryProgram) {
		p.useFixedWidth().runToTarget("out.dat", ops.Filter{Condition: must(expr.Parse("amount > 7"))})
	},
	"fixed-sum": func(p *libraryProgram) { newAggregateJob("region", totalAmount)(p.useFixedWidth()) },

	"publish": func(p *libraryProgram) { p.runToTarget("all.csv", ops.Copy{}) },
	"append": func(p *libraryProgram) {
		p.writeOptions.Append = true
		p.runToTarget("all.csv", ops.Copy{})
	},
	"write-gzip":   func(p *libraryProgram) { p.copyCompressed("out.gz") },
	"write-zstd":   func(p *libraryProgram) { p.copyCompressed("out.zst") },
	"write-tsv":    newWriteJob(format.Shape{Kind: format.TSV}),
	"write-jsonl":  newWriteJob(format.Shape{Kind: format.JSONL}),
	"write-crlf":   newWriteJob(format.Shape{Schema: &record.Schema{EOL: "\r\n"}}),
	"write-quoted": newWriteJob(format.Shape{Quoting: format.QuoteAll}),
	"unquote":      newWriteJob(format.Shape{Quoting: format.QuoteNeeded}),
	"write-ebcdic": newEncodeJob("ibm037"),
	"write-utf-16": newEncodeJob("utf-16"),
	"write-1253":   newEncodeJob("windows-1253"),
	"write-trailer": func(p *libraryProgram) {
		p.writeOptions.FooterText = must(writer.ParseText("T,{count},{sum:amount}"))
		p.runToTarget("-", ops.Copy{})
	},

	"sort-3-keys":   newOperationJob(ops.Sort{Keys: mustParseKeys("region,day:desc,amount")}),
	"sort-nocase":   newOperationJob(ops.Sort{Keys: mustParseKeys("name:nocase")}),
	"sort-natural":  newOperationJob(ops.Sort{Keys: mustParseKeys("units:natural")}),
	"sort-dates":    newOperationJob(ops.Sort{Keys: mustParseKeys("day")}),
	"sort-unique":   newOperationJob(ops.Sort{Keys: mustParseKeys("name"), Unique: true}),
	"sort-distinct": newOperationJob(ops.Sort{Distinct: true}),
	"sort-16M":      newOperationJob(ops.Sort{Keys: mustParseKeys("name"), CacheSize: 16 << 20, WorkDir: os.Getenv("WORK")}),
	"sort-packed":   newOperationJob(ops.Sort{Keys: mustParseKeys("name"), CacheSize: 16 << 20, WorkDir: os.Getenv("WORK"), CompressWork: true}),
	"sort-check": func(p *libraryProgram) {
		panicOnError(ops.Sort{Keys: mustParseKeys("name")}.Check(p.ctx, p.openInputs()))
	},
	"sort-lines": func(p *libraryProgram) {
		p.inputs[0] += ".body"
		p.readOptions.Hints.Lines = true
		p.runToStdout(ops.Sort{})
	},
	"merge-2": func(p *libraryProgram) {
		parts := must(reader.OpenParts(p.ctx, []string{p.inputs[0], p.inputs[0]}, p.readOptions))
		must(ops.Merge{Keys: mustParseKeys("name")}.Run(p.ctx, parts.SplitByFile(), p.openStdout()))
	},
	"number-groups": newOperationJob(ops.Sequence{Start: 1, Groups: mustParseKeys("name")}),

	"round-robin": newPartitionJob(ops.Partition{By: ops.RoundRobin, N: 8}),
	"by-rows":     newPartitionJob(ops.Partition{By: ops.Rows, Size: 200000}),
	"by-bytes":    newPartitionJob(ops.Partition{By: ops.Bytes, Size: 16 << 20}),
	"by-hash":     newPartitionJob(ops.Partition{By: ops.Hash, Keys: mustParseKeys("name"), N: 8}),
	"by-range":    newPartitionJob(ops.Partition{By: ops.Range, Keys: mustParseKeys("amount"), Bounds: []string{"0", "100", "10000"}}),
	"route-when": func(p *libraryProgram) {
		must(ops.Router{Default: p.createTarget("c.csv"), Branches: []ops.Branch{
			{When: must(expr.Parse("amount < 0")), To: p.createTarget("a.csv")}, {When: must(expr.Parse("amount > 1000")), To: p.createTarget("b.csv")},
		}}.Run(p.ctx, p.openInputs()))
	},
	"route-sections": func(p *libraryProgram) {
		header, footer := p.createTarget("a"), p.createTarget("c")
		header.UseRawLines()
		footer.UseRawLines()
		p.readOptions.Verbatim = true
		must(ops.Route{Header: ops.Section{Rows: 1, To: header}, Footer: ops.Section{Rows: 1, To: footer}, Odd: p.createTarget("b"), Verbatim: true}.Run(p.ctx, p.openInputs()))
	},

	"filter-regexp":    newFilterJob("REG_MATCH(remark, '.*(gift|urgent) [a-z]*o.*')"),
	"filter-substring": newFilterJob("INSTR(remark, 'fragile') > 0"),
	"filter-list":      newFilterJob("IN(region, 'north-al', 'south-an', 'east-ar', 'west-be', 'central-bo', 'overseas-ca')"),
	"map-dates":        newMapJob("due = TO_CHAR(ADD_TO_DATE(TO_DATE(day, 'YYYY-MM-DD'), 'DD', 30), 'DD/MM/YYYY')"),
	"map-text":         newMapJob("remark = LPAD(REPLACESTR(1, remark, 'door', 'gate'), 60, '*')", "name = LOWER(name)"),
	"map-choice":       newMapJob("band = IIF(amount < 0, 'debt', IIF(amount < 100, 'small', 'large'))", "each = ROUND(amount / 8, 2)"),
	"map-regexp":       newMapJob("name = REG_REPLACE(name, '@[a-z]+', '@x')"),
	"map-md5":          newMapJob("hash = MD5(name || remark)"),
	"map-variable": func(p *libraryProgram) {
		p.runToStdout(ops.Map{Variables: mustParseAssignments("n = n + units"), Assignments: mustParseAssignments("so_far = n")})
	},
	"unpivot": newOperationJob(ops.Map{Drop: []string{"name", "region", "remark"}, Unpivot: []string{"units", "amount"}}),

	"rank-many":       newOperationJob(ops.Rank{Keys: mustParseKeys("amount"), Groups: mustParseKeys("name"), N: 1, Ties: true}),
	"count":           func(p *libraryProgram) { p.runToStdout(ops.Aggregate{Outputs: mustParseAssignments("n = COUNT(*)")}) },
	"agg-several":     newAggregateJob("region,day", "n = COUNT(*)", "low = MIN(amount)", "high = MAX(name)", "s = SUM(amount * units)"),
	"agg-distinct":    newAggregateJob("region", "n = COUNT_DISTINCT(name)"),
	"agg-median":      newAggregateJob("region", "m = MEDIAN(units)"),
	"agg-median-many": newAggregateJob("region", "m = MEDIAN(amount)"),
	"sum-floats":      newAggregateJob("region", totalAmount),
	"agg-sorted": func(p *libraryProgram) {
		p.runToStdout(ops.Aggregate{Groups: mustParseKeys("name"), Outputs: mustParseAssignments(totalAmount), Sorted: true})
	},
	"agg-state": func(p *libraryProgram) {
		totals := must(ops.OpenTotals(os.ExpandEnv("$WORK/totals"), true))
		p.runToStdout(ops.Aggregate{Groups: mustParseKeys("name"), Outputs: mustParseAssignments(totalAmount), State: totals})
		panicOnError(totals.Commit())
	},

	"join-full": func(p *libraryProgram) {
		p.runToStdout(ops.Join{Master: p.openSecondInput("$WITH"), Keys: mustParseKeys("name"), Type: ops.Full})
	},
	"join-sorted": func(p *libraryProgram) {
		p.runToStdout(ops.Join{Master: p.openSecondInput("$WITH.sorted"), Keys: mustParseKeys("name"), Sorted: true})
	},
	"lookup": func(p *libraryProgram) {
		p.runToStdout(ops.Lookup{Table: p.openSecondInput("$WITH"), Keys: mustParseKeys("name")})
	},
	"lookup-cached": func(p *libraryProgram) {
		stamp, _ := reader.ComputeStamp([]string{os.Getenv("WITH")})
		cache := &ops.LookupCache{Path: os.ExpandEnv("$WITH.library-cache"), Stamp: stamp}
		p.runToStdout(ops.Lookup{Table: p.openSecondInput("$WITH"), Keys: mustParseKeys("name"), Cache: cache})
		panicOnError(cache.Commit())
	},
	"lookup-range": func(p *libraryProgram) {
		p.runToStdout(ops.Lookup{Table: p.openSecondInput("$PLAIN.bands"), On: must(expr.Parse("low <= amount AND amount < high")), Return: []string{"band"}})
	},
}

func newDirectoryCopyJob(dir string) func(*libraryProgram) {
	return func(p *libraryProgram) {
		p.inputs = []string{filepath.Join(os.ExpandEnv(dir), "*")}
		p.runToStdout(ops.Copy{AddHeader: true})
	}
}
