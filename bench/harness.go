package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/ffkit/ffkit/internal/cli"
)

// A harness has the directories, input size and round count of a benchmark run.
type harness struct {
	dataDir, outputDir string // directories
	rowCount           int
	roundCount         int
}

// A measurement is the minimum elapsed time of a tool, and the peak memory of its largest process.
type measurement struct {
	elapsed    time.Duration
	peakMemory int64
}

func (m measurement) String() string {
	return fmt.Sprintf("%.3f s, %d MiB", m.elapsed.Seconds(), m.peakMemory>>20)
}

func (h harness) newShellCommand(script string, env []string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Stderr = h.outputDir, os.Stderr
	cmd.Env = append(append(os.Environ(), "LC_ALL=C", "WORK="+h.dataDir), env...)
	return cmd
}

// measureScript runs script once in an empty output directory, and merges the result into best.
func (h harness) measureScript(script string, best *measurement, env ...string) error {
	if err := os.RemoveAll(h.outputDir); err != nil {
		return err
	}
	if err := os.Mkdir(h.outputDir, 0o700); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := h.newShellCommand(`exec "$BENCH" `+timerArgument+` "$SCRIPT"`, append(env, "BENCH="+self, "SCRIPT="+script))
	timerOutput, err := cmd.Output()
	var actual measurement
	if err == nil {
		_, err = fmt.Sscan(string(timerOutput), &actual.elapsed, &actual.peakMemory)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", script, err)
	}
	if best.elapsed == 0 || actual.elapsed < best.elapsed {
		best.elapsed = actual.elapsed
	}
	best.peakMemory = max(best.peakMemory, actual.peakMemory)
	return nil
}

const timerArgument = "stopwatch"

// runTimer prints the elapsed time and peak memory of script. It runs in a separate process, because a
// child's maximum RSS starts at its parent's.
func runTimer(script string) error {
	cmd := exec.Command("sh", "-ec", "exec >out.csv\n"+script)
	cmd.Stderr = os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	elapsed, peak := time.Since(start), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peak <<= 10
	}
	_, err := fmt.Println(int64(elapsed), peak)
	return err
}

// benchmarkJob measures ffkit and the peers of j, verifies their outputs, and prints one table row.
func (h harness) benchmarkJob(j job) error {
	env, err := j.input.prepareEnv(h.dataDir, h.rowCount)
	if err != nil {
		return err
	}
	if j.secondInput != nil {
		secondInputPath, err := j.secondInput.ensureFile(h.dataDir, h.rowCount)
		if err != nil {
			return err
		}
		env = append(env, "WITH="+secondInputPath)
	}
	if j.isRemote {
		server, clientEnv, err := startSFTPServer(filepath.Dir(h.outputDir), j.roundTrip)
		if server != nil {
			defer func() { _ = server.Close() }()
		}
		if err != nil {
			return err
		}
		env = append(env, clientEnv...)
	}
	if err := h.measureScript(j.setupScript, new(measurement), env...); err != nil {
		return err
	}
	if j.estimateScript != "" {
		cache, err := h.estimateTenthOfCache(j.estimateScript, env)
		if err != nil {
			return err
		}
		env = append(env, fmt.Sprint("CACHE=", cache))
		j.targetMemory += cache
	}
	tools := append([]peer{{name: "ffkit", script: j.ffkitScript, hasHeader: true}}, j.peers...)
	measurements, err := h.runRounds(j, tools, env)
	if err == nil {
		printResultRow(j, tools, measurements)
	}
	return err
}

