package cli

import (
	"fmt"
	"os"

	"github.com/ffkit/ffkit/writer"
)

// ConsumeTargetOperand makes the first operand the output, unless --output is set.
func (s *Session) ConsumeTargetOperand() error {
	if s.flags.output == "" && len(s.Operands) > 0 {
		s.flags.output, s.Operands = s.Operands[0], s.Operands[1:]
		s.ownTargets.add(s.flags.output)
	}
	if s.flags.output == "" {
		return NewUsageError("no target", fmt.Sprintf("name one, as in %s out.csv, or - for standard output", s.command.Name))
	}
	return nil
}

// OpenOutput opens --output or, without that flag, the stream to the next stage.
func (s *Session) OpenOutput() (*writer.Writer, error) {
	if s.flags.output != "" {
		return s.OpenTarget(s.flags.output)
	}
	var err error
	s.stream, err = s.Targets.CreateStream(os.Stdout)
	return s.stream, err
}

// OpenTarget opens a target, which is published together with the others.
func (s *Session) OpenTarget(name string) (*writer.Writer, error) {
	s.ownTargets.add(name)
	return s.Targets.Create(name)
}

// CheckEmptyAllowed returns the error for a target whose input is zero bytes, unless --allow-empty is set.
func (s *Session) CheckEmptyAllowed(target string) error {
	if s.flags.target.AllowEmpty {
		return nil
	}
	displayName, _ := s.remote.Handles(target)
	return writer.NewEmptyInputError(displayName)
}
