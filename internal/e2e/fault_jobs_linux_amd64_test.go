package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A faultJob is a command line that commits files, spills or keeps state. It runs in a directory that holds
// the files of buildFaultInputs, with its targets and state in out and its temporary files in work.
// Initially out holds only t.csv.
type faultJob struct {
	name, setup, script string
	traits              trait
}

type trait int

const (
	traitSpills   trait = 1 << iota // writes temporary files
	traitAppends                    // a rerun appends its records again
	traitSequence                   // its sequence state advances even if it fails
	traitResumes                    // a runner: it commits each step separately, and a rerun does the remaining steps
	noTraits      trait = 0
)

func (j faultJob) hasTrait(t trait) bool { return j.traits&t != 0 }

const (
	outputFlag       = " -o out/t.csv"
	lowMemoryArgs    = " -S 64K big.csv" + outputFlag
	aggregateCommand = `ffagg -g key -e "n=COUNT(*)" --state out/totals.state`
	lookupCommand    = "fflookup -k id --cache out/cache small.csv --with "
	loadCommands     = `ffdst --append out/t.csv "$FF_FILE"; ffsort -k key "$FF_FILE" | ffdst --append out/new.csv; ` + aggregateCommand + ` "$FF_FILE" -o out/totals.csv`
	dropLoadCommand  = "ffdrop out/in --settle 0s --run '" + loadCommands + "'"
	dropSetup        = "mkdir out/in; cp small.csv out/in/a.csv; cp other.csv out/in/b.csv; "
)

