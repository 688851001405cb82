package cli

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/ffkit/ffkit/internal/stats"
)

// countRecords returns the number of records read and written so far.
func (s *Session) countRecords() (read, written int64) {
	for _, r := range s.readers {
		read += r.RecordCount()
	}
	return read, s.Targets.Records()
}

// reportStats prints the statistics for --stats, and sends them to the parent runner, if there is one.
func (s *Session) reportStats(err error) {
	hasParentRunner := os.Getenv(stats.FileVariable) != "" && !s.command.IsRunner
	if !hasParentRunner && (err != nil || !s.flags.stats) {
		return
	}
	stage := stats.Stage{
		Command: s.command.Name, Rejected: s.rejects.Count(), Spilled: s.Result.Spilled,
		Seconds: time.Since(s.startTime).Round(time.Millisecond).Seconds(), PeakMemory: getPeakMemory(),
	}
	stage.Read, stage.Written = s.countRecords()
	if err == nil && s.flags.stats {
		fmt.Fprintf(os.Stderr, `{"command":%q,"read":%d,"written":%d,"rejected":%d,"spilled_bytes":%d,"seconds":%.3f,"peak_memory_bytes":%d}`+"\n",
			stage.Command, stage.Read, stage.Written, stage.Rejected, stage.Spilled, stage.Seconds, stage.PeakMemory)
	}
	if !hasParentRunner {
		return
	}
	stage.Pipeline = stats.GetPipelineID()
	stage.Source = len(s.Operands) > 0 && !slices.Contains(s.Operands, "-") || s.flags.indirect || !isPipe(os.Stdin)
	stage.Failed = err != nil && !isClosedPipe(err)
	if err == nil {
		stage.Delivered = stage.Written
		if s.stream != nil && isPipe(os.Stdout) {
			stage.Delivered -= s.stream.Records()
		}
	}
	stage.Report()
}
