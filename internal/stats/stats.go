// Package stats holds the statistics that a command reports to the user (--stats) and to a runner.
package stats

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strconv"
)

// FileVariable is the environment variable with the path of the file to which each command of a runner's
// script appends one JSON line.
const FileVariable = "FF_STATS"

// PipelineVariable is the environment variable with the ID of the pipeline that a command is a stage of, if any.
const PipelineVariable = "FF_PIPELINE"

// GetPipelineID returns an ID that this process shares only with the other stages of its pipeline.
func GetPipelineID() string { return cmp.Or(os.Getenv(PipelineVariable), strconv.Itoa(os.Getpid())) }

// A Stage holds the statistics of one command's run.
type Stage struct {
	Command    string  `json:"command"`
	Read       int64   `json:"read"`
	Written    int64   `json:"written"`
	Rejected   int64   `json:"rejected"`
	Spilled    int64   `json:"spilled_bytes"`
	Seconds    float64 `json:"seconds"`
	PeakMemory int64   `json:"peak_memory_bytes"`

	// The remaining fields are reported only to a runner.
	Pipeline  string `json:"pipeline,omitempty"`
	Source    bool   `json:"source,omitempty"`    // the command read from no pipe
	Delivered int64  `json:"delivered,omitempty"` // records written to a destination other than a pipe
	Failed    bool   `json:"failed,omitempty"`
	// Final marks a line that is not a stage: it tells the runner not to retry the script, because a retry
	// would mask the failure.
	Final bool `json:"final,omitempty"`
}

// Report appends s to the runner's file, if there is one. It ignores errors: lost statistics must not fail a run.
func (s Stage) Report() {
	line, _ := json.Marshal(s)
	if f, err := os.OpenFile(os.Getenv(FileVariable), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = f.Write(append(line, '\n'))
		_ = f.Close()
	}
}

// ReadStages returns the stages that were reported to src, and whether any line has Final set.
func ReadStages(src io.Reader) (stages []Stage, final bool) {
	for scanner := bufio.NewScanner(src); scanner.Scan(); {
		var s Stage
		if json.Unmarshal(scanner.Bytes(), &s) == nil && !s.Final {
			stages = append(stages, s)
		}
		final = final || s.Final
	}
	return stages, final
}

// Counts are the record counts of a whole script.
type Counts struct {
	Read     int64 `json:"read"`
	Written  int64 `json:"written"`
	Rejected int64 `json:"rejected"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	*c = Counts{c.Read + other.Read, c.Written + other.Written, c.Rejected + other.Rejected}
}

// SumCounts counts the records that entered and left a script's pipelines, but not those passed between
// stages. If a pipeline starts or ends with another program, the nearest ffkit stage's count is used.
func SumCounts(stages []Stage) (total Counts) {
	pipelines := map[string][]Stage{}
	for _, s := range stages {
		pipelines[s.Pipeline] = append(pipelines[s.Pipeline], s)
	}
	for _, pipeline := range pipelines {
		total.Add(sumPipelineCounts(pipeline))
	}
	return total
}

// sumPipelineCounts returns the counts of one pipeline. stages must be in order of exit.
func sumPipelineCounts(stages []Stage) (total Counts) {
	var sourceCount, maxRead, lastWritten int64
	for _, s := range stages {
		total.Add(Counts{Written: s.Delivered, Rejected: s.Rejected})
		if s.Source {
			sourceCount++
			total.Read += s.Read
		}
		maxRead = max(maxRead, s.Read)
		lastWritten = s.Written - s.Delivered
		if s.Failed {
			lastWritten = 0
		}
	}
	if sourceCount == 0 {
		total.Read = maxRead
	}
	if total.Written == 0 {
		total.Written = lastWritten
	}
	return total
}

// FoldStages returns the first limit stages. Each later stage is added to the first one with the same
// Command, or appended if there is none.
func FoldStages(stages []Stage, limit int) (folded []Stage) {
	for _, s := range stages {
		s.Pipeline = ""
		if i := slices.IndexFunc(folded, func(e Stage) bool { return e.Command == s.Command }); i >= 0 && len(folded) >= limit {
			folded[i].add(s)
		} else {
			folded = append(folded, s)
		}
	}
	return folded
}

func (s *Stage) add(other Stage) {
	s.Read += other.Read
	s.Written += other.Written
	s.Rejected += other.Rejected
	s.Delivered += other.Delivered
	s.Spilled += other.Spilled
	s.Seconds += other.Seconds
	s.PeakMemory = max(s.PeakMemory, other.PeakMemory)
	s.Failed = s.Failed || other.Failed
}