// runRounds returns the best measurement of each of tools. Every output must match that of tools[0].
func (h harness) runRounds(j job, tools []peer, env []string) ([]measurement, error) {
	measurements := make([]measurement, len(tools))
	var expected digest
	for round := range h.roundCount {
		for i, tool := range tools {
			if i > 0 && round > 0 && isClearlySlower(measurements[i], tools[1:], measurements[1:]) {
				continue
			}
			if err := h.measureTool(j, tool, round, &measurements[i], env); err != nil {
				return nil, err
			}
			if round > 0 {
				continue
			}
			actual, err := h.digestOutput(j, tool)
			if err != nil {
				return nil, err
			}
			if i == 0 {
				expected = actual
			}
			if !expected.matches(actual, tool.isUnordered) {
				return nil, fmt.Errorf("%s: the %d records of %s differ from the %d of ffkit", j.name, actual.recordCount, tool.name, expected.recordCount)
			}
		}
	}
	return measurements, nil
}

// isClearlySlower reports whether m took over three times as long as some peer, so that further rounds cannot make it the fastest.
func isClearlySlower(m measurement, peers []peer, measurements []measurement) bool {
	for i, p := range peers {
		if !p.verifyOnly && measurements[i].elapsed > 0 && 3*measurements[i].elapsed < m.elapsed {
			return true
		}
	}
	return false
}

// estimateTenthOfCache returns 10% of the size that script prints, in bytes.
func (h harness) estimateTenthOfCache(script string, env []string) (int64, error) {
	var size cli.Size
	output, err := h.newShellCommand(script, env).Output()
	if err == nil {
		err = size.Set(string(output))
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", script, err)
	}
	return int64(size) / 10, nil
}

// digestOutput normalizes the output of the last run of tool, and returns its digest.
func (h harness) digestOutput(j job, tool peer) (digest, error) {
	if normalizeScript := cmp.Or(tool.normalizeScript, j.normalizeScript); normalizeScript != "" {
		if err := h.newShellCommand(`{ `+normalizeScript+`; } <out.csv >normalized; mv normalized out.csv`, nil).Run(); err != nil {
			return digest{}, fmt.Errorf("%s: %w", normalizeScript, err)
		}
	}
	return digestDirectory(h.outputDir, j, tool.hasHeader)
}

// measureTool runs tool up to three times in a row. A virtual machine returns free memory to its host, and
// the next process to use it takes the page faults, so only a run that directly follows another is warm.
func (h harness) measureTool(j job, tool peer, round int, best *measurement, env []string) error {
	runsOnce := tool.isSlow || tool.verifyOnly
	for run := 0; run < 3 && (!runsOnce || round+run == 0) && (run == 0 || best.elapsed < 15*time.Second); run++ {
		if err := h.measureScript(tool.script, best, env...); err != nil {
			return err
		}
		if j.collectScript != "" {
			if err := h.newShellCommand(j.collectScript, env).Run(); err != nil {
				return fmt.Errorf("%s: %w", j.collectScript, err)
			}
		}
	}
	return nil
}

const tableHeader = "| Job | ffkit | Fastest peer | Ratio | Goal | Other peers |\n|---|---|---|---|---|---|"

func printResultRow(j job, tools []peer, measurements []measurement) {
	fastest := 1
	for i := 2; i < len(measurements); i++ {
		if !tools[i].verifyOnly && measurements[i].elapsed < measurements[fastest].elapsed {
			fastest = i
		}
	}
	var others []string
	for i := 1; i < len(measurements); i++ {
		if i != fastest && !tools[i].verifyOnly {
			others = append(others, fmt.Sprintf("%s %.2f s", tools[i].name, measurements[i].elapsed.Seconds()))
		}
	}
	goal := fmt.Sprintf("%.3gx", j.targetRatio)
	if j.targetMemory > 0 {
		goal += fmt.Sprintf(", %d MiB", j.targetMemory>>20)
	}
	escapeCell := strings.NewReplacer("|", `\|`).Replace
	fmt.Printf("| %s | %v | %s %v | **%.2fx** | %s | %s |\n", j.name, measurements[0], escapeCell(tools[fastest].name), measurements[fastest],
		measurements[fastest].elapsed.Seconds()/measurements[0].elapsed.Seconds(), goal, escapeCell(strings.Join(others, ", ")))
}
