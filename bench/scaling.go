package main

import (
	"fmt"
	"os/exec"
	"slices"
	"time"
)

// benchmarkStartup prints the median time of each command on a ten-row file.
func (h harness) benchmarkStartup() error {
	in, err := orders.ensureFile(h.dataDir, 10)
	if err != nil {
		return err
	}
	fmt.Print("\nA ten-row file, median of 300 runs (goal: under 4 ms):")
	for _, args := range [][]string{{"ffsrc"}, {"ffseq"}, {"ffsort", "-k", "name"}, {"ffrev"}, {"ffdst", "-"}, {"ffwhere", "amount > 5"},
		{"ffmap", "-e", "total = quantity * amount"}, {"ffagg", "-g", "region", "-e", "total = SUM(amount)"}, {"ffrank", "-k", "amount", "--top", "1"},
		{"ffjoin", "-k", "id", "--with", in}, {"fflookup", "-k", "id", "--with", in}} {
		times := make([]time.Duration, 300)
		for i := range times {
			cmd := exec.Command(args[0], append(args[1:], in)...)
			start := time.Now()
			if err := cmd.Run(); err != nil {
				return err
			}
			times[i] = time.Since(start)
		}
		slices.Sort(times)
		fmt.Printf(" %s %.1f ms;", args[0], 1000*times[len(times)/2].Seconds())
	}
	fmt.Println()
	return nil
}

// scalingJobs are run on the orders at 1x and 10x size.
var scalingJobs = []struct{ script, verifyScript string }{
	{`ffsort -k name -S 256M`, `ffsort -k name --check`},
	{`ffseq`, `ffsort -k seq --check`},
	{`ffrev`, `ffsrc`},
	{`ffwhere 'quantity > 0'`, `ffsrc`},
	{`ffmap -e 'total = quantity * amount'`, `ffsrc`},
	{`ffjoin -k customer --with "$WITH" -S 16M`, `ffsrc`},
	{`ffagg -g id,customer,date -e 'total = SUM(amount)' -S 256M`, `ffsort -k id --check`},
	{`ffrank -g id,customer,date -k amount --top 1 -S 256M`, `ffsort -k id --check`},
}

// benchmarkScaling runs scalingJobs at both input sizes with the same cache size. Each job writes one
// record per order, which an untimed run verifies. The timed runs discard their output, because at 10x
// it would evict the input from the page cache.
func (h harness) benchmarkScaling() error {
	secondInputPath, err := customers.ensureFile(h.dataDir, h.rowCount)
	if err != nil {
		return err
	}
	fmt.Println("\n| Job | Usual size | Ten times | Time per byte |\n|---|---|---|---|")
	for _, j := range scalingJobs {
		var measurements [2]measurement
		for i, rowCount := range []int{h.rowCount, 10 * h.rowCount} {
			in, err := orders.ensureFile(h.dataDir, rowCount)
			if err != nil {
				return err
			}
			env := []string{"IN=" + in, "WITH=" + secondInputPath, "TMPDIR=" + h.dataDir}
			err = h.measureScript(fmt.Sprintf(`%s "$IN" | %s --stats 2>&1 >/dev/null | grep -q '"read":%d,'`, j.script, j.verifyScript, rowCount), new(measurement), env...)
			for run := 0; run < h.roundCount && err == nil; run++ {
				err = h.measureScript(j.script+` "$IN" >/dev/null`, &measurements[i], env...)
			}
			if err != nil {
				return err
			}
		}
		fmt.Printf("| `%s` | %v | %v | %.1f |\n", j.script, measurements[0], measurements[1], measurements[1].elapsed.Seconds()/measurements[0].elapsed.Seconds()/10)
	}
	return nil
}
