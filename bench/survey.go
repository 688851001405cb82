package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A surveyCase is one survey job on one shape.
type surveyCase struct {
	job
	shape               shape
	inputPath, bodyPath string // paths or globs
	env                 []string
}

// A comparison has the times of ffkit and of the fastest peer with the same output.
type comparison struct {
	ffkitTime, peerTime time.Duration
	peer                peer
}

func (s comparison) String() string {
	if s.ffkitTime == 0 {
		return "| | | "
	}
	return fmt.Sprintf("| %.0f | %s %.0f | %.1fx ", toMilliseconds(s.ffkitTime), s.peer.name, toMilliseconds(s.peerTime), s.peerTime.Seconds()/s.ffkitTime.Seconds())
}

func toMilliseconds(d time.Duration) float64 { return 1000 * d.Seconds() }

// runSurvey times surveyJobs and the modes on every shape, and prints the results in milliseconds.
func (h harness) runSurvey(jobFilter *regexp.Regexp) error {
	fmt.Println("| Job | File | Peer | Ratio | Pipe | Peer | Ratio | Library | Floor |\n|---|---|---|---|---|---|---|---|---|")
	var failures error
	for _, s := range shapes {
		for _, j := range slices.Concat(surveyJobs, modes[s.name]) {
			j.name = s.name + "/" + j.name
			if !jobFilter.MatchString(j.name) {
				continue
			}
			sc, err := h.prepareCase(s, j)
			if err == nil {
				err = h.runCase(sc)
			}
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", j.name, err))
			}
		}
	}
	return failures
}

// auxiliaryFilesScript creates the second input of a shape's joins, and the other inputs of the modes.
const auxiliaryFilesScript = `[ -e "$WITH" ] || {
	ffsort -u -k name $IN | ffsort -k amount | ffmap --keep name,region --rename region=home -o "$WITH.part"
	ffsort -k name "$WITH.part" -o "$WITH.sorted"; mv "$WITH.part" "$WITH"; }
[ -e "$PLAIN.bands" ] || { ffinfo --schema-out "$PLAIN.schema" "$PLAIN" >/dev/null
	mawk 'BEGIN { print "band,low,high"; for (i = -6000; i < 6000; i++) print "b" i "," i * 100 "," i * 100 + 100 }' >"$PLAIN.bands"; }`

// prepareCase creates the missing input files for j on s.
func (h harness) prepareCase(s shape, j job) (sc surveyCase, err error) {
	sc = surveyCase{job: j, shape: s}
	var plainPath string
	for _, d := range []dataset{plainShape.newDataset(), s.newDataset()} {
		if _, err = d.prepareEnv(h.dataDir, h.rowCount); err != nil {
			return sc, err
		}
		sc.inputPath = filepath.Join(h.dataDir, fmt.Sprintf("%d-%s", h.rowCount, d.name))
		plainPath = cmp.Or(plainPath, sc.inputPath)
	}
	base := filepath.Join(h.dataDir, fmt.Sprintf("%d-%s.csv", h.rowCount, s.name))
	sc.env = []string{"PLAIN=" + plainPath, "SHAPE=" + base, "WITH=" + base + ".with", "QSV_SKIP_FORMAT_CHECK=1"}
	sc.inputPath, sc.bodyPath = base+s.suffix, base+".body"+s.suffix
	script := `[ -e "$SHAPE.made" ] || { ` + cmp.Or(s.deriveScript, ":") + "\n" + `touch "$SHAPE.made"; }` + "\n" + auxiliaryFilesScript
	env := append(sc.env, "IN="+sc.inputPath)
	if j.setupScript != "" {
		sc.inputPath = filepath.Join(h.dataDir, fmt.Sprintf("%d-%s.in", h.rowCount, filepath.Base(j.name)))
		sc.bodyPath = sc.inputPath + ".body"
		script += "\n" + `[ -e "$OWN.body" ] || { { ` + j.setupScript + `; } >"$OWN"; tail -n +2 "$OWN" >"$OWN.body"; }`
	}
	sc.tieColumn = slices.Index(s.getColumnNames(), j.tieColumnName) + 1
	return sc, h.measureScript(script, new(measurement), append(env, "OWN="+sc.inputPath)...)
}

// buildScript returns the script for tool. It reads from a pipe if isPiped is set, or if tool cannot read the shape's files.
func (sc surveyCase) buildScript(tool peer, isPiped bool) string {
	script := sc.shape.expandScript(tool.script)
	readsBody := strings.Contains(script, "$BODY")
	if !isPiped && (sc.shape.streamCommand == "" || !readsBody) {
		return fmt.Sprintf("IN='%s' BODY='%s'\n%s", sc.inputPath, sc.bodyPath, script)
	}
	source := sc.inputPath
	if readsBody {
		source = sc.bodyPath
	}
	name := "/dev/stdin"
	if tool.name == "ffkit" {
		name = ""
	}
	return fmt.Sprintf("IN=%s BODY=%[1]s\n%s %s | { %s\n}", name, cmp.Or(sc.shape.streamCommand, "cat"), source, script)
}

