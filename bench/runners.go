package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// benchmarkRunners measures the overhead of ffdrop and ffrun. It runs on disk, so that the cost of fsync is included.
func (h harness) benchmarkRunners() (err error) {
	if h.outputDir, err = os.MkdirTemp(h.dataDir, "runners-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(h.outputDir)) }()
	fmt.Println()
	for _, measure := range []func() error{h.compareDropWithLoop, h.measureIdlePasses, h.measureTaskOverhead} {
		if err := measure(); err != nil {
			return err
		}
	}
	return nil
}

// timeScript returns the elapsed time of script, without clearing the output directory first.
func (h harness) timeScript(script string) (time.Duration, error) {
	start := time.Now()
	if err := h.newShellCommand(script, nil).Run(); err != nil {
		return 0, fmt.Errorf("%s: %w", script, err)
	}
	return time.Since(start), nil
}

// createInputFiles recreates the directory "in" with fileCount small files, and syncs them.
func (h harness) createInputFiles(fileCount int) error {
	if _, err := h.timeScript("rm -rf in done all.csv; mkdir in done"); err != nil {
		return err
	}
	for i := range fileCount {
		if err := os.WriteFile(filepath.Join(h.outputDir, "in", fmt.Sprintf("%06d.csv", i)), fmt.Appendf(nil, "id,name\n%d,b\n%d,a\n", 2*i, 2*i+1), 0o666); err != nil {
			return err
		}
	}
	_, err := h.timeScript("sync")
	return err
}

func (h harness) compareDropWithLoop() error {
	fileCount := h.rowCount / 500
	for _, script := range []string{`ffsort -k name -o "out/$FF_NAME"`, `ffdst --append out/all.csv`} {
		var measurements [2]time.Duration
		for i, toolScript := range []string{
			`ffdrop in --settle 0s --archive done --run '` + script + `'`,
			`for f in in/*; do FF_NAME=${f#in/} sh -ec '` + script + `' <"$f"; sync "$f"; mv "$f" done/; done`,
		} {
			err := h.createInputFiles(fileCount)
			if err == nil {
				measurements[i], err = h.timeScript(toolScript)
			}
			if err == nil {
				_, err = h.timeScript(fmt.Sprintf(`[ $(ls done | wc -l) = %d ]; [ $(find out -type f -exec cat {} + | grep -c '^[0-9]') = %d ]; rm -r out`, fileCount, 2*fileCount))
			}
			if err != nil {
				return err
			}
		}
		fmt.Printf("%d files through %s: ffdrop %.1f s, a loop %.1f s, %.2fx (goal: 1x)\n", fileCount, script, measurements[0].Seconds(), measurements[1].Seconds(), measurements[1].Seconds()/measurements[0].Seconds())
	}
	return nil
}

func (h harness) measureIdlePasses() error {
	fileCount := h.rowCount / 50
	for _, flags := range []string{"--archive done", ""} {
		command := "ffdrop in --settle 0s --jobs 4 --run : " + flags
		err := h.createInputFiles(fileCount)
		if err == nil {
			_, err = h.timeScript(command)
		}
		times := make([]time.Duration, 11)
		for i := 0; i < len(times) && err == nil; i++ {
			times[i], err = h.timeScript("exec " + command)
		}
		if err != nil {
			return err
		}
		slices.Sort(times)
		fmt.Printf("An idle pass after %d files, with %q: %.1f ms, the median of 11 (goal: under 50 ms)\n", fileCount, flags, 1000*times[5].Seconds())
	}
	return nil
}

func (h harness) measureTaskOverhead() error {
	const taskCount = 500
	var workflow strings.Builder
	workflow.WriteString("tasks:\n  t0: {run: ':'}\n")
	for i := 1; i < taskCount; i++ {
		fmt.Fprintf(&workflow, "  t%d: {after: t%d, when: t%[2]d.read = 0, run: ':'}\n", i, i-1)
	}
	if err := os.WriteFile(filepath.Join(h.outputDir, "line.yaml"), []byte(workflow.String()), 0o666); err != nil {
		return err
	}
	elapsed, err := h.timeScript("ffrun line.yaml")
	fmt.Printf("ffrun, %d empty scripts in a line: %.1f ms a task, its shell included (goal: under 10 ms)\n", taskCount, 1000*elapsed.Seconds()/taskCount)
	return err
}