var faultJobs = []faultJob{
	{"ffdst", "", "ffdst out/t.csv big.csv", noTraits},
	{"ffdst-new-directory", "", "ffdst out/a/b/t.csv small.csv", noTraits},
	{"ffdst-link", "ln -s t.csv out/link.csv", "ffdst out/link.csv small.csv", noTraits},
	{"ffdst-gzip", "ffdst out/t.csv.gz small.csv", "ffdst out/t.csv.gz big.csv", noTraits},
	{"ffdst-marker", "", "ffdst --done-marker .done out/t.csv small.csv", noTraits},
	{"ffdst-rejects", "echo old >out/bad.csv", "ffdst --rejects out/bad.csv out/t.csv ragged.csv", noTraits},
	{"ffdst-append", "", "ffdst --append out/t.csv big.csv", traitAppends | traitSpills},
	{"ffdst-append-new", "", "ffdst --append out/new.csv small.csv", traitAppends},
	{"ffdst-append-gzip", "ffdst out/t.csv.gz other.csv", "ffdst --append out/t.csv.gz small.csv", traitAppends},
	{"ffdst-append-marker", "", "ffdst --append --done-marker .done out/t.csv small.csv", traitAppends},
	{"ffdst-after-torn-append", tornAppendSetup, "ffdst --append out/t.csv small.csv", traitAppends},
	{"ffsrc-torn-append", tornAppendSetup, "ffsrc out/t.csv -o out/copy.csv", noTraits},
	{"ffsrc-glob", "", "ffsrc 'parts/*.csv'" + outputFlag, noTraits},
	{"ffsrc-many-files", "ffdst out/small.csv.gz small.csv; yes 'small.csv\nout/small.csv.gz' | head -n 66 >many.lst", "ffsrc many.lst" + outputFlag, noTraits},
	{"main-job", "", "ffsrc list.txt | ffseq | ffsort -k seq -desc" + outputFlag, noTraits},
	{"ffsort", "", "ffsort -k text" + lowMemoryArgs, traitSpills},
	{"ffsort-compress-work", "", "ffsort -k text --compress-work" + lowMemoryArgs, traitSpills},
	{"ffrev", "", "ffrev" + lowMemoryArgs, noTraits},
	{"ffrev-pipe", "", "ffsrc big.csv | ffrev -S 64K" + outputFlag, traitSpills},
	{"ffrank", "", "ffrank -k text --top 1 -g id" + lowMemoryArgs, traitSpills},
	{"ffagg", "", "ffagg -g id -e 'last=MAX(text)'" + lowMemoryArgs, traitSpills},
	{"ffjoin", "", "ffjoin --with big.csv -k id" + lowMemoryArgs, traitSpills},
	{"fflookup", "", "fflookup --with big.csv -k id --return text" + lowMemoryArgs, traitSpills},
	{"ffseq-group", "", "ffseq -g id" + lowMemoryArgs, traitSpills},
	{"ffseq-state", "ffseq --state out/seq.state small.csv" + outputFlag, "ffseq --state out/seq.state big.csv" + outputFlag, traitSequence},
	{"ffagg-state-new", "", aggregateCommand + " small.csv" + outputFlag, traitAppends},
	{"ffagg-state", aggregateCommand + " other.csv", aggregateCommand + " small.csv" + outputFlag, traitAppends},
	{"ffagg-state-batch", aggregateCommand + " --batch 1 other.csv", aggregateCommand + " --batch 2 small.csv" + outputFlag, noTraits},
	{"fflookup-cache-stale", lookupCommand + "other.csv", lookupCommand + "big.csv" + outputFlag, noTraits},
	{"fflookup-cache-current", lookupCommand + "big.csv", lookupCommand + "big.csv" + outputFlag, noTraits},
	{"ffroute", "", "ffroute --odd out/t.csv --even out/even.csv big.csv", noTraits},
	{"ffroute-append", "cp other.csv out/u.csv", "ffroute --append --when 'key=1' --to out/t.csv --when 'key=2' --to out/new.csv -o out/u.csv small.csv", traitAppends},
	{"ffpart", "echo old >out/1.csv", "ffpart -n 3 --to 'out/{}.csv' --merge list -o out/list --done-marker .done small.csv", noTraits},
	{"ffpart-many", "echo old >out/19.csv", "ffpart --by rows --size 10 --to 'out/{}.csv' small.csv", noTraits},
	{"ffpart-slices", "", "ffpart --by pass-through -n 2 --to 'out/{}.csv' big.csv", noTraits},
	{"ffpart-each", "", "ffpart --by hash -k key -n 2 --each 'ffsort -k text' --to 'out/{}.csv' --merge sorted --merge-key text" + lowMemoryArgs, traitSpills},
	{"ffmerge", "", "ffmerge -k id small.csv other.csv big.csv" + outputFlag, noTraits},
	{"ffmerge-stages", "", "ffmerge -k id -S 64K parts/*.csv" + outputFlag, traitSpills},
	{"ffinfo", "echo old >out/schema.yaml", "ffinfo --schema-out out/schema.yaml small.csv", noTraits},
	{"ffdrop", dropSetup, dropLoadCommand, traitResumes},
	{"ffdrop-archive", dropSetup + "touch out/in/a.csv.ok out/in/b.csv.ok", dropLoadCommand + " --marker .ok --archive out/done", traitResumes},
	{"ffrun", "", "ffrun job.yaml --state out/.state --jobs 1 --recover", traitResumes},
}

// tornAppendSetup is a setup value that means: kill an append to out/t.csv after it has written part of its bytes.
const tornAppendSetup = "tear"

// buildFaultInputs returns the contents of the jobs' input files, keyed by name.
func buildFaultInputs() map[string]string {
	random := rand.New(rand.NewPCG(1, 2))
	buildTable := func(first, n int) string {
		var text strings.Builder
		text.WriteString("id,key,text\n")
		for id := first; id < first+n; id++ {
			fmt.Fprintf(&text, "%05d,%d,t%016x%016x\n", id, random.IntN(5), random.Uint64(), random.Uint64())
		}
		return text.String()
	}
	files := map[string]string{
		"big.csv": buildTable(1, 8000), "small.csv": buildTable(1, 200), "other.csv": buildTable(150, 100), "out/t.csv": buildTable(9000, 3),
		"ragged.csv": buildTable(1, 50) + "1,2,3,4\n", "list.txt": "big.csv\nsmall.csv\n",
		"job.yaml": "tasks:\n  a:\n    run: |\n      FF_FILE=small.csv; " + loadCommands + "\n  b:\n    after: [a]\n    run: |\n      FF_FILE=other.csv; " + loadCommands + "\n",
	}
	for i := range 4 {
		files[fmt.Sprintf("parts/%d.csv", i)] = buildTable(i, 100)
	}
	return files
}
