package cli

import (
	"fmt"
	"os"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

// runWithRejects runs the command, and then writes the rejected rows if --rejects is set.
func (s *Session) runWithRejects() error {
	f := &s.flags
	if f.rejects == "" {
		return s.command.Run(s)
	}
	if s.IsEstimating() {
		f.rejects = os.DevNull
	}
	dst, err := s.openRejectsTarget()
	if err != nil {
		return err
	}
	dst.UseForRejects()
	dst.RestrictAccess(s.SourceAccess())
	s.rejects = ops.NewRejects(s.Context, choose(s.HasFlag("max-rejects"), int64(f.maxRejects), -1), f.workDir)
	defer s.rejects.Close()
	s.labelPipeRejects()
	if err := s.command.Run(s); err != nil {
		return err
	}
	if err := s.writeRejects(dst); err != nil {
		return err
	}
	return s.checkTotalRejection(dst)
}

// checkTotalRejection fails a run that rejected every record of an input or of its output. It publishes
// rejectsTarget alone, so that the rows and their causes are not lost.
func (s *Session) checkTotalRejection(rejectsTarget *writer.Writer) error {
	if s.flags.target.AllowEmpty || !s.Targets.HasRecordOutput() {
		return nil
	}
	read, written := s.countRecords()
	if s.Verbatim {
		read = s.Result.BodyRecords
	}
	byTargets, bySecondInput := s.Targets.RejectedRecords(), s.secondInputRejectCount.Load()
	byInput := s.rejects.Count() - byTargets - bySecondInput
	var cause string
	switch {
	case byInput > 0 && byInput >= read:
		cause = "every record of the input was rejected"
	case bySecondInput > 0 && bySecondInput >= s.secondInput.RecordCount():
		cause = "every record of --with was rejected"
	case byTargets > 0 && written == 0:
		cause = "every record of the output was rejected"
	default:
		return nil
	}
	if err := writer.Commit(rejectsTarget); err != nil {
		return fmt.Errorf("%s, and the rejects cannot be written: %w", cause, err)
	}
	displayName, _ := s.remote.Handles(s.flags.rejects)
	return &record.Error{
		Cause: cause + ", so only the rejects are published",
		Hint:  "see the reasons in " + displayName + "; if a result with no records is right, add --allow-empty",
	}
}
