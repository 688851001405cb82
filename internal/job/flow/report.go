package flow

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	htmltemplate "html/template"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/record"
)

//go:embed report.html
var reportTemplate string

type reportData struct {
	Title, ID, Started string
	Status             status
	Seconds            float64
	StatusSummary      string // the number of tasks with each status
	Rejected           int64
	Failures           []outcome // at most maxFailures
	Graphs             []graph
	Tasks              []reportTask
	Ticks              []tick
}

type reportTask struct {
	outcome
	Kind        taskKind
	Left, Width float64 // the position of its timeline bar, in percent
}

type tick struct {
	Left  float64
	Label string
}

// A graph lays out the tasks of one workflow in columns, each to the right of all its predecessors.
type graph struct {
	Title         string
	Width, Height int
	Boxes         []box
	Edges         []edge
}

type box struct {
	X, Y        int
	Name, Label string
	Kind        taskKind
	Status      status
}

type edge struct {
	Path        string
	Conditional bool
}

const (
	boxWidth, boxHeight = 160, 48
	columnGap, rowGap   = 36, 18
	maxLabelLength      = 17 // monospace characters that fit in a box
	maxFailures         = 3  // failures shown under the heading; the table has all of them
	maxStderrLines      = 8  // stderr lines shown for each of those
	maxTicks            = 8
)

func layOutGraph(title string, w *Workflow, getStatus func(*task) status) graph {
	g := graph{Title: title}
	type cell struct{ column, row int }
	cells, isOccupied := map[*task]cell{}, map[cell]bool{}
	getTopLeft := func(c cell) (x, y int) { return 2 + c.column*(boxWidth+columnGap), 2 + c.row*(boxHeight+rowGap) }
	for _, t := range w.sortTasks() {
		var c cell
		for _, predecessor := range t.predecessors {
			if b := cells[predecessor]; b.column >= c.column {
				c = cell{b.column + 1, b.row}
			}
		}
		for isOccupied[c] {
			c.row++
		}
		cells[t], isOccupied[c] = c, true
		x, y := getTopLeft(c)
		label := []rune(t.name)
		if len(label) > maxLabelLength {
			label = append(label[:maxLabelLength-1], '…')
		}
		g.Boxes = append(g.Boxes, box{x, y, t.name, string(label), t.kind, getStatus(t)})
		g.Width, g.Height = max(g.Width, x+boxWidth+2), max(g.Height, y+boxHeight+rowGap)
		for _, predecessor := range t.predecessors {
			fromX, fromY := getTopLeft(cells[predecessor])
			fromX, fromY = fromX+boxWidth, fromY+boxHeight/2
			path := fmt.Sprintf("M%d %d", fromX, fromY)
			if cells[predecessor].column+1 < c.column {
				// Route an edge that spans columns through the gap below its source row, so that it crosses no box.
				gapY := fromY + (boxHeight+rowGap)/2
				path += formatCurve(fromX, fromY, gapY) + fmt.Sprintf(" H%d", x-columnGap)
				fromY = gapY
			}
			g.Edges = append(g.Edges, edge{path + formatCurve(x-columnGap, fromY, y+boxHeight/2), t.condition != nil})
		}
	}
	return g
}

// formatCurve returns the SVG path segment that crosses the gap between two columns, starting at x.
func formatCurve(x, fromY, toY int) string {
	return fmt.Sprintf(" C%d %d %d %d %d %d", x+columnGap/2, fromY, x+columnGap/3, toY, x+columnGap-2, toY)
}

// CheckReportPath returns an error if path is not a regular file name, or is a file of the workflow or one of protectedPaths.
func (w *Workflow) CheckReportPath(path string, protectedPaths []string) error {
	reportInfo, _ := os.Stat(path) // nil if path does not exist, which matches no file
	const hint = "give --report a name of its own, such as report.html"
	if path == "-" || strings.HasSuffix(path, "/") || reportInfo != nil && !reportInfo.Mode().IsRegular() {
		return &record.Error{File: path, Cause: "is no file that a report can be written to", Hint: hint, Usage: true}
	}
	for _, workflow := range w.listWorkflows() {
		protectedPaths = append(slices.Clip(protectedPaths), workflow.file)
	}
	for _, name := range protectedPaths {
		if info, _ := os.Stat(name); os.SameFile(info, reportInfo) {
			return &record.Error{Cause: "the report would replace " + name, Hint: hint, Usage: true}
		}
	}
	return nil
}