// runCase measures one case and prints its table row.
func (h harness) runCase(sc surveyCase) (err error) {
	ffkit := peer{name: "ffkit", script: sc.ffkitScript, hasHeader: true}
	var file, pipe comparison
	var expected digest
	if file.ffkitTime, expected, err = h.measureBest(sc, ffkit, false, 0); err != nil {
		return err
	}
	candidates, err := h.findFastestPeers(sc, sc.peers, expected, false, &file)
	if err != nil {
		return err
	}
	if err := h.measureInterleaved(sc, ffkit, false, &file); err != nil {
		return err
	}
	// measureVariant times another way of running ffkit, whose output must be identical.
	measureVariant := func(tool peer, isPiped bool) (time.Duration, error) {
		elapsed, actual, err := h.measureBest(sc, tool, isPiped, 0)
		if err == nil && actual != expected {
			err = fmt.Errorf("%s: the records differ from those for a file input", tool.script)
		}
		return elapsed, err
	}
	if !sc.fileOnly && sc.shape.streamCommand == "" {
		if pipe.ffkitTime, err = measureVariant(ffkit, true); err != nil {
			return err
		}
		if _, err = h.findFastestPeers(sc, candidates, expected, true, &pipe); err == nil {
			err = h.measureInterleaved(sc, ffkit, true, &pipe)
		}
		if err != nil {
			return err
		}
	}
	library := ""
	if name := filepath.Base(sc.name); libraryJobs[name] != nil {
		elapsed, err := measureVariant(peer{name: "ffkit", hasHeader: true, script: `"$BENCH" ` + libraryArgument + " " + name + " $IN"}, false)
		library = fmt.Sprintf("%.0f", toMilliseconds(elapsed))
		if err != nil {
			return err
		}
	}
	sc.skipVerification = true
	baseline, _, err := h.measureBest(sc, peer{script: cmp.Or(sc.baselineScript, "cat $IN")}, false, 0)
	fmt.Printf("| %s %v%v| %s | %.0f |\n", sc.name, file, pipe, library, toMilliseconds(baseline))
	return err
}

// measureInterleaved alternates between ffkit and the fastest peer, up to four times within a time budget,
// because the machine's slow periods last longer than the consecutive runs of one tool.
func (h harness) measureInterleaved(sc surveyCase, ffkit peer, isPiped bool, s *comparison) error {
	fastestPeer := s.peer
	fastestPeer.script = "exec 2>/dev/null; " + fastestPeer.script
	ffkitBest, peerBest := measurement{elapsed: s.ffkitTime}, measurement{elapsed: s.peerTime}
	for range min(time.Duration(h.roundCount)*1500*time.Millisecond/(s.ffkitTime+s.peerTime), 4) {
		if err := errors.Join(h.measureScript(sc.buildScript(ffkit, isPiped), &ffkitBest, sc.env...), h.measureScript(sc.buildScript(fastestPeer, isPiped), &peerBest, sc.env...)); err != nil {
			return err
		}
	}
	s.ffkitTime, s.peerTime = ffkitBest.elapsed, peerBest.elapsed
	return nil
}

// findFastestPeers stores in best the fastest peer whose output matches expected, and fails if there is
// none. It returns the peers within twice that time, fastest first.
func (h harness) findFastestPeers(sc surveyCase, peers []peer, expected digest, isPiped bool, best *comparison) ([]peer, error) {
	times := map[string]time.Duration{}
	for _, p := range peers {
		quietPeer := p
		quietPeer.script = "exec 2>/dev/null; " + p.script
		elapsed, actual, err := h.measureBest(sc, quietPeer, isPiped, best.peerTime)
		switch {
		case best.peerTime > 0 && elapsed > best.peerTime:
			times[p.name] = elapsed
		case err != nil || !sc.skipVerification && !expected.matches(actual, p.isUnordered):
			fmt.Fprintf(os.Stderr, "%s: %s failed or its output differs\n", sc.name, p.name)
		default:
			best.peerTime, best.peer = elapsed, p
			times[p.name] = elapsed
		}
	}
	if best.peerTime == 0 {
		return nil, fmt.Errorf("no peer's output matches the %d records of ffkit", expected.recordCount)
	}
	candidates := slices.DeleteFunc(slices.Clone(peers), func(p peer) bool { return times[p.name] == 0 || times[p.name] > 2*best.peerTime })
	slices.SortFunc(candidates, func(a, b peer) int { return cmp.Compare(times[a.name], times[b.name]) })
	return candidates, nil
}

// measureBest returns the minimum time of tool over several consecutive runs, and its output's digest. If
// timeToBeat is not zero, it stops early when tool is clearly slower than that.
func (h harness) measureBest(sc surveyCase, tool peer, isPiped bool, timeToBeat time.Duration) (_ time.Duration, outputDigest digest, err error) {
	var best measurement
	var totalElapsed time.Duration
	for run := 0; run < 2 || run < 3*h.roundCount && totalElapsed < time.Duration(h.roundCount)*time.Second/3; run++ {
		if err := h.measureScript(sc.buildScript(tool, isPiped), &best, sc.env...); err != nil {
			return 0, outputDigest, err
		}
		totalElapsed += best.elapsed
		if timeToBeat > 0 && best.elapsed > timeToBeat+timeToBeat>>min(run, 1) {
			break
		}
	}
	if !sc.skipVerification && (timeToBeat == 0 || best.elapsed < timeToBeat) {
		outputDigest, err = h.digestOutput(sc.job, tool)
	}
	return best.elapsed, outputDigest, err
}
