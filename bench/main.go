// Bench measures ffkit against peer tools, verifies that their outputs match, and prints the speed ratios.
// docs/speed.md has the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	if len(os.Args) == 3 && os.Args[1] == timerArgument {
		return runTimer(os.Args[2])
	}
	if len(os.Args) > 2 && os.Args[1] == libraryArgument {
		return runLibraryJob(os.Args[2], os.Args[3:])
	}
	var h harness
	bin := flag.String("bin", "bin", "the `directory` of the commands")
	jobPattern := flag.String("only", "", "run the jobs whose names match this `regexp`; start-up, runners and scale are jobs too")
	survey := flag.Bool("survey", false, "time every command on other shapes of data instead; its jobs are named SHAPE/OPERATION")
	out := flag.String("out", "/dev/shm", "a `directory` in memory, for outputs")
	flag.StringVar(&h.dataDir, "data", "/var/tmp/ffkit-bench", "a `directory` on disk, for inputs and work files")
	flag.IntVar(&h.rowCount, "rows", 5_000_000, "records in each input")
	flag.IntVar(&h.roundCount, "runs", 2, "rounds of each race")
	chart := flag.String("chart", "", "only draw the race that this `page` reports, as SVG on standard output")
	flag.Parse()

	if *chart != "" {
		page, err := os.ReadFile(*chart)
		if err == nil {
			_, err = fmt.Print(drawChart(string(page)))
		}
		return err
	}
	jobFilter, err := regexp.Compile(*jobPattern)
	if err != nil {
		return err
	}
	if *bin, err = filepath.Abs(*bin); err != nil {
		return err
	}
	if h.dataDir, err = filepath.Abs(h.dataDir); err != nil {
		return err
	}
	tempDir, err := os.MkdirTemp(*out, "ffkit-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(tempDir)) }()
	h.outputDir = filepath.Join(tempDir, "out")
	if err := errors.Join(os.MkdirAll(h.dataDir, 0o777), os.Setenv("PATH", *bin+":"+os.Getenv("PATH"))); err != nil {
		return err
	}
	if *survey {
		return h.runSurvey(jobFilter)
	}
	return h.runBenchmarks(jobFilter)
}

func (h harness) runBenchmarks(jobFilter *regexp.Regexp) error {
	fmt.Println(tableHeader)
	for _, j := range jobs {
		if !jobFilter.MatchString(j.name) {
			continue
		}
		if err := h.benchmarkJob(j); err != nil {
			return err
		}
	}
	if jobFilter.MatchString("start-up") {
		if err := h.benchmarkStartup(); err != nil {
			return err
		}
	}
	if jobFilter.MatchString("runners") {
		if err := h.benchmarkRunners(); err != nil {
			return err
		}
	}
	if jobFilter.MatchString("scale") {
		return h.benchmarkScaling()
	}
	return nil
}