func writeReport(path string, w *Workflow, title string, j *journal, isActive bool) error {
	run := j.record
	getStatus := func(t *task) status { return j.outcomes[t.path].Status.getDisplayStatus(isActive) }
	d := reportData{Title: title, ID: run.ID, Status: run.Status.getDisplayStatus(isActive), Started: run.Started.Local().Format(time.DateTime + " MST"), Graphs: []graph{layOutGraph("", w, getStatus)}}
	end := run.Ended
	if isActive && end.IsZero() {
		end = time.Now()
	}
	statusCounts := map[status]int{}
	for _, t := range w.listAllTasks() {
		o := j.outcomes[t.path]
		o.Task, o.Status = t.path, getStatus(t)
		end = slices.MaxFunc([]time.Time{end, o.Started, o.Ended}, time.Time.Compare)
		d.Tasks = append(d.Tasks, reportTask{outcome: o, Kind: t.kind})
		if t.worklet != nil {
			d.Graphs = append(d.Graphs, layOutGraph(t.path, t.worklet, getStatus))
		} else {
			d.Rejected += o.Rejected
		}
		// A worklet's note duplicates those of its failed tasks, if it has any.
		hasFailedChild := t.worklet != nil && slices.ContainsFunc(t.worklet.tasks, func(child *task) bool { return getStatus(child) == statusFailed })
		statusCounts[o.Status]++
		if (o.Status == statusFailed || o.Status == statusAborted) && !hasFailedChild && len(d.Failures) < maxFailures {
			lines := strings.Split(strings.TrimSpace(o.StderrTail), "\n")
			o.StderrTail = strings.Join(lines[max(len(lines)-maxStderrLines, 0):], "\n")
			d.Failures = append(d.Failures, o)
		}
	}
	d.StatusSummary = formatStatusCounts(statusCounts)
	d.Seconds = max(end.Sub(run.Started).Seconds(), 0.001)
	for i := range d.Tasks {
		if t := &d.Tasks[i]; !t.Started.IsZero() {
			t.Ended = cmp.Or(t.Ended, end)
			t.Left, t.Width = 100*t.Started.Sub(run.Started).Seconds()/d.Seconds, 100*t.Seconds()/d.Seconds
		}
	}
	d.Ticks = computeTicks(d.Seconds)
	var page bytes.Buffer
	functions := htmltemplate.FuncMap{"formatCount": formatCount, "formatSize": formatSize, "formatDuration": formatDuration}
	if err := htmltemplate.Must(htmltemplate.New("").Funcs(functions).Parse(reportTemplate)).Execute(&page, d); err != nil {
		return err
	}
	return atomicfile.WritePrivateFile(path, &page)
}

// computeTicks returns ticks at round times for a timeline of the given length. It omits ticks in the last
// 4%, where the label would be clipped.
func computeTicks(seconds float64) []tick {
	units := []struct {
		name    string
		seconds float64
		steps   []int
	}{
		{"ms", 0.001, []int{1, 2, 5, 10, 20, 50, 100, 200, 500}},
		{"s", 1, []int{1, 2, 5, 10, 15, 30}},
		{"min", 60, []int{1, 2, 5, 10, 15, 30}},
		{"h", 3600, []int{1, 2, 3, 6, 12}},
		{"d", 86400, []int{1 + int(seconds/86400/maxTicks)}},
	}
	ticks := []tick{{0, "0"}}
	for _, unit := range units {
		if i := slices.IndexFunc(unit.steps, func(step int) bool { return seconds <= maxTicks*float64(step)*unit.seconds }); i >= 0 {
			for n := unit.steps[i]; float64(n)*unit.seconds < 0.96*seconds; n += unit.steps[i] {
				ticks = append(ticks, tick{100 * float64(n) * unit.seconds / seconds, fmt.Sprint(n, " ", unit.name)})
			}
			break
		}
	}
	return ticks
}

func formatStatusCounts(statusCounts map[status]int) string {
	var parts []string
	for _, s := range []status{statusSucceeded, statusFailed, statusAborted, statusStopped, statusInterrupted, statusSkipped, statusRunning, statusWaiting} {
		if statusCounts[s] > 0 {
			parts = append(parts, fmt.Sprint(statusCounts[s], " ", s))
		}
	}
	return strings.Join(parts, ", ")
}

func formatCount(n int64) string {
	text := strconv.FormatInt(n, 10)
	for offset := len(text) - 3; offset > 0; offset -= 3 {
		text = text[:offset] + "," + text[offset:]
	}
	return text
}

func formatSize(n int64) string {
	if n == 0 {
		return "0"
	}
	return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
}

func formatDuration(seconds float64) string {
	switch {
	case seconds < 1:
		return fmt.Sprintf("%.0f ms", 1000*seconds)
	case seconds < 100:
		return fmt.Sprintf("%.1f s", seconds)
	}
	return (time.Duration(seconds) * time.Second).String()
}
